"""Reads a small text file that a person wrote, however their editor saved it."""

import os
from pathlib import Path

from iobench_analysis.errors import InputError
from iobench_analysis.results.textfile import decode, read_bytes

MAX_BYTES = 2**20


def read_text(path: Path, what: str) -> str:
    """The file's text, with `\\n` line ends and no byte-order mark.

    `what` names the kind of file in error messages, such as "manifest".
    """
    if not os.path.isfile(path):
        raise InputError(f"The {what} {path} does not exist, or is not a file.")
    data = read_bytes(path, MAX_BYTES, warnings=[])
    if data is None:
        raise InputError(f"The {what} {path} is over the limit of {MAX_BYTES // 2**20} MiB.")
    text = decode(data, default="cp1252").read()
    if "\0" in text:
        raise InputError(f"The {what} {path} is not text. Save it as UTF-8.")
    return text.lstrip("\ufeff").rstrip("\x1a")
