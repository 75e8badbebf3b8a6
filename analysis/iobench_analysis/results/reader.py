"""Reads results files into runs, forgiving what a kill or an editor does and nothing else."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from iobench_analysis.errors import InputError
from iobench_analysis.results.jsonfile import MIB, Limits, explain, has_invalid_text, read_within
from iobench_analysis.results.migration import migrated
from iobench_analysis.results.records import FORMAT, Case, Record, Run, Sample
from iobench_analysis.results.records import RunResults as RunResults
from iobench_analysis.results.textfile import decode

LIMITS = Limits(
    bytes_in_a_file=256 * MIB,
    bytes=512 * MIB,
    values=25_000_000,
    containers=5_000_000,
    records=1_000_000,
    lines_in_a_file=1_000_000,
    characters_in_a_line=16 * MIB,
    advice="Give iobench fewer runs at a time.",
)
# pydantic describes every bad value in a record, and cannot write a much deeper one.
_MAX_VALUES_IN_A_RECORD = 200_000
_MAX_DEPTH = 200

_KINDS: dict[str, type[Record]] = {"run": Run, "sample": Sample, "case": Case}
# A byte-order mark turns up in mid-file when files are concatenated, NULs after a power cut,
# and Ctrl-Z at the end of files from old Windows tools.
_PADDING = re.compile(r"[\s\ufeff\0\x1a]*")
_RUN_START = re.compile(r'\ufeff?\{\s*"kind"\s*:\s*"run"')
_DECODER = json.JSONDecoder()


@dataclass
class Results:
    runs: list[RunResults] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_results(*paths: str | os.PathLike[str]) -> Results:
    """Reads the files in order. Raises InputError, with the file and line, for a damaged one."""
    results = Results()
    for path, data in read_within(LIMITS, map(Path, paths), results.warnings):
        runs = _read_file(path, data, results.warnings)
        if not runs:
            results.warnings.append(f"{path} holds no results.")
        results.runs += runs
    results.runs = [*map(migrated, _without_copies(results.runs, results.warnings))]
    return results


def _read_file(path: Path, data: bytes, warnings: list[str]) -> list[RunResults]:
    runs: list[RunResults] = []
    unknown_kinds: set[str] = set()
    for number, fields in _objects(path, enumerate(decode(data), 1), warnings):
        where = f"{path}:{number}"
        record = _record(where, fields)
        if isinstance(record, Run):
            runs.append(RunResults(record))
        elif not runs:
            raise InputError(
                f"{where}: a {fields['kind']!r} record comes before any `run` record. "
                "The start of the file is missing."
            )
        elif isinstance(record, Sample):
            runs[-1].samples.append(record)
        elif isinstance(record, Case):
            runs[-1].cases.append(record)
        else:
            runs[-1].unknown.append(fields)
            if fields["kind"] not in unknown_kinds:
                unknown_kinds.add(fields["kind"])
                warnings.append(f"{where}: records of kind {fields['kind']!r} are kept, not shown.")
    return runs


def _objects(
    path: Path, lines: Iterable[tuple[int, str]], warnings: list[str]
) -> Iterator[tuple[int, Any]]:
    """Yields each JSON value. A broken one is forgiven only as the last line of a run."""
    torn: tuple[int, str] | None = None
    for number, line in lines:
        for source, value, problem in _values(line):
            starts_run = isinstance(value, dict) and value.get("kind") == "run"
            if torn and not starts_run:
                raise _damaged(path, *torn)
            if torn:
                warnings.append(_torn_warning(path, torn[0]))
            torn = (number, problem) if problem else None
            if problem and not source.startswith("{"):
                raise _damaged(path, number, problem)
            if not problem:
                if flaw := _flaw(source, value):
                    raise InputError(f"{path}:{number}: {flaw}")
                yield number, value
    if torn:
        warnings.append(_torn_warning(path, torn[0]))


def _values(line: str) -> Iterator[tuple[str, Any, str | None]]:
    """Splits a line into pieces of text, each with its value or with what is wrong with it.

    There are several when `cat` joined a file that lacks its last newline to another.
    """
    position = _skip_padding(line, 0)
    while position < len(line):
        try:
            value, end = _DECODER.raw_decode(line, position)
            yield line[position:end], value, None
        except (ValueError, RecursionError) as error:
            next_run = _RUN_START.search(line, position + 1)
            end = next_run.start() if next_run else len(line)
            located = isinstance(error, json.JSONDecodeError)
            yield line[position:end], None, _describe(error) if located else "too large or too deep"
        position = _skip_padding(line, end)


def _flaw(source: str, value: Any) -> str | None:
    """Why a record cannot be kept, though it is valid JSON."""
    if source.count(",") > _MAX_VALUES_IN_A_RECORD:
        return f"this record holds more than the limit of {_MAX_VALUES_IN_A_RECORD:,} JSON values."
    if source.count("[") + source.count("{") > _MAX_DEPTH and _depth(value) > _MAX_DEPTH:
        return f"this record is nested deeper than the limit of {_MAX_DEPTH} levels."
    if has_invalid_text(source, value):
        return "this line is not UTF-8. Save the file as UTF-8."
    return None


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [item for each in level for item in (each.values() if type(each) is dict else each)]
        depth += 1
    return depth


def _describe(error: Any) -> str:
    return f"{error.msg.removesuffix(' at').lower()} at column {error.pos + 1}"


def _skip_padding(line: str, position: int) -> int:
    padding = _PADDING.match(line, position)
    assert padding
    return padding.end()


def _torn_warning(path: Path, number: int) -> str:
    return f"{path}:{number}: the last line of a run is incomplete, and was left out."


def _damaged(path: Path, number: int, problem: str) -> InputError:
    advice = "Correct or remove the line."
    if number == 1:
        advice = (
            "A results file has one JSON object on each line. "
            "For the JSON of fio, hyperfine or zBench, use `iobench import`."
        )
    return InputError(f"{path}:{number}: not valid JSON ({problem}). {advice}")


def _record(where: str, fields: Any) -> Record | None:
    if not isinstance(fields, dict) or not isinstance(fields.get("kind"), str):
        raise InputError(
            f"{where}: not an iobench record, which is a JSON object with a `kind`. "
            "For the JSON of fio, hyperfine or zBench, use `iobench import`."
        )
    kind = fields["kind"]
    version = fields.get("format", FORMAT)
    if kind == "run" and isinstance(version, int | float) and version > FORMAT:
        raise InputError(
            f"{where}: this run is in format {version}, and this iobench reads format {FORMAT}. "
            "Read it with a newer iobench."
        )
    try:
        return _KINDS[kind].model_validate(fields) if kind in _KINDS else None
    except ValidationError as error:
        raise InputError(f"{where}: damaged `{kind}` record: {explain(error)}.") from error


def _without_copies(runs: list[RunResults], warnings: list[str]) -> list[RunResults]:
    """Drops a second copy of a run, which would make intervals look narrower than they are."""
    kept: list[RunResults] = []
    places: dict[str, list[int]] = {}
    for run in runs:
        candidates = places.setdefault(run.run.model_dump_json(), [])
        place = next((place for place in candidates if _is_copy(kept[place], run)), None)
        if place is None:
            candidates.append(len(kept))
            kept.append(run)
            continue
        kept[place] = max(kept[place], run, key=len)
        warning = f"Run {run.run.id or place + 1} was given more than once, and counts once."
        if warning not in warnings:
            warnings.append(warning)
    return kept


def _is_copy(one: RunResults, other: RunResults) -> bool:
    """Whether the shorter is the start of the longer, as is a copy made while a run went on."""
    short, long = sorted((one, other), key=len)
    return (
        short.samples == long.samples[: len(short.samples)]
        and short.cases == long.cases[: len(short.cases)]
        and short.unknown == long.unknown[: len(short.unknown)]
    )
