"""How each figure moved from run to run, within one machine and one version of its scenario."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.summary import Section, params_key
from iobench_analysis.compare.workload import Workload
from iobench_analysis.results.records import Run
from iobench_analysis.results.text import one_line
from iobench_analysis.stats.changepoints import change_points


@dataclass(frozen=True)
class Shift:
    measurement: Measurement
    """The first at the new level."""
    before: float
    after: float
    is_better: bool

    @property
    def commit(self) -> str:
        commit = self.measurement.run.runtime(self.measurement.samples[0].runtime).commit
        return short_commit(commit) if commit else run_label(self.measurement.run)

    @property
    def size(self) -> str:
        return f"{self.after / self.before - 1:+.0%}".replace("-", "\N{MINUS SIGN}")


@dataclass(eq=False)
class Timeline:
    """One workload over the runs that measured it."""

    section: Section
    workload: Workload
    runs: list[Run]
    measurements: dict[str, list[Measurement]]

    @property
    def length(self) -> int:
        """The most runs that gave one runtime a figure."""
        metric = self.section.headline.name
        return max(
            sum(bool(m.estimate(metric)) for m in past) for past in self.measurements.values()
        )

    @cached_property
    def changes(self) -> list[Shift]:
        return [change for past in self.measurements.values() for change in self._changes(past)]

    def _changes(self, measurements: list[Measurement]) -> list[Shift]:
        metric = self.section.headline
        points = [(m, e.value) for m in measurements if (e := m.estimate(metric.name))]
        values = [value for _, value in points]
        starts = change_points(values)
        if not starts:
            return []
        levels = [median(values[a:b]) for a, b in pairwise([0, *starts, len(values)])]
        return [
            Shift(points[start][0], before, after, (after > before) == metric.higher_is_better)
            for start, (before, after) in zip(starts, pairwise(levels), strict=True)
        ]


def timelines(section: Section) -> list[Timeline]:
    """One for each workload on which some runtime was measured by more than one run."""
    found = []
    for workload in section.workloads:
        past = section.history[params_key(workload.params)]
        if any(len(measurements) > 1 for measurements in past.values()):
            used = {id(m.run) for measurements in past.values() for m in measurements}
            runs = [run for run in section.runs if id(run) in used]
            measurements = {runtime: past[runtime] for runtime in workload.measurements}
            found.append(Timeline(section, workload, runs, measurements))
    return found


def short_commit(commit: str) -> str:
    """Seven digits of a hash, with a suffix such as `-dirty` kept."""
    digits, dash, suffix = commit.partition("-")
    is_hash = len(digits) > 7 and all(digit in "0123456789abcdef" for digit in digits)
    return one_line(digits[:7] + dash + suffix if is_hash else commit, 20)


def run_label(run: Run) -> str:
    """The commit, or failing that the time."""
    commits = {info.commit for info in run.runtimes.values() if info.commit}
    commit = commits.pop() if len(commits) == 1 else run.commit
    if commit:
        return short_commit(commit)
    return f"{run.time:%Y-%m-%d %H:%M}" if run.time else "undated"
