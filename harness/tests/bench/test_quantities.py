from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench.inputs.quantities import QuantityError, parse_quantity, spell_quantity

seeded = settings(derandomize=True, deadline=None, database=None)
units = st.sampled_from(["count", "bytes", "duration"])


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("50k", "count", 50_000),
        ("50K", "count", 50_000),
        ("50_000", "count", 50_000),
        ("1.5k", "count", 1500),
        ("1M", "count", 10**6),
        ("1e6", "count", 10**6),
        (" 007 ", "count", 7),
        ("-3", "count", -3),
        ("512K", "bytes", 512 * 1024),
        ("512 KiB", "bytes", 512 * 1024),
        ("4kb", "bytes", 4096),
        ("16g", "bytes", 16 * 2**30),
        (".5M", "bytes", 2**19),
        ("10s", "duration", 10 * 10**9),
        ("0.1s", "duration", 10**8),
        ("250\N{MICRO SIGN}s", "duration", 250_000),
        ("5\N{NO-BREAK SPACE}ms", "duration", 5 * 10**6),
        ("2min", "duration", 120 * 10**9),
        ("0", "duration", 0),
    ],
)
def test_reads_values_as_people_type_them(text, unit, value):
    assert parse_quantity(text, unit) == value


@pytest.mark.parametrize(
    ("text", "unit", "complaint"),
    [
        ("", "count", "is not a count"),
        ("many", "count", "is not a count"),
        ("nan", "count", "is not a count"),
        ("1__0", "count", "is not a count"),
        ("1e99999", "count", "is not a count"),
        ("1.5", "count", "not a whole number"),
        ("1,500", "count", "comma"),
        ("10s", "count", "unknown unit"),
        ("10", "duration", "no unit"),
        ("0.5ns", "duration", "whole number of nanoseconds"),
        ("0.1K", "bytes", "whole number of bytes"),
        ("9" * 5000, "bytes", "longer than"),
    ],
)
def test_refuses_what_it_would_have_to_guess(text, unit, complaint):
    with pytest.raises(QuantityError, match=complaint):
        parse_quantity(text, unit)


@seeded
@given(st.integers(0, 2**20), st.sampled_from([1, 10**3, 10**9, 2**10, 2**40]), units)
def test_a_spelled_value_reads_back_exactly(number, factor, unit):
    assert parse_quantity(spell_quantity(number * factor, unit), unit) == number * factor


@seeded
@given(st.integers(1, 10**18))
def test_decimals_are_exact(nanoseconds):
    assert parse_quantity(f"{Decimal(nanoseconds).scaleb(-9):f}s", "duration") == nanoseconds


@seeded
@given(st.integers(0, 10**12), st.sampled_from(["k", "m", "g", "kib", "mb"]))
def test_case_spaces_and_underscores_change_nothing(number, suffix):
    plain = parse_quantity(f"{number}{suffix}", "bytes")
    assert parse_quantity(f" {number:_} {suffix.upper()}\r\n", "bytes") == plain


@seeded
@given(st.text() | st.text("0123456789_.e+- kmgsinb"), units)
def test_any_text_gives_an_integer_or_a_complaint(text, unit):
    try:
        value = parse_quantity(text, unit)
    except QuantityError as error:
        assert str(error).startswith(("is ", "has "))
    else:
        assert type(value) is int
