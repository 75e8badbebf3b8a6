"""Appends records to a results file, so that a killed run keeps all it finished."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from iobench_analysis.errors import InputError
from iobench_analysis.results.jsonfile import MIB
from iobench_analysis.results.output import (
    IfExists,
    append_to,
    check_writable,
    is_regular,
    open_alone,
    write_whole,
    writing,
)
from iobench_analysis.results.reader import LIMITS, RunResults
from iobench_analysis.results.records import FORMAT, Case, Record, Run, Sample
from iobench_analysis.results.redact import redact_paths

# Other fields are names that records refer to each other by, or must stay verbatim.
_MAY_HOLD_PATHS = {"command", "message", "reason", "rerun", "details", "notes"}
_MAY_HOLD_PATHS |= {"source_path", "spec"}


def to_lines(runs: Iterable[RunResults]) -> bytes:
    """Runs that were read, as a clean file with every field that they had, and no other."""
    return b"".join(_lines(runs))


def write_results(path: Path, runs: Iterable[RunResults]) -> None:
    """Writes a new file, whole, unless it would be too large for iobench to read."""
    data = bytearray()
    for line in _lines(runs):
        data += line
        if len(data) > LIMITS.bytes_in_a_file:
            limit = f"{LIMITS.bytes_in_a_file // MIB} MiB"
            raise InputError(f"{path} would hold more than the limit of {limit}. {LIMITS.advice}")
    write_whole(path, bytes(data))


def _lines(runs: Iterable[RunResults]) -> Iterator[bytes]:
    for each in (each.stored or each for each in runs):
        records: list[Record] = [each.run, *each.samples, *each.cases]
        for record in records:
            fields = record.model_dump(mode="json", exclude_unset=True)
            identity = {"kind": record.kind} | ({"format": FORMAT} if record is each.run else {})
            yield _encode(identity | fields)
        yield from map(_encode, each.unknown)


class ResultsWriter:
    """Writes `run`, then each record as it comes, without private paths.

    A record belongs to the last `run` before it, so a writer keeps the file to itself until it is
    closed. A second writer waits.
    """

    def __init__(self, path: Path, run: Run, if_exists: IfExists = "refuse") -> None:
        self.path = path
        check_writable(path, "--out", if_exists=if_exists)
        with writing(path):
            self._file = open_alone(path)
            try:
                # Again, since another run may have written the file while this one waited.
                check_writable(path, "--out", if_exists=if_exists)
                if if_exists == "replace" and is_regular(self._file):
                    self._file.truncate(0)
                self.run = run.stamped()
                append_to(self._file, self._missing_newline() + _line(self.run))
            except BaseException:
                self.close()
                raise
        self._start = self._size() - len(_line(self.run))

    def write(self, record: Sample | Case) -> None:
        with writing(self.path):
            append_to(self._file, _line(record))

    def revise(self, records: Iterable[Sample | Case], run: Run | None = None) -> None:
        """Replaces all that `write` was given, and the run too if given. Does nothing on a pipe."""
        if not is_regular(self._file):
            return
        self.run = run or self.run
        data = _line(self.run) + b"".join(map(_line, records))
        with writing(self.path), self.path.open("r+b") as file:
            # Blanks take the extra room first, so that a full disk leaves the old records whole.
            append_to(self._file, b" " * (self._start + len(data) - self._size()))
            file.seek(self._start)
            file.write(data)
            file.truncate()

    def close(self) -> None:
        with writing(self.path):
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _missing_newline(self) -> bytes:
        if not is_regular(self._file) or not self._size():
            return b""
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return b"" if file.read(1) == b"\n" else b"\n"


def _line(record: Record) -> bytes:
    return _encode(_without_private_paths(_fields(record), may_hold_paths=False))


def _without_private_paths(value: JsonValue, may_hold_paths: bool) -> JsonValue:
    if isinstance(value, dict):
        return {
            key: _without_private_paths(item, may_hold_paths or key in _MAY_HOLD_PATHS)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_without_private_paths(item, may_hold_paths) for item in value]
    return redact_paths(value) if isinstance(value, str) and may_hold_paths else value


def _fields(record: Record) -> dict[str, JsonValue]:
    fields = record.model_dump(mode="json", exclude_defaults=True)
    # What identifies a record is spelled out even where it has its default value.
    always = {"kind", "format", "runtime", "scenario", "case", "params", "outcome"}
    always |= {"round", "metrics", "expected"}
    return record.model_dump(mode="json", include=always) | fields


def _encode(fields: JsonValue) -> bytes:
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="replace") + b"\n"
