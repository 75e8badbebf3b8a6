"""How a table names a runtime: with whose it is, and whether it is out of date."""

from iobench_analysis.compare.conformance import Column
from iobench_analysis.document.model import Cell, Inline, Span
from iobench_analysis.report import links
from iobench_analysis.report.content import Content

OUTDATED = "†"


def row_head(content: Content, name: str) -> Cell:
    info = content.summary.about(name)
    about = "yardstick" if info.yardstick else "this suite's own" if info.own else info.version
    if name in content.outdated:
        about = f"{info.version}, not its newest{OUTDATED}"
    return Cell(links.named_runtime(name), [about or ""])


def build_head(content: Content, column: Column) -> Cell:
    """For a row about one build's cases. It leads to that runtime's faults."""
    name = Span(column.label, link=links.runtime(column.runtime, "conformance"))
    return row_head(content, column.runtime)._replace(text=name)


def mark(content: Content, name: str) -> str:
    return OUTDATED * (name in content.outdated)


def column_head(content: Content, name: str) -> Inline:
    link = links.named_runtime(name)
    return [link, Span(OUTDATED, "faint")] if name in content.outdated else link


def newer_releases(content: Content, *names: str) -> list[str]:
    """What the mark means, for these runtimes or for all."""
    texts = (text for name, text in content.outdated.items() if name in names or not names)
    return [f"{OUTDATED}\N{NO-BREAK SPACE}{text}" for text in dict.fromkeys(texts)]
