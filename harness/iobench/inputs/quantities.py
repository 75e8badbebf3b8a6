"""Reads counts, sizes and durations as people type them: `50k`, `50_000`, `512K`, `10s`."""

import re
from fractions import Fraction
from typing import Literal

Unit = Literal["count", "bytes", "duration"]

MAX_LENGTH = 64

_FACTORS: dict[Unit, dict[str, int]] = {
    "count": {"": 1, "k": 10**3, "m": 10**6, "g": 10**9},
    # Every spelling is a power of 1,024.
    "bytes": {"": 1, "b": 1}
    | {
        prefix + ending: 1024**power
        for power, prefix in enumerate("kmgt", 1)
        for ending in ("", "b", "i", "ib")
    },
    "duration": {"ns": 1, "us": 10**3, "μs": 10**3, "ms": 10**6}
    | dict.fromkeys(("s", "sec"), 10**9)
    | dict.fromkeys(("m", "min"), 60 * 10**9)
    | {"h": 3600 * 10**9},
}
_EXAMPLES: dict[Unit, str] = {
    "count": "a count such as 500, 50_000, 50k or 1M",
    "bytes": "a size such as 4096, 512K or 16G",
    "duration": "a duration such as 250us, 5ms, 10s or 2min",
}
_SMALLEST: dict[Unit, str] = {"count": "", "bytes": " of bytes", "duration": " of nanoseconds"}
_SPELLINGS: dict[Unit, tuple[str, ...]] = {
    "count": ("M", "k", ""),
    "bytes": ("T", "G", "M", "K", ""),
    "duration": ("h", "s", "ms", "us", "ns"),
}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_QUANTITY = re.compile(
    rf"(?P<number>[-+]?(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:e[-+]?[0-9]{{1,3}})?)"
    r"\s*(?P<suffix>[^\W\d_]*)"
)


class QuantityError(ValueError):
    """Its text completes a sentence that starts with the value."""


def parse_quantity(text: str, unit: Unit) -> int:
    """The exact value: a count, bytes or nanoseconds. It may be zero or negative."""
    if len(text) > MAX_LENGTH:
        raise QuantityError(f"is longer than {MAX_LENGTH} characters")
    if "," in text:
        raise QuantityError(
            "has a comma, which could mean several things. Write 50_000 or 1.5k; "
            "for several values, repeat --param"
        )
    # Folding the case also turns the micro sign into the Greek letter.
    match = _QUANTITY.fullmatch(text.strip().casefold())
    if match is None:
        raise QuantityError(f"is not {_EXAMPLES[unit]}")
    number, suffix = Fraction(match["number"]), match["suffix"]
    if number == 0 and not suffix:
        return 0
    if suffix not in _FACTORS[unit]:
        problem = "has an unknown unit" if suffix else "has no unit"
        raise QuantityError(f"{problem}. Give {_EXAMPLES[unit]}")
    value = number * _FACTORS[unit][suffix]
    if value.denominator != 1:
        raise QuantityError(f"is not a whole number{_SMALLEST[unit]}")
    return value.numerator


def spell_quantity(value: int, unit: Unit) -> str:
    """A short text that `parse_quantity` reads as exactly `value`."""
    if value == 0:
        return "0"
    factors = ((suffix, _FACTORS[unit][suffix.casefold()]) for suffix in _SPELLINGS[unit])
    return next(f"{value // factor}{suffix}" for suffix, factor in factors if value % factor == 0)
