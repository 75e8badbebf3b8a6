"""All the checks, in the order of the report."""

from pathlib import Path

from iobench.doctor import kernel, noise, storage, tools
from iobench.doctor.check import Check


def examine(zig: str | None, folder: Path) -> list[Check]:
    # First, so that the other checks do not count as load.
    disturbances = list(noise.examine())
    return [*tools.examine(zig), *kernel.examine(), storage.examine(folder), *disturbances]
