"""How the conformance cases are run."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from iobench.build.programs import Mode
from iobench.build.runtime import RuntimeSource
from iobench.build.target import Target


@dataclass(frozen=True)
class Settings:
    subcommand: ClassVar[str] = "conform"

    cases: Sequence[str] = ()
    """Names, areas or patterns. Empty for all cases."""
    mode: Mode = "debug"
    zig: str | None = None
    """The `--zig` that the runtimes were selected with, for the command that reruns a case."""
    target: Target | None = None
    threads: int = 2
    repeat: int = 1
    seed: int = 0
    jobs: int | None = None
    time_limit_s: int = 10
    fail_fast: bool = False
    coverage: bool = False
    verbose: bool = False
    expect: Path | None = None
    """In place of each runtime's own expectations."""
    write_expect: Path | None = None

    def runner_arguments(self, runtime: RuntimeSource) -> list[str]:
        # A file that is being brought up to date is also the one that the run is compared with.
        expect = self.expect or (None if self.write_expect else runtime.expectations)
        values = {
            "name": runtime.name,
            "command": self.command(runtime),
            "expect": expect,
            "write-expect": self.write_expect,
            "threads": self.threads,
            "repeat": self.repeat,
            "seed": self.seed,
            "jobs": self.jobs,
            "time-limit": self.time_limit_s,
        }
        flags = {"fail-fast": self.fail_fast, "coverage": self.coverage, "verbose": self.verbose}
        return [
            *(f"--case={pattern}" for pattern in self.patterns()),
            *(f"--leaves-out={name}" for name in runtime.leaves_out),
            *(f"--{name}={value}" for name, value in values.items() if value is not None),
            *(f"--{name}" for name, is_on in flags.items() if is_on),
        ]

    def patterns(self) -> list[str]:
        return [pattern.strip() for pattern in self.cases]

    def subject(self) -> list[str]:
        """The words of the command that say where the cases come from."""
        return []

    def command(self, runtime: RuntimeSource) -> str:
        """The start of the command that runs a case again, as this run did."""
        words = ["iobench", self.subcommand, *self.subject(), "--runtime", runtime.spec]
        for flag, value, default in (
            ("--zig", self.zig, None),
            ("--target", self.target and self.target.triple, None),
            ("--mode", self.mode, Settings.mode),
            ("--threads", self.threads, Settings.threads),
            ("--time-limit", self.time_limit_s, type(self).time_limit_s),
            ("--expect", self.expect, None),
        ):
            words += [] if value == default else [flag, str(value)]
        return shlex.join(words)
