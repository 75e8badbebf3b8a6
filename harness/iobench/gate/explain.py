"""Profiles both sides of each regression, once the verdict stands."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from iobench.bench.session import Session
from iobench.gate.builds import RuntimePair
from iobench.host.privacy import redact
from iobench.measure.workload import Workload
from iobench.process.failure import Failure
from iobench.profile.files import save_stacks
from iobench.profile.rounds import Profiled, build_profiled, take_profiles
from iobench_analysis.errors import InputError
from iobench_analysis.gate.explanations import Explanation
from iobench_analysis.gate.plan import SIDES
from iobench_analysis.profile.costs import Subject
from iobench_analysis.profile.explanation import explain
from iobench_analysis.results.text import gist, listing, slug

MAX_EXPLAINED = 12


class Regression(NamedTuple):
    label: str
    subject: Subject
    workload: Workload
    pair: RuntimePair


def subject_of(metric: str | None) -> Subject:
    return "memory" if (metric or "").endswith("bytes") else "time"


def explain_regressions(
    session: Session,
    regressions: Sequence[Regression],
    stem: Path,
    say: Callable[[str], None],
    *,
    of_runtime: bool,
) -> list[Explanation]:
    """Saves flame graphs whose names begin with `stem`. Whatever goes wrong is only reported.

    Unless they are regressions `of_runtime`, its time is charged to the user's functions.
    """
    explanations, missing = [], list[str]()
    chosen, left = regressions[:MAX_EXPLAINED], regressions[MAX_EXPLAINED:]
    try:
        for regression, builds in _with_builds(session, chosen, say, of_runtime):
            say(f"{regression.label}: finding out why")
            try:
                explanations.append(_explain(session, regression, builds, stem, missing))
            except Failure as failure:
                missing.append(f"{regression.label} failed when profiled: {gist(failure.message)}")
    except KeyboardInterrupt:
        missing.append("The search for causes was interrupted.")
    except Exception as error:  # The verdict must be given, whatever this is.
        missing.append(f"The search for causes failed: {gist(str(error) or repr(error))}")
    if left:
        labels = listing(list(dict.fromkeys(each.label for each in left)))
        missing.append(
            f"Only {MAX_EXPLAINED} regressions are explained. Use --scenario for {labels}."
        )
    if missing:
        lines = [redact(each) for each in dict.fromkeys(missing)]
        explanations.append(Explanation(title="Not explained", lines=lines))
    return explanations


def _with_builds(
    session: Session,
    regressions: Sequence[Regression],
    say: Callable[[str], None],
    of_runtime: bool,
) -> Iterator[tuple[Regression, list[Profiled]]]:
    for pair in {id(each.pair): each.pair for each in regressions}.values():
        own = [each for each in regressions if each.pair is pair]
        scenarios = [each.workload.scenario for each in own]
        name = scenarios[0].name if scenarios[0].program else pair.name
        say(f"Building {name} with symbols, to explain the regression")
        sides = [(side.source, side.own_code) for side in pair]
        builds = build_profiled(session, sides, scenarios, of_runtime)
        yield from ((each, builds) for each in own)


def _explain(
    session: Session,
    regression: Regression,
    builds: Sequence[Profiled],
    stem: Path,
    missing: list[str],
) -> Explanation:
    label, subject, workload, _ = regression
    profiles = take_profiles(session, workload, builds, subject)
    missing += profiles.notes
    base, head = profiles.sides
    lines = explain(base, head, workload.scenario.operation, subject)
    title = f"Why {label} {'is slower' if subject == 'time' else 'uses more memory'} (base → head)"
    name = slug(f"{label} {subject}".replace(" ", "-").replace("=", "-"))
    try:
        if graph := save_stacks(profiles.sides, SIDES, title, Path(f"{stem}.{name}")):
            lines.append(f"Flame graph, beside the results: {graph.name}")
    except InputError as error:
        missing.append(str(error))
    return Explanation(title=title, lines=[redact(each) for each in lines])
