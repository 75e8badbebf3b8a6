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
from iobench_analysis.results.records import FORMAT, Case, Record, Run, Sample
from iobench_analysis.results.textfile import has_invalid_text, read_lines

MAX_RECORDS = 1_000_000

_KINDS: dict[str, type[Record]] = {"run": Run, "sample": Sample, "case": Case}
# A byte-order mark turns up in mid-file when files are concatenated, NULs after a power cut,
# and Ctrl-Z at the end of files from old Windows tools.
_PADDING = re.compile(r"[\s\ufeff\0\x1a]*")
_RUN_START = re.compile(r'\ufeff?\{\s*"kind"\s*:\s*"run"')
_DECODER = json.JSONDecoder()


@dataclass
class RunResults:
    """A `run` record and the records that followed it."""

    run: Run
    samples: list[Sample] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    unknown: list[dict[str, Any]] = field(default_factory=list)
    """Records of kinds that this version does not know."""

    def __len__(self) -> int:
        return 1 + len(self.samples) + len(self.cases) + len(self.unknown)


@dataclass
class Results:
    runs: list[RunResults] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_results(*paths: str | os.PathLike[str]) -> Results:
    """Reads the files in order. Raises InputError, with the file and line, for a damaged one."""
    results = Results()
    room = MAX_RECORDS
    for path in map(Path, paths):
        runs = _read_file(path, room, results.warnings)
        room -= sum(map(len, runs))
        if not runs:
            results.warnings.append(f"{path} holds no results.")
        results.runs += runs
    results.runs = _without_copies(results.runs, results.warnings)
    return results


def _read_file(path: Path, room: int, warnings: list[str]) -> list[RunResults]:
    runs: list[RunResults] = []
    unknown_kinds: set[str] = set()
    objects = _objects(path, read_lines(path, warnings), warnings)
    for count, (number, fields) in enumerate(objects):
        where = f"{path}:{number}"
        if count >= room:
            raise InputError(
                f"{where}: more than the limit of {MAX_RECORDS:,} records. Give fewer runs."
            )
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
        for value, problem in _values(line):
            starts_run = isinstance(value, dict) and value.get("kind") == "run"
            if torn and not starts_run:
                raise _damaged(path, *torn)
            if torn:
                warnings.append(_torn_warning(path, torn[0]))
            torn = (number, problem) if problem else None
            if problem and not value.startswith("{"):
                raise _damaged(path, number, problem)
            if not problem:
                if has_invalid_text(line, value):
                    raise InputError(f"{path}:{number}: this line is not UTF-8. Save it as UTF-8.")
                yield number, value
    if torn:
        warnings.append(_torn_warning(path, torn[0]))


def _values(line: str) -> Iterator[tuple[Any, str | None]]:
    """Splits a line into values, and broken text with its problem.

    There are several when `cat` joined a file that lacks its last newline to another.
    """
    position = _skip_padding(line, 0)
    while position < len(line):
        try:
            value, end = _DECODER.raw_decode(line, position)
            yield value, None
        except (ValueError, RecursionError) as error:
            next_run = _RUN_START.search(line, position + 1)
            end = next_run.start() if next_run else len(line)
            located = isinstance(error, json.JSONDecodeError)
            yield line[position:end], _describe(error) if located else "too large or too deep"
        position = _skip_padding(line, end)


def _describe(error: Any) -> str:
    return f"{error.msg.removesuffix(' at').lower()} at column {error.pos + 1}"


def _skip_padding(line: str, position: int) -> int:
    padding = _PADDING.match(line, position)
    assert padding
    return padding.end()


def _torn_warning(path: Path, number: int) -> str:
    return f"{path}:{number}: the last line of a run is incomplete, and was left out."


def _damaged(path: Path, number: int, problem: str) -> InputError:
    advice = "Mend or remove the line."
    if number == 1:
        advice = (
            "A results file has one JSON object a line; "
            "for the JSON of fio, hyperfine or zBench, use `iobench import`."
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


def explain(error: ValidationError) -> str:
    """The first of pydantic's complaints, as a phrase that names the field."""
    first = error.errors()[0]
    # The location of an error within a union ends with the name of the alternative.
    steps = [str(step) for step in first["loc"] if not re.match(r"constrained-|bool$", str(step))]
    name = ".".join(step for step in steps if "[" not in step)
    if first["type"] == "missing":
        return f"`{name}` is missing"
    if first["type"] == "value_error":
        return f"in `{name}`, {first['msg'].removeprefix('Value error, ')}"
    wanted = first["msg"].replace("Input should", "should")
    if len(steps) < len(first["loc"]):
        wanted = "should be a finite number" + (" or text" if steps[0] == "params" else "")
    return f"`{name}` is {repr(first['input'])[:60]} but {wanted}"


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
