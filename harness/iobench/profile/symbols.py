"""Turns sampled addresses into functions, files and lines, with addr2line.

An optimised Zig program is mostly inlined, so its symbols alone would name few of its functions.
"""

import linecache
import os
import re
import shutil
import struct
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from iobench.profile.perf import RawFrame, RawStacks
from iobench.profile.tools import output_of
from iobench_analysis.profile.stacks import Frame, Stacks

ADVICE = "To get them, install binutils or llvm."

Sources = Mapping[int, Sequence[Frame]]
"""For each address, the functions that were inlined there, the innermost first."""

_ZIG_LIBRARY = re.compile(r".*/(?:lib/(?:zig/)?|zig-lib/\w+/)((?:std|compiler_rt)[/.].*)")
_PLACE = re.compile(r"(.*):(\d+)")
_INSTANCE = re.compile(r"__(anon|struct|union|enum|opaque)_\d+")
_ARGUMENTS = re.compile(r"\([^()]*\)")
_LOAD, _EXECUTABLE = 1, 1


def look_up(
    raw: RawStacks, program: Path, roots: Sequence[Path], runtime: Sequence[Path] | None
) -> Sources:
    """Files are named from the first of the `roots` that holds them. Raises ToolError.

    Where the subject is a user's code, `runtime` has the folders whose code is a mere library.
    """
    wanted = sorted({a for stack in raw for frame, a in _addresses(stack) if frame.in_program})
    segments = list(_code_segments(program))
    given = "".join(f"{_linked_address(each, segments):#x}\n" for each in wanted)
    tool = shutil.which("llvm-addr2line") or "addr2line"
    answers = re.split(r"(?m)^0x[0-9a-f]+\n", output_of([tool, "-afi", "-e", str(program)], given))
    sources = {}
    for address, answer in zip(wanted, answers[1:], strict=False):
        lines = answer.splitlines()
        pairs = zip(lines[::2], lines[1::2], strict=False)
        sources[address] = [
            _frame(name, place, roots, runtime) for name, place in pairs if name != "??"
        ]
    return sources


def resolve(raw: RawStacks, sources: Sources) -> Stacks:
    stacks: Stacks = Counter()
    for stack, count in raw.items():
        frames: list[Frame] = []
        for frame, address in _addresses(stack):
            if frame.in_program:
                frames += sources.get(address) or [Frame(_plain(frame.symbol))]
            elif frame.in_kernel:
                frames.append(Frame(frame.symbol, "kernel"))
            elif frame.symbol != "[unknown]" or not frames:
                frames.append(Frame(frame.symbol, "library"))
        stacks[tuple(reversed(frames))] += count
    return stacks


def _addresses(stack: Sequence[RawFrame]) -> Iterator[tuple[RawFrame, int]]:
    """A return address lies just after its call, and may belong to the next line."""
    has_called = False
    for frame in stack:
        yield frame, frame.address - has_called
        has_called |= not frame.in_kernel or "syscall" in frame.symbol


def _frame(name: str, place: str, roots: Sequence[Path], runtime: Sequence[Path] | None) -> Frame:
    match = _PLACE.match(place)
    if not match or match[1] == "??":
        return Frame(_plain(name))
    path, line = Path(os.path.normpath(match[1])), int(match[2])
    text = linecache.getline(match[1], line).strip()
    if library := _ZIG_LIBRARY.match(match[1]):
        # `Threaded` and `Io.Queue` are what is measured, and no mere library.
        is_own = runtime is None and library[1].startswith("std/Io")
        return Frame(_plain(name), "own" if is_own else "library", library[1], line, text)
    root = next((each for each in roots if path.is_relative_to(each)), path.parent)
    is_own = not any(map(path.is_relative_to, runtime or ()))
    return Frame(
        _plain(name), "own" if is_own else "library", str(path.relative_to(root)), line, text
    )


def _plain(name: str) -> str:
    """Without the numbers and arguments of generic code, which differ from build to build."""
    name, count = _INSTANCE.sub("", name), 1
    while count:
        name, count = _ARGUMENTS.subn("", name)
    return name


def _code_segments(program: Path) -> Iterator[tuple[range, int]]:
    """Where each lies in the file, and the address at which it was linked."""
    with program.open("rb") as file:
        start, entry_size, entries = struct.unpack_from("=32xQ14xHH", file.read(64))
        file.seek(start)
        for _ in range(entries):
            kind, flags, offset, address, size = struct.unpack_from(
                "=IIQQ8xQ", file.read(entry_size)
            )
            if kind == _LOAD and flags & _EXECUTABLE:
                yield range(offset, offset + size), address


def _linked_address(printed: int, segments: Sequence[tuple[range, int]]) -> int:
    """Some versions of perf print an offset in the file, and others the address."""
    found = (address + printed - span.start for span, address in segments if printed in span)
    return next(found, printed)
