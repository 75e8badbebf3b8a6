"""Stable benchmark names, and the newest figures under them, for tools that track a series."""

from collections.abc import Iterator
from urllib.parse import quote

from iobench_analysis.compare.measurement import Measurement, cores_of
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.errors import InputError
from iobench_analysis.results.reader import Results
from iobench_analysis.results.records import Sample
from iobench_analysis.results.text import counted, listing


def benchmark_name(sample: Sample, version: int | None) -> str:
    """`sleep/v=1/runtime=coro/tasks=100`. With the version in it, a new one starts a new series."""
    keys = {"v": version, "runtime": sample.runtime, "side": sample.side, "cores": cores_of(sample)}
    pairs = [*keys.items(), *sorted(sample.params.items())]
    parts = [f"{escape(key)}={escape(value)}" for key, value in pairs if value is not None]
    return "/".join([escape(sample.scenario), *parts])


def escape(value: object) -> str:
    """Percent-encodes spaces, slashes and whatever else would split a name."""
    return quote(str(value).lower() if isinstance(value, bool) else str(value), safe="@")


def newest_measurements(results: Results) -> Iterator[tuple[str, Section, Measurement]]:
    """Each measured measurement under its name. Warns of those that have only failures."""
    summary = Summary(results.runs)
    names, failed = set(), []
    for section in summary.sections:
        for measurement in section.measurements:
            # A sample that failed early does not say how many cores it had.
            sample = max(measurement.samples, key=lambda each: cores_of(each) or 0)
            name = benchmark_name(sample, section.info.version)
            if name in names:
                raise InputError(
                    f"{name} was measured on more than one machine or disk, and this format has "
                    "room for only one. Export each machine's results separately."
                )
            names.add(name)
            if measurement.failures:
                failed.append(f"{name} ({measurement.trouble})")
            if measurement.estimate(section.headline.name):
                yield name, section, measurement
    if failed:
        results.warnings.append(
            f"This format has no place for {counted(len(failed), 'failure')}: {listing(failed, 3)}."
        )
    warn_of_cases(results)


def warn_of_cases(results: Results) -> None:
    if any(each.cases for each in results.runs):
        results.warnings.append(
            "This format has no place for conformance cases. Use csv for those."
        )
