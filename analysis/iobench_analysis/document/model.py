"""The blocks that a document is made of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


class Address(NamedTuple):
    page: str
    """Without an extension."""
    anchor: str = ""
    in_markdown: bool = True
    """If not, the Markdown report lacks the page, and shows a link to it as plain text."""


HOME = Address("index")


class Span(NamedTuple):
    text: str
    style: str = ""
    """`code`, `strong`, `faint`, any class of the style sheet, or any colour of `terminal`."""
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
    remark: str = ""
    """Of a `sheet` table: under the row in the terminal, and in a last column in Markdown."""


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
class Warnings:
    items: Sequence[str]


@dataclass(frozen=True, slots=True)
class Facts:
    items: Sequence[tuple[Inline, Inline]]


@dataclass(frozen=True, slots=True)
class Table:
    headings: Sequence[Inline]
    """One of style `number` aligns its column to the right."""
    rows: Sequence[Row]
    style: str = "cards"
    """On a phone, a row of `cards` repeats the headings in its cells. A `stacked` table, which has
    few columns, keeps them, and puts each row's name above its cells. In Markdown, the columns of
    an `aligned` table line up in the text itself."""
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
    indent: int = 0
    """In the terminal."""


@dataclass(frozen=True, slots=True)
class Folded:
    """Detail that the reader opens."""

    label: Inline
    blocks: Sequence["Block"]
    style: str = ""
    is_open: bool = False


Block = (
    Heading
    | Paragraph
    | Bullets
    | Warnings
    | Facts
    | Table
    | Code
    | Plots
    | Filter
    | Group
    | Folded
)


@dataclass(frozen=True)
class Page:
    address: Address
    title: str
    blocks: Sequence[Block]
    siblings: Mapping[str, Address] | None = None
    """The other pages of its kind, by label."""


def text_row(texts: Iterable[Inline], style: str = "", remark: str = "") -> Row:
    """A row whose cells have no notes and no style."""
    return Row([Cell(text) for text in texts], style, remark)


def numeric(*headings: str) -> list[Inline]:
    return [Span(heading, "number") for heading in headings]


def is_numeric(heading: Inline) -> bool:
    return isinstance(heading, Span) and heading.style == "number"


def plain(text: Inline) -> str:
    if isinstance(text, Span):
        return text.text
    return text if isinstance(text, str) else "".join(map(plain, text))


def joined(parts: Sequence[Inline], separator: str = ", ") -> list[Inline]:
    """The parts that are not empty, with `separator` between them."""
    return [each for part in parts if part for each in (separator, part)][1:]
