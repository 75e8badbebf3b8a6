"""Progress, and the table that sets runtimes side by side. The runner words its own results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Column, Table
from rich.text import Text

from iobench import notices
from iobench.conform.suite import SuiteRun
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import counted, printable

# Up to so many cases get a row each; more are summed by area.
_MOST_CASE_ROWS = 40
_LEGEND = "Cases passed / judged. Skipped cases are not judged. ! marks an unexpected outcome."


def with_progress(run: SuiteRun) -> Iterator[Case]:
    total = run.start.cases if run.start else 0
    if total and not notices.console.is_interactive:
        notices.notice(f"Running {counted(total, 'case')} on {run.runtime.name}")
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[unexpected]} unexpected"),
        console=notices.console,
        transient=True,
    )
    task = progress.add_task(run.runtime.name, total=total, unexpected=0)
    with progress if notices.console.is_interactive else nullcontext():
        for case in run.run():
            yield case
            progress.update(task, advance=1, unexpected=len(run.unexpected))


def print_results(runs: Sequence[SuiteRun]) -> None:
    # So wide that no name is cut short. A narrow terminal wraps the lines itself.
    console = Console(highlight=False, width=10_000)
    started = [run for run in runs if run.start]
    by_case = len({case.case for run in started for case in run.cases}) <= _MOST_CASE_ROWS
    if started and (by_case or len(started) > 1):
        console.print("", _matrix(started, by_case), Text(_LEGEND, "dim"), sep="\n")
    for run in runs:
        text = Text(f"\n{printable(run.text).strip()}")
        text.highlight_regex(r"\b[\d,]+ unexpected\b", "bold red")
        text.highlight_regex(r"\bas expected\b", "green")
        console.print(text)


def _matrix(runs: Sequence[SuiteRun], by_case: bool) -> Table:
    """A column for each runtime, and a row for each case or each area."""
    rows: dict[str, dict[SuiteRun, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for case in run.cases:
            rows[case.case if by_case else case.case.partition("/")[0]][run].append(case)
    columns = (Column(Text(run.runtime.name), justify="right") for run in runs)
    table = Table("", *columns, box=None, pad_edge=False)
    for label, cells in sorted(rows.items()):
        table.add_row(Text(label), *(_cell(run, cells[run], by_case) for run in runs))
    return table


def _cell(run: SuiteRun, cases: Sequence[Case], by_case: bool) -> Text:
    judged = [case.outcome for case in cases if case.outcome != "skipped"]
    score = f"{judged.count('pass')}/{len(judged)}" if judged else "–"
    text = cases[0].outcome if by_case and cases else score
    if any(case.case in run.unexpected for case in cases):
        return Text(f"! {text}", "bold red")
    return Text(text, "green" if {*judged} == {"pass"} else "yellow" if judged else "dim")
