"""Decides which runs came from the same kind of machine, and so may be put side by side."""

from dataclasses import dataclass

from iobench_analysis.results.records import Disk, Host
from iobench_analysis.results.text import counted


@dataclass(frozen=True)
class Machine:
    """Results hold no host name, so two hosts that agree in all of this count as one."""

    cpu: str | None
    arch: str | None
    cores: int | None
    memory_gib: int | None
    kernel: str | None
    virtualisation: str | None

    @staticmethod
    def of(host: Host) -> "Machine":
        # Rounded, since the kernel keeps a little more or less for itself at each boot.
        memory_gib = (host.memory_bytes + 2**29) // 2**30 if host.memory_bytes else None
        return Machine(
            host.cpu, host.arch, host.cores, memory_gib, host.kernel, host.virtualisation
        )

    @property
    def is_virtual(self) -> bool:
        return self.virtualisation not in (None, "none", "unknown")

    def __str__(self) -> str:
        parts = [
            self.cpu,
            self.arch,
            counted(self.cores, "core") if self.cores else None,
            f"{self.memory_gib} GiB" if self.memory_gib else None,
            self.kernel and f"kernel {self.kernel}",
            self.virtualisation if self.is_virtual else None,
        ]
        return ", ".join(filter(None, parts)) or "an unrecorded machine"


def describe_disk(disk: Disk | None) -> str:
    return ", ".join(filter(None, [disk.kind, disk.filesystem])) if disk else ""
