"""The table of faults by severity and by whose they are, which sums up the cases."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare import kernel
from iobench_analysis.compare.conformance import Column
from iobench_analysis.compare.faults import Fault
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import marks
from iobench_analysis.report.pages.faults import SEVERITY_WORDS
from iobench_analysis.report.pages.labels import build_head
from iobench_analysis.results.records import Severity
from iobench_analysis.results.text import counted

_NONE = Cell(Span("0", "faint"))
CAPTION = "Faults that the conformance cases find."
OWNERS = (
    "The faults that are not a runtime's own are shared with Threaded, or in std's shared code."
)


def table(content: Content, columns: Sequence[Column], *, with_others: bool = False) -> doc.Table:
    """Severities are shown if the results have them. `with_others` adds the checks in no score."""
    is_graded = any(column.faults and column.grades_faults for column in columns)
    severities = [*SEVERITY_WORDS] * is_graded
    rows = []
    for column in columns:
        cells = [_of_severity(column, severity) for severity in severities]
        where = links.runtime(column.runtime, "conformance")
        total = _count(column, column.faults, where) if column.names_faults else Cell("not grouped")
        others = [*_other_checks(content, column.runtime)] * with_others
        rows.append(
            Row(
                [build_head(content, column), *cells, total._replace(notes=[*total.notes, *others])]
            )
        )
    headings = [*(SEVERITY_WORDS[each].capitalize() for each in severities), "All faults"]
    return doc.Table(["Runtime", *headings], rows, "faults stacked")


def summed_up(content: Content, runtimes: Sequence[str]) -> Iterator[doc.Block]:
    """Of a runtime with several builds, the weakest."""
    columns = [column for name in runtimes if (column := content.matrix.weakest(name))]
    if columns:
        yield doc.Paragraph(CAPTION, "caption")
        yield table(content, columns, with_others=True)
        more = Span("Rules and cases", link=links.CONFORMANCE)
        yield doc.Paragraph([OWNERS, " ", more], "faint")


def own_count(faults: Sequence[Fault]) -> int | None:
    """None if the results do not say whose they are."""
    is_known = any(fault.owner for fault in faults)
    return sum(fault.owner in (None, "runtime") for fault in faults) if is_known else None


def _of_severity(column: Column, severity: Severity) -> Cell:
    if not column.grades_faults:
        return marks.ABSENT
    faults = [fault for fault in column.faults if fault.severity == severity]
    return _count(column, faults, links.fault(column, faults[0])) if faults else _NONE


def _count(column: Column, faults: Sequence[Fault], link: doc.Address) -> Cell:
    if not faults:
        return _NONE
    own = own_count(faults)
    notes: list[Inline] = [f"{own:,} its own"] if own is not None else []
    if kernels := sum(kernel.explains_most(column, fault) for fault in faults):
        notes.append(f"{kernels:,} may be Linux's")
    return Cell(Span(f"{len(faults):,}", link=link), notes)


def _other_checks(content: Content, name: str) -> Iterator[Inline]:
    if places := {each.info.place for each in content.matrix.of(name)} - {""}:
        where = links.runtime(name, "conformance")
        yield Span(f"checked on {counted(len(places), 'other target')}", link=where)
    if columns := content.matrices["fuzz"].of(name):
        count = max(len(column.faults) for column in columns)
        yield Span(counted(count, "fuzz finding"), link=links.runtime(name, "fuzz"))
    if columns := content.matrices["test"].of(name):
        count = max(len(column.fault_of) for column in columns)
        yield Span(counted(count, "failed test"), link=links.runtime(name, "test"))
