"""The results in the terminal: the tests that tell the runtimes apart first, and then why."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from iobench.conform.runner import Search
from iobench.library.differences import Pattern, Row, pattern_of, rows_of
from iobench.library.library_run import LibraryRun
from iobench.library.settings import LibrarySettings
from iobench.library.stacks import without_our_frames
from iobench.library.story import outsiders, replay_warning
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import counted, one_line, printable

_FAILURES: dict[Pattern, str] = {
    "differs": "Differ between runtimes",
    "unconfirmed": "Differ in one run, not confirmed",
    "flaky": "Flaky, and not clearly more so on one runtime",
    "fails": "Fail on every runtime that ran them",
}
_FOUND = "Found with faults"
_OUTDATED = "Pass, but were expected to fail"
_SLOWER = "Much slower on some runtime"
_SKIPPED = "Skipped on some runtimes"
_SAME = "The same on every runtime"
_NO_IO = "Never used std.testing.io"
_GROUPS = (*_FAILURES.values(), _FOUND, _OUTDATED, _SLOWER, _SKIPPED, _SAME, _NO_IO)

# Without --verbose.
_MOST_QUIET_ROWS = 12
_MOST_EXPLAINED = 10
_MOST_OUTPUT_LINES = 12
_LONGEST_NAME = 90


def print_matrix(runs: Sequence[LibraryRun], settings: LibrarySettings) -> None:
    # So wide that no name is cut short. A narrow terminal wraps the lines itself.
    console = Console(highlight=False, width=10_000)
    started, rows, verbose = [run for run in runs if run.start], rows_of(runs), settings.verbose
    groups: dict[str, dict[str, Row]] = {title: {} for title in _GROUPS}
    for name, row in rows.items():
        groups[_group(row)][name] = row
    if rows:
        console.print("", _table(started, groups, verbose), sep="\n")
    failures = [each for group in groups.values() for each in _failures(group, verbose)]
    shown = failures if verbose else failures[:_MOST_EXPLAINED]
    lines = [line for failure in shown for line in ("", *_explain(failure, verbose))]
    if more := len(failures) - len(shown):
        lines += ["", f"--verbose explains {counted(more, 'more failure')}."]
    others = {name for run in runs for name in (*run.hooks, *run.findings.values())}
    lines += ["", *_coverage({name: row for name, row in rows.items() if name not in others})]
    searches = [run for run in started if run.searches]
    lines += [line for run in searches for line in _limits(run, is_alone=len(searches) == 1)]
    if settings.schedule is None:
        lines += [line for run in started if run.injects_faults for line in _places(run, verbose)]
    lines += [_tally(run, settings.repeat) for run in runs]
    text = Text(printable("\n".join(lines)))
    text.highlight_regex(r"(?m)(?<=; )[\d,]+ unexpected(?= \(.*\)$)", "bold red")
    console.print(text)


def _group(row: Row) -> str:
    cases = row.values()
    if any("cause" in case.details for case in cases):
        return _FOUND
    if title := _FAILURES.get(pattern_of(row)):
        return title
    if any(case.case in run.unexpected for run, case in row.items()):
        return _OUTDATED
    if any("slower" in case.details for case in cases):
        return _SLOWER
    if len({case.outcome for case in cases}) > 1:
        return _SKIPPED
    is_used = any(case.details.get("used_io") or case.outcome == "skipped" for case in cases)
    return _SAME if is_used else _NO_IO


def _table(runs: Sequence[LibraryRun], groups: dict[str, dict[str, Row]], verbose: bool) -> Table:
    table = Table("", *(Column(Text(run.runtime.name)) for run in runs), box=None, pad_edge=False)
    programs = {name.split("/")[1] for group in groups.values() for name in group}
    for title, rows in groups.items():
        if not rows:
            continue
        table.add_row(Text(f"{title} ({len(rows):,})", "bold"))
        if title in (_SAME, _NO_IO) and len(rows) > _MOST_QUIET_ROWS and not verbose:
            table.add_row(Text("  --verbose lists them", "dim"))
            continue
        for name, row in rows.items():
            label = name.split("/", 1 if len(programs) > 1 else 2)[-1]
            label = one_line(
                str(next(iter(row.values())).details.get("cause", label)), _LONGEST_NAME
            )
            if any(case.details.get("own_threaded") for case in row.values()):
                label += " (own Threaded)"
            table.add_row(Text(f"  {label}"), *(_cell(run, row.get(run)) for run in runs))
    return table


def _cell(run: LibraryRun, case: Case | None) -> Text:
    if not case:
        return Text("–", "dim")
    tries, outcome = run.tries[case.case], str(case.outcome)
    if case.has_failed and tries.total() > 1:
        outcome += f" {tries.total() - tries['pass'] - tries['skipped']}/{tries.total()}"
    if case.case in run.unexpected:
        return Text(f"! {outcome}", "bold red")
    if slower := case.details.get("slower"):
        return Text(f"pass, {slower}×", "yellow")
    return Text(outcome, {"pass": "green", "skipped": "dim"}.get(case.outcome, "yellow"))


def _failures(rows: dict[str, Row], verbose: bool) -> Iterator[Row]:
    """For each test, the runtimes on which it failed with one message."""
    for row in rows.values():
        alike: dict[tuple[str, str | None], Row] = defaultdict(dict)
        for run, case in row.items():
            if case.case in run.unexpected or (verbose and case.has_failed):
                alike[case.outcome, run.telling[case.case].message][run] = case
        yield from alike.values()


def _explain(failure: Row, verbose: bool) -> Iterator[str]:
    run, case = next(iter(failure.items()))
    where = ", ".join(_with_seed(*each) for each in failure.items())
    yield f"{case.outcome} on {where}: {case.case.split('/', 2)[-1]}"
    if not case.has_failed:
        yield "    It passes now. Remove its line from the expectations, or use --write-expect."
        return
    yield f"    {case.message}"
    if case.reason:
        yield f"    expected {' or '.join(case.expected_outcomes)}: {case.reason}"
    if isinstance(stacks := case.details.get("stacks"), list):
        yield from (f"    {line}" for line in stacks)
    telling = run.telling[case.case]
    if isinstance(story := case.details.get("story"), list):
        yield "    how it came about:"
        yield from (f"      {line}" for line in story)
    output = [line for line in without_our_frames(telling.output).splitlines() if line.strip()]
    yield from (f"    | {line}" for line in (output if verbose else output[:_MOST_OUTPUT_LINES]))
    yield f"    rerun: {telling.rerun}"
    if warning := telling.search and replay_warning(telling.search):
        yield f"    {warning}"


def _with_seed(run: LibraryRun, case: Case) -> str:
    return run.runtime.name + (f" (seed {case.details['seed']})" if run.is_seeded else "")


def _coverage(rows: dict[str, Row]) -> Iterator[str]:
    def count(mark: str) -> int:
        return sum(any(case.details.get(mark) for case in row.values()) for row in rows.values())

    if rows:
        yield f"{count('used_io'):,} of {counted(len(rows), 'test')} used std.testing.io."
    if own := count("own_threaded"):
        yield (
            f"{counted(own, 'test')} made a std.Io.Threaded. Only chaos and races control what "
            "runs on that. To cover the other runtimes, use std.testing.io in its place."
        )


def _limits(run: LibraryRun, *, is_alone: bool) -> Iterator[str]:
    """What kept a search from being complete, or from being repeatable."""
    found = [each.search for each in run.tests.values()]
    counts = Counter(limit for search in found if search for limit in _limits_of(search))
    for limit, count in counts.items():
        yield f"On {run.runtime.name}, {counted(count, 'test')} {limit}"
    if others := is_alone and sum(bool(search and search.other_failures) for search in found):
        what = "a fault" if run.injects_faults else "a race"
        yield f"{counted(others, 'test')} failed in some schedule without {what}. chaos shows how."


def _places(run: LibraryRun, verbose: bool) -> Iterator[str]:
    searches = [each.search for each in run.tests.values() if each.search]
    tried = {site for search in searches for site in search.tried_sites}
    untried = sorted({site for search in searches for site in search.untried_sites} - tried)
    counts = f"Faults: {counted(len(tried), 'place')} tried, {len(untried):,} not reached."
    yield counts + " --verbose lists those, and a larger --budget tries more." * bool(untried)
    yield from (f"    not reached: {site}" for site in untried * verbose)


def _limits_of(search: Search) -> Iterator[str]:
    if search.outside:
        yield f"ran in real time because of {outsiders(search)}, so a replay may differ."
    elif search.needs_real_time:
        yield "passed only in real time, and had that throughout, so a replay may differ."
    if search.cut_short == "not_repeatable":
        yield "could not run twice and got no search. A file outside the package may be why."
    if search.cut_short == "ports":
        yield "got a shorter search, because closed connections held too many ports."


def _tally(run: LibraryRun, repeat: int) -> str:
    if not run.start:
        return run.text.strip()
    counts = Counter(case.outcome for case in run.cases if "cause" not in case.details)
    parts = [f"{counts.pop('pass', 0):,} pass", *(f"{n:,} {name}" for name, n in counts.items())]
    if run.injects_faults:
        parts.append(counted(len(run.findings), "finding"))
    if not_run := run.start.cases - len(run.tests):
        parts.append(f"{not_run:,} not run")
    verdict = f"{len(run.unexpected):,} unexpected" if run.unexpected else "as expected"
    seconds = sum(case.duration_ns or 0 for case in run.cases) / 1e9
    effort = f"{repeat:,} repeats of {seconds:.1f} s" if repeat > 1 else f"{seconds:.1f} s"
    if run.searches:
        tried = sum(each.schedules for each in run.tests.values())
        effort = f"{counted(tried, 'run' if run.injects_faults else 'schedule')}, {effort}"
    return f"{run.runtime.name}: {', '.join(parts)}" + f"; {verdict} ({effort})" * bool(run.cases)
