"""The part of a runtime's page that explains each of its faults."""

from collections import Counter
from collections.abc import Iterator

from pydantic import JsonValue

from iobench_analysis.compare import kernel
from iobench_analysis.compare.conformance import Column, Kind, Matrix, area_of
from iobench_analysis.compare.faults import Fault, owner_of
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import marks
from iobench_analysis.report.repeat import case_command, placeholder_note
from iobench_analysis.results.records import Case, Owner, Severity
from iobench_analysis.results.text import counted, gist, listing

TITLES: dict[Kind, str] = {
    "conformance": "Conformance",
    "fuzz": "Fuzz findings",
    "test": "Libraries' own tests",
}

SEVERITY_WORDS: dict[Severity, str] = {
    "data_loss": "loses or corrupts data",
    "hang_or_crash": "hangs or crashes",
    "wrong_answer": "wrong answer",
    "not_implemented": "not implemented",
    "wrong_error_name": "wrong error name",
}
OWNER_WORDS: dict[Owner, str] = {
    "runtime": "its own",
    "threaded": "shared with Threaded",
    "std": "in std's shared code",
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
    groups = counted(faults, "fault" if column.names_faults else "group")
    how = "" if column.names_faults else " by their messages"
    customary = sum(fault.is_customary for fault in column.faults)
    apart = f" In {customary:,} of those, the contract is silent." * bool(customary)
    blocked = sum(bool(case.blocked_by) for case in column.cases.values())
    stopped = f" Of the failures, {blocked:,} never reached their subject." * bool(blocked)
    failures = f"{failed:,} of {counted(judged, unit)} failed"
    return f"{failures}, in {groups}{how}.{apart}{stopped}"


def emulator_sentence(column: Column) -> str:
    if not (emulator := column.info.emulator):
        return ""
    real = "Windows" if emulator.startswith("Wine") else "the real processor"
    return f"A failure under {emulator} may be the emulator's, and is no evidence about {real}."


def _column(matrix: Matrix, column: Column) -> Iterator[doc.Block]:
    yield doc.Heading(TITLES[matrix.kind], note=column.qualifier)
    note = placeholder_note({column.runtime: column.run}) if column.faults else ""
    sentences = [score_sentence(column, matrix.kind), emulator_sentence(column), note]
    yield doc.Paragraph(joined(sentences, " "))
    if column.faults and column.grades_faults:
        yield _by_severity(column)
    if len(column.faults) > _FEW_FAULTS:
        yield _index(column)
    for number, fault in enumerate(column.faults, 1):
        blocks = [*_fault(matrix, column, fault, number)]
        yield doc.Group(blocks, links.fault(column, fault).anchor, "fault")
    if skips := column.skips:
        causes = [f"{n:,}: {gist(cause, 300)}" for cause, n in skips.most_common(_MOST_SKIPS)]
        yield doc.Folded(f"{skips.total():,} skipped", [doc.Bullets(causes)])


def _by_severity(column: Column) -> doc.Table:
    counts = Counter((fault.severity, fault.owner) for fault in column.faults)
    rows = [
        Row([Cell(words.capitalize()), *(Cell(f"{counts[severity, o]:,}") for o in OWNER_WORDS)])
        for severity, words in SEVERITY_WORDS.items()
    ]
    headings = [words[0].upper() + words[1:] for words in OWNER_WORDS.values()]
    return doc.Table(["Faults", *headings], rows)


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
    rule = case.cost.rule if case.cost else case.rule
    facts: dict[str, Inline] = {
        "Severity": SEVERITY_WORDS[fault.severity] if fault.severity else "",
        "Whose": OWNER_WORDS[fault.owner] if fault.owner else "",
        "Possible cause": kernel.CAUSE if kernel.explains(column, case) else "",
        "Rule": joined([rule or "", Span(case.cites, "code") if case.cites else ""]),
        "Case" if matrix.kind != "test" else "Test": Span(case.case, "code"),
        "Expected": _expected(matrix, case),
        "Message": "" if is_long or message in fault.title else message,
        "Repeated": f"it failed in {r.failed} of {r.runs} runs" if (r := case.repeats) else "",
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
    owner = owner_of(case)
    notes = [
        f"blocked by {case.blocked_by}" if case.blocked_by else "",
        OWNER_WORDS[owner] if owner and owner != "runtime" else "",
    ]
    note = Span(f"({'; '.join(filter(None, notes))})", "faint") if any(notes) else ""
    return joined([Span(case.case, "code"), marks.outcome(case.outcome), cause, note], " ")


def _words(value: JsonValue, separator: str) -> str:
    if isinstance(value, list):
        return separator.join(_words(each, separator) for each in value)
    if isinstance(value, dict):
        return separator.join(f"{key}: {_words(each, separator)}" for key, each in value.items())
    return "" if value is None else str(value)
