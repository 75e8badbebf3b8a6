"""Names the limit that a worker has reached, while it still holds all that it took."""

import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from iobench.host import limits
from iobench.host.kernel_files import read_fields, read_number, read_setting
from iobench.host.limits import Limit

_NEAR = 0.97
"""The request that was refused is not counted, and other tasks may have ended since."""
_SLACK_BYTES = 64 << 20
"""The same for a limit on memory, where one request can be large."""


def name_limit(pid: int, error: str) -> str:
    """A clause for the worker's message. `error` is that message, which ends in a Zig error."""
    if error.endswith("ProcessFdQuotaExceeded"):
        return f"the limit is ulimit -n, which is {limits.descriptor_limit():,}"
    if error.endswith("SystemFdQuotaExceeded"):
        return f"the limit is fs.file-max, which is {read_number('/proc/sys/fs/file-max') or 0:,}"
    if error.endswith(("NoSpaceLeft", "DiskQuota")):
        return "the limit is the free space, or your quota, on the disk that --dir names"
    reached = [each for each in _counted(pid) if each.used >= _NEAR * each.maximum]
    reached += [each for each in _sized(pid) if each.free < _SLACK_BYTES]
    if reached:
        limit = max(reached, key=lambda each: each.used / max(1, each.maximum))
        return f"the limit is {limit.source}, which is {limit.maximum:,} ({limit.used:,} in use)"
    problem = "it was near none of the host's limits on threads, mappings, descriptors or memory"
    if (locked := limits.locked_memory_limit()) is not None:
        return f"{problem}, so the limit is the runtime's own, or ulimit -l ({locked:,} bytes)"
    return f"{problem}, so the limit is probably the runtime's own"


def _counted(pid: int) -> Iterator[Limit]:
    yield from limits.thread_limits()
    if maximum := read_number("/proc/sys/vm/max_map_count"):
        yield Limit("vm.max_map_count", maximum, read_setting(f"/proc/{pid}/maps").count("\n") + 1)
    with suppress(OSError):
        opened = sum(1 for _ in Path(f"/proc/{pid}/fd").iterdir())
        yield Limit("ulimit -n", limits.descriptor_limit(), opened)


def _sized(pid: int) -> Iterator[Limit]:
    yield limits.memory_limit()
    sizes = read_fields(f"/proc/{pid}/status", "VmSize", "VmData")
    kinds = {"ulimit -v": resource.RLIMIT_AS, "ulimit -d": resource.RLIMIT_DATA}
    for (source, kind), used in zip(kinds.items(), sizes, strict=True):
        if (soft := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield Limit(source, soft, used)
    if read_number("/proc/sys/vm/overcommit_memory") == 2:
        most, used = read_fields("/proc/meminfo", "CommitLimit", "Committed_AS")
        yield Limit("CommitLimit under vm.overcommit_memory=2", most, used)
