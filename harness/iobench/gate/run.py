"""One gate, from its options to its results."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from iobench.bench.session import Session
from iobench.build.programs import Mode
from iobench.gate.builds import RuntimePair, build_pairs
from iobench.gate.cases import run_cases
from iobench.gate.explain import Regression, explain_regressions, subject_of
from iobench.gate.own_code import OwnCode
from iobench.gate.rounds import WorkloadRounds, take_rounds
from iobench.gate.settings import (
    DEFAULT_LAYOUTS,
    DEFAULT_THREADS,
    FINE_LAYOUTS,
    FINE_THRESHOLD,
    GateSettings,
    acceptances_in_force,
    find_settings,
    read_settings,
)
from iobench.gate.sides import SideSources, resolve_sides
from iobench.gate.workloads import choose_workloads, is_timed_by_default, label_of, thresholds_of
from iobench.host.locations import cache_dir
from iobench.inputs.nearest import nearest
from iobench.measure.catalog import Catalog
from iobench.measure.program import ProgramOptions
from iobench.measure.scenario import THREADS
from iobench.measure.workload import Settings, Workload
from iobench.notices import notice
from iobench.process.supervisor import Supervisor
from iobench_analysis.errors import InputError
from iobench_analysis.gate.explanations import Explanation, with_explanations
from iobench_analysis.gate.findings import Finding
from iobench_analysis.gate.plan import GatedWorkload, Plan
from iobench_analysis.gate.verdict import Verdict, judge_run
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Case, Run, Sample
from iobench_analysis.results.text import one_line
from iobench_analysis.results.writer import ResultsWriter


class Focus(NamedTuple):
    """One workload of a gate. It keeps the threshold that it has among the others."""

    scenario: str
    label: str


@dataclass(frozen=True)
class GateOptions:
    """The options. None leaves the choice to the settings file."""

    base: str
    head: str
    runtimes: Sequence[str] = ()
    scenarios: Sequence[str] = ()
    program: ProgramOptions | None = None
    build_options: Sequence[str] = ()
    time_all: bool = False
    params: Sequence[str] = ()
    threshold: float | None = None
    budget_s: float | None = None
    settings_file: Path | None = None
    threads: Sequence[int] = ()
    zig: str | None = None
    mode: Mode = "fast"
    layouts: int | None = None
    conformance: bool | None = None
    cases: Sequence[str] = ()
    shard: tuple[int, int] = (1, 1)
    explain: bool = True
    focus: Focus | None = None
    """Nothing else is built or measured."""
    accepting: bool = True
    """Whether the settings file can accept a regression."""

    def settings_path(self) -> Path | None:
        return self.settings_file or find_settings()

    def own_code(self, file: GateSettings) -> OwnCode:
        return OwnCode.of(self.program, self.scenarios, self.build_options, file)

    def sides(self, file: GateSettings) -> tuple[SideSources, SideSources]:
        values, is_given = self.runtimes or file.runtimes, bool(self.runtimes)
        own = self.own_code(file)
        return resolve_sides(self.base, self.head, values, self.zig, values_given=is_given, own=own)


class Gate:
    """Both sides, built and ready to be measured any number of times."""

    def __init__(
        self,
        supervisor: Supervisor,
        options: GateOptions,
        *,
        quiet: bool = False,
        apart: bool = False,
    ) -> None:
        """Finds bad input before it starts the slow builds.

        With `apart`, the sides share no layout, as two different builds would not.
        """
        self._options, self._quiet, self._apart = options, quiet, apart
        path = options.settings_path()
        file = read_settings(path)
        threads = sorted({*(options.threads or file.threads)}) or DEFAULT_THREADS
        settings = Settings(threads=threads[0], mode=options.mode)
        base, head = options.sides(file)
        self._runtimes = [*zip(base.sources, head.sources, strict=True)]
        self.judges_runtime = base.has_own_runtime or head.has_own_runtime
        own = options.own_code(file)
        self._named = bool(own.named)
        catalog = Catalog.load(supervisor, own.files, head.sources[0].toolchain)
        catalog = catalog.with_programs(own.programs)
        _check_names(path, file, catalog)
        self._session = Session(catalog, settings)
        workloads = choose_workloads(
            self._session, own.named, options.params, threads, file, built_in=self.judges_runtime
        )
        if focus := options.focus:
            workloads = [each for each in workloads if each.scenario.name == focus.scenario]

        self._say(f"Building {base.side} and {head.side}")
        # For equal code, each side gets half of them.
        layouts = _layouts(options, file, workloads) * (2 if apart else 1)
        self.pairs = build_pairs(self._session, base, head, layouts, workloads)
        self.head_errors = [pair.head.error for pair in self.pairs if pair.head.error]
        for error in () if quiet else self.head_errors:
            notice(error, "yellow")
        entries = self._workloads(workloads, file)
        self._entries = [e for e in entries if not focus or e[0].label == focus.label]
        self._notes = [*base.notes, *head.notes]
        # What the disk may hide is no news in a comparison that is not judged.
        noted = [w for gated, w, _ in self._entries if gated.threshold or not w.needs.file]
        self._notes += self._session.notes(noted)
        self.budget_s = options.budget_s or file.budget
        self.wants_cases = file.conformance and self.judges_runtime and not self._named
        by_default = bool(options.cases) or self.wants_cases
        self.plan = Plan(
            base=base.side,
            head=head.side,
            workloads=[gated for gated, _, _ in self._entries],
            memory_threshold=file.memory_threshold,
            memory_floor_bytes=file.memory_floor,
            accepted=acceptances_in_force(path, file, base.tree) if options.accepting else [],
            conformance=by_default if options.conformance is None else options.conformance,
            shard=options.shard[0],
            shards=options.shard[1],
        )

    def run_record(self, seed: int | None = None) -> Run:
        seed = secrets.randbits(32) if seed is None else seed
        # Head's come last, so they describe a runtime that has one name on both sides.
        runtimes = [p.base.runtime for p in self.pairs] + [p.head.runtime for p in self.pairs]
        workloads = [workload for _, workload, _ in self._entries]
        run = self._session.seeded(seed).run_record(workloads, runtimes, self._notes)
        run.commit = self.plan.head.commit or runtimes[-1].info.commit
        return self.plan.attached_to(run).stamped()

    def measure(
        self, run: Run, record: Callable[[Sample | Case], None] = lambda _: None
    ) -> RunResults:
        results = RunResults(run)
        if self.plan.conformance and self.plan.shard == 1:
            self._say("Running the conformance cases")
            # All or none, and before any sample, so that a run which is cut short cannot pass.
            for base, head in self._runtimes:
                results.cases += run_cases(base, head, self._options.cases)
            for case in results.cases:
                record(case)
        with self.rounds(run) as workloads:
            take_rounds(self.plan, workloads, self.budget_s, record, self._say)
        results.samples = [sample for each in workloads for sample in each.samples]
        return results

    @contextmanager
    def rounds(self, run: Run) -> Iterator[list[WorkloadRounds]]:
        """This shard's workloads, set up and ready to take rounds."""
        session = self._session.seeded(run.seed or 0)
        with ExitStack() as stack:
            workloads = []
            for gated, workload, pair in self._entries:
                if gated.shard == self.plan.shard:
                    pair = pair.with_layouts_apart(session.settings.seed) if self._apart else pair
                    workloads.append(WorkloadRounds(gated, workload, pair, session, stack))
            yield workloads

    def explain(self, findings: Sequence[Finding], stem: Path) -> list[Explanation]:
        """Of those that have a figure, the largest first. Flame graphs' names begin with `stem`."""
        entries = {gated.label: (workload, pair) for gated, workload, pair in self._entries}
        sizes = {(f.label, f.metric): f.change.value for f in findings if f.change}
        subjects = dict.fromkeys(
            (label, subject_of(metric)) for label, metric in sorted(sizes, key=lambda k: -sizes[k])
        )
        regressions = [Regression(label, subject, *entries[label]) for label, subject in subjects]
        return explain_regressions(
            self._session, regressions, stem, self._say, of_runtime=self.judges_runtime
        )

    def _workloads(
        self, workloads: Sequence[Workload], file: GateSettings
    ) -> Iterator[tuple[GatedWorkload, Workload, RuntimePair]]:
        options = self._options
        wanted = [(w, pair) for w in workloads for pair in self.pairs if _suits(w, pair)]
        names = list(dict.fromkeys(workload.scenario.name for workload, _ in wanted))
        for scenario in (w.scenario for w in workloads if w.scenario.name not in names):
            if self._named:
                raise InputError(
                    f"{scenario.name} needs {scenario.own_api}'s own API, which neither side has."
                )
        if not wanted:
            raise InputError("These runtimes cannot run any of the scenarios that are selected.")
        named = self._named or options.time_all
        for workload, pair in wanted:
            label = label_of(workload, workloads)
            timed = named or is_timed_by_default(workload.scenario, file)
            thresholds = thresholds_of(
                workload,
                file,
                options.threshold,
                named=self._named,
                own_threads=bool(options.threads or file.threads),
            )
            # Under load, each side of a server gets as many requests as it can answer.
            is_server = workload.scenario.program and workload.scenario.program.given.serves
            gated = GatedWorkload(
                base=pair.base.source.name,
                head=pair.head.source.name,
                scenario=workload.scenario.name,
                params=dict(workload.params),
                label=label if len(self._runtimes) == 1 else f"{pair.name}: {label}",
                headline=workload.scenario.headline,
                threshold=thresholds.headline if timed else None,
                cpu_threshold=thresholds.cpu if timed else None,
                cpu_metric="cpu_ns_per_op" if is_server else "cpu_ns",
                widened=thresholds.widened,
                threads=workload.threads,
                timed=timed,
                asked_for=self._named,
                shard=1 + names.index(workload.scenario.name) % options.shard[1],
            )
            yield gated, workload, pair

    def _say(self, line: str) -> None:
        if not self._quiet:
            notice(one_line(line), "dim")


