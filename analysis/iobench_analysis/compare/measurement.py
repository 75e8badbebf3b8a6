"""What one run measured of one runtime on one workload: its figures, and its failures."""

import statistics
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from iobench_analysis.compare.metrics import metric_value
from iobench_analysis.results.records import Case, Run, Sample, outcome_words
from iobench_analysis.stats.intervals import Estimate, estimate_median

Rounds = list[tuple[int, float]]
"""Round numbers, each with a value."""


def runtime_label(record: Sample | Case) -> str:
    return f"{record.runtime} ({record.side})" if record.side else record.runtime


def cores_of(sample: Sample) -> int | None:
    """How many cores the worker could use. None if it was not confined, or never started."""
    cores = sample.details.get("cores")
    return int(cores) if isinstance(cores, int | float) and 1 <= cores < 2**31 else None


@dataclass(frozen=True)
class FailedRounds:
    outcome: str
    message: str
    rounds: int


@dataclass(eq=False)
class Measurement:
    """The samples that one run took of one runtime on one workload."""

    runtime: str
    run: Run
    samples: list[Sample] = field(default_factory=list)
    _estimates: dict[str, Estimate | None] = field(default_factory=dict, repr=False)
    _values: dict[str, Rounds] = field(default_factory=dict, repr=False)

    def values(self, metric: str) -> Rounds:
        """Round and value of each sample that succeeded. A failed one gives no figure.

        The list is kept, because every comparison with another runtime asks for it again.
        """
        if metric not in self._values:
            self._values[metric] = self._read(metric)
        return self._values[metric]

    def _read(self, metric: str) -> Rounds:
        found = (
            (s.round, metric_value(s.metrics, metric)) for s in self.samples if s.outcome == "ok"
        )
        return [(number, value) for number, value in found if value is not None]

    def details(self, key: str) -> Rounds:
        """The same for a detail that is a count or a share."""
        found = ((s.round, s.details.get(key)) for s in self.samples if s.outcome == "ok")
        return [(n, max(v, 0)) for n, v in found if isinstance(v, int | float) and abs(v) < 2**31]

    @cached_property
    def cores(self) -> int | None:
        return next(filter(None, map(cores_of, self.samples)), None)

    def estimate(self, metric: str) -> Estimate | None:
        if metric not in self._estimates:
            values = [value for _, value in self._read(metric)]
            self._estimates[metric] = estimate_median(values) if values else None
        return self._estimates[metric]

    def median(self, metric: str) -> float | None:
        """Cheaper than `estimate`, and not kept."""
        values = [value for _, value in self._read(metric)]
        return statistics.median(values) if values else None

    @cached_property
    def failures(self) -> list[FailedRounds]:
        """One for each outcome other than `ok`, with its first message; commonest first."""
        failed = [sample for sample in self.samples if sample.outcome != "ok"]
        messages = {s.outcome: s.message for s in reversed(failed) if s.message}
        counts = Counter(sample.outcome for sample in failed)
        return [FailedRounds(kind, messages.get(kind, ""), n) for kind, n in counts.most_common()]

    @property
    def trouble(self) -> str:
        """`crashed`, or `crashed in 1 of 5 rounds`; empty if every round succeeded."""
        return ", ".join(map(self.describe, self.failures))

    def describe(self, failure: FailedRounds) -> str:
        total = len(self.samples)
        share = f" in {failure.rounds:,} of {total:,} rounds" if failure.rounds < total else ""
        return outcome_words(failure.outcome) + share


def side_by_side(
    measurement: Measurement, these: Rounds, other: Measurement, those: Rounds, *, pair: bool = True
) -> tuple[list[float], list[float], bool]:
    """Two measurements' values, and whether they are paired: so they are if the two took turns."""
    if pair and measurement.run is other.run and measurement.run.interleaved:
        mine, theirs = dict(these), dict(those)
        shared = sorted(mine.keys() & theirs.keys())
        if shared and len(mine) == len(these) and len(theirs) == len(those):
            return [mine[n] for n in shared], [theirs[n] for n in shared], True
    return [value for _, value in these], [value for _, value in those], False
