"""A system to build for, as Zig names it: ARCH-OS or ARCH-OS-ABI."""

import re
import subprocess
from dataclasses import dataclass

from iobench.build.toolchain import Toolchain
from iobench.host import system
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import one_line

# The system and the ABI may each have a version after a dot.
_TRIPLE = re.compile(r"(\w+)-([a-z]+)(?:\.[\w.]+)?(?:-[\w.]+)?", re.ASCII)
_EXAMPLES = "such as x86-linux-musl or x86_64-windows-gnu"


@dataclass(frozen=True)
class Target:
    triple: str
    architecture: str
    os: str

    @staticmethod
    def host() -> "Target":
        return Target("native", system.zig_architecture(), system.zig_os())

    @property
    def has_own_runtimes(self) -> bool:
        """Whether evented, coro and chaos compile for it."""
        return self.os == "linux" and self.architecture in ("x86_64", "aarch64")

    def check_with(self, toolchain: Toolchain) -> None:
        """In a build, a mistyped target would count as the runtime's failure."""
        done = subprocess.run(
            [toolchain.executable(), "build-obj", "--show-builtin", "-target", self.triple],
            env=toolchain.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            said = one_line(done.stderr.rpartition("error: ")[2])
            raise InputError(
                f"Zig {toolchain.version} does not know the target {self.triple!r}: {said}. "
                f"Give one {_EXAMPLES}."
            )


def parse_target(text: str) -> Target:
    triple, host = text.strip().lower(), Target.host()
    if triple == "native":
        return host
    if not (parts := _TRIPLE.fullmatch(triple)):
        raise ValueError(f"is not ARCH-OS or ARCH-OS-ABI, {_EXAMPLES}")
    architecture = host.architecture if parts[1] == "native" else parts[1]
    return Target(triple, architecture, host.os if parts[2] == "native" else parts[2])
