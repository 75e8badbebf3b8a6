"""Results that are fit to commit: another project's figures, without its paths or its code."""

import re
import shlex
from collections.abc import Mapping
from typing import TypeVar

from pydantic import JsonValue

from iobench_analysis.results.migration import migrated
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Case, Run, Sample
from iobench_analysis.results.redact import without_source_folders

# A compiler's message and a stack trace quote a line of source, with a caret under it.
_QUOTED_SOURCE = re.compile(r"^.*\n[ |]*~*\^~* *$\n?", re.MULTILINE)
_TRACE_LINE = re.compile(
    r"^.*(?:: 0x[0-9a-f]+ in |:\d+:\d+$|^\W*referenced by:).*\n?", re.MULTILINE
)
_FILE_OPTIONS = (
    "--runtime",
    "--against",
    "--base",
    "--head",
    "--expect",
    "--write-expect",
    "--zig",
    "--program",
    "--input",
)
# In the arguments of a user's program, or in the command that prepares it.
_ABSOLUTE_PATH = re.compile(r"(?<![^\s='\"<>])/[^\s'\"]+")
_PLACE_OPTIONS = ("--out", "--dir", "--repro", "--junit")

_Record = TypeVar("_Record", Sample, Case)


def withheld(results: RunResults) -> RunResults:
    """The same figures and outcomes, without what says how or where outside code was built."""
    stored = results.stored or results
    run = stored.run
    outside = {name for name, info in run.runtimes.items() if info.built_elsewhere}
    kept = RunResults(
        _run(run, outside),
        [_record(sample, sample.runtime in outside) for sample in stored.samples],
        [_record(case, case.runtime in outside) for case in stored.cases],
        stored.unknown,
    )
    # Afresh, since what was inferred from a message could quote what is now withheld.
    return migrated(kept)


def _run(run: Run, outside: set[str]) -> Run:
    run = run.model_copy(deep=True)
    names = {
        info.spec: name for name, info in run.runtimes.items() if name in outside and info.spec
    }
    if run.command:
        run.command = _command(run.command_words(), names) or None
    for name in outside:
        run.runtimes[name].spec = None
    for info in run.scenarios.values():
        info.program = info.program and shlex.split(_command(info.program, {}))
    return run


def _command(words: list[str], names: Mapping[str, str]) -> str:
    """Each path becomes a label in angle brackets."""
    shown = []
    for option, word in zip(["", *words], words, strict=False):
        is_file = option in _FILE_OPTIONS and re.search(r"/|\.(?:zig|toml|txt)\b", word, re.I)
        if word in names and option in _FILE_OPTIONS:
            shown.append(f"<{names[word]}>")
        elif is_file or option in _PLACE_OPTIONS:
            shown.append("<path>")
        else:
            is_label = re.fullmatch(r"<[\w@.-]+>", word)  # From an earlier publication.
            shown.append(word if is_label else shlex.quote(_ABSOLUTE_PATH.sub("<path>", word)))
    return " ".join(shown)


def _record(record: _Record, is_outside: bool) -> _Record:
    record = record.model_copy(deep=True)
    if record.message:
        record.message = _without_source(record.message, is_outside)
    for key, value in record.details.items():
        record.details[key] = _detail(value, is_outside)
    if isinstance(record, Case) and record.fault:
        record.fault = _without_source(record.fault, is_outside) or None
    if is_outside and isinstance(record, Case):
        record.rerun = None
        record.details.pop("output", None)
    return record


def _detail(value: JsonValue, is_outside: bool) -> JsonValue:
    if isinstance(value, list):
        return [_detail(each, is_outside) for each in value]
    if isinstance(value, dict):
        return {key: _detail(each, is_outside) for key, each in value.items()}
    return _without_source(value, is_outside) if isinstance(value, str) else value


def _without_source(text: str, is_outside: bool) -> str:
    text = _TRACE_LINE.sub("", _QUOTED_SOURCE.sub("", text)).rstrip()
    return without_source_folders(text) if is_outside else text
