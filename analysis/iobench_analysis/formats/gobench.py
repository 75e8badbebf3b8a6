"""Go's benchmark text, a line a sample, for `benchstat -col /runtime`."""

from collections.abc import Iterator

from iobench_analysis.compare.metrics import metric_value
from iobench_analysis.formats.naming import benchmark_name, escape, warn_of_cases
from iobench_analysis.results.reader import Results, RunResults
from iobench_analysis.results.records import Sample
from iobench_analysis.results.text import gist, one_line

_RATES = {
    "ns_per_op": ("ns/op", 1),
    "bytes_per_s": ("MB/s", 1e-6),
    "cpu_ns_per_op": ("cpu-ns/op", 1),
}
# The counts behind the rates, and totals that grow with the number of operations.
_IN_THE_RATES = {"wall_ns", "ops", "bytes", "cpu_ns", "user_cpu_ns", "system_cpu_ns", *_RATES}


def export(results: Results) -> str:
    warn_of_cases(results)
    return "".join(f"{line}\n" for each in results.runs if each.samples for line in _run(each))


def _run(each: RunResults) -> Iterator[str]:
    host = each.run.host
    # benchstat keeps results apart when these differ. An empty value clears an earlier one.
    settings = {"pkg": "iobench", "cpu": host.cpu, "arch": host.arch, "kernel": host.kernel}
    for key, value in settings.items():
        yield f"{key}: {one_line(value or '')}".rstrip()
    for sample in each.samples:
        name = benchmark_name(sample, each.run.scenario(sample.scenario).version)
        # Without the suffix, a name that ends in `-2` would lose that to GOMAXPROCS.
        name = f"Benchmark{name[0].upper()}{name[1:]}-{host.cores or 1}"
        if sample.outcome != "ok":
            yield f"--- FAIL: {name} {sample.outcome} {gist(sample.message or '')}".rstrip()
        elif figures := " ".join(_figures(sample)):
            yield f"{name} {max(1, int(sample.metrics.get('ops', 1)))} {figures}"


def _figures(sample: Sample) -> Iterator[str]:
    metrics = {"ops": 1} | sample.metrics
    for name, (unit, factor) in _RATES.items():
        if (value := metric_value(metrics, name)) is not None:
            yield f"{value * factor:.9g} {unit}"
    for name, value in sample.metrics.items():
        if name not in _IN_THE_RATES:
            yield f"{value} {escape(name).replace('_', '-') or 'unnamed'}"
