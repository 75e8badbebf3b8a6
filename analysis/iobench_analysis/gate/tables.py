"""Lays out a titled table for a terminal, or as Markdown. All of its text stays text."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from iobench_analysis.gate.explanations import Explanation
from iobench_analysis.results.text import markdown_text, one_line

MAX_MARKDOWN_ROWS = 80
"""With the limit on a remark, this keeps within the 65,536 characters of a GitHub comment."""
_MAX_REMARK = 300
_MAX_WARNINGS = 20
_MAX_EXPLANATION_CHARACTERS = 16_000
_LEFT_ALIGNED = ("Workload", "Figure", "Verdict", "Reading")


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    style: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Sheet:
    title: str
    title_style: str
    lead: str
    columns: Sequence[str]
    rows: Sequence[Row]
    warnings: Sequence[str]
    legend: str
    explanations: Sequence[Explanation] = ()


def print_sheet(console: Console, sheet: Sheet) -> None:
    """The title comes last, where the eye is when a command ends."""
    console.print(Text(one_line(sheet.lead)), end="\n\n")
    rows = [Row(sheet.columns, "dim"), *sheet.rows] if sheet.rows else []
    for row, line in zip(rows, _aligned(sheet.columns, rows), strict=True):
        console.print(Text(line.rstrip(), row.style), soft_wrap=True)
        if row.remark:
            remark = Text(one_line(row.remark, _MAX_REMARK), row.style)
            console.print(Padding(remark, (0, 0, 0, 4), expand=False))
    console.print(Text(f"\n{one_line(sheet.legend)}", "dim"))
    for explanation in sheet.explanations:
        console.print(Text(f"\n{one_line(explanation.title)}:", "bold"))
        for line in explanation.lines:
            console.print(Text(f"  {one_line(line, _MAX_REMARK)}"), soft_wrap=True)
    if sheet.explanations and sheet.warnings:
        console.print()
    for warning in sheet.warnings:
        console.print(Text(f"Warning: {one_line(warning)}", "yellow"))
    console.print(Text(f"\n{one_line(sheet.title)}", sheet.title_style))


def _aligned(headings: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """One line for each row, so that a remark can follow it. No figure is cut to fit the screen."""
    columns = (Column(justify="left" if each in _LEFT_ALIGNED else "right") for each in headings)
    table = Table.grid(*columns, padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row.cells))
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return ["".join(segment.text for segment in line) for line in lines]


def to_markdown(sheet: Sheet) -> str:
    warnings = [f"> **Warning:** {_remark(each)}" for each in sheet.warnings]
    blocks = [f"### {markdown_text(sheet.title)}", markdown_text(sheet.lead)]
    blocks += warnings[:_MAX_WARNINGS]
    if sheet.rows:
        blocks.append(_markdown_table(sheet.columns, sheet.rows[:MAX_MARKDOWN_ROWS]))
    blocks += _markdown_explanations(sheet.explanations)
    left_out = len(sheet.rows[MAX_MARKDOWN_ROWS:]) + len(warnings[_MAX_WARNINGS:])
    if left_out:
        blocks.append(f"The terminal's output has {left_out:,} more rows and warnings.")
    return "\n\n".join([*blocks, markdown_text(sheet.legend)]) + "\n"


def _markdown_explanations(explanations: Sequence[Explanation]) -> Iterator[str]:
    room = _MAX_EXPLANATION_CHARACTERS
    for each in explanations:
        lines = (f"- {_remark(line)}" for line in each.lines)
        block = "\n".join([f"**{_remark(each.title)}**\n", *lines])
        if (room := room - len(block)) < 0:
            yield "The terminal's output has more explanations."
            return
        yield block


def _markdown_table(columns: Sequence[str], rows: Sequence[Row]) -> str:
    remarks = any(row.remark for row in rows)
    headings = [*columns, *["Remark"] * remarks]
    lines = [headings, ["---" if h in (*_LEFT_ALIGNED, "Remark") else "--:" for h in headings]]
    for row in rows:
        cells = [markdown_text(cell) for cell in row.cells]
        if "bold" in row.style:
            cells = [cell and f"**{cell}**" for cell in cells]
        lines.append([*cells, *[_remark(row.remark)] * remarks])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _remark(text: str) -> str:
    return markdown_text(one_line(text, _MAX_REMARK))
