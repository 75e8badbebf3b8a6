"""Compares the runtimes on each test, and tries again before it singles one out."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from iobench.library.library_run import LibraryRun, Tries
from iobench.notices import notice
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import one_line

Row = dict[LibraryRun, Case]
Pattern = Literal["differs", "unconfirmed", "flaky", "fails", "passes"]

# A test gets at most so many tries on each runtime, and fewer if they take longer than this.
_TRIES = 8
_RETRIES_NS = 10 * 10**9
_LEAST_RETRIES = 2
# A runtime is singled out for a flaky test only if its share of the failures is this unlikely.
_CHANCE = 0.001
# A hang counts as repeated once it has lasted both of these: seconds, and times the longest pass.
_HANG_S = 3
_HANG_FACTOR = 10

# A test is much slower on a runtime if its time there exceeds its least time by both of these.
_SLOWER_FACTOR = 3
_SLOWER_NS = 200_000_000


def rows_of(runs: Sequence[LibraryRun]) -> dict[str, Row]:
    rows: dict[str, Row] = defaultdict(dict)
    for run in runs:
        for case in run.cases if run.start else ():
            rows[case.case][run] = case
    return rows


def pattern_of(row: Row) -> Pattern:
    """Runtimes that skipped the test, or have not run it, take no part."""
    counts = [_counts(run.tries[case.case]) for run, case in row.items()]
    if not any(failures for _, failures in counts):
        return "passes"
    if not any(passes for passes, _ in counts):
        return "fails"
    if any(passes and failures for passes, failures in counts):
        return "differs" if is_uneven(counts) else "flaky"
    failed_once = [
        case
        for (run, case), count in zip(row.items(), counts, strict=True)
        if count == (0, 1) and not run.searches
    ]
    return "unconfirmed" if any("pass" in c.expected_outcomes for c in failed_once) else "differs"


def is_uneven(counts: Sequence[tuple[int, int]]) -> bool:
    """Whether a runtime's passes and failures stand out from those of the rest."""
    # Slow to import, and seldom needed.
    import numpy as np
    from scipy.stats import fisher_exact

    total = np.sum(counts, axis=0)
    return any(fisher_exact(np.array([own, total - own])).pvalue <= _CHANCE for own in counts)


def compare(runs: Sequence[LibraryRun], *, may_retry: bool) -> None:
    """Completes the records, once every runtime has run its tests."""
    for name, row in rows_of(runs).items():
        if any(name in run.hooks for run in row):
            if not any(name in run.unexpected or c.has_failed for run, c in row.items()):
                for run, case in row.items():
                    run.cases.remove(case)
            continue
        _mark_slower(row)
        if may_retry and _is_in_doubt(name, row):
            _retry(name, row)


def _counts(tries: Tries) -> tuple[int, int]:
    return tries["pass"], tries.total() - tries["pass"] - tries["skipped"]


def _is_in_doubt(name: str, row: Row) -> bool:
    # A search has made its own tries.
    tries = [total for run in row if (total := sum(_counts(run.tries[name])))]
    is_news = any(c.has_failed and name in r.unexpected for r, c in row.items() if not r.searches)
    if not is_news or len(tries) < 2:
        return False
    pattern = pattern_of(row)
    return pattern != "fails" and (pattern != "differs" or min(tries) < _TRIES)


def _retry(name: str, row: Row) -> None:
    """Runs the test alone on each runtime, with the seed that made it fail."""
    notice(f"Trying {one_line(name.split('/', 2)[-1])} again")
    row = {run: case for run, case in row.items() if not run.searches}
    seed = next(case.details["seed"] for case in row.values() if case.has_failed)
    assert isinstance(seed, int)
    hung = {run for run in row if run.tries[name]["timeout"]}
    longest_ns = max([1, *(c.duration_ns or 0 for run, c in row.items() if run not in hung)])
    count = max(_LEAST_RETRIES, min(_TRIES - 1, _RETRIES_NS // longest_ns))
    hang_s = max(_HANG_S, math.ceil(_HANG_FACTOR * longest_ns / 1e9)) if hung else None
    again = {
        run: run.retry(name, seed, count, hang_s)
        for run, case in row.items()
        if case.outcome != "skipped" and not case.reason
    }
    # If it no longer passes where it did, it needs the files that an earlier test left.
    passed = [each for run, each in again.items() if each and run.tries[name]["pass"]]
    if not passed or any("pass" in each.counts for each in passed):
        for run, event in again.items():
            if event:
                run.add_tries(row[run], event)


def _mark_slower(row: Row) -> None:
    times = [
        (case, case.duration_ns)
        for run, case in row.items()
        # Such a runtime is slow on purpose.
        if not run.is_seeded
        and (case.outcome == "pass" and case.details["used_io"] and case.duration_ns)
    ]
    least = min((time for _, time in times), default=0)
    for case, time in times:
        if time >= max(least * _SLOWER_FACTOR, least + _SLOWER_NS):
            case.details["slower"] = round(time / least, 1)
