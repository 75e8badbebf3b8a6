"""What is being bisected, and what can measure it."""

from typing import NamedTuple, Protocol


class Symptom(NamedTuple):
    """One regression of the gate, between the good commit and the bad one."""

    label: str
    metric: str | None
    """None for something that is broken."""
    rise: float
    scenario: str | None = None
    """None for a conformance case."""
    case: str | None = None
    stalls: bool = False
    """It shows only in the total time of a round."""


class Unmeasurable(Exception):
    """A commit has to be skipped. The text completes a sentence that begins with the commit."""


class Probe(Protocol):
    """Measures one symptom on two commits. Both methods raise `Unmeasurable`."""

    def estimate(self, base: str, head: str, cut: float, precision: float) -> float:
        """The rise, measured until it is clearly on one side of `cut`, or within `precision`."""

    def confirm(self, base: str, head: str) -> float | None:
        """The rise, if the gate calls it a regression."""
