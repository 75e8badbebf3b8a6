"""Reads an input file however it was saved. This is the one place where its bytes become text."""

import gzip
import io
import zlib
from pathlib import Path

from iobench_analysis.errors import InputError

# Without a list of candidates, chardet takes a short file for one of many other code pages.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_GZIP_MAGIC = b"\x1f\x8b\x08"
_MAX_GZIP_MEMBERS = 100_000
_SAMPLE_BYTES = 4 * 2**20


def decode(data: bytes, default: str = "utf-8") -> io.TextIOWrapper:
    """The text, with `\\n` line ends. Data that is in no Unicode encoding is read as `default`.

    Where that is UTF-8, bad bytes come through as lone surrogates. So a character that a kill cut
    in two does not change how the rest of the file is read.
    """
    import chardet  # Here, so that commands that read no file do not wait for it.

    # Repeated, because chardet needs ten bytes, and takes a last accent for cut-off UTF-8.
    found = chardet.detect(
        data if len(data) > 2**20 else data * 4,
        include_encodings=[*_UNICODE, default],
        max_bytes=_SAMPLE_BYTES,
        no_match_encoding=default,
    )
    encoding = found["encoding"] or default
    errors = "surrogateescape" if encoding.lower().startswith("utf-8") else "replace"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors)


def read_bytes(path: Path, limit: int, warnings: list[str]) -> bytes | None:
    """The file's content, uncompressed. None if that is more than `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            return None
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Name the files in it.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) <= limit and data.startswith(_GZIP_MAGIC):
        data = _gunzip(path, data, limit, warnings)
    return data if len(data) <= limit else None


def _gunzip(path: Path, data: bytes, limit: int, warnings: list[str]) -> bytes:
    if data.count(_GZIP_MAGIC) > _MAX_GZIP_MEMBERS:
        raise InputError(
            f"{path} joins more than the limit of {_MAX_GZIP_MEMBERS:,} gzip files. "
            "Uncompress it first."
        )
    plain = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while plain.tell() <= limit and (chunk := file.read1(2**20)):
                plain.write(chunk)
    except EOFError:
        warnings.append(f"{path}: the compressed data ends early. The part before that was read.")
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: the compressed data is damaged ({error}).") from error
    return plain.getvalue()
