"""The part of a runtime's page that explains each of its faults."""

from collections.abc import Iterator

from pydantic import JsonValue

from iobench_analysis.compare.conformance import Column, Kind, Matrix, area_of
from iobench_analysis.compare.faults import Fault
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Inline, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import marks
from iobench_analysis.report.repeat import case_command, placeholder_note
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import counted, gist, listing

TITLES: dict[Kind, str] = {
    "conformance": "Conformance",
    "fuzz": "Fuzz findings",
    "test": "Libraries' own tests",
}

_FACTS = {
    "runtime_did": "The runtime",
    "reference_did": "The reference",
    "shows": "It shows",
    "also": "Also seen",
    "library": "Library",
    "seed": "Seed",
}
_LISTINGS = {"program": "The program", "calls": "Its last calls", "stacks": "Stacks"}
_LISTINGS |= {"output": "Output"}
_FEW_FAULTS = 3
_MOST_SKIPS = 20


def of(content: Content, runtime: str) -> Iterator[doc.Block]:
    for kind, matrix in content.matrices.items():
        if columns := matrix.of(runtime):
            blocks = [block for column in columns for block in _column(matrix, column)]
            yield doc.Group(blocks, kind)


def score_sentence(column: Column, kind: Kind) -> str:
    faults, failed = len(column.faults), len(column.fault_of)
    if kind == "fuzz":
        return f"The search found {counted(faults, 'fault') if faults else 'no fault'}."
    unit, judged = "test" if kind == "test" else "case", column.passed.judged
    if not failed:
        return f"No {unit} failed, of {judged:,} judged."
    groups = counted(faults, "likely fault" if column.names_faults else "group")
    how = "" if column.names_faults else " by their messages"
    customary = sum(fault.is_customary for fault in column.faults)
    apart = f" In {customary:,} of those, the contract is silent." * bool(customary)
    return f"{failed:,} of {counted(judged, unit)} failed, in {groups}{how}.{apart}"


def _column(matrix: Matrix, column: Column) -> Iterator[doc.Block]:
    yield doc.Heading(TITLES[matrix.kind], note=column.qualifier)
    note = placeholder_note(column.run, column.runtime) if column.faults else ""
    yield doc.Paragraph(joined([score_sentence(column, matrix.kind), note], " "))
    if len(column.faults) > _FEW_FAULTS:
        yield _index(column)
    for number, fault in enumerate(column.faults, 1):
        blocks = [*_fault(matrix, column, fault, number)]
        yield doc.Group(blocks, links.fault(column, fault).anchor, "fault")
    if skips := column.skips:
        causes = [f"{n:,}: {gist(cause, 300)}" for cause, n in skips.most_common(_MOST_SKIPS)]
        yield doc.Folded(f"{skips.total():,} skipped", [doc.Bullets(causes)])


def _index(column: Column) -> doc.Facts:
    """The faults by the area of their first case."""
    areas: dict[str, list[Inline]] = {}
    for number, fault in enumerate(column.faults, 1):
        link = Span(f"{number}. {fault.title}", "entry", links.fault(column, fault))
        areas.setdefault(area_of(fault.cases[0]), []).append(link)
    return doc.Facts([(area, joined(entries, " ")) for area, entries in areas.items()])


def _fault(matrix: Matrix, column: Column, fault: Fault, number: int) -> Iterator[doc.Block]:
    case, address = fault.cases[0], links.fault(column, fault)
    note = joined([*map(marks.outcome, fault.outcomes), "customary" * fault.is_customary], " ")
    yield doc.Heading([Span(f"{number}.", link=address), f" {fault.title}"], 3, note=note)
    others = [
        Span(other.label, link=links.fault(other, other.fault_of[case.case]))
        for other in matrix.also_failing(column, fault)
    ]
    is_long = "\n" in (message := (case.message or "").strip()) or len(message) > 300
    facts: dict[str, Inline] = {
        "Rule": joined([case.rule or "", Span(case.cites, "code") if case.cites else ""]),
        "Case" if matrix.kind != "test" else "Test": Span(case.case, "code"),
        "Expected": _expected(matrix, case),
        "Happened": "" if is_long or message in fault.title else message,
        **{label: _words(case.details.get(key), "; ") for key, label in _FACTS.items()},
        "Known": case.reason if case.reason and case.reason not in fault.title else "",
        "Also fails on": joined(others),
    }
    yield doc.Facts([(label, fact) for label, fact in facts.items() if fact])
    if is_long:
        yield marks.message(message)
    yield doc.Code(case_command(column.run, case))
    for key, label in _LISTINGS.items():
        if text := _words(case.details.get(key), "\n"):
            yield doc.Folded(label, [marks.message(text)], is_open=key == "program")
    if len(fault.cases) > 1:
        cases = doc.Bullets([*map(_case, fault.cases)])
        yield doc.Folded(f"All {len(fault.cases):,} cases", [cases])


def _expected(matrix: Matrix, case: Case) -> str:
    if case.description or matrix.kind == "fuzz":
        return case.description or ""
    row = matrix.rows[case.case]
    passing = [column.label for column, each in row.results.items() if each.outcome == "pass"]
    return f"It passes, as it does on {listing(passing)}." if passing else "It passes."


def _case(case: Case) -> Inline:
    cause = gist(case.message or "", 300)
    return joined([Span(case.case, "code"), marks.outcome(case.outcome), cause], " ")


def _words(value: JsonValue, separator: str) -> str:
    if isinstance(value, list):
        return separator.join(_words(each, separator) for each in value)
    if isinstance(value, dict):
        return separator.join(f"{key}: {_words(each, separator)}" for key, each in value.items())
    return "" if value is None else str(value)
