"""A private copy of Zig's library folder, in which a user's code gets the runtime under test.

Nothing outside std can replace `std.testing.io`, or the `Io` of `main`. The copy is made of links,
apart from a few files.
"""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from iobench.build.cache import cached_folder
from iobench.build.toolchain import Toolchain
from iobench_analysis.errors import InputError

Changes = Callable[[Callable[[Path], str], str], Mapping[Path, str]]
"""From a reader of the original files and Zig's version, to the files that differ."""


def private_zig_lib(toolchain: Toolchain, changed_files: Changes) -> Path:
    original = _library_folder(toolchain)
    changed = changed_files(lambda file: _read(original / file), toolchain.version)
    key = repr((original, toolchain.version, changed)).encode(errors="replace")
    name = f"zig-lib/{hashlib.sha256(key).hexdigest()[:16]}"
    return cached_folder(name, lambda copy: _mirror(original, copy, Path(), changed))


def begin_function(text: str, declaration: str, statement: str) -> str:
    """Makes `statement` the first of the function, apart from a hint that has to be."""
    start = re.compile(rf"^{declaration}\([^{{}}]*\{{$(\s*@branchHint.*)?", re.MULTILINE)
    return start.sub(lambda found: f"{found[0]} {statement}", text, count=1)


def _mirror(original: Path, copy: Path, folder: Path, changed: Mapping[Path, str]) -> None:
    for entry in (original / folder).iterdir():
        relative = folder / entry.name
        if relative in changed:
            (copy / relative).write_text(changed[relative], "utf-8")
        elif any(relative in path.parents for path in changed):
            (copy / relative).mkdir()
            _mirror(original, copy, relative, changed)
        else:
            (copy / relative).symlink_to(entry)


def _library_folder(toolchain: Toolchain) -> Path:
    zig = toolchain.executable()
    answer = subprocess.run(
        [zig, "env"],
        env=toolchain.environment(),
        cwd="/",  # It prints a path that is relative to here, if it can.
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    found = re.search(r'\blib_dir"? ?[=:] "((?:[^"\\]|\\.)*)"', answer.stdout)
    if not found:
        said = answer.stderr.strip()
        raise InputError(f"`{zig} env` did not name Zig's library folder. {said}".rstrip())
    return Path("/", os.fsdecode(found[1].encode().decode("unicode_escape").encode("latin-1")))


def _read(path: Path) -> str:
    return path.read_text("utf-8") if path.is_file() else ""
