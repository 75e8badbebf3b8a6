"""Bisects a line of commits by a noisy figure. Commits are numbered from 0, the good one."""

from dataclasses import dataclass, field
from typing import Protocol

MAX_STEPS = 3
_WORTH_A_SEARCH = 0.25
"""The part of the whole rise that must be left, beside a step, to look for another."""
_ATTEMPTS = 2


class Witness(Protocol):
    """A rise is the logarithm of how much worse a commit is. Something broken has the rise 1."""

    def level(self, commit: int, between: tuple[float, float], attempt: int) -> float | None:
        """The rise from the good commit, or None if this one cannot be measured.

        It is sure enough to tell to which of the two levels `between` it is nearer.
        """

    def confirm(self, before: int, after: int) -> float | None:
        """The rise from one to the other, if a new measurement shows a regression."""


@dataclass(frozen=True)
class Step:
    """A confirmed regression, from `before` to `after`."""

    before: int
    after: int
    rise: float

    @property
    def is_one_commit(self) -> bool:
        return self.after == self.before + 1


@dataclass
class Search:
    witness: Witness
    whole: Step
    skipped: set[int] = field(default_factory=set)

    def steps(self) -> list[Step]:
        """In the order of the commits. A step spans several only where it could not be narrowed."""
        found: list[Step] = []
        # Each with the level at its start.
        open_spans = [(self.whole, 0.0)]
        while open_spans and len(found) < MAX_STEPS:
            span, floor = max(open_spans, key=lambda each: each[0].rise)
            open_spans.remove((span, floor))
            step, (low, high) = self._narrow(span, floor)
            found.append(step)
            for before, after, start, end in (
                (span.before, step.before, floor, low),
                (step.after, span.after, high, floor + span.rise),
            ):
                is_large = before < after and end - start > _WORTH_A_SEARCH * self.whole.rise
                if is_large and (rise := self.witness.confirm(before, after)):
                    open_spans.append((Step(before, after, rise), start))
        return sorted(found + [span for span, _ in open_spans], key=lambda step: step.before)

    def _narrow(self, span: Step, floor: float) -> tuple[Step, tuple[float, float]]:
        """The narrowest step in `span` that can be confirmed, and the levels at its ends.

        One wrong turn leads to a commit that fails its confirmation. The search then goes back
        along its path to a span that passes, and measures the inside of that again.
        """
        levels = floor, floor + span.rise
        for attempt in range(_ATTEMPTS):
            path = self._descend(span.before, span.after, levels, attempt)
            for before, after, ends in reversed(path):
                if rise := self.witness.confirm(before, after):
                    span, levels = Step(before, after, rise), ends
                    break
            if not self._candidates(span.before, span.after):
                break
        return span, levels

    def _descend(
        self, before: int, after: int, levels: tuple[float, float], attempt: int
    ) -> list[tuple[int, int, tuple[float, float]]]:
        """Each time into the half that has more of the rise."""
        path = []
        while candidates := self._candidates(before, after):
            middle = min(candidates, key=lambda commit: abs(2 * commit - before - after))
            level = self.witness.level(middle, levels, attempt)
            if level is None:
                self.skipped.add(middle)
                continue
            if level > sum(levels) / 2:
                after, levels = middle, (levels[0], level)
            else:
                before, levels = middle, (level, levels[1])
            path.append((before, after, levels))
        return path

    def _candidates(self, before: int, after: int) -> list[int]:
        return [commit for commit in range(before + 1, after) if commit not in self.skipped]
