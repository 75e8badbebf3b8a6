"""What a metric's name says: its unit, its direction, and what to call it."""

from collections.abc import Mapping
from dataclasses import dataclass

from iobench_analysis.compare import units
from iobench_analysis.results.records import ScenarioInfo

DERIVED = {
    "ns_per_op": ("wall_ns", "ops", 1.0),
    "cpu_ns_per_op": ("cpu_ns", "ops", 1.0),
    "cpu_ns_per_gb": ("cpu_ns", "bytes", 1e9),
    "bytes_per_s": ("bytes", "wall_ns", 1e9),
    "ops_per_s": ("ops", "wall_ns", 1e9),
}
"""Figures computed from the stored ones: numerator, denominator and factor."""

MEMORY = "peak_memory_bytes"
"""Resident memory and page tables. Large, mostly unused stacks show only in the latter."""

_SUFFIXES = (
    ("ns_per_op", units.TIME),
    ("ns_per_gb", units.TIME),
    ("bytes_per_s", units.BANDWIDTH),
    ("_per_s", units.RATE),
    ("_ns", units.TIME),
    ("bytes", units.SIZE),
)
_LABELS = {
    "ns_per_op": "time per {operation}",
    "cpu_ns_per_op": "CPU per {operation}",
    "cpu_ns_per_gb": "CPU per GB",
    "bytes_per_s": "bandwidth",
    "ops_per_s": "{operation} rate",
    "wall_ns": "wall time",
    "cpu_ns": "CPU time",
    "user_cpu_ns": "user CPU",
    "system_cpu_ns": "system CPU",
    "peak_rss_bytes": "peak memory",
    "page_table_bytes": "page tables",
    MEMORY: "memory with page tables",
}


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    scale: units.Scale

    @property
    def higher_is_better(self) -> bool:
        return self.name.endswith("_per_s")

    @property
    def is_size(self) -> bool:
        return self.scale is units.SIZE

    @property
    def superlative(self) -> str:
        """What the best figure is."""
        return "smallest" if self.is_size else "fastest"

    @property
    def better(self) -> str:
        return "smaller" if self.is_size else "faster"

    @property
    def merit(self) -> str:
        """What a ratio above 1 means, as the heading of a column."""
        return "times smaller" if self.is_size else "speed"

    def format(self, value: float, *, trim: bool = False) -> str:
        return units.format_value(value, self.scale, trim=trim)


def describe_metric(name: str, scenario: ScenarioInfo) -> Metric:
    suffix, scale = next((s for s in _SUFFIXES if name.endswith(s[0])), ("", units.COUNT))
    label = name.removesuffix(suffix).replace("_", " ").replace("p999", "p99.9").strip() or name
    if name in _LABELS:
        label = _LABELS[name].format(operation=scenario.operation or "operation")
    return Metric(name, scenario.metrics.get(name) or label, scale)


def metric_value(metrics: Mapping[str, float], name: str) -> float | None:
    """A stored or derived figure of one sample; None where it has none."""
    if name == MEMORY and "peak_rss_bytes" in metrics:
        return metrics["peak_rss_bytes"] + metrics.get("page_table_bytes", 0)
    if name in metrics or name not in DERIVED:
        return metrics.get(name)
    numerator, denominator, factor = DERIVED[name]
    if numerator not in metrics or metrics.get(denominator, 0) < 1e-9:
        return None
    return factor * metrics[numerator] / metrics[denominator]
