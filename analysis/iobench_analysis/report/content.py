"""Everything that a report says, before it is put into HTML or Markdown."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from iobench_analysis.compare.conformance import Matrix
from iobench_analysis.compare.experiments import EXPERIMENTS, Experiment
from iobench_analysis.compare.history import Timeline, timelines
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.report.caveats import caveats, own_runtimes
from iobench_analysis.report.findings import findings
from iobench_analysis.report.tables import headlines
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.reader import Results
from iobench_analysis.results.records import Run
from iobench_analysis.results.text import counted, listing


@dataclass(frozen=True)
class Image:
    path: str
    description: str
    width: int
    height: int


@dataclass
class Images:
    """The plots that were drawn, by where they go."""

    ratios: Image | None = None
    published: dict[str, list[Image]] = field(default_factory=dict)
    headline: dict[Section, list[Image]] = field(default_factory=dict)
    spread: dict[Section, list[Image]] = field(default_factory=dict)
    costs: dict[Section, list[Image]] = field(default_factory=dict)
    history: dict[Section, list[Image]] = field(default_factory=dict)
    is_cut: bool = False
    """There was more to draw than a report has room for."""


class Content:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.summary = Summary(results.runs)
        self.matrix = Matrix(self.summary)
        self.findings = findings(self.summary, self.matrix)
        self.caveats = caveats(self.summary)
        self.own_runtimes = own_runtimes(self.summary)
        self.headlines = headlines(self.summary)
        # A report is meant to be published, so a file is named without its folder.
        self.warnings = [re.sub(r"^[^:]*/", "", warning) for warning in results.warnings]
        self.unbuilt = {**self.matrix.unbuilt, **self.summary.unbuilt}

    @cached_property
    def marks(self) -> dict[str, str]:
        """What a reader must know of a runtime wherever it heads a column."""
        marks = {}
        for name, info in self.summary.runtime_info.items():
            if info.yardstick:
                marks[name] = "yardstick"
            elif info.built_elsewhere:
                marks[name] = ", ".join(filter(None, [info.version, "built elsewhere"]))
        return marks

    @cached_property
    def scenarios(self) -> dict[str, list[Section]]:
        found: dict[str, list[Section]] = {}
        for section in self.summary.sections:
            found.setdefault(section.scenario, []).append(section)
        return found

    @cached_property
    def experiments(self) -> list[Experiment]:
        """Those that these results repeat."""
        return [e for e in EXPERIMENTS if any(panel.ours(self.summary) for panel in e.panels)]

    @cached_property
    def history(self) -> dict[Section, list[Timeline]]:
        return {
            section: found for section in self.summary.sections if (found := timelines(section))
        }

    @cached_property
    def hosts(self) -> dict[str, Run]:
        """By machine, the run that says most about it."""
        runs = sorted(self.summary.runs, key=lambda each: bool(each.samples))
        latest = {Machine.of(each.run.host): each.run for each in runs}
        return {name: latest[machine] for machine, name in self.summary.machines.items()}

    @property
    def byline(self) -> str:
        runs = [each.run for each in self.summary.runs]
        days = [f"{run.time:%Y-%m-%d}" for run in runs if run.time]
        profiles = list(dict.fromkeys(run.profile for run in runs if run.profile))
        machines = list(self.summary.machines)
        parts = [
            " to ".join(dict.fromkeys(days[:1] + days[-1:])),
            profiles and f"{listing(profiles)} profile{'s' if len(profiles) > 1 else ''}",
            machines and (machines[0] if len(machines) == 1 else counted(len(machines), "machine")),
        ]
        return " · ".join(str(part) for part in parts if part)
