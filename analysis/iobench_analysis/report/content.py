"""Everything that a report says, before it is put into pages."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from iobench_analysis.compare.conformance import KINDS, Matrix
from iobench_analysis.compare.experiments import EXPERIMENTS, Experiment
from iobench_analysis.compare.history import Timeline, timelines
from iobench_analysis.compare.overall import Use, rankings, uses
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.summary import Section, Summary, runtime_order
from iobench_analysis.compare.upstream import newer_release
from iobench_analysis.compare.workload import MOST_COMPARED
from iobench_analysis.document.model import Address, Image
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.reader import Results
from iobench_analysis.results.text import counted, listing, slug


@dataclass
class Images:
    """The plots that were drawn, by where they go."""

    ratios: list[Image] = field(default_factory=list)
    published: dict[str, list[Image]] = field(default_factory=dict)
    headline: dict[Section, list[Image]] = field(default_factory=dict)
    spread: dict[Section, list[Image]] = field(default_factory=dict)
    costs: dict[Section, list[Image]] = field(default_factory=dict)
    history: dict[Section, list[Image]] = field(default_factory=dict)
    is_cut: bool = False
    """There was more to draw than a report has room for."""


class Content:
    def __init__(self, results: Results, raw_data: Callable[[str], str] | None = None) -> None:
        self.raw_data = raw_data
        """Gives the report's file that holds a scenario's samples, if it has one."""
        self.summary = Summary(results.runs)
        self.matrices = {kind: Matrix(self.summary, kind) for kind in KINDS}
        self.matrix = self.matrices["conformance"]
        self.rankings = rankings(self.summary)
        self.uses = uses(self.summary, self.rankings)
        # A report is meant to be published, so a file is named without its folder.
        self.warnings = [re.sub(r"^[^:]*/", "", warning) for warning in results.warnings]

    @cached_property
    def unbuilt(self) -> dict[str, str]:
        """By runtime, the compiler's message."""
        sources = [*(matrix.unbuilt for matrix in self.matrices.values()), self.summary.unbuilt]
        return {name: message for source in sources for name, message in source.items()}

    @cached_property
    def runtimes(self) -> list[str]:
        """All that have a sample or a case: the `std.Io` runtimes, and then the yardsticks."""
        tested = {column.runtime for each in self.matrices.values() for column in each.columns}
        names = {*self.summary.runtimes, *tested, *self.unbuilt}
        return sorted(names, key=lambda n: (self.summary.is_yardstick(n), runtime_order(n)))

    @cached_property
    def contestants(self) -> list[str]:
        return [name for name in self.runtimes if not self.summary.is_yardstick(name)]

    @cached_property
    def outdated(self) -> dict[str, str]:
        """By runtime, what is known of its newer releases."""
        found = {name: newer_release(name, self.summary.about(name)) for name in self.runtimes}
        return {name: text for name, text in found.items() if text}

    @cached_property
    def growths(self) -> dict[Section, list[Ranking]]:
        found: dict[Section, list[Ranking]] = {}
        for each in (each for use in self.uses for each in use.rankings if not each.is_headline):
            found.setdefault(each.section, []).append(each)
        return found

    @cached_property
    def machines(self) -> dict[Machine, list[Use]]:
        """Those that ran a benchmark, the newest first."""
        found: dict[Machine, list[Use]] = {}
        for use in self.uses:
            found.setdefault(use.machine, []).append(use)
        return found

    @cached_property
    def pairs(self) -> dict[tuple[str, str], Address]:
        """The page of each two runtimes that share a workload."""
        names = [name for name in self.runtimes if name in self.summary.runtimes]
        names = [name for name in names if name not in self.summary.unbuilt][:MOST_COMPARED]
        ranked = (r for use in self.uses for r in use.rankings if not r.section.info.own_api)
        together = {frozenset(each.runtimes) for each in ranked}
        return {
            pair: Address(
                f"compare-{slug(pair[0])}--{slug(pair[1])}",
                in_markdown=not any(map(self.summary.is_yardstick, pair)),
            )
            for pair in combinations(names, 2)
            if any(each.issuperset(pair) for each in together)
        }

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
    def byline(self) -> str:
        runs = [each.run for each in self.summary.runs]
        days = [f"{run.time:%Y-%m-%d}" for run in runs if run.time]
        presets = list(dict.fromkeys(run.profile for run in runs if run.profile))
        machines = list(self.summary.machines)
        parts = [
            " to ".join(dict.fromkeys(days[:1] + days[-1:])),
            presets and f"{listing(presets)} preset{'s' * (len(presets) > 1)}",
            machines and (machines[0] if len(machines) == 1 else counted(len(machines), "machine")),
        ]
        return " · ".join(str(part) for part in parts if part)
