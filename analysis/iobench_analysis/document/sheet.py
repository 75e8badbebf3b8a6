"""The document that `gate` and its kin end with: one table under a verdict, and what explains it.

It is shown in the terminal, and as a comment on a pull request.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich.console import Console

from iobench_analysis.document import markdown
from iobench_analysis.document import model as doc
from iobench_analysis.document.terminal import print_blocks
from iobench_analysis.results.text import one_line

Sheet = list[doc.Block]
"""Its first block is the title."""

MAX_COMMENT_CHARACTERS = 60_000
"""A GitHub comment holds 65,536, and a workflow may add a few lines of its own."""
_MAX_ITEMS = 80
_MAX_REMARK = 300
_GAP = doc.Paragraph("")
_CUT = doc.Paragraph("The terminal's output has more rows, warnings or explanations.")


def sheet(
    title: doc.Span,
    lead: str,
    headings: Sequence[doc.Inline],
    rows: Iterable[doc.Row],
    legend: str,
    warnings: Sequence[str] = (),
    explanations: Iterable[tuple[str, Sequence[str]]] = (),
) -> Sheet:
    """Each explanation is a title and its lines."""
    shown = [row._replace(remark=one_line(row.remark, _MAX_REMARK)) for row in rows]
    table: Sheet = [_GAP, doc.Table(headings, shown, "sheet")] if shown else []
    return [
        doc.Heading(title, 3),
        doc.Paragraph(lead),
        doc.Warnings(warnings),
        *table,
        _GAP,
        doc.Paragraph(legend, "faint"),
        doc.Group([_explanation(*each) for each in explanations]),
    ]


def _explanation(title: str, lines: Sequence[str]) -> doc.Group:
    heading = doc.Paragraph(doc.Span(f"{one_line(title, _MAX_REMARK)}:", "strong"))
    return doc.Group([_GAP, heading, doc.Bullets([one_line(each, _MAX_REMARK) for each in lines])])


def print_sheet(console: Console, blocks: Sheet) -> None:
    """The warnings and the title come last, where the eye is when a command ends."""
    title, *body = blocks
    warnings = [each for each in body if isinstance(each, doc.Warnings) and each.items]
    rest = [each for each in body if each not in warnings]
    print_blocks(console, [*rest, *[_GAP] * bool(warnings), *warnings, title])


def to_markdown(blocks: Sheet) -> str:
    """Shows fewer rows, warnings and explanations until the text fits in a comment."""
    most = _MAX_ITEMS
    while True:
        shown = [_first(most, each) for each in blocks]
        text = markdown.render(shown if shown == blocks else [*shown, _CUT], None)
        if len(text) <= MAX_COMMENT_CHARACTERS or not most:
            return text
        most = most * 3 // 4


def _first(count: int, block: doc.Block) -> doc.Block:
    match block:
        case doc.Table():
            return replace(block, rows=block.rows[:count])
        case doc.Warnings():
            return replace(block, items=block.items[:count])
        case doc.Group():
            return replace(block, blocks=block.blocks[:count])
    return block
