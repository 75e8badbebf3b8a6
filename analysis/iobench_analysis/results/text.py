"""Makes names and messages from a results file safe to show, and joins them into prose."""

import hashlib
import re
import sys
from collections.abc import Sequence

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")
# Control characters move a terminal's cursor and are illegal in XML; the rest reorder text.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_PLAIN_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MARKDOWN_ACTIVE = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_SPACES = re.compile(r"\s+")
_MARKDOWN_LIST = re.compile(r"^(\d*)([-+=.)])(?=\s|$|[-=])")


def printable(text: str) -> str:
    """Keeps line breaks and tabs, and replaces other control characters."""
    return _UNPRINTABLE.sub("\ufffd", _COLOUR_CODES.sub("", text).replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(printable(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def gist_index(lines: list[str]) -> int:
    """Which line of a long message says most: the compiler's first error, or the first."""
    return next((index for index, line in enumerate(lines) if "error: " in line), 0)


def gist(message: str, limit: int = 160) -> str:
    """The line that says most, shortened."""
    lines = [line for line in message.splitlines() if line.strip()] or [""]
    line = lines[gist_index(lines)]
    return one_line(re.sub(r"^\S*/(?=[^/\s]+:\d+)", "", line), limit)


def slug(name: str) -> str:
    """A file name or anchor for `name`. Different names get different ones."""
    if len(name) <= 40 and _PLAIN_NAME.fullmatch(name):
        return name
    readable = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40]
    return f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def markdown_words(text: str) -> str:
    """A part of a line, such that Markdown shows `text` as it is, in a table too."""
    return _MARKDOWN_ACTIVE.sub(r"\\\g<0>", _SPACES.sub(" ", printable(text)))


def markdown_line(markdown: str) -> str:
    """A finished line, whose start must not read as a list or a rule."""
    return _MARKDOWN_LIST.sub(r"\1\\\2", markdown.strip())


def markdown_block(text: str) -> str:
    """`text` in a code fence that nothing in it can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{printable(text).strip()}\n{fence}"


def listing(items: Sequence[str], limit: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    if len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"Warning: {one_line(warning)}", file=sys.stderr)
