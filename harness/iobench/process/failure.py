"""Why a sample has no figure."""

from collections.abc import Mapping

from iobench_analysis.results.records import SampleOutcome


class Failure(Exception):
    """A result, not a fault in iobench: it is recorded, and the run goes on."""

    def __init__(
        self, outcome: SampleOutcome, message: str, metrics: Mapping[str, int] | None = None
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.message = message
        self.metrics = dict(metrics or {})
