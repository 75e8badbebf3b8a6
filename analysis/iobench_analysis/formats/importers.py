"""Other tools' JSON as iobench results.

Each tool is a module with `NAME`, `recognises(document)` and `convert(document)`. What they
measured did not take turns, so the runs are marked as not interleaved.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from iobench_analysis.compare.summary import params_key
from iobench_analysis.errors import InputError
from iobench_analysis.formats import fio, hyperfine, zbench
from iobench_analysis.formats.documents import read_documents
from iobench_analysis.results.reader import MAX_RECORDS, Results, RunResults, explain
from iobench_analysis.results.records import Run, RuntimeInfo, Sample
from iobench_analysis.results.text import listing


class Importer(Protocol):
    NAME: str

    def recognises(self, document: Any) -> bool: ...
    def convert(self, document: Any) -> RunResults: ...


IMPORTERS: Sequence[Importer] = (fio, hyperfine, zbench)


def import_files(paths: Sequence[Path], runtime: str | None = None) -> Results:
    """One run for each tool. Repeats of a workload, in any of the files, become its rounds."""
    results = Results()
    runs: dict[str, RunResults] = {}
    seen: set[str] = set()
    for path in paths:
        for document in read_documents(path, results.warnings):
            if repr(document) in seen:
                results.warnings.append(f"{path} repeats results given before, which count once.")
                continue
            seen.add(repr(document))
            name, converted = _convert(path, document, runtime)
            blank = Run(interleaved=False, imported_from=name, time=converted.run.time).stamped()
            _join(runs.setdefault(name, RunResults(blank)), converted)
    results.runs = list(runs.values())
    if sum(map(len, results.runs)) > MAX_RECORDS:
        raise InputError(f"These files hold more than the limit of {MAX_RECORDS:,} samples.")
    for run in results.runs:
        _number_rounds(run.samples)
    return results


def _convert(path: Path, document: Any, runtime: str | None) -> tuple[str, RunResults]:
    importer = next((each for each in IMPORTERS if each.recognises(document)), None)
    if importer is None and isinstance(document, dict) and "kind" in document:
        raise InputError(f"{path} holds iobench results already. `iobench merge` joins those.")
    if importer is None:
        tools = listing([each.NAME for each in IMPORTERS])
        raise InputError(f"{path} is JSON, but not of a tool that iobench knows: {tools}.")
    try:
        converted = importer.convert(document)
    except ValidationError as error:
        raise InputError(f"{path}: damaged {importer.NAME} JSON: {explain(error)}.") from error
    if not converted.samples:
        raise InputError(f"{path} is {importer.NAME}'s JSON, but holds no measurement.")
    if runtime:
        _rename(path, converted, runtime)
    return importer.NAME, converted


def _rename(path: Path, converted: RunResults, runtime: str) -> None:
    names = list(dict.fromkeys(sample.runtime for sample in converted.samples))
    if len(names) > 1:
        raise InputError(f"--runtime gives one name, but {path} compares {listing(names)}.")
    for sample in converted.samples:
        sample.runtime = runtime
    converted.run.runtimes = {runtime: converted.run.runtimes.get(names[0], RuntimeInfo())}


def _join(run: RunResults, more: RunResults) -> None:
    run.run.runtimes = run.run.runtimes | more.run.runtimes
    run.run.scenarios = run.run.scenarios | more.run.scenarios
    run.run.notes = list(dict.fromkeys(run.run.notes + more.run.notes))
    run.samples += more.samples


def _number_rounds(samples: list[Sample]) -> None:
    rounds: Counter[object] = Counter()
    for sample in samples:
        cell = sample.runtime, sample.scenario, params_key(sample.params)
        sample.round = rounds[cell]
        rounds[cell] += 1
