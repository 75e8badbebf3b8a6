"""What is measured, and the settings under which it is."""

from dataclasses import dataclass
from pathlib import Path

from iobench.build.programs import Mode
from iobench.measure.presets import PRESETS, Preset
from iobench.measure.scenario import Needs, Params, Scenario, assignments
from iobench.process.failure import Failure
from iobench_analysis.results.records import Sample


@dataclass(frozen=True)
class Settings:
    preset: Preset = PRESETS["quick"]
    threads: int = 1
    seed: int = 0
    folder: Path = Path()
    """Where the file scenarios work."""
    rounds: int | None = None
    timeout_s: float | None = None
    mode: Mode = "fast"
    copies: Path | None = None
    """Where a user's program gets its copy, in place of TMPDIR."""


@dataclass(frozen=True)
class Workload:
    """One scenario with one set of parameters."""

    scenario: Scenario
    params: Params
    needs: Needs
    threads: int
    cores: int
    """How many cores each of its workers may use."""
    rounds: int
    sample_s: float
    """An estimate."""
    timeout_s: float
    shortage: str | None
    """What the host lacks for it."""
    engine_only: bool
    """A sweep changed a parameter that means nothing to a `std.Io` runtime."""

    def __str__(self) -> str:
        return self.scenario.spell(self.params)

    @property
    def is_spread(self) -> bool:
        """Whether other workloads run between its rounds.

        Not if it holds a data file or a program's copy, since all of those would exist at once.
        """
        return not (self.needs.file or self.scenario.program)

    def worker_arguments(self, *more: str) -> list[str]:
        values = [*assignments(self.params), *more]
        return ["run", self.scenario.name, *values, f"--threads={self.threads}"]

    def failed_sample(self, runtime: str, round_: int, failure: Failure) -> Sample:
        return Sample(
            runtime=runtime,
            scenario=self.scenario.name,
            params=dict(self.params),
            outcome=failure.outcome,
            round=round_,
            metrics=dict(failure.metrics),
            message=failure.message,
            details={"cores": self.cores},
        )
