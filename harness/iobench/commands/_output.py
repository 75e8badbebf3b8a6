"""Shows a table on the terminal, and appends it to a Markdown file."""

from pathlib import Path

from rich.console import Console

from iobench_analysis.document.sheet import Sheet, print_sheet, to_markdown
from iobench_analysis.results.output import append_whole


def show(sheet: Sheet, markdown: Path | None) -> None:
    print_sheet(Console(highlight=False), sheet)
    if markdown:
        gap = "\n" if markdown.is_file() and markdown.stat().st_size else ""
        append_whole(markdown, (gap + to_markdown(sheet)).encode(errors="replace"))
