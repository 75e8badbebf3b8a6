"""Opens an input file however it was saved, and refuses one that is too large."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from iobench_analysis.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_LINES = 1_000_000
MAX_LINE_CHARACTERS = 16 * 2**20

_SPLIT = "Split it between runs."
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_GZIP_MAGIC = b"\x1f\x8b"
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_lines(path: Path, warnings: list[str]) -> Iterator[tuple[int, str]]:
    """Yields each line with its number, whatever the compression, encoding and line ends.

    Bytes that are not UTF-8 come through as lone surrogates: see `has_invalid_text`.
    """
    data = _read_bytes(path, warnings)
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(f"{path} has more than the limit of {MAX_LINES:,} lines. {_SPLIT}")
    encoding = _encoding(data)
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    text = io.TextIOWrapper(io.BytesIO(data), encoding, errors, newline=None)
    number = 0
    while line := text.readline(MAX_LINE_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}:{number}: this line is longer than the limit of "
                f"{MAX_LINE_CHARACTERS // 2**20} MiB."
            )
        yield number, line


def has_invalid_text(source: str, value: object) -> bool:
    """Whether JSON `value`, parsed from `source`, holds something that UTF-8 cannot carry."""
    if not _SURROGATE.search(source) and not _ESCAPED_SURROGATE.search(source):
        return False
    return bool(_SURROGATE.search(json.dumps(value, ensure_ascii=False)))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data[1:4:2] == b"\0\0" and data[0]:
        return "utf-16-le"
    if data[0:3:2] == b"\0\0" and data[1:2].strip(b"\0"):
        return "utf-16-be"
    return "utf-8"


def _read_bytes(path: Path, warnings: list[str]) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _too_large(path)
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Name the files in it.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise _too_large(path)
    return _gunzip(path, data, warnings) if data.startswith(_GZIP_MAGIC) else data


def _gunzip(path: Path, data: bytes, warnings: list[str]) -> bytes:
    plain = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while chunk := file.read1(2**20):
                plain.write(chunk)
                if plain.tell() > MAX_FILE_BYTES:
                    raise _too_large(path)
    except EOFError:
        warnings.append(f"{path}: the compressed data ends early; what came before was read.")
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: the compressed data is damaged ({error}).") from error
    return plain.getvalue()


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path} holds more than the limit of {MAX_FILE_BYTES // 2**20} MiB, uncompressed. {_SPLIT}"
    )
