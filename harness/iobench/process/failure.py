"""Why a sample has no figure."""

from collections.abc import Mapping

from iobench_analysis.results.records import SampleOutcome
from iobench_analysis.results.text import gist_index


class Failure(Exception):
    """A result, not a fault in iobench: it is recorded, and the run goes on."""

    def __init__(
        self, outcome: SampleOutcome, message: str, metrics: Mapping[str, int] | None = None
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.message = message
        self.metrics = dict(metrics or {})

    def add_hint(self, hint: str) -> None:
        """To the line that `gist` picks, which may be all that is shown."""
        lines = self.message.split("\n")
        lines[gist_index(lines)] += f" ({hint})"
        self.message = "\n".join(lines)
