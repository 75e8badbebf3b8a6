"""Limits on JSON input, which are checked before it is parsed.

Parsed JSON takes up to forty times the memory of its text. So all the files of a command are
first measured by counting punctuation, which is quick and needs no memory.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from iobench_analysis.errors import InputError
from iobench_analysis.results.textfile import decode, read_bytes

MIB = 2**20

_NEXT_RECORD = re.compile(r"\}[\s\ufeff\0\x1a]*+\{")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass(frozen=True)
class Limits:
    """They hold for all the files together, except where a name says otherwise."""

    bytes_in_a_file: int
    bytes: int
    values: int
    containers: int
    """Arrays and objects."""
    records: int
    """Objects at the top level."""
    lines_in_a_file: int
    characters_in_a_line: int
    advice: str


def read_within(
    limits: Limits, paths: Iterable[Path], warnings: list[str]
) -> list[tuple[Path, bytes]]:
    """The uncompressed content of each file. Raises InputError as soon as a limit is passed."""
    files: list[tuple[Path, bytes]] = []
    totals: Counter[str] = Counter()
    for path in paths:
        room = limits.bytes - sum(len(data) for _, data in files)
        data = read_bytes(path, min(room, limits.bytes_in_a_file), warnings)
        if data is None:
            is_shared = room < limits.bytes_in_a_file
            size = (limits.bytes if is_shared else limits.bytes_in_a_file) // MIB
            raise _refusal(limits, path, is_shared, f"{size} MiB, uncompressed")
        totals["records"] += 1
        for chunk in _chunks(limits, path, data):
            totals["values"] += chunk.count(",")
            totals["containers"] += chunk.count("[") + chunk.count("{")
            totals["records"] += len(_NEXT_RECORD.findall(chunk))
            for count, limit, noun in (
                (totals["records"], limits.records, "records"),
                (totals["values"], limits.values, "JSON values"),
                (totals["containers"], limits.containers, "JSON arrays and objects"),
            ):
                if count > limit:
                    raise _refusal(limits, path, bool(files), f"{limit:,} {noun}")
        files.append((path, data))
    return files


def _chunks(limits: Limits, path: Path, data: bytes) -> Iterator[str]:
    text, lines, unfinished = decode(data), 0, 0
    while chunk := text.read(MIB):
        if unfinished + len(chunk.partition("\n")[0]) > limits.characters_in_a_line:
            raise InputError(
                f"{path}:{lines + 1}: this line is longer than the limit of "
                f"{limits.characters_in_a_line // MIB} MiB."
            )
        unfinished = len(chunk.rpartition("\n")[2]) + (0 if "\n" in chunk else unfinished)
        lines += chunk.count("\n")
        if lines > limits.lines_in_a_file:
            raise _refusal(limits, path, False, f"{limits.lines_in_a_file:,} lines")
        yield chunk


def _refusal(limits: Limits, path: Path, is_shared: bool, amount: str) -> InputError:
    subject = f"{path} and the files before it hold" if is_shared else f"{path} holds"
    return InputError(f"{subject} more than the limit of {amount}. {limits.advice}")


def has_invalid_text(source: str, value: object) -> bool:
    """Whether JSON `value`, parsed from `source`, holds something that UTF-8 cannot carry."""
    if (source.isascii() or not _SURROGATE.search(source)) and not _ESCAPED_SURROGATE.search(
        source
    ):
        return False
    return bool(_SURROGATE.search(json.dumps(value, ensure_ascii=False)))


def explain(error: ValidationError) -> str:
    """The first of pydantic's complaints, as a phrase that names the field."""
    first = error.errors()[0]
    # The location of an error within a union ends with the name of the alternative.
    steps = [str(step) for step in first["loc"] if not re.match(r"constrained-|bool$", str(step))]
    name = ".".join(step for step in steps if "[" not in step)
    if first["type"] == "missing":
        return f"`{name}` is missing"
    if first["type"] == "value_error":
        return f"in `{name}`, {first['msg'].removeprefix('Value error, ')}"
    wanted = first["msg"].replace("Input should", "should")
    if len(steps) < len(first["loc"]):
        wanted = "should be a finite number" + (" or text" if steps[0] == "params" else "")
    return f"`{name}` is {repr(first['input'])[:60]} but {wanted}"
