"""How the pages show a failure. Each outcome has a mark and a style of its own."""

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.document.model import Address, Cell, Code, Span
from iobench_analysis.results.records import outcome_words

MARKS = {
    "pass": "✓",
    "fail": "✗",
    "wrong": "✗",
    "crash": "↯",
    "timeout": "◷",
    "flaky": "~",
    "limit": "▲",
    "unsupported": "○",
    "build_failed": "⊘",
    "skipped": "–",
}

ABSENT = Cell("–", style="absent")

_LONGEST_MESSAGE = 4000


def outcome(name: str, link: Address | None = None, words: str = "") -> Span:
    return Span(f"{MARKS[name]}\N{NO-BREAK SPACE}{words or outcome_words(name)}", style(name), link)


def style(name: str) -> str:
    return f"outcome {name}"


def trouble(measurement: Measurement, link: Address | None = None) -> Span | str:
    """Empty if every round succeeded."""
    failures = measurement.failures
    return outcome(failures[0].outcome, link, measurement.trouble) if failures else ""


def message(text: str) -> Code:
    if len(text) > _LONGEST_MESSAGE:
        return Code(f"{text[:_LONGEST_MESSAGE]}\n… The results file has the rest.")
    return Code(text.strip() or "No cause was recorded.")
