"""One gate, from its options to its results."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from iobench.bench.session import Session
from iobench.build.programs import Mode
from iobench.gate.cases import run_cases
from iobench.gate.contenders import Duel, build_duels
from iobench.gate.rounds import Match, play
from iobench.gate.settings import (
    DEFAULT_LAYOUTS,
    GateSettings,
    acceptances_in_force,
    find_settings,
    read_settings,
)
from iobench.gate.sides import resolve_sides
from iobench.gate.workloads import choose_points, is_timed_by_default, label_of, threshold_of
from iobench.inputs.nearest import nearest
from iobench.measure.catalog import Catalog
from iobench.measure.profiles import PROFILES
from iobench.measure.workload import Settings, Workload
from iobench.process.supervisor import Supervisor
from iobench_analysis.errors import InputError
from iobench_analysis.gate.findings import Want
from iobench_analysis.gate.plan import GatedWorkload, Plan
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Case, Run, Sample
from iobench_analysis.results.text import counted, one_line, printable


@dataclass(frozen=True)
class Choices:
    """The options. None leaves the choice to the settings file."""

    base: str
    head: str
    runtimes: Sequence[str] = ()
    scenarios: Sequence[str] = ()
    time_all: bool = False
    params: Sequence[str] = ()
    threshold: float | None = None
    budget_s: float | None = None
    settings_file: Path | None = None
    threads: int = 1
    zig: str | None = None
    mode: Mode = "fast"
    layouts: int = DEFAULT_LAYOUTS
    conformance: bool | None = None
    cases: Sequence[str] = ()
    shard: tuple[int, int] = (1, 1)


class Gate:
    """Both sides, built and ready to be measured any number of times."""

    def __init__(self, supervisor: Supervisor, choices: Choices, console: Console) -> None:
        """Finds bad input before it starts the slow builds."""
        self._choices, self._console = choices, console
        settings = Settings(PROFILES["quick"], choices.threads, 0, Path(), mode=choices.mode)
        path = choices.settings_file or find_settings()
        file = read_settings(path)
        values = choices.runtimes or file.runtimes
        versions = base, head = resolve_sides(
            choices.base, choices.head, values, choices.zig, values_given=bool(choices.runtimes)
        )
        sources = [*choices.scenarios, *file.scenario_files]
        catalog = Catalog.load(supervisor, sources, head.runtimes[0].toolchain)
        _check_names(path, file, catalog)
        self._session = Session(catalog, settings)
        points = choose_points(self._session, choices.scenarios, choices.params, file)

        self._say(f"Building {base.side} and {head.side}")
        self.duels = build_duels(self._session, versions, choices.layouts)
        for head_side in (duel.head for duel in self.duels if duel.head.build_error):
            console.print(Text(printable(head_side.build_error or ""), "yellow"))
        self._entries = list(self._workloads(points, file))
        self._notes = [*base.notes, *head.notes]
        # What the disk may hide is no news in a comparison that is not judged.
        noted = [p for w, p, _ in self._entries if w.threshold is not None or not p.needs.file]
        self._notes += self._session.notes(noted)
        self.budget_s = choices.budget_s or file.budget
        by_default = bool(choices.cases) or (file.conformance and not choices.scenarios)
        self.plan = Plan(
            base=base.side,
            head=head.side,
            workloads=[workload for workload, _, _ in self._entries],
            memory_threshold=file.memory_threshold,
            memory_floor_bytes=file.memory_floor,
            accepted=acceptances_in_force(path, file, base.tree),
            conformance=by_default if choices.conformance is None else choices.conformance,
            shard=choices.shard[0],
            shards=choices.shard[1],
        )

    def run_record(self, seed: int) -> Run:
        # Head's come last, so they describe a runtime that has one name on both sides.
        entrants = [d.base.entrant for d in self.duels] + [d.head.entrant for d in self.duels]
        points = [point for _, point, _ in self._entries]
        run = self._session.seeded(seed).run_record(points, entrants, self._notes)
        run.commit = self.plan.head.commit or entrants[-1].info.commit
        return self.plan.attached_to(run).stamped()

    def measure(
        self,
        run: Run,
        record: Callable[[Sample | Case], None] = lambda _: None,
        *,
        apart: bool = False,
    ) -> RunResults:
        """With `apart`, the sides share no layout, as two different builds would not."""
        results = RunResults(run)
        session = self._session.seeded(run.seed or 0)
        if self.plan.conformance and self.plan.shard == 1:
            self._say("Running the conformance cases")
            # All or none, and before any sample, so that a run which is cut short cannot pass.
            results.cases = [c for d in self.duels for c in run_cases(d, self._choices.cases)]
            for case in results.cases:
                record(case)
        matches = [
            Match(workload, point, _apart(duel, session.settings.seed) if apart else duel)
            for workload, point, duel in self._entries
            if workload.shard == self.plan.shard
        ]
        with ExitStack() as stack:
            for match in matches:
                match.open(stack, session)
            play(self.plan, matches, self.budget_s, record, self._announce)
        results.samples = [sample for match in matches for sample in match.samples]
        return results

    def _workloads(
        self, points: Sequence[Workload], file: GateSettings
    ) -> Iterator[tuple[GatedWorkload, Workload, Duel]]:
        choices = self._choices
        wanted = [(point, duel) for point in points for duel in self.duels if _suits(point, duel)]
        names = list(dict.fromkeys(point.scenario.name for point, _ in wanted))
        for scenario in (p.scenario for p in points if p.scenario.name not in names):
            if choices.scenarios:
                raise InputError(
                    f"{scenario.name} needs {scenario.own_api}'s own API, which neither side has."
                )
        if not wanted:
            raise InputError("No scenario that is left suits these runtimes.")
        named = bool(choices.scenarios) or choices.time_all
        for point, duel in wanted:
            label = label_of(point, points)
            timed = named or is_timed_by_default(point.scenario, file)
            workload = GatedWorkload(
                base=duel.base.runtime.name,
                head=duel.head.runtime.name,
                scenario=point.scenario.name,
                params=dict(point.params),
                label=label if len(self.duels) == 1 else f"{duel.name}: {label}",
                headline=point.scenario.headline,
                threshold=threshold_of(point.scenario, file, choices.threshold) if timed else None,
                timed=timed,
                asked_for=bool(choices.scenarios),
                shard=1 + names.index(point.scenario.name) % choices.shard[1],
            )
            yield workload, point, duel

    def _announce(self, match: Match, want: Want) -> None:
        purpose = " to confirm" if want.stage == "confirmation" else " more" * bool(match.samples)
        self._say(f"{match.workload.label}: {counted(want.rounds, 'round')}{purpose}")

    def _say(self, line: str) -> None:
        self._console.print(Text(one_line(line), "dim"))


def _suits(point: Workload, duel: Duel) -> bool:
    """A scenario that only one side has is run too, so that the other side's lack is recorded."""
    return any(each.entrant.takes_part_in(point) for each in (duel.base, duel.head))


def _apart(duel: Duel, seed: int) -> Duel:
    layouts = random.Random(seed).sample(duel.base.layouts, len(duel.base.layouts))
    if len(layouts) < 2:
        return duel
    return Duel(replace(duel.base, layouts=layouts[::2]), replace(duel.head, layouts=layouts[1::2]))


def _check_names(path: Path | None, file: GateSettings, catalog: Catalog) -> None:
    """A mistyped name would silently leave its settings without effect."""
    known = [scenario.name for scenario in catalog.scenarios]
    for name in (*file.scenarios, *(each.name for each in file.acceptances if each.of != "case")):
        if name.lower() not in known:
            raise InputError(
                f"In the settings file {path}, there is no scenario {name!r}. The nearest is "
                f"{nearest(name, known)!r}. One of your own needs its file in `scenario-files`."
            )
