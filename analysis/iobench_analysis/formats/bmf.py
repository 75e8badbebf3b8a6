"""Bencher Metric Format: medians, with the ends of their intervals."""

import json

from iobench_analysis.formats.naming import newest_measurements
from iobench_analysis.results.reader import Results


def export(results: Results) -> str:
    benchmarks: dict[str, dict[str, dict[str, float]]] = {}
    for name, section, measurement in newest_measurements(results):
        metrics = ["ns_per_op", section.headline.name, *(m.name for m in section.other_metrics)]
        for metric in metrics:
            if estimate := measurement.estimate(metric):
                figures = {"value": estimate.value}
                if estimate.interval:
                    figures["lower_value"], figures["upper_value"] = estimate.interval
                # `latency` is Bencher's built-in measure, in nanoseconds.
                measure = "latency" if metric == "ns_per_op" else metric.replace("_", "-")
                benchmarks.setdefault(name, {})[measure] = figures
    return json.dumps(benchmarks, indent=2) + "\n"
