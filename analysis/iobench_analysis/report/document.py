"""What a page is made of. `pages` builds these, and `html` and `markdown` write them out.

All text is plain. Only the two writers know any markup, and they escape everything.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


class Address(NamedTuple):
    page: str
    """Without an extension."""
    anchor: str = ""
    in_markdown: bool = True
    """If not, the Markdown report lacks the page, and shows a link to it as plain text."""


class Span(NamedTuple):
    text: str
    style: str = ""
    """`code`, `strong`, `faint`, or any class of the style sheet."""
    link: Address | str | None = None
    """A string is a URL, or a file of the site."""


Inline: TypeAlias = "str | Span | list[Inline]"


class Cell(NamedTuple):
    text: Inline = ""
    notes: Sequence[Inline] = ()
    """Smaller lines under the text."""
    style: str = ""


class Row(NamedTuple):
    cells: Sequence[Cell]
    """The first names the row."""
    style: str = ""


@dataclass(frozen=True, slots=True)
class Heading:
    text: Inline
    level: int = 2
    anchor: str = ""
    note: Inline = ""


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: Inline
    style: str = ""


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[Inline]
    style: str = ""


@dataclass(frozen=True, slots=True)
class Facts:
    items: Sequence[tuple[Inline, Inline]]


@dataclass(frozen=True, slots=True)
class Table:
    headings: Sequence[Inline]
    rows: Sequence[Row]
    style: str = "cards"
    """On a phone, a row of `cards` repeats the headings in its cells. A `stacked` table, which has
    few columns, keeps them, and puts each row's name above its cells."""
    anchor: str = ""


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    is_zig: bool = False


@dataclass(frozen=True, slots=True)
class Image:
    path: str
    description: str
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Plots:
    images: Sequence[Image]


@dataclass(frozen=True, slots=True)
class Filter:
    """A check box that hides the later rows and groups of style `same`."""

    label: str


@dataclass(frozen=True, slots=True)
class Group:
    blocks: Sequence["Block"]
    anchor: str = ""
    style: str = ""
    in_markdown: bool = True


@dataclass(frozen=True, slots=True)
class Folded:
    """Detail that the reader opens."""

    label: Inline
    blocks: Sequence["Block"]
    style: str = ""
    is_open: bool = False


Block = Heading | Paragraph | Bullets | Facts | Table | Code | Plots | Filter | Group | Folded


@dataclass(frozen=True)
class Page:
    address: Address
    title: str
    blocks: Sequence[Block]
    siblings: Mapping[str, Address] | None = None
    """The other pages of its kind, by label."""


def plain(text: Inline) -> str:
    if isinstance(text, Span):
        return text.text
    return text if isinstance(text, str) else "".join(map(plain, text))


def joined(parts: Sequence[Inline], separator: str = ", ") -> list[Inline]:
    """The parts that are not empty, with `separator` between them."""
    return [each for part in parts if part for each in (separator, part)][1:]
