"""The table of `iobench profile`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from iobench_analysis.compare.units import format_ns
from iobench_analysis.document.model import Span, numeric, text_row
from iobench_analysis.document.sheet import Sheet, sheet
from iobench_analysis.profile.costs import Costs, Subject
from iobench_analysis.profile.explanation import (
    EVENTS,
    PEAKS,
    TIMES,
    commonest_calls,
    explain,
    format_rate,
    hottest_functions,
)
from iobench_analysis.results.text import listing

_MAX_CALLS = 8


def profile_sheet(
    workload: str,
    operation: str,
    subject: Subject,
    sides: Sequence[Costs],
    notes: Sequence[str],
    graph: Path | None,
) -> Sheet:
    spent = "the CPU time" if subject == "time" else "the page faults"
    explanations = [
        (f"Shares of {spent} on {each.name}", hottest_functions(each))
        for each in sides
        if each.stacks
    ]
    if len(sides) > 1:
        title = f"From {sides[0].name} to {sides[1].name}"
        explanations.append((title, explain(sides[0], sides[1], operation, subject)))
    return sheet(
        title=Span(f"The flame graph is {graph}" if graph else "There is no flame graph"),
        lead=f"{workload} on {listing([each.name for each in sides])}, per {operation}.",
        headings=("Figure", *numeric(*(each.name for each in sides))),
        rows=map(text_row, _rows(sides)),
        warnings=notes,
        legend="These times are rough. To compare speeds, use `iobench bench` or `iobench gate`.",
        explanations=explanations,
    )


def _rows(sides: Sequence[Costs]) -> Iterator[list[str]]:
    for name, label in {"wall_ns": "wall time", **TIMES}.items():
        yield [label, *(format_ns(each.counts.per_op(name)) for each in sides)]
    for name, label in EVENTS.items():
        yield [label, *(format_rate(each.counts.per_op(name)) for each in sides)]
    tallies = [each.system_calls for each in sides]
    if all(each.ops for each in tallies):
        yield ["system calls", *(format_rate(t.totals.total() / t.ops) for t in tallies)]
        for name in commonest_calls(sides, _MAX_CALLS):
            yield [f"· {name}", *(format_rate(each.per_op(name)) for each in tallies)]
    for name, (label, show) in PEAKS.items():
        yield [f"peak {label} of a process", *(show(each.peaks[name]) for each in sides)]
