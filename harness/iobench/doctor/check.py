"""One line of the doctor's report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fine:
    topic: str
    found: str


@dataclass(frozen=True)
class Problem:
    topic: str
    found: str
    effect: str
    """Completes "As a result, …"."""
    fix: str
    """Completes "To fix this, …"."""
    fatal: bool = False
    """iobench cannot run at all, as opposed to measuring less, or less well."""


Check = Fine | Problem
