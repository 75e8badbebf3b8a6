"""What kind of storage lies under a folder."""

import os
import shutil
from pathlib import Path

from iobench.host.kernel_files import read_setting
from iobench_analysis.results.records import Disk

_KIND_BY_PREFIX = {"nvme": "nvme", "vd": "virtio", "xvd": "xen", "loop": "loop", "zram": "ram"}


def describe(folder: Path) -> Disk:
    """`folder` need not exist yet."""
    folder = nearest_existing(folder)
    filesystem, source = _mount_of(folder)
    if filesystem in ("tmpfs", "ramfs"):
        return Disk(kind="tmpfs", filesystem=filesystem)
    number = folder.stat().st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")
    if not device.exists() and source.startswith("/dev/"):  # Btrfs makes up its device numbers.
        device = Path("/sys/class/block") / Path(source).resolve().name
    return Disk(kind=_kind(device) if device.exists() else "unknown", filesystem=filesystem)


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def is_noexec(folder: Path) -> bool:
    """Only Linux tells."""
    return bool(os.statvfs(nearest_existing(folder)).f_flag & getattr(os, "ST_NOEXEC", 0))


def nearest_existing(folder: Path) -> Path:
    folder = folder.resolve()
    return next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))


def _mount_of(folder: Path) -> tuple[str | None, str]:
    """The file system's type and source."""
    found: tuple[str | None, str] = (None, "")
    depth = 0
    for line in read_setting("/proc/self/mountinfo").splitlines():
        before, _, after = line.partition(" - ")
        mount = Path(before.split(" ")[4].replace("\\040", " "))
        # Of two mounts on one folder, the later hides the earlier.
        if folder.is_relative_to(mount) and len(mount.parts) >= depth:
            filesystem, source = after.split(" ")[:2]
            found, depth = (filesystem, source), len(mount.parts)
    return found


def _kind(device: Path) -> str:
    device = device.resolve()
    if (device / "partition").exists():
        device = device.parent
    if members := list(device.glob("slaves/*")):  # Device mapper or RAID.
        return "+".join(sorted({_kind(member) for member in members}))
    for prefix, kind in _KIND_BY_PREFIX.items():
        if device.name.startswith(prefix):
            return kind
    return {"0": "ssd", "1": "hdd"}.get(read_setting(device / "queue/rotational"), "unknown")
