"""Memory: what each task adds, what a runtime needs anyway, and where a peak is far larger."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.metrics import MEMORY, Metric, metric_value
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.summary import ParamsKey, params_key
from iobench_analysis.compare.units import SIZE
from iobench_analysis.compare.workload import Workload

FAR_LARGER = 10
"""A peak this many times the smallest is not explained by a runtime's fixed cost."""

_NEARLY_ALL = 0.95
_GROWTH = "growth_bytes"


def growths(rankings: Iterable[Ranking]) -> Iterator[Ranking]:
    """Of one section, for each sweep: from its smallest workload to the largest that all can hold.

    Whatever a runtime needs before its first task is in both peaks, and drops out.
    """
    sweeps: dict[ParamsKey, list[tuple[float, Ranking]]] = {}
    for each in rankings:
        params, about = dict(each.workload.params), each.section.info.growth
        if about and isinstance(size := params.pop(about.param, None), int | float):
            sweeps.setdefault(params_key(params), []).append((size, each))
    for sweep in sweeps.values():
        (_, small), *larger = sorted(sweep, key=lambda step: step[0])
        whole = [each for size, each in larger if _holds_all(each, size, small.workload.finishers)]
        if whole and (found := _growth(small, whole[-1])).workload.measured:
            yield found


def _holds_all(ranking: Ranking, size: float, runtimes: Iterable[str]) -> bool:
    """If the first tasks end before the last start, the peak is that of an unknown number."""
    workload, about = ranking.workload, ranking.section.info.growth
    return about is not None and all(
        name in workload.finishers
        and (workload.measurements[name].median(about.count) or 0) >= _NEARLY_ALL * size
        for name in runtimes
    )


def _growth(small: Ranking, large: Ranking) -> Ranking:
    about = large.section.info.growth
    assert about
    metric = Metric(_GROWTH, f"memory per {about.noun}", SIZE)
    measurements = {
        name: _per_item(small.workload.measurements.get(name), each, about.count)
        for name, each in large.workload.measurements.items()
    }
    workload = Workload(large.workload.params, metric, measurements)
    return replace(large, workload=workload, baseline=small.workload)


def _per_item(small: Measurement | None, large: Measurement, count: str) -> Measurement:
    least, fewest = (small.median(MEMORY), small.median(count)) if small else (None, None)
    samples = []
    for sample in large.samples:
        peak, items, metrics = metric_value(sample.metrics, MEMORY), sample.metrics.get(count), {}
        if least and fewest and peak and items and items > fewest:
            metrics[_GROWTH] = max(peak - least, 0) / (items - fewest)
        samples.append(sample.model_copy(update={"metrics": metrics}))
    return Measurement(large.runtime, large.run, samples)


def peaks(ranking: Ranking) -> dict[str, float]:
    """The median of each runtime that finished."""
    measurements = ranking.workload.measurements
    found = {name: measurements[name].median(MEMORY) for name in ranking.workload.finishers}
    return {name: peak for name, peak in found.items() if peak}


def fixed_costs(rankings: Iterable[Ranking]) -> dict[str, float]:
    """Each runtime's smallest peak on any built-in workload."""
    found: dict[str, float] = {}
    for each in (e for e in rankings if not (e.section.info.program or e.section.info.own_api)):
        for name, peak in peaks(each).items():
            found[name] = min(peak, found.get(name, peak))
    return found


def far_larger_peaks(rankings: Iterable[Ranking]) -> dict[str, list[tuple[float, Ranking]]]:
    """By `std.Io` runtime, each scenario's worst factor over the smallest peak; largest first."""
    found = []
    for each in rankings:
        own = {name: peak for name, peak in peaks(each).items() if name in each.contestants}
        found += [(peak / min(own.values()), name, each) for name, peak in own.items()]
    worst: dict[str, dict[str, tuple[float, Ranking]]] = {}
    for factor, name, each in sorted(found, key=lambda item: -item[0]):
        if factor >= FAR_LARGER:
            worst.setdefault(name, {}).setdefault(each.section.title, (factor, each))
    return {name: [*by_scenario.values()] for name, by_scenario in worst.items()}
