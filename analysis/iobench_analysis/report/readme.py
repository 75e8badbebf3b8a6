"""Keeps the scorecard of a published report in a README, between two marker lines."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from iobench_analysis.compare.conformance import Column
from iobench_analysis.document import markdown
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span
from iobench_analysis.errors import InputError
from iobench_analysis.report import links
from iobench_analysis.report.caveats import interests
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import correctness, scorecard
from iobench_analysis.report.pages.labels import mark, newer_releases
from iobench_analysis.results.output import put_in_place, writing

START, END = "<!-- scorecard -->", "<!-- /scorecard -->"

_BETWEEN = re.compile(
    rf"^(?:\xef\xbb\xbf)?{START}[ \t]*(?P<newline>\r?\n)(?P<old>.*?)^{END}".encode(),
    re.MULTILINE | re.DOTALL,
)


class Readme:
    """Reads the file at once, so that a mistake is found before anything is written."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._data = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        if (place := _BETWEEN.search(self._data)) is None:
            raise InputError(
                f"{path} has no place for the scorecard. Add a line {START} and, below it, a line "
                f"{END}."
            )
        self._place = place

    def update(self, content: Content, report: Path) -> None:
        folder = quote(os.path.relpath(report, self._path.parent))
        text = markdown.render(_summary(content), folder)
        new = f"\n{text}\n".encode().replace(b"\n", self._place["newline"])
        start, end = self._place.span("old")
        with writing(self._path):
            data = self._data[:start] + new + self._data[end:]
            put_in_place(self._path.resolve(), data, replace=True)


def _summary(content: Content) -> Iterator[doc.Block]:
    """Of the newest machine. It has no link or line break in a cell, so it reads well as text."""
    uses = [use for use in next(iter(content.machines.values()), []) if scorecard.is_compared(use)]
    columns = {name: content.matrix.weakest(name) for name in content.contestants}
    is_tested = any(columns.values())
    measured = [name for name in columns if any(name in use.contestants for use in uses)]
    rows = []
    for name in measured or [name for name, column in columns.items() if column]:
        cells = [Cell(name + mark(content, name))]
        for cell in (scorecard.result(use, name) for use in uses):
            cells.append(Cell(doc.plain(cell.text), style=cell.style))
        rows.append(Row(cells + [Cell(_faults(columns[name]))] * is_tested))
    if rows:
        headings = ["Runtime", *(use.name for use in uses), *["faults"] * is_tested]
        yield doc.Table(headings, rows, "aligned")
    key = f"{scorecard.caption(uses)} The leaders are in bold." * bool(uses)
    report = Span("The report", link=links.OVERVIEW)
    items: list[Inline] = [
        key,
        "".join(interests(content.summary)),
        *newer_releases(content),
        content.byline,
        [report, " has each runtime's worst results, every fault, the terms and the method."],
    ]
    yield doc.Bullets([item for item in items if item])


def _faults(column: Column | None) -> str:
    if column is None or not column.names_faults:
        return f"{column.contract} {column.contract.unit}s kept" if column else "–"
    own = correctness.own_count(column.faults)
    return f"{len(column.faults):,}" + (f", {own:,} its own" if own is not None else "")
