"""The disk that the file scenarios would read."""

from pathlib import Path

from iobench.doctor.finding import Finding, Fine, Problem
from iobench.fixtures.data_file import data_file
from iobench.host import disk
from iobench.measure.scenario import FileNeed
from iobench.process.failure import Failure
from iobench_analysis.compare.units import format_bytes

_FREE_BYTES_WANTED = 2 * 2**30
_ELSEWHERE = "give `iobench bench --dir` a folder on a local disk"


def examine(folder: Path) -> Finding:
    described, free = disk.describe(folder), disk.free_bytes(folder)
    found = f"{folder}: {described.kind}, {described.filesystem}, {format_bytes(free)} free"
    try:
        with data_file(folder, FileNeed(size_bytes=4096, direct=True), tick=lambda: None):
            pass
    except Failure as failure:
        found = f"{found}; {failure.message}"
        return Problem("disk", found, "the file scenarios need cache=warm there", _ELSEWHERE)
    if described.kind in ("tmpfs", "ram"):
        return Problem("disk", found, "the file scenarios measure memory, not a disk", _ELSEWHERE)
    if free < _FREE_BYTES_WANTED:
        mend = "free some room, or ask for a smaller file with --param size=256m"
        return Problem("disk", found, "the scenarios' file may not fit", mend)
    if described.kind in ("virtio", "xen", "loop"):
        cost = "a virtual disk's speed swings by tens of percent, so file intervals are wide"
        return Problem("disk", found, cost, "trust only the ratio to fio, or " + _ELSEWHERE)
    return Fine("disk", f"{found}; O_DIRECT works")
