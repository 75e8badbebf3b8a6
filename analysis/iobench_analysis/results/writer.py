"""Appends records to a results file, so that a killed run keeps all it finished."""

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Literal, Self

from pydantic import JsonValue

from iobench_analysis.errors import InputError
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import FORMAT, Case, Record, Run, Sample

IfExists = Literal["refuse", "append", "replace"]

_OPEN_FLAGS = {"refuse": os.O_EXCL, "append": 0, "replace": os.O_TRUNC}
# Other fields are names that records refer to each other by, or must stay verbatim.
_MAY_HOLD_PATHS = {"command", "message", "reason", "rerun", "details", "notes"}
_MAY_HOLD_PATHS |= {"source_path", "spec"}


def to_lines(runs: Iterable[RunResults]) -> bytes:
    """Runs that were read, as a clean file with every field that they had."""
    lines = []
    for each in runs:
        records: list[Record] = [each.run, *each.samples, *each.cases]
        for record in records:
            fields = record.model_dump(mode="json", exclude_unset=True)
            identity = {"kind": record.kind} | ({"format": FORMAT} if record is each.run else {})
            lines.append(_encode(identity | fields))
        lines += map(_encode, each.unknown)
    return b"".join(lines)


def write_new(path: Path, data: bytes) -> None:
    """Writes a whole file, and never over one that holds something."""
    with _writing(path), os.fdopen(_open(path, "refuse"), "wb") as file:
        file.write(data)


def publishable(text: str) -> str:
    """`text` with the working folder as `.` and the home folder as `~`."""
    for folder, short in ((Path.cwd(), "."), (Path("~").expanduser(), "~")):
        if folder != folder.parent and str(folder) in text:
            text = re.sub(rf"(?<![\w./-]){re.escape(str(folder))}(?![\w-]|\.\w)", short, text)
    return text


def check_free(path: Path) -> None:
    """Raises InputError if `path` holds something already. For use before long work starts."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out the name of a file.")
    if path.is_file() and path.stat().st_size > 0:
        raise InputError(
            f"{path} exists already, and iobench does not overwrite it. "
            "Give --out another name, or remove the file."
        )


class ResultsWriter:
    """Writes `run`, then each record as it comes.

    The working and home folders are cut from messages and commands, since a results file is
    meant to be published.
    """

    def __init__(self, path: Path, run: Run, if_exists: IfExists = "refuse") -> None:
        self.path = path
        self.run = run.stamped()
        self._descriptor = _open(path, if_exists)
        try:
            if _ends_within_a_line(path, self._descriptor):
                self._append(b"\n")
            self._write(self.run)
        except BaseException:
            self.close()
            raise

    def write(self, record: Sample | Case) -> None:
        self._write(record)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def _write(self, record: Record) -> None:
        self._append(_encode(_without_private_paths(_fields(record), may_hold_paths=False)))

    def _append(self, data: bytes) -> None:
        with _writing(self.path):
            while data:
                data = data[os.write(self._descriptor, data) :]


def _without_private_paths(value: JsonValue, may_hold_paths: bool) -> JsonValue:
    if isinstance(value, dict):
        return {
            key: _without_private_paths(item, may_hold_paths or key in _MAY_HOLD_PATHS)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_without_private_paths(item, may_hold_paths) for item in value]
    return publishable(value) if isinstance(value, str) and may_hold_paths else value


def _fields(record: Record) -> dict[str, JsonValue]:
    fields = record.model_dump(mode="json", exclude_defaults=True)
    # What identifies a record is spelled out even where it has its default value.
    always = {"kind", "format", "runtime", "scenario", "case", "params", "outcome"}
    always |= {"round", "metrics", "expected"}
    return record.model_dump(mode="json", include=always) | fields


def _encode(fields: JsonValue) -> bytes:
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="replace") + b"\n"


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from error


def _open(path: Path, if_exists: IfExists) -> int:
    if if_exists == "refuse":
        check_free(path)
        if path.exists():  # Empty, as from mktemp, or not a regular file: nothing can be lost.
            if_exists = "append"
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | _OPEN_FLAGS[if_exists], 0o666)


def _ends_within_a_line(path: Path, descriptor: int) -> bool:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read(1) != b"\n"
