"""How the figures of a steady scenario's slices become those of one sample."""

import statistics
from collections.abc import Callable, Sequence

from iobench.measure.scenario import Scenario
from iobench.process.histogram import percentiles, typical_p99
from iobench.process.worker import Result

_RULES: dict[str, Callable[[Sequence[int]], int]] = {
    "sum": sum,
    "max": max,
    "min": min,
    "mean": lambda values: round(statistics.mean(values)),
    "last": lambda values: values[-1],
}


def combine_slices(
    scenario: Scenario, warmed: Result, slices: Sequence[Result]
) -> tuple[dict[str, int], list[str]]:
    """The metrics, and a remark for each that varied and has no rule. `warmed` came just before."""
    metrics, remarks = {}, []
    reported = [each.own_metrics() for each in slices]
    for name in reported[-1]:
        values = [each[name] for each in reported if name in each]
        rule = _rule_for(name, scenario)
        metrics[name] = _RULES[rule or "last"](values)
        if rule is None and len(set(values)) > 1:
            remarks.append(
                f"{name} is the last slice's value. about.metrics can combine all slices."
            )
    metrics["wall_ns"] = sum(each.wall_ns for each in slices)
    metrics["ops"] = sum(each.ops for each in slices)
    histograms = [histogram for each in slices for histogram in each.histograms]
    metrics |= percentiles(histograms) | typical_p99(histograms)
    return metrics | slices[-1].cpu_metrics(since=warmed), remarks


def _rule_for(name: str, scenario: Scenario) -> str | None:
    declared = next((each.slices for each in scenario.metrics if each.name == name), None)
    return declared or ("sum" if name == "bytes" else "max" if name.startswith("peak_") else None)
