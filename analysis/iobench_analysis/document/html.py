"""Writes a page as HTML."""

from collections.abc import Mapping
from functools import cache, lru_cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.zig import ZigLexer

from iobench_analysis.document.model import Address, Inline, Page, Span, Table, plain
from iobench_analysis.results.text import printable

_LONGEST_HIGHLIGHTED = 50_000
_TAGS = {"code": "code", "strong": "b"}


def file_name(address: Address) -> str:
    return f"{address.page}.html"


def render(page: Page, menu: Mapping[str, Address], footer: str) -> str:
    return _environment().get_template("page.html").render(page=page, menu=menu, footer=footer)


def style_sheet() -> str:
    return _environment().get_template("style.css").render()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=True,
    )
    environment.filters.update(
        inline=lambda text: Markup(_inline(text)),
        href=_href,
        kind=lambda block: type(block).__name__,
        rows=_rows,
        zig=_highlighted,
    )
    return environment


@lru_cache(4096)
def _text(text: str) -> str:
    return str(escape(printable(text)))


def _href(link: Address | str) -> str:
    if isinstance(link, str):
        return link
    return f"{file_name(link)}#{link.anchor}" if link.anchor else file_name(link)


def _class(style: str) -> str:
    return f' class="{_text(style)}"' if style else ""


def _inline(text: Inline) -> str:
    if isinstance(text, str):
        return _text(text)
    if not isinstance(text, Span):
        return "".join(map(_inline, text))
    inner, style = _text(text.text), text.style
    if tag := _TAGS.get(style):
        inner, style = f"<{tag}>{inner}</{tag}>", ""
    if text.link:
        return f'<a href="{_text(_href(text.link))}"{_class(style)}>{inner}</a>'
    return f"<span{_class(style)}>{inner}</span>" if style else inner


def _rows(table: Table) -> Markup:
    """Not in the template: a large report has a million cells, which Jinja writes far slower."""
    labels = [f' data-label="{_text(plain(heading))}"' for heading in table.headings]
    ends = [('<th scope="row"', "</th>"), *((f"<td{label}", "</td>") for label in labels[1:])]
    parts = []
    for row in table.rows:
        parts.append(f"<tr{_class(row.style)}>")
        for (start, end), cell in zip(ends, row.cells, strict=True):
            parts.append(f"{start}{_class(cell.style)}>{_inline(cell.text)}")
            parts += [f" <small>{_inline(note)}</small>" for note in cell.notes if note]
            parts.append(end)
        parts.append("</tr>\n")
    return Markup("".join(parts))


def _highlighted(source: str) -> str:
    source = printable(source)
    if len(source) > _LONGEST_HIGHLIGHTED:
        return source
    return Markup(highlight(source, ZigLexer(), HtmlFormatter(nowrap=True)))
