"""Keeps the scorecard of a published report in a README, between two marker lines."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from iobench_analysis.document import markdown
from iobench_analysis.document.model import Paragraph
from iobench_analysis.errors import InputError
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages.overview import answer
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
        text = markdown.render([*answer(content), Paragraph(content.byline)], folder)
        new = f"\n{text}\n".encode().replace(b"\n", self._place["newline"])
        start, end = self._place.span("old")
        with writing(self._path):
            data = self._data[:start] + new + self._data[end:]
            put_in_place(self._path.resolve(), data, replace=True)
