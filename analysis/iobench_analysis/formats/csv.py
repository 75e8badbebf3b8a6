"""A row for each sample and each case, safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from iobench_analysis.formats.rows import SAMPLE_COLUMNS, Row, case_rows, sample_rows
from iobench_analysis.results.reader import Results
from iobench_analysis.results.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def export(results: Results) -> str:
    columns = dict.fromkeys(("kind", *SAMPLE_COLUMNS))
    for row in _rows(results):
        columns |= dict.fromkeys(row)
    out = io.StringIO()
    writer = csv.DictWriter(out, columns, extrasaction="ignore", lineterminator="\n")
    writer.writerow({name: _text(name) for name in columns})
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in _rows(results))
    return out.getvalue()


def _rows(results: Results) -> Iterator[Row]:
    yield from (row | {"kind": "sample"} for row in sample_rows(results.runs))
    yield from (row | {"kind": "case"} for row in case_rows(results.runs))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, (bool, list, dict)) else value


@lru_cache(maxsize=1024)
def _text(value: str) -> str:
    text = printable(value)
    # The apostrophe makes a spreadsheet show the text instead of running it.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text[:1] == "\t" else text
