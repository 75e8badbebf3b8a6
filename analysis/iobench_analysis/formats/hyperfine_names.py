"""Finds the commands of a hyperfine parameter scan. Its JSON has them only with the values in."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

Command = tuple[str, Mapping[str, str]]
"""The text as hyperfine shows it, and the values of its parameters."""

_WORD = re.compile(r"[\w.]")
_MAX_STEPS = 100_000


def runtime_names(commands: Sequence[Command]) -> list[str]:
    """`sleep {ms}` for both `sleep 0.01` and `sleep 0.02`, so that a scan is one runtime."""
    # hyperfine runs its commands in the same order for each set of values.
    turns: Counter[str] = Counter()
    scans: defaultdict[tuple[int, frozenset[str]], list[int]] = defaultdict(list)
    for index, (_, values) in enumerate(commands):
        turns[str(values)] += 1
        scans[turns[str(values)], frozenset(values)].append(index)
    names = [text for text, _ in commands]
    for indices in scans.values():
        if len(indices) > 1 and (template := _template([commands[index] for index in indices])):
            for index in indices:
                names[index] = template
    return names


def _template(scan: Sequence[Command]) -> str | None:
    """The text that gives each command when its values are put in. Walks through all at once."""
    first, first_values = scan[0]
    varied = {key for _, values in scan for key in values if values[key] != first_values[key]}
    ends = tuple(len(text) for text, _ in scan)
    paths, seen = [((0,) * len(scan), "")], set[tuple[int, ...]]()
    while paths and len(seen) < _MAX_STEPS:
        places, template = paths.pop()
        if places == ends:
            return template
        if places in seen:
            continue
        seen.add(places)
        here = list(zip(scan, places, strict=True))
        letters = {text[place : place + 1] for (text, _), place in here}
        if len(letters) == 1 and (letter := letters.pop()):
            paths.append((tuple(place + 1 for place in places), template + letter))
        for key, value in first_values.items():
            # A value that never changes shows nothing, so it counts only as a whole word.
            around = first[: places[0]][-1:] + first[places[0] + len(value) :][:1]
            if (key in varied or not _WORD.search(around)) and all(
                text.startswith(values[key], place) for (text, values), place in here
            ):
                after = tuple(place + len(values[key]) for (_, values), place in here)
                paths.append((after, f"{template}{{{key}}}"))
    return None
