"""Finds the JSON in a tool's saved output."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from iobench_analysis.errors import InputError
from iobench_analysis.results.jsonfile import has_invalid_text

# fio prints notes and errors around its JSON, on the same stream.
_START = re.compile(r"^[ \t\ufeff]*+(?=\{|\[\s*+[{\]])", re.MULTILINE)
_SEPARATOR = re.compile(r"[\s,\ufeff]*+(?=\{|\[\s*+[{\]])")
# zBench writes the bytes of a name outside ASCII as `\xNN`, which is not JSON.
_HEX_ESCAPES = re.compile(r"\\\\|((?:\\x[0-9a-f]{2})+)")


@dataclass(frozen=True)
class Document:
    source: str
    """The name of its file."""
    value: Any
    preamble: str
    """The text between the document before it and this one."""


class RepeatedKeys(dict[str, Any]):
    """An object that has a key twice. `pairs` keeps the values that a dict loses."""

    pairs: list[tuple[str, Any]]


def find_documents(source: str, text: str) -> Iterator[Document]:
    if "\\x" in text:
        text = _HEX_ESCAPES.sub(_unescaped, text)
    end = 0
    while start := _SEPARATOR.match(text, end) or _START.search(text, end):
        preamble = text[end : start.start()].strip().encode(errors="replace").decode()
        try:
            value, end = _DECODER.raw_decode(text, start.end())
            if has_invalid_text(text[start.end() : end], value):
                raise InputError(f"{source} is not UTF-8. Save it as UTF-8.")
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at").lower()
            raise InputError(f"{source}:{error.lineno}: not valid JSON ({problem}).") from error
        except (ValueError, RecursionError) as error:
            problem = "this JSON is nested too deeply, or has a number that is too long"
            raise InputError(f"{source}: {problem}.") from error
        yield Document(source, value, preamble)


def _unescaped(match: re.Match[str]) -> str:
    if match[1] is None:  # An escaped backslash, matched so that it is stepped over.
        return match[0]
    return json.dumps(bytes.fromhex(match[1].replace("\\x", "")).decode(errors="replace"))[1:-1]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        fields = RepeatedKeys(fields)
        fields.pairs = pairs
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_object)
