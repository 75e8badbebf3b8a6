"""How a library's tests are run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from iobench.build.runtime import RuntimeSource
from iobench.conform.settings import Settings
from iobench.library.source import DEFAULT_STEP


@dataclass(frozen=True)
class LibrarySettings(Settings):
    subcommand: ClassVar[str] = "test"

    time_limit_s: int = 60
    """Above 30 s, because tests do wait out timeouts of that common length."""
    jobs: int | None = 1
    path: Path = Path()
    """As it was typed."""
    step: str = DEFAULT_STEP
    options: Sequence[str] = ()
    """For the package's build, each without its `-D`."""
    filters: Sequence[str] = ()
    in_place: bool = False
    budget_s: float | None = None
    """For the search of one test's schedules."""
    schedule: str | None = None

    def patterns(self) -> list[str]:
        return [*self.cases]  # The name of a test may end with a space.

    def subject(self) -> list[str]:
        step = [] if self.step == DEFAULT_STEP else ["--step", self.step]
        options = [f"-D{option}" for option in self.options]
        return [str(self.path), *step, *options, *["--in-place"] * self.in_place]

    def runner_arguments(self, runtime: RuntimeSource) -> list[str]:
        # A runtime's own expectations are about the conformance cases.
        shared = super().runner_arguments(replace(runtime, expectations=None))
        return [
            *shared,
            *(f"--filter={text}" for text in self.filters),
            *([f"--budget-ms={round(self.budget_s * 1000)}"] if self.budget_s else []),
            *([f"--schedule={self.schedule}"] if self.schedule is not None else []),
            *["--races"] * runtime.declares("finds_races"),
            *["--faults"] * runtime.declares("injects_faults"),
        ]
