"""Describes the machine for a results file, without naming it or its user."""

import ctypes
import errno
import os
import platform
import re
import resource
from functools import cache
from pathlib import Path

from pydantic import JsonValue

from iobench.host import disk, limits, system
from iobench.host.kernel_files import read_number, read_setting
from iobench.host.privacy import redact
from iobench_analysis.results.records import Host

_IO_URING_SETUP = 425  # The same on every architecture that iobench supports.
_IO_URING_PARAMS_BYTES = 120
_HYPERVISORS = ("KVM", "QEMU", "VMware", "VirtualBox", "Xen", "Amazon", "Google", "Microsoft")


def describe(folder: Path) -> Host:
    """`folder` is where the file scenarios work."""
    if not system.is_linux():
        kernel = redact(f"{platform.system()} {platform.release()}")
        return Host(arch=platform.machine(), cores=len(allowed_cores()), kernel=kernel)
    cpu = _cpu_info()
    return Host(
        cpu=cpu.get("model name") or _arm_cpu(cpu),
        arch=platform.machine(),
        cores=len(allowed_cores()),
        memory_bytes=limits.physical_memory().maximum,
        kernel=redact(platform.release()),
        virtualisation=_virtualisation(cpu),
        disk=disk.describe(folder),
        limits=_limits(),
    )


def allowed_cores() -> list[int]:
    if not hasattr(os, "sched_getaffinity"):
        return [*range(os.cpu_count() or 1)]
    return sorted(os.sched_getaffinity(0))


@cache
def place_in_core(cpu: int) -> int:
    """0 for a core's first hardware thread, and 1 for the others."""
    siblings = read_setting(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return int(re.split("[-,]", siblings)[0] not in ("", str(cpu)))


def io_uring_problem() -> str | None:
    """Why a ring cannot be made here, or None if it can."""
    libc = ctypes.CDLL(None, use_errno=True)
    params = ctypes.create_string_buffer(_IO_URING_PARAMS_BYTES)
    ring = libc.syscall(ctypes.c_long(_IO_URING_SETUP), ctypes.c_long(1), params)
    if ring >= 0:
        os.close(ring)
        return None
    code = ctypes.get_errno()
    if disabled := read_number("/proc/sys/kernel/io_uring_disabled"):
        return f"the sysctl kernel.io_uring_disabled is {disabled}"
    if code == errno.ENOSYS:
        return "the kernel lacks it, or a sandbox hides it"
    if code == errno.EPERM:
        return "a seccomp filter forbids it, as Docker's default one does"
    return f"io_uring_setup failed: {os.strerror(code)}"


def _cpu_info() -> dict[str, str]:
    pairs = (line.partition(":") for line in read_setting("/proc/cpuinfo").splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _arm_cpu(cpu: dict[str, str]) -> str | None:
    if "CPU part" not in cpu:
        return None
    return f"Arm implementer {cpu.get('CPU implementer')}, part {cpu['CPU part']}"


def _virtualisation(cpu: dict[str, str]) -> str:
    vendor = read_setting("/sys/class/dmi/id/sys_vendor")
    product = read_setting("/sys/class/dmi/id/product_name")
    known = next((name for name in _HYPERVISORS if name in f"{vendor} {product}"), None)
    # Only x86 has a flag for it. Elsewhere, the firmware's vendor is all there is to go by.
    is_guest = "hypervisor" in cpu["flags"].split() if "flags" in cpu else known is not None
    layers = [f"{known or ''} virtual machine".strip()] if is_guest else []
    if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        layers.insert(0, "container")
    return " in a ".join(layers) or "none"


def _limits() -> dict[str, JsonValue]:
    memlock = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    return {
        "pid_max": limits.process_ids().maximum,
        "threads": limits.thread_limit().maximum,
        "max_map_count": read_number("/proc/sys/vm/max_map_count"),
        "descriptors": limits.descriptor_limit(),
        "memlock_bytes": None if memlock == resource.RLIM_INFINITY else memlock,
    }
