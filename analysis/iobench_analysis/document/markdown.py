"""Writes a document as GitHub's Markdown."""

import html
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from iobench_analysis.document import model as doc
from iobench_analysis.document.model import HOME, Address, Block, Cell, Inline, Span
from iobench_analysis.results.text import markdown_block, markdown_line, markdown_words, one_line

_FIT_FOR_CODE = re.compile(r"[^`|]+")
_words = lru_cache(4096)(markdown_words)


def file_name(address: Address) -> str:
    return "report.md" if address.page == HOME.page else f"details/{address.page}.md"


def render(blocks: Iterable[Block], folder: str | None) -> str:
    """`folder` is the report's, as seen from this text. None gives text that stands alone."""
    return "\n\n".join(_Writer(folder).blocks(blocks)) + "\n"


def render_page(page: doc.Page) -> str:
    if page.address.page == HOME.page:
        return render(page.blocks, "")
    return render([doc.Paragraph(Span("Overview", link=HOME)), *page.blocks], "..")


class _Writer:
    def __init__(self, folder: str | None) -> None:
        self._folder = folder

    def blocks(self, blocks: Iterable[Block]) -> Iterator[str]:
        for block in blocks:
            yield from filter(None, self._block(block))

    def _block(self, block: Block) -> Iterator[str]:
        match block:
            case doc.Heading(text, level, anchor, note):
                yield self._anchor(anchor)
                yield f"{'#' * level} {self._line(text)}"
                yield self._line(note)
            case doc.Paragraph(text):
                yield self._line(text)
            case doc.Bullets(items):
                yield "\n".join(f"- {self._line(item)}" for item in items)
            case doc.Warnings(items):
                yield from (f"> **Warning:** {_words(one_line(each, 300))}" for each in items)
            case doc.Facts(facts):
                yield "\n".join(f"- {self._line([name, ': ', fact])}" for name, fact in facts)
            case doc.Table():
                yield self._anchor(block.anchor)
                yield self._table(block)
            case doc.Code(text):
                yield markdown_block(text)
            case doc.Plots(images) if self._folder is not None:
                for image in images:
                    yield f"![{_words(image.description)}]({self._path(image.path)})"
            case doc.Group(blocks, anchor) if block.in_markdown:
                yield self._anchor(anchor)
                yield from self.blocks(blocks)
            case doc.Folded(label, blocks):
                yield f"<details><summary>{html.escape(one_line(doc.plain(label)))}</summary>"
                yield from self.blocks(blocks)
                yield "</details>"

    def _anchor(self, anchor: str) -> str:
        return f'<a id="{anchor}"></a>' if anchor and self._folder is not None else ""

    def _path(self, path: str) -> str:
        return posixpath.join(self._folder or "", path).replace("../details/", "")

    def _table(self, table: doc.Table) -> str:
        has_remarks = any(row.remark for row in table.rows)
        headings = [*table.headings, *["Remark"] * has_remarks]
        lines = [[self._inline(heading) for heading in headings]]
        lines.append(["--:" if doc.is_numeric(heading) else "---" for heading in headings])
        for row in table.rows:
            cells = [self._cell(cell, "strong" in row.style) for cell in row.cells]
            lines.append([*cells, *[_words(row.remark)] * has_remarks])
        if table.style == "aligned":
            widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
            lines = [[*map(str.ljust, line, widths)] for line in lines]
            lines[1] = ["-" * width for width in widths]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def _cell(self, cell: Cell, is_strong: bool) -> str:
        text = self._inline(cell.text)
        if text and (is_strong or cell.style == "leads"):
            text = f"**{text}**"
        return "<br>".join(filter(None, [text, *map(self._inline, cell.notes)]))

    def _line(self, text: Inline) -> str:
        return markdown_line(self._inline(text))

    def _inline(self, text: Inline) -> str:
        if isinstance(text, str):
            return _words(text)
        if not isinstance(text, Span):
            return "".join(map(self._inline, text))
        inner = _words(text.text)
        if text.style == "code" and _FIT_FOR_CODE.fullmatch(code := one_line(text.text)):
            inner = f"`{code}`"
        elif text.style == "strong" and inner.strip():
            inner = f"**{inner.strip()}**"
        target = self._target(text.link)
        return f"[{inner}]({target})" if target else inner

    def _target(self, link: Address | str | None) -> str | None:
        if not isinstance(link, Address):
            return self._path(link) if link and "://" not in link else link
        if self._folder is None or not link.in_markdown:
            return None
        return self._path(file_name(link)) + (link.anchor and f"#{link.anchor}")
