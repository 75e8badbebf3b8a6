"""What is being bisected, and why a commit may not show it."""

from typing import NamedTuple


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
