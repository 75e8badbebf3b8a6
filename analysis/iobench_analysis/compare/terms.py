"""Finds the runtimes of a workload that were not measured on the same terms as the others."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from scipy.special import bdtrc

from iobench_analysis.compare.measurement import Measurement, side_by_side
from iobench_analysis.stats.gaps import paired_gap, unpaired_gap
from iobench_analysis.stats.ranks import tail_among

LEAST_EXCESS_PERCENT = 5
"""Of the cores' time. A runtime that lost less than this beyond another was treated alike."""
LOSSES = {"steal_percent": "CPU steal", "other_load_percent": "other programs"}


def unequal_terms(measurements: Sequence[Measurement]) -> dict[str, str]:
    """By runtime, what set it apart, as the rest of a sentence. The best comes first."""
    found = (_with_extra_cores, lost_time, _unused)
    return {runtime: cause for find in found for runtime, cause in find(measurements)}


def _unused(measurements: Sequence[Measurement]) -> Iterator[tuple[str, str]]:
    """In a gate the subject is the program, whatever it uses."""
    for each in measurements:
        if all(s.details.get("used_io") is False and not s.side for s in each.samples):
            yield each.runtime, "was not measured, since the program never used its Io"


def lost_time(measurements: Sequence[Measurement]) -> list[tuple[str, str]]:
    """The runtimes from which the host took clearly more time than from another, and how much."""
    return [each for key in LOSSES for each in _lost_to(key, measurements)]


def _lost_to(key: str, measurements: Sequence[Measurement]) -> Iterator[tuple[str, str]]:
    losses = {m: _Loss(m, key) for m in measurements if m.details(key)}
    least = min(losses.values(), key=lambda loss: loss.percent, default=None)
    tail = tail_among(len(losses)) / len(LOSSES)
    for measurement, loss in losses.items():
        if least and loss.exceeds(least, tail):
            yield (
                measurement.runtime,
                f"lost {loss.percent:.0f}% of its cores' time to {LOSSES[key]}, "
                f"against {least.percent:.0f}% for {least.measurement.runtime}",
            )


class _Loss:
    """The share of its cores' time that one runtime did not get, for one cause."""

    def __init__(self, measurement: Measurement, key: str) -> None:
        self.measurement = measurement
        self.rounds = measurement.details(key)
        self.percent = fmean(value for _, value in self.rounds)
        self.ticks = sum(value for _, value in measurement.details("host_ticks"))

    def exceeds(self, other: "_Loss", tail: float) -> bool:
        """By enough to matter, and neither by the luck of a few ticks nor in a few rounds only."""
        if self.percent - other.percent < LEAST_EXCESS_PERCENT:
            return False
        if self.ticks and other.ticks:
            mine, theirs = (round(each.percent * each.ticks / 100) for each in (self, other))
            if bdtrc(mine - 1, mine + theirs, self.ticks / (self.ticks + other.ticks)) > tail:
                return False
        these, those, paired = side_by_side(
            self.measurement, self.rounds, other.measurement, other.rounds
        )
        pairs = zip(these, those, strict=True) if paired else [(min(these), max(those))]
        gap = (paired_gap if paired else unpaired_gap)(these, those)
        return all(a - b >= LEAST_EXCESS_PERCENT for a, b in pairs) or gap.interval(tail)[0] > 0


def _with_extra_cores(measurements: Sequence[Measurement]) -> Iterator[tuple[str, str]]:
    """Extra cores set a runtime apart only if another did without."""
    found = {m: extra for m in measurements if (extra := m.samples[0].extra_cores)}
    for measurement, extra in found.items() if len(found) < len(measurements) else ():
        if effect := (measurement is measurements[0] and extra.advantage) or extra.handicap:
            yield measurement.runtime, effect
