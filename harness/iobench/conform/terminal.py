"""What `iobench conform` prints when its cases have run."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from iobench.conform.candidate import Candidate, Verdict
from iobench_analysis.results.text import counted, gist, listing, one_line, printable

# Up to so many cases get a row each; more are summed by area.
_MOST_CASE_ROWS = 40
# Further unexpected outcomes of a runtime get a line each.
_MOST_EXPLAINED = 25
_OUTPUT_LINES = 12
_LEGEND = "Passed / judged. Skipped cases are not judged. ! marks an outcome that was not expected."


def print_matrix(console: Console, candidates: Sequence[Candidate]) -> None:
    """A column for each runtime that started, and a row for each area or each case."""
    started = [candidate for candidate in candidates if candidate.start]
    names = {verdict.record.case for each in started for verdict in each.verdicts}
    if not names:
        return
    by_case = len(names) <= _MOST_CASE_ROWS
    groups: dict[str, list[list[Verdict]]] = {}
    totals: dict[str, list[list[Verdict]]] = {}
    for column, candidate in enumerate(started):
        for verdict in candidate.verdicts:
            name = verdict.record.case
            label = name if by_case else name.partition("/")[0]
            basis = "customary" if verdict.record.customary else "contract"
            groups.setdefault(label, [[] for _ in started])[column].append(verdict)
            totals.setdefault(basis, [[] for _ in started])[column].append(verdict)
    cell = _outcome_cell if by_case else _score_cell
    rows = [[Text(""), *(Text(f"{each.name}  ", "bold") for each in started)]]
    rows += [[Text(label), *map(cell, groups[label])] for label in sorted(groups)]
    rows += [[Text("")] * len(rows[0])]
    rows += [[Text(basis, "bold"), *map(_score_cell, totals[basis])] for basis in sorted(totals)]
    console.print()
    _print_rows(console, rows)
    console.print(Text(_LEGEND, "dim"))


def _print_rows(console: Console, rows: Sequence[Sequence[Text]]) -> None:
    """Unlike a `rich.Table`, this cuts no name short on a narrow terminal."""
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=True)]
        line = row[0] + gaps[0]
        for gap, cell in zip(gaps[1:], row[1:], strict=True):
            line += Text.assemble(" ", gap, cell)
        line.rstrip()
        console.print(line)


def _marked(text: str, verdicts: Sequence[Verdict]) -> Text:
    if not all(verdict.as_expected for verdict in verdicts):
        return Text(f"{text} !", "bold red")
    outcomes = {verdict.record.outcome for verdict in verdicts} - {"skipped"}
    return Text(f"{text}  ", "green" if outcomes == {"pass"} else "yellow" if outcomes else "dim")


def _outcome_cell(verdicts: Sequence[Verdict]) -> Text:
    return _marked(verdicts[0].record.outcome if verdicts else "–", verdicts)


def _score_cell(verdicts: Sequence[Verdict]) -> Text:
    judged = [each.record.outcome for each in verdicts if each.record.outcome != "skipped"]
    return _marked(f"{judged.count('pass')}/{len(judged)}" if judged else "–", verdicts)


def print_details(console: Console, candidates: Sequence[Candidate], verbose: bool) -> None:
    """Explains unexpected outcomes; if `verbose`, also expected failures and skips."""
    for candidate in candidates:
        shown = [
            verdict
            for verdict in sorted(candidate.verdicts, key=lambda verdict: verdict.record.case)
            if not verdict.as_expected or (verbose and verdict.record.outcome != "pass")
        ]
        explained = len(shown) if verbose else _MOST_EXPLAINED
        for verdict in shown[:explained]:
            console.print(Text.assemble("\n", _heading(candidate, verdict)))
            text = printable("\n".join(_explanation(verdict, verbose)))
            console.print(Text(textwrap.indent(text, "    ")))
        if rest := shown[explained:]:
            console.print(Text(f"\n{len(rest):,} more, which --verbose explains too:", "dim"))
            for verdict in rest:
                console.print(_heading(candidate, verdict) + f"  {gist(verdict.message)}")


def _heading(candidate: Candidate, verdict: Verdict) -> Text:
    record = verdict.record
    style = "yellow" if verdict.as_expected else "bold red"
    return Text.assemble(f"{candidate.name}: ", (record.outcome, style), " ", (record.case, "bold"))


def _explanation(verdict: Verdict, verbose: bool) -> Iterator[str]:
    record = verdict.record
    if verdict.message:
        yield verdict.message.rstrip()
    output = verdict.output.splitlines()
    yield from (f"| {line}" for line in (output if verbose else output[:_OUTPUT_LINES]))
    if record.reason:
        yield verdict.expectation
    if record.outcome == "pass":
        yield "It passes now: take its line out of the expectations, or use --write-expect."
    elif record.outcome != "skipped":
        if record.cites:
            yield f"{'customary for' if record.customary else 'contract of'} {record.cites}"
        if verdict.rerun:
            yield f"rerun: {verdict.rerun}"


def print_tally(console: Console, candidates: Sequence[Candidate]) -> None:
    console.print()
    for candidate in candidates:
        unexpected = len(candidate.unexpected)
        verdict = (
            (f"{unexpected:,} unexpected", "bold red") if unexpected else ("as expected", "green")
        )
        console.print(Text.assemble((candidate.name, "bold"), f": {_tally(candidate)}; ", verdict))
        skips = Counter(
            one_line(each.message, 100)
            for each in candidate.verdicts
            if each.record.outcome == "skipped"
        )
        for cause, count in skips.most_common():
            console.print(Text(f"    {count:,} skipped: {cause}", "dim"))


def _tally(candidate: Candidate) -> str:
    if not candidate.start:
        record = candidate.verdicts[-1].record
        return f"{record.outcome}: {gist(record.message or '', 100)}"
    counts = Counter(verdict.record.outcome for verdict in candidate.verdicts)
    parts = [f"{count:,} {outcome}" for outcome, count in counts.most_common()]
    if not_run := candidate.start.cases - len(candidate.verdicts):
        parts.append(f"{not_run:,} not run")
    return ", ".join(parts)


def print_coverage(console: Console, candidates: Sequence[Candidate], verbose: bool) -> None:
    """Which cases call which vtable entry. A runtime's own Zig decides what the entries are."""
    for candidate in candidates:
        if not candidate.start:
            continue
        callers: dict[str, list[Verdict]] = {entry: [] for entry in candidate.start.entries}
        # The cases that call the fewest entries come first: those are the ones about this entry.
        for verdict in sorted(candidate.verdicts, key=lambda v: (len(v.reached), v.record.case)):
            for entry in verdict.reached:
                callers[entry].append(verdict)
        width = max(map(len, callers))
        console.print(Text(f"\n{candidate.name}: the cases that reach each entry", "bold"))
        for entry, verdicts in callers.items():
            names = [verdict.record.case for verdict in verdicts]
            shown = listing(names, len(names) if verbose else 2) if names else "not reached"
            console.print(
                Text(f"{entry:<{width}} {len(names):>5}  {shown}", "" if names else "red")
            )
        reached = sum(map(bool, callers.values()))
        console.print(
            Text(
                f"{reached} of {len(callers)} reached by {counted(len(candidate.verdicts), 'case')}"
            )
        )
