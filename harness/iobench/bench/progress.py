"""Shows how far a run is, and how long it has left."""

import time
from collections.abc import Sequence

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

from iobench.measure.workload import Workload
from iobench.notices import console, notice
from iobench_analysis.results.records import Sample

_REDRAW_S = 0.25
_LOG_S = 30


class RunProgress:
    """A bar on a terminal, and elsewhere a line for each workload, and then two a minute.

    The time left comes from the scenarios' own estimates: samples range from milliseconds to many
    seconds, so the recent rate says nothing. It is drawn only when asked, never by a thread that
    could run during a slice.
    """

    def __init__(self, workloads: Sequence[Workload], runtimes: Sequence[Sequence[str]]) -> None:
        """`runtimes` has, for each workload, the names of those that will run it."""
        self._workloads = [*workloads]
        self._rounds_left = [
            dict.fromkeys(names, workload.rounds)
            for workload, names in zip(workloads, runtimes, strict=True)
        ]
        self._total_s = self._planned_s()
        self._index = self._begun = 0
        self._sample_started = self._drawn = self._logged = time.monotonic()
        self.bar = Progress(
            TextColumn(
                "{task.description}", markup=False, table_column=Column(ratio=3, no_wrap=True)
            ),
            BarColumn(bar_width=None, table_column=Column(ratio=2)),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}"),
            console=console,
            auto_refresh=False,
            transient=True,
            expand=True,
            disable=not console.is_interactive,
        )
        self._task = self.bar.add_task("", total=self._total_s, left="")

    def visit(self, index: int) -> None:
        self._index = index
        self._sample_started = time.monotonic()
        self._drawn = 0
        if not console.is_interactive:
            self._log()
        self.tick()

    def _log(self) -> None:
        workload, left = self._workloads[self._index], _left(self._planned_s())
        if self._index == self._begun:
            self._begun += 1
            line = f"[{self._begun}/{len(self._workloads)}] {workload}"
            # A program has no estimate before its first run.
            notice(line if workload.scenario.program else f"{line} ({left})")
        elif time.monotonic() - self._logged >= _LOG_S:
            notice(f"Taking more rounds ({left})")
        else:
            return
        self._logged = time.monotonic()

    def replan(self, workload: Workload) -> None:
        if workload is not self._workloads[self._index]:
            self._workloads[self._index] = workload
            left = self._rounds_left[self._index]
            left |= dict.fromkeys(left, workload.rounds)
            self.bar.update(self._task, total=(total_s := self._planned_s()))
            self._total_s = total_s

    def count(self, sample: Sample) -> None:
        self._rounds_left[self._index][sample.runtime] = (
            self._workloads[self._index].rounds - sample.round - 1 if sample.outcome == "ok" else 0
        )
        self._sample_started = time.monotonic()
        self.tick()

    def tick(self) -> None:
        now = time.monotonic()
        if not console.is_interactive or now - self._drawn < _REDRAW_S:
            return
        self._drawn = now
        workload = self._workloads[self._index]
        left_s = max(0, self._planned_s() - min(now - self._sample_started, workload.sample_s))
        done_s = self._total_s - left_s
        self.bar.update(
            self._task,
            description=str(workload),
            completed=done_s,
            left=_left(left_s),
            refresh=True,
        )

    def _planned_s(self) -> float:
        pairs = zip(self._workloads, self._rounds_left, strict=True)
        return sum(workload.sample_s * sum(left.values()) for workload, left in pairs)


def _left(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"about {minutes}:{rest:02} left"
