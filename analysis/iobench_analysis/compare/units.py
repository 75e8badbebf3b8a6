"""Writes figures for people: three significant digits, and a unit that suits their size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from iobench_analysis.results.records import ParamValue, ScenarioInfo

if TYPE_CHECKING:  # Every command formats figures, and few need SciPy.
    from iobench_analysis.stats.intervals import Estimate

Scale = Sequence[tuple[float, str]]

TIME: Scale = ((1, "ns"), (1e3, "µs"), (1e6, "ms"), (1e9, "s"))
SIZE: Scale = ((1, "B"), (2**10, "KiB"), (2**20, "MiB"), (2**30, "GiB"), (2**40, "TiB"))
BANDWIDTH: Scale = ((1, "B/s"), (1e3, "kB/s"), (1e6, "MB/s"), (1e9, "GB/s"))
RATE: Scale = ((1, "/s"), (1e3, "k/s"), (1e6, "M/s"))
COUNT: Scale = ((1, ""),)
TIMES: Scale = ((1, "×"),)

RANGE = "range "
"""Opens an interval that is only the range of two or three rounds."""

_PARAM_SCALES = {"ns": TIME, "bytes": SIZE}


def format_number(value: float, digits: int = 3) -> str:
    """Keeps trailing zeros, which say how precise a measured figure is."""
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}"


def unit_for(value: float, scale: Scale) -> tuple[float, str]:
    fitting = [step for step in scale if abs(value) >= step[0] * 0.9995]
    return fitting[-1] if fitting else scale[0]


def format_value(value: float, scale: Scale, *, trim: bool = False) -> str:
    """With `trim`, for a value that was set rather than measured: `10 s`, not `10.0 s`."""
    size, unit = unit_for(value, scale)
    number = format_number(value / size, 6 if trim else _digits(value / size, unit))
    if trim or (scale is COUNT and value == int(value)):
        number = trimmed(number)
    return f"{number} {unit}".rstrip()


def format_ns(value: float) -> str:
    return format_value(value, TIME)


def format_bytes(value: float) -> str:
    return format_value(value, SIZE)


def format_count(value: float) -> str:
    return format_value(value, COUNT)


def format_interval(estimate: Estimate, scale: Scale) -> str:
    """In the unit of the estimate's value: `9.80–10.3 ms`. Empty if there is no interval."""
    if estimate.interval is None:
        return ""
    size, unit = unit_for(estimate.value, scale)
    ends = [format_number(end / size, _digits(end / size, unit)) for end in estimate.interval]
    if scale is COUNT:
        ends = [format_count(end) for end in estimate.interval]
    return f"{RANGE * estimate.is_range}{'–'.join(ends)} {unit}".rstrip()


def format_ratio(value: float) -> str:
    return f"{_ratio_number(value)}×"


def format_ratio_interval(ratio: Estimate) -> str:
    # Rounded to 1.00, an end that just misses 1 would look like a tie.
    ends = (f"{e:.3f}" if abs(e - 1) < 0.005 else _ratio_number(e) for e in ratio.interval or ())
    return RANGE * ratio.is_range + "–".join(ends)


def name_intervals(estimates: Iterable[Estimate | None]) -> str:
    """What to call these estimates' intervals in a heading. Empty if none has one."""
    kinds = {each.is_range for each in estimates if each and each.interval}
    return " or ".join("range" if is_range else "95% interval" for is_range in sorted(kinds))


def format_param(key: str, value: ParamValue, scenario: ScenarioInfo | None = None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value
    return format_value(value, param_scale(key, scenario), trim=True)


def format_params(params: Mapping[str, ParamValue], scenario: ScenarioInfo | None = None) -> str:
    return ", ".join(f"{key}={format_param(key, value, scenario)}" for key, value in params.items())


def param_scale(key: str, scenario: ScenarioInfo | None) -> Scale:
    info = scenario.params.get(key) if scenario else None
    return _PARAM_SCALES.get((info and info.unit) or "", COUNT)


def _digits(number: float, unit: str) -> int:
    # Ten-second sleeps differ in their hundredths.
    return 4 if unit == "s" and 10 <= number < 100 else 3


def _ratio_number(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 1 else format_number(value, 2 if value < 1 else 3)


def trimmed(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number and "e" not in number else number
