"""The adapter and the manifest that `iobench init` writes for a Zig package."""

import json
import os
import re
from pathlib import Path

from iobench.build.package_file import PackageFile, read_package_file
from iobench.build.selection import MAX_NAME_LENGTH
from iobench.build.toolchain import (
    DEFAULT_VERSION,
    first_accepted,
    is_development_build,
    is_version,
)
from iobench.build.zon import to_zon
from iobench.inputs.nearest import nearest
from iobench.inputs.textfile import read_text
from iobench_analysis.errors import InputError
from iobench_analysis.results.output import put_in_place, writing

_ADAPTER = """\
const iobench = @import("iobench");
const runtime = @import({module});

pub fn run(job: iobench.Job) !void {{
    // Start your runtime: this line is a guess. Give it `job.threads` (the caller's thread
    // counts) and `job.environ`, then report what it got with `job.describe`.
    var rt = try runtime.Runtime.init(job.gpa, .{{}});
    defer rt.deinit();
    try job.run(rt.io());
}}
"""

_MANIFEST = """\
# Paths start at this file's folder.
name = "{name}"
adapter = "{name}.zig"
zig = "{zig}"
# Known failures. `iobench conform --write-expect iobench/expectations.txt` lists them.
# expectations = "expectations.txt"

[packages.{name}]
path = ".."
modules = [{module}]
# options = {{ backend = "io_uring" }}

# Each variant is a runtime of its own. This one would be {name}-epoll.
# [variants.epoll]
# packages.{name}.options.backend = "epoll"
"""

_COMMENT = re.compile(r"^\s*//.*", re.MULTILINE)
_EXPORTED_MODULE = re.compile(r'\.addModule\(\s*"([^"\\\x00-\x1f\x7f]+)"')


def starter_files(folder: Path) -> dict[Path, str]:
    """The adapter's and the manifest's paths and texts, in that order."""
    project = _find_project(folder)
    package = read_package_file(project)
    name = re.sub(r"[^\w-]+", "_", package.name, flags=re.ASCII)[:MAX_NAME_LENGTH]
    exported = _EXPORTED_MODULE.findall(
        _COMMENT.sub("", read_text(project / "build.zig", "build script"))
    )
    module = nearest(name, exported) if exported else name
    return {
        project / "iobench" / f"{name}.zig": _ADAPTER.format(module=to_zon(module)),
        project / "iobench" / f"{name}.toml": _MANIFEST.format(
            name=name, zig=_zig_for(package), module=json.dumps(module, ensure_ascii=False)
        ),
    }


def create_if_missing(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        return False
    with writing(path):
        put_in_place(path, text.encode(), replace=False)
    return True


def _find_project(folder: Path) -> Path:
    start = folder.resolve()
    for candidate in (start, *start.parents):
        if (candidate / "build.zig.zon").is_file():
            return candidate
    raise InputError(
        f"There is no build.zig.zon in {start} or above it. Run `iobench init` in a Zig package. "
        "A runtime in one file needs no manifest: give its adapter to --runtime."
    )


def _zig_for(package: PackageFile) -> str:
    version = first_accepted(package.minimum_zig_version or DEFAULT_VERSION)
    # iobench cannot install a development build. Whoever follows those has one on the PATH.
    return version if is_version(version) and not is_development_build(version) else "zig"
