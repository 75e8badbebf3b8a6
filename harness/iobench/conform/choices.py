"""What the user asked `iobench conform` for."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from iobench.build.programs import Mode
from iobench.build.runtime import RuntimeSource
from iobench_analysis.results.writer import IfExists

DEFAULT_MODE: Mode = "debug"
DEFAULT_THREADS = 2
DEFAULT_TIME_LIMIT_S = 10


@dataclass(frozen=True)
class Choices:
    runtimes: Sequence[str]
    cases: Sequence[str]
    mode: Mode
    zig: str | None
    threads: int
    repeat: int
    seed: int
    jobs: int | None
    time_limit_s: int
    fail_fast: bool
    coverage: bool
    verbose: bool
    expect: Path | None
    write_expect: Path | None
    out: Path
    if_exists: IfExists
    junit: Path | None

    def runner_arguments(self, runtime: RuntimeSource) -> list[str]:
        # A file that is being brought up to date is also the one that the run is compared with.
        expect = self.expect or (None if self.write_expect else runtime.expectations)
        values = {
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
            *(f"--case={pattern.strip()}" for pattern in self.cases),
            *(f"--{name}={value}" for name, value in values.items() if value is not None),
            *(f"--{name}" for name, is_on in flags.items() if is_on),
        ]

    def rerun(self, runtime: RuntimeSource, case: str | None, seed: int) -> str:
        """The command that runs `case` alone, as this run did."""
        words = ["iobench", "conform", "--runtime", runtime.spec]
        for flag, value, default in (
            ("--case", case, None),
            ("--zig", self.zig, None),
            ("--mode", self.mode, DEFAULT_MODE),
            ("--threads", self.threads, DEFAULT_THREADS),
            ("--seed", seed, 0),
            ("--time-limit", self.time_limit_s, DEFAULT_TIME_LIMIT_S),
            ("--expect", self.expect, None),
        ):
            words += [] if value == default else [flag, str(value)]
        return shlex.join([*words, "--verbose"])
