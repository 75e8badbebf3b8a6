"""What makes timings vary on this machine."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from iobench.doctor.check import Check, Fine, Problem
from iobench.host import machine
from iobench.host.cgroups import enclosing_groups
from iobench.host.kernel_files import read_number, read_setting
from iobench.host.load import ticks_between

_WATCH_S = 0.5
_BUSY_CORES = 0.25
_STOLEN_SHARE = 0.02


def examine() -> Iterator[Check]:
    before = read_setting("/proc/stat")
    time.sleep(_WATCH_S)
    yield from activity(before, read_setting("/proc/stat"), os.cpu_count() or 1)
    yield from settings(Path("/sys"))
    yield from _sharing()


def activity(before: str, after: str, cores: int) -> Iterator[Check]:
    """What else ran between two readings of /proc/stat."""
    ticks = ticks_between(before, after, ["cpu"])
    if not (total := sum(ticks)):
        return
    busy_cores = (total - ticks.idle - ticks.iowait - ticks.steal) / total * cores
    found = f"other programs keep {busy_cores:.1f} of {cores} cores busy"
    if busy_cores < _BUSY_CORES:
        yield Fine("noise", found)
    else:
        effect = "times are longer and intervals are wider, especially on several threads"
        yield Problem("noise", found, effect, "close those programs, or wait until they finish")
    if ticks.steal / total > _STOLEN_SHARE:
        yield Problem(
            "noise",
            f"the hypervisor takes {ticks.steal / total:.0%} of the CPU time",
            "samples are delayed at random, which affects latency and timer lateness most",
            "use a machine with dedicated cores",
        )


def settings(sysfs: Path) -> Iterator[Check]:
    cpu = sysfs / "devices/system/cpu"
    governors = {read_setting(path) for path in cpu.glob("cpu*/cpufreq/scaling_governor")}
    if scaling := sorted(governors - {"performance"}):
        yield Problem(
            "noise",
            f"the CPU's frequency changes with the load (governor {', '.join(scaling)})",
            "a runtime that sleeps between tasks runs at a lower clock than one that spins",
            "run: sudo cpupower frequency-set --governor performance",
        )
    for switch, off in ((cpu / "intel_pstate/no_turbo", 1), (cpu / "cpufreq/boost", 0)):
        if read_number(switch) == 1 - off:
            effect = "the clock depends on the temperature and on how many cores are busy"
            fix = f"run: echo {off} | sudo tee {switch}"
            yield Problem("noise", "turbo boost is on", effect, fix)
    if read_number(cpu / "smt/active") == 1:
        effect = "two threads are slower whenever they share a core"
        fix = f"run: echo off | sudo tee {cpu / 'smt/control'}"
        yield Problem("noise", "cores are shared by hardware threads (SMT)", effect, fix)
    if "[always]" in read_setting(huge := sysfs / "kernel/mm/transparent_hugepage/enabled"):
        effect = "a barely used stack may take 2 MiB, so peak memory varies"
        fix = f"run: echo madvise | sudo tee {huge}"
        yield Problem("noise", "transparent huge pages are always on", effect, fix)
    if "Discharging" in map(read_setting, sysfs.glob("class/power_supply/BAT*/status")):
        yield Problem("noise", "the battery is in use", "the CPU may be slower", "plug it in")


def _sharing() -> Iterator[Check]:
    host = machine.describe(Path())
    if host.cores == 1:
        effect = "iobench competes with the runtime, and threads cannot run in parallel"
        yield Problem("noise", "only one core is usable", effect, "use two cores or more")
    if any(map(_has_cpu_quota, enclosing_groups("cpu"))):
        effect = "the kernel pauses a worker for tens of milliseconds once the quota is used"
        fix = "limit the cores and not the time: give Docker --cpuset-cpus instead of --cpus"
        yield Problem("noise", "a cgroup limits CPU time", effect, fix)
    if "virtual machine" in (host.virtualisation or ""):
        yield Problem(
            "noise",
            f"this is a {host.virtualisation}",
            "times drift from run to run, and waking a thread takes longer",
            "use a physical machine, or compare only ratios from the same run",
        )


def _has_cpu_quota(group: Path) -> bool:
    quota = read_setting(group / "cpu.max") or read_setting(group / "cpu.cfs_quota_us")
    return quota[:1].isdecimal()
