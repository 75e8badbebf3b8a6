"""Finds the JSON in a tool's saved output."""

import json
import re
from pathlib import Path
from typing import Any

from iobench_analysis.errors import InputError
from iobench_analysis.results.textfile import has_invalid_text, read_lines

# fio prints notes and errors around its JSON, on the same stream.
_START = re.compile(r"^[ \t\ufeff]*(?=\{|\[\s*[{\]])", re.MULTILINE)
_SEPARATOR = re.compile(r"[\s,\ufeff]*(?=[{\[])")
# zBench writes the bytes of a name outside ASCII as `\xNN`, which is not JSON.
_HEX_ESCAPES = re.compile(r"\\\\|((?:\\x[0-9a-f]{2})+)")


def read_documents(path: Path, warnings: list[str]) -> list[Any]:
    """Each JSON value in the file. Text before the first is kept in its `_preamble`."""
    text = "".join(line for _, line in read_lines(path, warnings))
    text = _HEX_ESCAPES.sub(_unescaped, text)
    documents = []
    start = first = _START.search(text)
    while start:
        document, end = _decode(path, text, start.end())
        documents.append(document)
        start = _SEPARATOR.match(text, end) or _START.search(text, end)
    if first is None:
        said = f" It begins: {text.strip().splitlines()[0][:200]!r}." if text.strip() else ""
        raise InputError(
            f"{path} holds no JSON.{said} Use fio's --output-format=json, "
            "hyperfine's --export-json or zBench's JSON."
        )
    if isinstance(documents[0], dict):
        documents[0]["_preamble"] = text[: first.start()].strip()
    if has_invalid_text(text, documents):
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.")
    return documents


def _unescaped(match: re.Match[str]) -> str:
    if match[1] is None:  # An escaped backslash, matched so that it is stepped over.
        return match[0]
    return json.dumps(bytes.fromhex(match[1].replace("\\x", "")).decode(errors="replace"))[1:-1]


def _decode(path: Path, text: str, position: int) -> tuple[Any, int]:
    try:
        document, end = json.JSONDecoder().raw_decode(text, position)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON ({error.msg}).") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this JSON is too deep, or a number in it too long.") from error
    return document, end
