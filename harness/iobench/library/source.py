"""The library whose tests are run: a Zig file, or a step of a package's build."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from iobench.build.source import Source, find_source

DEFAULT_STEP = "test"


def find_library(given: Path, step: str, options: Sequence[str]) -> Source:
    source = find_source(given, None if step == DEFAULT_STEP else step, options)
    return replace(source, step=step)


def working_folder(library: Source) -> Path:
    """Where `zig build` or `zig test` would be run."""
    return Path.cwd() if library.file else library.folder
