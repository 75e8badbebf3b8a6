"""The disk that the file scenarios would read."""

from pathlib import Path

from iobench.doctor.check import Check, Fine, Problem
from iobench.fixtures.data_file import data_file
from iobench.host import disk
from iobench.measure.scenario import FileNeed
from iobench.process.failure import Failure
from iobench_analysis.compare.units import format_bytes

_FREE_BYTES_WANTED = 2 * 2**30
_ELSEWHERE = "give `iobench bench --dir` a folder on a local disk"


def examine(folder: Path) -> Check:
    described, free = disk.describe(folder), disk.free_bytes(folder)
    found = f"{folder}: {described.kind}, {described.filesystem}, {format_bytes(free)} free"
    try:
        with data_file(folder, FileNeed(size_bytes=4096, direct=True), tick=lambda: None):
            pass
    except Failure as failure:
        found = f"{found}; {failure.message}"
        return Problem("disk", found, "file scenarios need --param cache=warm here", _ELSEWHERE)
    if described.kind in ("tmpfs", "ram"):
        return Problem("disk", found, "the file scenarios measure memory, not a disk", _ELSEWHERE)
    if free < _FREE_BYTES_WANTED:
        fix = "free some space, or choose a smaller file with --param size=256m"
        return Problem("disk", found, "the file of the file scenarios may not fit", fix)
    if described.kind in ("virtio", "xen", "loop"):
        effect = "file results vary by tens of percent, as is usual on a virtual disk"
        return Problem("disk", found, effect, "use only the ratio to fio, or " + _ELSEWHERE)
    return Fine("disk", f"{found}; O_DIRECT works")
