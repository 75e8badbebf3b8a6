"""One bisection, from its options to its conclusion."""

import importlib.metadata
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from iobench.bisect.cases import broken_cases
from iobench.bisect.journal import Journal
from iobench.bisect.probe import Probe, build_gate, rise_of
from iobench.bisect.search import Search, Step
from iobench.bisect.symptom import Symptom, Unmeasurable
from iobench.bisect.wording import conclusion, name_commit, name_symptom, size_of
from iobench.gate.git import Commit, Repository, short
from iobench.gate.run import GateOptions
from iobench.gate.settings import read_settings
from iobench.notices import notice
from iobench.process.supervisor import Supervisor
from iobench_analysis.errors import InputError
from iobench_analysis.gate.assessment import STALLS
from iobench_analysis.gate.pairs import MEMORY
from iobench_analysis.gate.verdict import judge_run
from iobench_analysis.results.text import counted, listing

Outcome = Literal["found", "no difference", "undecided"]
EXIT_STATUS: dict[Outcome, int] = {"found": 0, "no difference": 1, "undecided": 3}


def run_bisect(options: GateOptions) -> tuple[Outcome, list[str]]:
    """Base is the good commit, and head the bad one. Returns the conclusion as lines."""
    commits = _commits(options.base, options.head)
    options = replace(options, base=commits[0].id, head=commits[-1].id, accepting=False)
    journal = Journal(_conditions(options))
    if len(journal):
        notice(f"Resuming after {counted(len(journal), 'measurement')}")
    try:
        with Supervisor() as supervisor:
            result = _bisect(supervisor, options, commits, journal)
    except KeyboardInterrupt:
        notice("The same command resumes this search.")
        raise
    journal.discard()
    return result


def _bisect(
    supervisor: Supervisor, options: GateOptions, commits: Sequence[Commit], journal: Journal
) -> tuple[Outcome, list[str]]:
    good, bad = short(options.base), short(options.head)
    notice(f"Comparing {bad} with {good}, which is {counted(len(commits) - 1, 'commit')} older")
    try:
        found, undecided = journal.answer("ends", lambda: _compare_ends(supervisor, options))
    except Unmeasurable as error:
        raise InputError(f"The bad commit, {bad}, {error}. Choose another --bad.") from error
    if not found and undecided:
        return "undecided", [
            f"The gate cannot tell whether {bad} is worse than {good} in {listing(undecided)}. "
            "Try a larger --budget."
        ]
    if not found:
        return "no difference", [f"Nothing to find: the gate passes {bad} against {good}."]

    symptom, *others = (Symptom(*each) for each in found)
    notice(f"Looking for the cause of {name_symptom(symptom)}")
    witness = _Witness(Probe(supervisor, options, symptom), commits, journal)
    search = Search(witness, Step(0, len(commits) - 1, symptom.rise))
    steps = search.steps()
    lines = list(conclusion(symptom, steps, commits, search.skipped))
    if others:
        names = listing([name_symptom(each) for each in others])
        lines.insert(0, f"Also regressed, perhaps for another reason: {names}.")
    is_found = max(steps, key=lambda step: step.rise).is_one_commit
    return "found" if is_found else "undecided", lines


def _compare_ends(supervisor: Supervisor, options: GateOptions) -> tuple[list[Symptom], list[str]]:
    """The regressions, the one to bisect first, and the labels of what stayed undecided."""
    if options.cases:
        return broken_cases(options, options.cases), []
    gate = build_gate(supervisor, options)
    verdict = judge_run(gate.measure(gate.run_record()))
    if verdict.outcome == "incomplete":
        raise InputError(verdict.gaps[0])
    scenarios = {each.label: each.scenario for each in gate.plan.workloads}
    # What is broken comes first, and then what is surest to be much worse. Memory comes last: its
    # rule wants growth in every round, which one step of a noisy figure seldom shows.
    findings = sorted(
        verdict.having("regressed"),
        key=lambda f: (f.metric == MEMORY, -(f.change.low if f.change else math.inf)),
    )
    found = [
        Symptom(f.label, f.metric, rise_of(f), scenarios[f.label], stalls=f.remark == STALLS)
        for f in findings
    ]
    if not found and gate.wants_cases:
        found = broken_cases(options, ())
    return found, [each.label for each in verdict.having("undecided")]


@dataclass(frozen=True)
class _Witness:
    """Answers the search from the journal, or else from the probe, and says what it learns."""

    probe: Probe
    commits: Sequence[Commit]
    journal: Journal

    def level(self, commit: int, between: tuple[float, float], attempt: int) -> float | None:
        low, high = between
        # A second attempt follows a wrong turn, and is more careful.
        cut, precision = (low + high) / 2, (high - low) / (6 << attempt)

        def measure() -> float | str:
            try:
                ids = self.commits[0].id, self.commits[commit].id
                return self.probe.estimate(*ids, cut, precision)
            except Unmeasurable as error:
                return str(error)

        answer = self.journal.answer(f"level {commit} {attempt}", measure)
        name = name_commit(self.commits[commit])
        if isinstance(answer, str):
            notice(f"  {name}: skipped, because it {answer}")
            return None
        notice(f"  {name}: {size_of(self.probe.symptom, answer)}")
        return answer

    def confirm(self, before: int, after: int) -> float | None:
        base, head = self.commits[before].id, self.commits[after].id

        def measure() -> float | None:
            try:
                return self.probe.confirm(base, head)
            except Unmeasurable:
                return None

        rise = self.journal.answer(f"confirm {before} {after}", measure)
        found = f"confirmed, {size_of(self.probe.symptom, rise)}" if rise else "not confirmed"
        against = "its parent" if after == before + 1 else short(base)
        notice(f"  {short(head)} against {against}: {found}")
        return rise


def _commits(good: str, bad: str) -> list[Commit]:
    repository = Repository.around(Path())
    ids = []
    for flag, ref in (("--good", good), ("--bad", bad)):
        if not (commit := repository.commit(ref)):
            raise InputError(f"{flag} {ref!r} is not a git ref. {repository.why_unknown(ref)}")
        ids.append(commit)
    if ids[0] == ids[1]:
        raise InputError(f"--good and --bad are the same commit, {short(ids[0])}.")
    if commits := repository.line_of_descent(*ids):
        return commits
    advice = "Give --good a commit in its history; `git merge-base` finds the newest shared one."
    if repository.line_of_descent(*reversed(ids)):
        advice = "It is the other way round. Did you swap them?"
    raise InputError(f"--bad {bad!r} does not descend from --good {good!r}. {advice}")


def _conditions(options: GateOptions) -> object:
    """All that the answers depend on, with what may come from the working tree."""
    file = read_settings(options.settings_path())
    sources = [source for side in options.sides(file) for source in side.sources]
    paths = [source.adapter for source in sources]
    paths += map(Path, (*options.scenarios, *file.scenario_files))
    texts = [path.read_bytes() for path in paths if path.is_file()]
    return importlib.metadata.version("iobench"), options, file, sources, texts
