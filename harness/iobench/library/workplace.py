"""A private copy of the library's folder, so that tests find their files and change none."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

MOST_BYTES = 256 * 2**20
MOST_FILES = 20_000

_LEFT_OUT = {".zig-cache", "zig-cache"}
_LINKED = {".git", "zig-pkg"}


@dataclass(frozen=True)
class Workplace:
    original: Path
    copy: Path

    def place_of(self, folder: Path) -> Path:
        """A folder outside the library, such as one that its build made, stays as it is."""
        if not folder.is_relative_to(self.original):
            return folder
        place = self.copy / folder.relative_to(self.original)
        return place if place.exists() else folder


def is_too_large(folder: Path) -> bool:
    files = size = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _LEFT_OUT | _LINKED]
        for name in (*folders, *names):
            files += 1
            with suppress(OSError):
                size += Path(parent, name).lstat().st_size
            if files > MOST_FILES or size > MOST_BYTES:
                return True
    return False


@contextmanager
def private_copy(folder: Path, installed: Path) -> Iterator[Workplace]:
    """`installed` becomes `zig-out`. A folder that is too large gets links in place of copies."""
    only_links = is_too_large(folder)
    with tempfile.TemporaryDirectory(prefix="iobench-test-", ignore_cleanup_errors=True) as root:
        copy = Path(root).resolve() / (folder.name or "root")
        copy.mkdir()
        if installed.is_dir():
            (copy / "zig-out").symlink_to(installed)
        _fill(copy, folder, only_links, copy.parent)
        yield Workplace(folder, copy)


def _fill(copy: Path, folder: Path, only_links: bool, root: Path) -> None:
    for entry in folder.iterdir():
        place = copy / entry.name
        # The temporary folder may itself lie in the library's.
        if entry.name in _LEFT_OUT or entry == root or place.is_symlink():
            continue
        if only_links or entry.name in _LINKED or not os.access(entry, os.R_OK):
            place.symlink_to(entry)
        elif entry.is_symlink():
            # A link that leads out of the folder must still lead there from the copy.
            target = entry.readlink()
            stays = not target.is_absolute() and os.pardir not in target.parts
            place.symlink_to(target if stays else entry)
        elif entry.is_dir():
            place.mkdir()
            _fill(place, entry, only_links, root)
        elif entry.is_file():
            shutil.copy2(entry, place)
        else:
            place.symlink_to(entry)
