"""A private copy of Zig's library folder, in which `std.testing.io` is the runtime under test.

A test runner cannot replace that constant. The copy is made of links, apart from a few files.
"""

import hashlib
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from iobench.build.cache import cached_folder
from iobench.build.toolchain import Toolchain
from iobench.library.std_changes import changed_files
from iobench_analysis.errors import InputError


def private_zig_lib(toolchain: Toolchain) -> Path:
    original = _library_folder(toolchain)
    changed = changed_files(lambda file: _read(original / file), toolchain.version)
    key = repr((original, toolchain.version, changed)).encode(errors="replace")
    name = f"zig-lib/{hashlib.sha256(key).hexdigest()[:16]}"
    return cached_folder(name, lambda copy: _mirror(original, copy, Path(), changed))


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
