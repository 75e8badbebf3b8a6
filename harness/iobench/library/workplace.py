"""The private copies of a library in which its tests run.

With one job, a test finds what the tests before it left, as under `zig test`. A test that runs
again finds what it found the first time. With several jobs, each test finds the library unchanged.
"""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from iobench.conform.runner import Turn
from iobench.host.locations import cache_dir
from iobench.library.originals import Entry, Originals, list_originals
from iobench.library.settings import LibrarySettings
from iobench.notices import notice
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.errors import InputError

_QUICK_BYTES = 2**28


class Workplace:
    """One job's copy. It is made once, and after that only what differs is written again."""

    def __init__(self, folder: Path) -> None:
        self._copy, self._kept = folder / "copy", folder / "kept"
        self._copy.mkdir(parents=True)
        self._kept.mkdir()
        self._originals = Originals(Path(), (), {})
        self._wanted: Mapping[str, Entry] = {}

    def reset(self, originals: Originals) -> None:
        if not self._wanted:
            _check_room(originals, self._copy)
        self._originals, self._wanted = originals, originals.entries
        self.roll_back()

    def checkpoint(self) -> None:
        """Makes the present state the one that `roll_back` restores."""
        found = dict(_scan(self._copy))
        self._wanted = {name: self._keep(name, entry) for name, entry in found.items()}
        self._set_folder_modes(found)

    def roll_back(self) -> None:
        found = dict(_scan(self._copy))
        for name, entry in reversed(found.items()):
            if not _is_same(entry, self._wanted.get(name)):
                (Path.rmdir if stat.S_ISDIR(entry.mode) else Path.unlink)(self._copy / name)
        for name, entry in self._wanted.items():
            if not _is_same(entry, found.get(name)):
                _create(self._copy / name, entry)
        self._set_folder_modes(found)

    def translated(self, text: str) -> str:
        """`text`, such as a path or a list of paths, with the copy's in place of the originals'."""
        return ":".join(map(self._place_of, re.split(":(?=/)", text)))

    def _place_of(self, text: str) -> str:
        if any(map(Path(text).is_relative_to, self._originals.roots)):
            return str(self._copy / Path(text).relative_to(self._originals.top))
        return text

    def _keep(self, name: str, entry: Entry) -> Entry:
        if not stat.S_ISREG(entry.mode):
            return entry
        if _is_same(entry, self._wanted.get(name)):
            return self._wanted[name]
        kept = self._kept / hashlib.sha256(os.fsencode(name)).hexdigest()
        kept.unlink(missing_ok=True)
        _create(kept, entry)
        return entry._replace(content=str(kept))

    def _set_folder_modes(self, found: Mapping[str, Entry]) -> None:
        for name, entry in reversed([*self._wanted.items()]):
            if stat.S_ISDIR(entry.mode) and (found.get(name) != entry or _is_locked(entry)):
                (self._copy / name).chmod(stat.S_IMODE(entry.mode))


def _check_room(originals: Originals, copy: Path) -> None:
    what = f"{format_bytes(originals.size)} from {originals.roots[0]}"
    if originals.size > shutil.disk_usage(copy).free // 2:
        raise InputError(
            f"The tests need a copy of {what}, which is over half of what is free in TMPDIR. "
            "Set TMPDIR to a folder with more room."
        )
    if originals.size > _QUICK_BYTES:
        notice(f"Copying {what}")


def _scan(copy: Path, folder: str = "") -> Iterator[tuple[str, Entry]]:
    """Gives each folder before its contents, and leaves it open to its owner."""
    with os.scandir(copy / folder) as children:
        for child in children:
            yield (name := folder + child.name), (entry := Entry.at(child.path))
            if stat.S_ISDIR(entry.mode):
                if _is_locked(entry):
                    Path(child).chmod(stat.S_IRWXU)
                yield from _scan(copy, f"{name}/")


def _is_locked(folder: Entry) -> bool:
    return folder.mode & stat.S_IRWXU != stat.S_IRWXU


def _is_same(one: Entry, other: Entry | None) -> bool:
    if other and stat.S_ISDIR(one.mode):
        return stat.S_ISDIR(other.mode)
    return one == other if stat.S_ISLNK(one.mode) else other is not None and one[:3] == other[:3]


def _create(path: Path, entry: Entry) -> None:
    if stat.S_ISDIR(entry.mode):
        return path.mkdir()
    if stat.S_ISLNK(entry.mode):
        return path.symlink_to(os.fsdecode(entry.content))
    os.mknod(path, stat.S_IFMT(entry.mode) | stat.S_IRWXU)
    if isinstance(entry.content, bytes):
        path.write_bytes(entry.content)
    elif stat.S_ISREG(entry.mode):
        with suppress(FileNotFoundError, PermissionError):  # It stays empty.
            shutil.copyfile(entry.content, path)
    os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns))
    return path.chmod(stat.S_IMODE(entry.mode))


class Workplaces:
    """Gives each try of a test its copy."""

    def __init__(self, library: Path, scratch: Path, settings: LibrarySettings) -> None:
        """Raises InputError if the library is too large."""
        self._library, self._scratch, self._settings = library, scratch, settings
        self._places: dict[int, Workplace] = {}
        self._originals: dict[tuple[Path, Path], Originals] = {}
        self._last_test: str | None = None
        list_originals([library], {}, [scratch, cache_dir()])

    def start_over(self) -> None:
        self._last_test = None

    def prepare(self, installed: Path, folder: Path, turn: Turn, is_search: bool) -> Workplace:
        """`installed` becomes `zig-out`, and the test runs in the copy of `folder`."""
        settings = self._settings
        if turn.job not in self._places:
            self._places[turn.job] = Workplace(self._scratch / str(turn.job))
        place = self._places[turn.job]
        if settings.jobs != 1 or self._last_test is None:
            place.reset(self._list(installed, folder))
        elif turn.case == self._last_test:
            place.roll_back()
        elif is_search or settings.repeat > 1 or settings.expect or settings.write_expect:
            place.checkpoint()  # Only with these does the runner try a test again.
        self._last_test = turn.case
        return place

    def _list(self, installed: Path, folder: Path) -> Originals:
        if (installed, folder) not in self._originals:
            replaced = {self._library / "zig-out": installed} if installed.is_dir() else {}
            self._originals[installed, folder] = list_originals(
                [self._library, folder], replaced, [self._scratch, cache_dir()]
            )
        return self._originals[installed, folder]
