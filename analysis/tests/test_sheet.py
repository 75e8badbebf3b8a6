"""A command's closing table is the same in the terminal and in a pull request's comment."""

import io

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from iobench_analysis.document.model import Span, numeric, text_row
from iobench_analysis.document.sheet import print_sheet, sheet, to_markdown

SMALL = sheet(
    Span("Regressed: echo", "bad"),
    "Head is b.",
    ["Workload", *numeric("Change")],
    [text_row(["echo", "+12.0%"], "strong bad", "in stalls"), text_row(["spawn", "+0.1%"])],
    "Above zero is worse.",
    ["The host was busy."],
    [("Why", ["More calls"])],
)


def printed(blocks, width=200):
    console = Console(file=io.StringIO(), width=width)
    print_sheet(console, blocks)
    return [line.rstrip() for line in console.file.getvalue().splitlines()]


def saying(text, count):
    rows = [text_row([text], remark=text)] * count
    return sheet(Span(text), text, [text], rows, text, [text] * count, [(text, [text])] * count)


def test_the_terminal_ends_with_the_warnings_and_the_title():
    assert printed(SMALL) == [
        *("Head is b.", ""),
        *("Workload  Change", "echo      +12.0%", "    in stalls", "spawn      +0.1%", ""),
        *("Above zero is worse.", ""),
        *("Why:", "  More calls", ""),
        *("Warning: The host was busy.", ""),
        "Regressed: echo",
    ]
    assert "echo      +12.0%" in printed(SMALL, width=12)


def test_markdown_starts_with_the_title_and_the_warnings():
    assert to_markdown(SMALL).split("\n\n") == [
        "### Regressed: echo",
        "Head is b.",
        "> **Warning:** The host was busy.",
        "| Workload | Change | Remark |\n| --- | --: | --- |\n"
        "| **echo** | **+12.0%** | in stalls |\n| spawn | +0.1% |  |",
        "Above zero is worse.",
        "**Why:**",
        "- More calls\n",
    ]


def test_text_stays_text_in_every_part():
    blocks = saying("[red]<b>|*a* @all\n# c\x1b[2J", 1)
    html = MarkdownIt().enable("table").render(to_markdown(blocks))
    assert html.count("[red]&lt;b&gt;|*a* @all # c\ufffd[2J") == 9
    assert "\n".join(printed(blocks)).count("[red]<b>|*a* @all # c\ufffd[2J") == 9


@pytest.mark.parametrize(("text", "count"), [("a", 81), ("*" * 1000, 80)])
def test_a_comment_fits_and_says_that_it_was_cut(text, count):
    comment = to_markdown(saying(text, count))
    assert len(comment) < 65_536
    assert all(part in comment for part in ("| Remark |", "**Warning:**", "\n- "))
    assert comment.endswith("The terminal's output has more rows, warnings or explanations.\n")