def run_gate(options: GateOptions, out: Path, seed: int) -> Verdict:
    """Builds, measures and judges, and writes the results to `out` as they come."""
    with Supervisor() as supervisor:
        gate = Gate(supervisor, options)
        run = gate.run_record(seed)
        with ResultsWriter(out, run) as writer:
            results = gate.measure(run, writer.write)
            verdict = judge_run(results)
            if options.explain:
                # A pipe or a device has nothing beside it.
                is_file = out.is_file() and not out.is_symlink()
                stem = out.with_suffix("") if is_file else cache_dir() / "gates" / str(run.id)
                verdict.explanations = gate.explain(verdict.having("regressed"), stem)
            if verdict.explanations:
                _store(verdict, results, writer)
    return verdict


def _store(verdict: Verdict, results: RunResults, writer: ResultsWriter) -> None:
    explained = with_explanations(results.run, verdict.explanations)
    try:
        writer.revise([*results.cases, *results.samples], explained)
    except InputError as error:
        verdict.warnings.append(f"The explanations are not in the results file. {error}")


def _layouts(options: GateOptions, file: GateSettings, workloads: Sequence[Workload]) -> int:
    names = (workload.scenario.name for workload in workloads)
    least = min(file.of(name).threshold or options.threshold or file.threshold for name in names)
    return options.layouts or (FINE_LAYOUTS if least < FINE_THRESHOLD else DEFAULT_LAYOUTS)


def _suits(workload: Workload, pair: RuntimePair) -> bool:
    """A scenario that only one side has is run too, so that the other side's lack is recorded."""
    if THREADS in workload.params and all(each.has_one_thread for each in pair):
        return False
    return any(each.runtime.takes_part_in(workload) for each in pair)


def _check_names(path: Path | None, file: GateSettings, catalog: Catalog) -> None:
    """A mistyped name would silently leave its settings without effect."""
    known = [scenario.name for scenario in catalog.scenarios]
    for name in (*file.scenarios, *(each.name for each in file.acceptances if each.of != "case")):
        if name.lower() not in known:
            raise InputError(
                f"In the settings file {path}, there is no scenario {name!r}. The nearest is "
                f"{nearest(name, known)!r}. If it is your own, add it to `scenario-files` or "
                "`programs`."
            )
