"""A folder of programs that show a runtime's faults, and that Zig can build without iobench.

It has unchanged copies of the adapter and of the files that the programs import. The runtime's
packages stay where they are, so that a program can show whether a change there mends its fault.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from iobench.build.project import project_files
from iobench.build.runtime import Package, RuntimeSource
from iobench.build.zon import to_zon
from iobench.host.locations import zig_package_dir
from iobench_analysis.results.folder import OutputFolder
from iobench_analysis.results.text import slug

MARK = b"//! Written by iobench.\n"
"""The first line of a program."""

_IMPORT = re.compile(rb'@(?:import|embedFile)\(\s*"([^"\\\0]+)"')
_OUR_LIBRARY = re.compile(rb'@import\("(evented|coro|direct|chaos)"\)')


@dataclass(frozen=True)
class Standalone:
    runtime: RuntimeSource
    output: OutputFolder

    def check(self) -> None:
        self.output.check(self._project())

    def write(self, files: Mapping[str, bytes]) -> None:
        """Adds `files`, and a build with a step for each program that the folder then has."""
        earlier = (each for each in self.output.path.glob("*.zig") if os.access(each, os.R_OK))
        present = {each.name: each.read_bytes() for each in earlier if each.is_file()}
        programs = [name for name, text in {**present, **files}.items() if text.startswith(MARK)]
        listed = {
            "adapter": f"adapter/{self.runtime.adapter.name}",
            "names": sorted(name.removesuffix(".zig") for name in programs),
        }
        self.output.write({**self._project(), "programs.zon": to_zon(listed).encode(), **files})

    def _project(self) -> dict[str, bytes]:
        runtime, ours = self.runtime, zig_package_dir()
        files = copies("adapter", runtime.adapter.parent, runtime.adapter.name)
        given = {name.encode() for package in runtime.packages for name in package.modules}
        if set(_OUR_LIBRARY.findall(b"".join(files.values()))) - given:
            runtime = replace(runtime, packages=(Package("iobench", ours), *runtime.packages))
        build = project_files("standalone.zig", self.output.path.resolve(), runtime, {})
        files |= copies("harness", ours / "harness/src", "iobench.zig", "standalone.zig")
        files |= copies("forward", ours / "runtimes/forward", "forward.zig")
        return {name: text.encode() for name, text in build.items()} | files


def folders(path: Path, flag: str, runtimes: Sequence[RuntimeSource]) -> list[Standalone]:
    """With several runtimes, each has a folder of its own under `path`."""
    places = [path / slug(each.name) if len(runtimes) > 1 else path for each in runtimes]
    pairs = zip(runtimes, places, strict=True)
    return [Standalone(each, OutputFolder(place, "reproduction", flag)) for each, place in pairs]


def copies(place: str, module: Path, *names: str) -> dict[str, bytes]:
    """These files of the folder `module`, and all that they import from it, named under `place`."""
    found: dict[Path, bytes] = {}
    waiting = [module / name for name in names]
    while waiting:
        path = Path(os.path.normpath(waiting.pop()))
        # An import may also name a module, or stand in a comment.
        if path not in found and path.is_relative_to(module) and os.path.isfile(path):
            found[path] = path.read_bytes()
            imports = _IMPORT.findall(found[path]) if path.suffix == ".zig" else []
            waiting += [path.parent / os.fsdecode(each) for each in imports]
    return {f"{place}/{path.relative_to(module)}": data for path, data in found.items()}
