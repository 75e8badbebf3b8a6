"""Lists what a private copy of a library holds, so that no path in it leads to the user's files.

That is the folder itself, and whatever a relative link or a `.git` file names outside it. Each of
these *roots* keeps its place among the others, and each link between them stays in the copy. Only
an absolute link to some other place on the machine still leads there.
"""

import os
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from iobench_analysis.compare.units import format_bytes
from iobench_analysis.errors import InputError

MOST_BYTES = 4 * 2**30
MOST_FILES = 200_000

_ZIG_CACHES = (".zig-cache", "zig-cache")
_GIT_POINTER = b"gitdir: "


class Entry(NamedTuple):
    mode: int
    size: int = 0
    mtime_ns: int = 0
    content: str | bytes = ""
    """The target of a link. For a file, the path to copy it from, or its bytes."""

    @staticmethod
    def at(path: str) -> "Entry":
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return Entry(stat.S_IFLNK, content=os.readlink(path))  # noqa: PTH115
        if stat.S_ISREG(status.st_mode):
            return Entry(status.st_mode, status.st_size, status.st_mtime_ns, path)
        return Entry(status.st_mode)


@dataclass(frozen=True)
class Originals:
    top: Path
    """The folder that the copy as a whole stands for."""
    roots: Sequence[Path]
    entries: Mapping[str, Entry]
    """By their paths from `top`, with each folder before its contents."""

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries.values())


def list_originals(
    folders: Sequence[Path], replaced: Mapping[Path, Path], left_out: Collection[Path]
) -> Originals:
    """`replaced` maps a path to the folder that is copied in its place."""
    sources = {str(path): str(source) for path, source in replaced.items()}
    roots, entries = list[Path](), dict[str, Entry]()
    pending, size = [*reversed(folders)], 0
    while pending:
        if _is_among(root := pending.pop(), roots):
            continue
        roots.append(root)
        for path, entry in _walk(str(root), str(root), sources, {*map(str, left_out)}):
            size += 0 if path in entries else entry.size
            entries[path] = entry
            _check_size(root, size, len(entries))
            pending += _needed_by(path, entry)
    top = Path(os.path.commonpath([root.parent for root in roots]))
    for folder in {each for root in roots for each in root.parents if top in each.parents}:
        entries.setdefault(str(folder), Entry(stat.S_IFDIR | 0o755))
    start, inside = len(str(top).rstrip("/")) + 1, dict[str, Entry]()
    for path in sorted(entries):
        # A root may lie behind a link that is a root too, and nothing is written through a link.
        parent = path[start:].rpartition("/")[0]
        if not parent or (parent in inside and stat.S_ISDIR(inside[parent].mode)):
            inside[path[start:]] = _redirected(path, entries[path], roots)
    return Originals(top, roots, inside)


def _walk(
    path: str, source: str, sources: Mapping[str, str], left_out: Collection[str]
) -> Iterator[tuple[str, Entry]]:
    # A file may go at any time, and a folder may not be readable.
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        yield path, (entry := Entry.at(source))
        if stat.S_ISDIR(entry.mode):
            added = (Path(each).name for each in sources if each.rpartition("/")[0] == path)
            for name in {*os.listdir(source), *added}.difference(_ZIG_CACHES):  # noqa: PTH208
                if (inner := f"{path.rstrip('/')}/{name}") not in left_out:
                    inner_source = sources.get(inner, f"{source}/{name}")
                    yield from _walk(inner, inner_source, sources, left_out)


def _check_size(root: Path, size: int, files: int) -> None:
    if size > MOST_BYTES or files > MOST_FILES:
        raise InputError(
            f"The tests run in a copy of {root}, and a copy may have at most {MOST_FILES:,} files "
            f"and {format_bytes(MOST_BYTES)}. Move away what they do not need, or run iobench in a "
            "smaller folder. --in-place lets them use, and change, the folder itself."
        )


def _needed_by(path: str, entry: Entry) -> Iterator[Path]:
    """What must be copied too."""
    if stat.S_ISLNK(entry.mode) and not str(entry.content).startswith("/"):
        yield _target(path, str(entry.content))
    elif git := _git_folder(path, entry):
        yield git
        with suppress(OSError):  # Only a linked working tree has this file.
            yield (git / os.fsdecode((git / "commondir").read_bytes().strip())).resolve()


def _redirected(path: str, entry: Entry, roots: Sequence[Path]) -> Entry:
    if stat.S_ISLNK(entry.mode):
        text = str(entry.content)
        target = Path(os.path.realpath(text)) if text.startswith("/") else _target(path, text)
        direct = os.path.relpath(target, Path(path).parent)
        is_kept = direct == os.path.normpath(text) or not _is_among(target, roots)
        return entry if is_kept else entry._replace(content=direct)
    if git := _git_folder(path, entry):
        pointer = _GIT_POINTER + os.fsencode(os.path.relpath(git, Path(path).parent))
        return entry._replace(content=pointer + b"\n")
    if stat.S_ISREG(entry.mode) or stat.S_ISDIR(entry.mode) or stat.S_ISFIFO(entry.mode):
        return entry
    return Entry(stat.S_IFLNK, content=path)  # A socket or a device holds no data to protect.


def _target(link: str, text: str) -> Path:
    return Path(os.path.normpath(Path(link).parent / text))


def _git_folder(path: str, entry: Entry) -> Path | None:
    """In a submodule or a linked working tree, `.git` is a file that names the real folder."""
    if path.endswith("/.git") and stat.S_ISREG(entry.mode):
        with suppress(OSError, ValueError):
            if (text := Path(path).read_bytes().strip()).startswith(_GIT_POINTER):
                return (Path(path).parent / os.fsdecode(text.removeprefix(_GIT_POINTER))).resolve()
    return None


def _is_among(path: Path, roots: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, roots))
