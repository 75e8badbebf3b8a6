"""Every case on every runtime, with fuzz findings and libraries' own tests beside them."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.conformance import CaseRow, Column, Matrix, Score
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import correctness, marks
from iobench_analysis.report.pages.faults import (
    TITLES,
    emulator_sentence,
    score_sentence,
)
from iobench_analysis.report.pages.labels import build_head, mark
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import counted, slug

_FEW_CASES = 60
_FEW_AREAS = 20
_KINDS = (
    "A contract rule is something that a declaration of std.Io promises. A customary one is what "
    "Threaded and POSIX do where the contract is silent, and is counted apart."
)
_SCORES = (
    "A runtime keeps a rule if it passes all of the rule's cases that were not skipped. If the "
    "results name no rules, the scores count cases. A known failure counts as a failure. A "
    "rare call weighs as much as a common one, so read the areas that you rely on."
)
_ONE_RULE = (
    "Where faults have a severity, each breaks only one rule, however many cases it fails. A rule "
    "is blocked, and is not judged, if other faults stop all of its cases."
)

_MOST_ACROSS_A_PHONE = 6


def page(content: Content) -> doc.Page:
    matrix = content.matrix
    blocks: list[doc.Block] = [doc.Heading("Conformance", 1)]
    if matrix:
        is_graded = any(column.faults and column.grades_faults for column in matrix.columns)
        blocks += [correctness.table(content, matrix.columns)] * is_graded
        blocks += [doc.Paragraph(correctness.OWNERS, "faint")] * is_graded
        emulated = dict.fromkeys(map(emulator_sentence, matrix.columns))
        how = joined([_SCORES, _ONE_RULE * is_graded, *emulated], " ")
        blocks += [
            doc.Paragraph(_KINDS, "lead"),
            _scores(content, matrix),
            doc.Paragraph(how, "faint"),
        ]
    for kind in ("fuzz", "test"):
        if other := content.matrices[kind]:
            blocks.append(doc.Group([*_beside_the_cases(content, other)], kind))
    if matrix.rows:
        blocks += [
            *_areas(content, matrix),
            doc.Group([*_cases(content, matrix)], "cases", in_markdown=False),
        ]
    return doc.Page(links.CONFORMANCE, "Conformance", blocks)


def _name(column: Column, anchor: str) -> Span:
    return Span(column.label, link=links.runtime(column.runtime, anchor))


def _headings(content: Content, matrix: Matrix) -> list[str]:
    return [each.label + mark(content, each.runtime) for each in matrix.columns]


def _score(score: Score) -> Cell:
    blocked = f"{score.blocked:,} blocked" * bool(score.blocked)
    return Cell(str(score), [f"{score.unit}s" * bool(score.judged), blocked])


def _scores(content: Content, matrix: Matrix) -> doc.Table:
    rows = []
    for column in matrix.columns:
        count = counted(len(column.faults), "fault" if column.names_faults else "group")
        skipped, left_out = column.skips.total(), column.not_offered
        cells = [
            build_head(content, column),
            *map(_score, (column.contract, column.customary, column.passed)),
            Cell(Span(count, link=links.runtime(column.runtime, "conformance"))),
            Cell(f"{skipped:,}", [f"{left_out:,} not offered" * bool(left_out)]),
        ]
        rows.append(Row(cells))
    for name in matrix.unbuilt:
        unbuilt = Cell(marks.outcome("build_failed", links.runtime(name)))
        rows.append(Row([Cell(links.named_runtime(name)), unbuilt, *[Cell("", (), "absent")] * 4]))
    return doc.Table(
        ["Runtime", "Contract", "Customary", "Passed", "Failures", "Skipped"], rows, "stacked"
    )


def _beside_the_cases(content: Content, matrix: Matrix) -> Iterator[doc.Block]:
    yield doc.Heading(TITLES[matrix.kind], note="in no score")
    items: list[Inline] = [
        [_name(column, matrix.kind), f": {score_sentence(column, matrix.kind)}"]
        for column in matrix.columns
    ]
    items += [[links.named_runtime(name), " did not build."] for name in matrix.unbuilt]
    yield doc.Bullets(items)
    groups: dict[str, list[CaseRow]] = {}
    for row in matrix.rows.values():
        if matrix.kind == "test" or not row.passes_everywhere:
            program = row.name.split("/")[1] if row.name.count("/") > 1 else matrix.kind
            groups.setdefault(program if matrix.kind == "test" else "findings", []).append(row)
    if groups:
        yield _key(matrix)
    for name, rows in groups.items():
        yield _folded(content, matrix, name, rows, f"{matrix.kind}-{slug(name)}")


def _areas(content: Content, matrix: Matrix) -> Iterator[doc.Block]:
    yield doc.Heading("By area", note="cases passed")
    if matrix.sound_areas:
        yield doc.Paragraph(f"No runtime fails a case of {', '.join(matrix.sound_areas)}.")
    rows = []
    for area in (each for each in matrix.areas if each not in matrix.sound_areas):
        scores = (matrix.area_score(column, area) for column in matrix.columns)
        cells = [Cell(str(s), style="short" * (s.passed < s.judged)) for s in scores]
        address = links.CONFORMANCE._replace(anchor=f"area-{slug(area)}", in_markdown=False)
        rows.append(Row([Cell(Span(area, link=address)), *cells]))
    if rows:
        style = "stacked" if len(matrix.columns) <= _MOST_ACROSS_A_PHONE else "cards"
        table = doc.Table(["Area", *_headings(content, matrix)], rows, style)
        label = f"{counted(len(rows), 'area')} in which some runtime fails a case"
        yield doc.Folded(label, [table], is_open=len(rows) <= _FEW_AREAS)


def _cases(content: Content, matrix: Matrix) -> Iterator[doc.Block]:
    yield doc.Heading("Cases")
    yield _key(matrix)
    differing = sum(row.differs for row in matrix.rows.values())
    yield doc.Filter(f"Only the {counted(differing, 'case')} where runtimes differ")
    for area, rows in matrix.areas.items():
        yield _folded(content, matrix, area, rows, f"area-{slug(area)}")


def _key(matrix: Matrix) -> doc.Paragraph:
    seen = {case.outcome for column in matrix.columns for case in column.cases.values()}
    outcomes = joined([marks.outcome(name) for name in marks.MARKS if name in seen], " ")
    return doc.Paragraph([outcomes, " A failure leads to its fault."], "faint")


def _folded(
    content: Content, matrix: Matrix, name: str, rows: Sequence[CaseRow], anchor: str
) -> doc.Folded:
    failing = sum(not row.passes_everywhere for row in rows)
    about = f"{len(rows):,}, of which {failing:,} fail somewhere" if failing else f"{len(rows):,}"
    headings = [name, *_headings(content, matrix)]
    table = doc.Table(headings, [_row(matrix, row) for row in rows], "matrix", anchor)
    style = "" if any(row.differs for row in rows) else "same"
    label: Inline = [Span(name, "strong"), " ", Span(f"({about})", "faint")]
    return doc.Folded(label, [table], style, is_open=len(matrix.rows) <= _FEW_CASES)


def _row(matrix: Matrix, row: CaseRow) -> Row:
    about = row.about
    notes = [
        about.description or "",
        Span(about.cites, "code") if about.cites else "",
        "customary" * about.customary,
        "versions differ" * row.mixes_versions,
        "does not use std.Io" * (about.details.get("used_io") is False),
        "starts its own Threaded" * bool(about.details.get("own_threaded")),
    ]
    cells = (_mark(column, row.results.get(column)) for column in matrix.columns)
    return Row([Cell(row.name, [joined(notes, " · ")]), *cells], "" if row.differs else "same")


def _mark(column: Column, case: Case | None) -> Cell:
    if case is None:
        return Cell(Span("not run", "words"))
    fault = column.fault_of.get(case.case)
    link = links.fault(column, fault) if fault else None
    notes = ["expected to fail"] * (case.outcome == "pass" not in case.expected_outcomes)
    notes += ["blocked"] * bool(case.blocked_by)
    slower = case.details.get("slower")
    if isinstance(slower, int | float) and not isinstance(slower, bool) and 1 < slower < 1e12:
        notes.append(f"{format_ratio(slower)} slower")
    sign = Span(marks.MARKS[case.outcome], marks.style(case.outcome), link)
    return Cell([sign, Span(f" {case.outcome.replace('_', ' ')}", "words", link)], notes)
