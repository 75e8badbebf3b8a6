"""Writes a document to a terminal."""

import sys
from collections.abc import Iterable

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from iobench_analysis.document import model as doc
from iobench_analysis.results.text import one_line

_STYLES = {
    "strong": "bold",
    "faint": "dim",
    "good": "green",
    "bad": "red",
    "notice": "yellow",
    "aside": "cyan",
}


def print_blocks(console: Console, blocks: Iterable[doc.Block], indent: int = 0) -> None:
    """An empty paragraph is an empty line."""

    def show(part: Text | Table) -> None:
        console.print(Padding(part, (0, 0, 0, indent), expand=False) if indent else part)

    for block in blocks:
        match block:
            case doc.Heading(text, note=note):
                console.print()
                show(Text("  ").join(filter(None, [_text(text, "strong"), _text(note)])))
            case doc.Paragraph(text, style):
                show(_text(text, style))
            case doc.Bullets(items):
                for item in items:
                    console.print(Text("  ") + _text(item), soft_wrap=True)
            case doc.Warnings(items):
                for item in items:
                    show(_text(f"Warning: {item}", "notice"))
            case doc.Table(style="sheet") if block.rows:
                _print_unbroken(console, block)
            case doc.Table() if block.rows:
                show(_table(block))
            case doc.Group():
                print_blocks(console, block.blocks, indent + block.indent)


def _text(text: doc.Inline, style: str = "") -> Text:
    own = text.style if isinstance(text, doc.Span) else ""
    return Text(one_line(doc.plain(text)), _style(f"{style} {own}"))


def _style(style: str) -> str:
    return " ".join(_STYLES[word] for word in style.split() if word in _STYLES)


def _table(table: doc.Table) -> Table:
    """Leaves out empty columns. A `cropped` table cuts text off to keep each row on one line."""
    crop = table.style == "cropped"
    used = [i for i in range(len(table.headings)) if any(row.cells[i].text for row in table.rows)]
    columns = (
        Column(
            _text(table.headings[place]),
            justify="right" if doc.is_numeric(table.headings[place]) else "left",
            overflow="ellipsis" if crop else "fold",
        )
        for place in used
    )
    drawn = Table(*columns, box=None, header_style="dim", pad_edge=False)
    for row in table.rows:
        cells = (Text(one_line(doc.plain(row.cells[i].text)), no_wrap=crop) for i in used)
        drawn.add_row(*cells, style=_style(row.style))
    return drawn


def _print_unbroken(console: Console, table: doc.Table) -> None:
    """One line for each row, so that a remark can follow it. No figure is cut to fit the screen."""
    lines = Console(width=sys.maxsize).render_lines(_table(table), pad=False)
    for row, line in zip([doc.Row((), "faint"), *table.rows], lines, strict=True):
        text = "".join(segment.text for segment in line).rstrip()
        console.print(Text(text, _style(row.style)), soft_wrap=True)
        if row.remark:
            print_blocks(console, [doc.Paragraph(row.remark, row.style)], indent=4)
