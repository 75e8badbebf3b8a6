"""Cuts a test's stacks down to what its author needs."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from iobench.conform.runner import Finished, Frame
from iobench.host.locations import cache_dir, zig_package_dir
from iobench_analysis.results.text import counted

# So many stay at each end of the frames between the library's code and where it failed or waits.
_INNER_FRAMES = 2
_MOST_FOREIGN_FRAMES = 8
# As std prints a frame: its place, and then perhaps the line of source with a caret under it.
_PRINTED_FRAME = re.compile(
    r"^(.+?):\d+:\d+: 0x[0-9a-f]+ in .*\n(?:.*\n *\^\n)?(?:\(additional stack frames .*\n)?",
    re.MULTILINE,
)


def describe_stacks(event: Finished, sources: Path) -> list[str]:
    """Lines of text. Equal stacks are given once."""
    if event.outcome == "skipped":
        return []
    if event.search and event.search.unfinished:
        # The search has told of its tasks, apart from those that were not waiting in the `Io`.
        stuck = [shorten(stack, sources) for stack in event.stacks if _own(stack, sources)]
        told = {shorten(event.search_stacks[t.at.stack], sources) for t in event.search.unfinished}
        untold = [frames for frames in stuck if not any(t[-1:] == frames[-1:] for t in told)]
        return [line for frames in untold for line in titled("a thread at", frames)]
    if not event.tasks and event.outcome != "timeout":
        # iobench itself finds a leak or a logged error, so the place of that says nothing.
        is_of_use = event.stacks and (event.outcome == "crash" or _own(event.stacks[0], sources))
        return [*titled("at", shorten(event.stacks[0], sources))] if is_of_use else []
    # A thread that waits in the `Io` is among the tasks, and an idle worker says nothing.
    waiting = [_own(stack, sources) for stack in event.tasks]
    threads = [s for s in event.stacks if (own := _own(s, sources)) and not _is_among(own, waiting)]
    if not threads and not event.tasks:
        threads = event.stacks
    return [
        line
        for noun, stacks in (("waiting task", event.tasks), ("thread", threads))
        for frames, count in Counter(shorten(stack, sources) for stack in stacks).items()
        for line in titled(f"{counted(count, noun)} at", frames)
    ]


def without_our_frames(output: str) -> str:
    """Each stack that std has printed in `output` ends where iobench called the test."""
    caller = str(zig_package_dir() / "harness/src/library/cases.zig")
    kept, start, is_ours = [], 0, False
    for frame in _PRINTED_FRAME.finditer(output):
        is_ours = is_ours and frame.start() == start
        is_ours = is_ours or os.path.normpath(frame[1]) == caller
        kept += [output[start : frame.start()], "" if is_ours or _is_relay(frame[1]) else frame[0]]
        start = frame.end()
    return "".join([*kept, output[start:]])


def _is_relay(file: str) -> bool:
    """Whether its code only passes a call on to the runtime."""
    names = ("harness/src", "runtimes/forward", "runtimes/chaos")
    relays = [zig_package_dir() / name for name in names]
    return any(map(Path(os.path.normpath(file)).is_relative_to, relays))


def _is_among(own: Sequence[Frame], waiting: Sequence[Sequence[Frame]]) -> bool:
    # A thread's stack has more of the runtime's frames, so it is cut off sooner.
    return any(other[: len(own)] == own for other in waiting)


def titled(title: str, frames: Sequence[str]) -> Iterator[str]:
    if frames:
        yield f"{title}:"
        yield from (f"  {frame}" for frame in frames)


def shorten(stack: Sequence[Frame], sources: Path) -> tuple[str, ...]:
    own = [index for index, frame in enumerate(stack) if _own([frame], sources)]
    lines = [f"{frame.function} ({_place(frame, sources)}:{frame.line})" for frame in stack]
    if not own:
        return tuple(lines[:_MOST_FOREIGN_FRAMES])
    inner, rest = lines[: own[0]], lines[own[0] : own[-1] + 1]
    if len(inner) > 2 * _INNER_FRAMES + 1:
        inner[_INNER_FRAMES:-_INNER_FRAMES] = ["..."]
    return (*inner, *rest)


def telling_place(stack: Sequence[Frame], sources: Path) -> str | None:
    """The innermost of the library's. Of a task that std has started, one in its function."""
    frames = _own(stack, sources) or [f for f in stack if f.function != "start"][::-1]
    return next((f"{_place(frame, sources)}:{frame.line}" for frame in frames), None)


def foreign_folders() -> list[Path]:
    """Those of Zig's and iobench's own code."""
    package = zig_package_dir()
    return [cache_dir() / "zig-lib", package / "harness/src", package / "runtimes"]


def _own(stack: Sequence[Frame], sources: Path) -> list[Frame]:
    """The frames of the library and of the packages that it uses."""
    ours = foreign_folders()
    return [frame for frame in stack if not any(map(_path(frame, sources).is_relative_to, ours))]


def _path(frame: Frame, sources: Path) -> Path:
    return Path(os.path.normpath(sources / frame.file))


def _place(frame: Frame, sources: Path) -> str:
    path = _path(frame, sources)
    if _own([frame], sources):
        return str(path.relative_to(sources)) if path.is_relative_to(sources) else path.name
    is_std = path.is_relative_to(cache_dir() / "zig-lib")
    return "/".join(path.parts[len(cache_dir().parts) + 2 :] if is_std else path.parts[-2:])
