"""Gives a file that both sides share, such as a scenario, the imports of one side's commit."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from iobench.build.cache import cached_folder


def among_files_of(tree: Path, root: Path, file: Path) -> Path:
    """A copy of `file`, around which everything of the repository at `root` is that of `tree`.

    Zig lets a file import only from its own folder and below, so that folder is all that it needs.
    """
    if tree == root:
        return file
    links = dict(_links(file.parent, root, tree))
    if not file.is_relative_to(root) and not any(t.is_relative_to(tree) for t in links.values()):
        return file
    links.pop(Path(file.name), None)
    text = file.read_bytes()

    def fill(folder: Path) -> None:
        (folder / file.name).write_bytes(text)
        for name, target in links.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(target)

    digest = hashlib.sha256(repr((file.name, text, sorted(links.items()))).encode())
    return cached_folder(f"overlays/{digest.hexdigest()[:16]}", fill) / file.name


def _links(folder: Path, root: Path, tree: Path) -> Iterator[tuple[Path, Path]]:
    """Each name in the side's version of `folder`, and what it stands for."""
    if folder.is_relative_to(root):
        yield from ((Path(each.name), each) for each in (tree / folder.relative_to(root)).glob("*"))
        return
    for entry in folder.iterdir():
        real = Path(os.path.realpath(entry))
        if real.is_relative_to(root):
            yield Path(entry.name), tree / real.relative_to(root)
        elif root.is_relative_to(entry):
            yield from ((entry.name / name, target) for name, target in _links(entry, root, tree))
        else:
            yield Path(entry.name), entry
