"""What a command says on standard error while it works."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from rich.console import Console
from rich.text import Text

from iobench_analysis.results.text import printable

console = Console(stderr=True, highlight=False, soft_wrap=True)


def notice(text: str, style: str = "") -> None:
    console.print(Text(printable(text), style))


def building(names: Sequence[str]) -> AbstractContextManager[object]:
    """A spinner on a terminal, and elsewhere one line."""
    label = f"Building {', '.join(names)}"
    if not console.is_interactive:
        notice(label)
    return console.status(Text(label))
