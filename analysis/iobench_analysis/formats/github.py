"""github-action-benchmark's `customSmallerIsBetter`: time per operation, for bandwidths too."""

import json

from iobench_analysis.formats.naming import newest_measurements
from iobench_analysis.results.reader import Results
from iobench_analysis.results.text import counted


def export(results: Results) -> str:
    entries = []
    for name, section, measurement in newest_measurements(results):
        estimate, unit = measurement.estimate("ns_per_op"), "ns/op"
        if estimate is None and not section.headline.higher_is_better:
            estimate, unit = measurement.estimate(section.headline.name), section.headline.name
        if estimate is None:
            results.warnings.append(f"{name} has no figure for which smaller is better.")
            continue
        entry = {"name": name, "unit": unit, "value": estimate.value}
        remark = "; the range is theirs, not a confidence interval" if estimate.is_range else ""
        entry["extra"] = f"median of {counted(estimate.rounds, 'round')}{remark}"
        if estimate.interval:
            low, high = estimate.interval
            entry["range"] = f"± {max(high - estimate.value, estimate.value - low):.4g}"
        entries.append(entry)
    return json.dumps(entries, indent=2) + "\n"
