"""Reads a small text file that a person wrote, however their editor saved it."""

import os
import re
from pathlib import Path

from iobench_analysis.errors import InputError
from iobench_analysis.results.textfile import read_lines

MAX_BYTES = 2**20


def read_text(path: Path, what: str) -> str:
    """The file's text, with `\\n` line ends and no byte-order mark.

    `what` names the kind of file in error messages, such as "manifest".
    """
    if not os.path.isfile(path):
        raise InputError(f"The {what} {path} does not exist, or is not a file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"The {what} {path} is over the limit of {MAX_BYTES // 2**20} MiB.")
    text = "".join(line for _, line in read_lines(path, warnings=[]))
    if "\0" in text:
        raise InputError(f"The {what} {path} is not text. Save it as UTF-8.")
    if re.search("[\udc80-\udcff]", text):  # Not UTF-8, so most likely from Windows.
        text = text.encode(errors="surrogateescape").decode("cp1252", errors="replace")
    return text.lstrip("\ufeff").rstrip("\x1a")
