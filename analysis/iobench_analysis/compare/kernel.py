"""Failures that look like a known fault of the kernel, and not of the runtime above it."""

import re

from iobench_analysis.compare.conformance import Column, area_of
from iobench_analysis.compare.faults import Fault
from iobench_analysis.results.records import Case

CAUSE = (
    "Linux. This case uses FUSE, where io_uring can repeat the bytes of a short transfer that "
    "bypasses the page cache, and leave the file's position unchanged. The fault still counts, "
    "because the program gets wrong data, and a runtime can avoid io_uring on such files."
)

_AREAS_ON_FUSE = ("hung-disk", "slow-disk", "failing-disk")
# What scenarios/conformance/host/disk says of a wrong count, position or length.
_MISCOUNT = re.compile(
    r"bytes, but only \d|the (count at the end|file's position|file|copy): expected \d"
)


def explains(column: Column, case: Case) -> bool:
    is_exposed = column.info.backend == "io_uring" and area_of(case) in _AREAS_ON_FUSE
    return is_exposed and bool(_MISCOUNT.search(case.message or ""))


def explains_most(column: Column, fault: Fault) -> bool:
    return 2 * sum(explains(column, case) for case in fault.cases) > len(fault.cases)
