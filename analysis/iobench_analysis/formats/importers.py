"""Other tools' JSON as iobench results.

What those tools measured did not take turns, so the runs are marked as not interleaved.
"""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from iobench_analysis.errors import InputError
from iobench_analysis.formats import fio, hyperfine, zbench
from iobench_analysis.formats.documents import Document, find_documents
from iobench_analysis.results import reader
from iobench_analysis.results.jsonfile import MIB, Limits, explain, read_within
from iobench_analysis.results.reader import Results, RunResults
from iobench_analysis.results.records import Run, Sample
from iobench_analysis.results.text import listing
from iobench_analysis.results.textfile import decode

LIMITS = Limits(
    bytes_in_a_file=128 * MIB,
    bytes=128 * MIB,
    values=10_000_000,
    containers=2_000_000,
    records=100_000,
    # These tools put all their values on one line, or each value on its own.
    lines_in_a_file=128 * MIB,
    characters_in_a_line=128 * MIB,
    advice="Import fewer results at a time.",
)


class Importer(Protocol):
    """Each tool is a module with these members."""

    NAME: str

    def recognises(self, value: Any) -> bool: ...

    def count_samples(self, value: Any) -> int:
        """About how many samples `value` gives, without the work of making them."""

    def convert(self, documents: list[Document]) -> Iterator[RunResults]:
        """`documents` follow each other in one file."""


IMPORTERS: Sequence[Importer] = (fio, hyperfine, zbench)

WholeRun = Callable[[Sequence[Document], str | None], RunResults | None]
"""Takes all of a file and the runtime's name, and gives a run if the file is of its kind."""


def import_files(
    paths: Sequence[Path], runtime: str | None = None, whole_run: WholeRun = lambda *_: None
) -> Results:
    """One run for each tool. Repeats of a workload, in any of the files, become its rounds."""
    results = Results()
    runs: dict[str, RunResults] = {}
    whole: list[RunResults] = []

    def is_taken(documents: Sequence[Document]) -> bool:
        if run := whole_run(documents, runtime):
            whole.append(run)
        return run is not None

    found = _without_repeats(_recognised(paths, results.warnings, is_taken), results.warnings)
    for (importer, _), group in itertools.groupby(found, lambda each: (each[0], each[1].source)):
        for converted in _convert(importer, [document for _, document in group], runtime):
            blank = Run(interleaved=False, imported_from=importer.NAME, time=converted.run.time)
            _join(runs.setdefault(importer.NAME, RunResults(blank.stamped())), converted)
    results.runs = [*runs.values(), *whole]
    for run in results.runs:
        _number_rounds(run.samples)
        results.warnings += run.run.notes
    return results


def _recognised(
    paths: Sequence[Path], warnings: list[str], is_taken: Callable[[Sequence[Document]], bool]
) -> list[tuple[Importer, Document]]:
    found: list[tuple[Importer, Document]] = []
    samples = 0
    for path, data in read_within(LIMITS, paths, warnings):
        text, before = decode(data).read(), len(found)
        documents = find_documents(str(path), text)
        first = [*itertools.islice(documents, 1)]
        if first and isinstance(first[0].value, dict) and "kind" in first[0].value:
            first += itertools.islice(documents, LIMITS.records)
            if is_taken(first):
                continue
        for document in itertools.chain(first, documents):
            importer = _importer(document)
            found.append((importer, document))
            samples += importer.count_samples(document.value)
            # Each tool's `run` line is a record too.
            if samples + len(IMPORTERS) > reader.LIMITS.records:
                raise InputError(
                    f"With {path}, the import has more than the limit of "
                    f"{reader.LIMITS.records:,} samples. {LIMITS.advice}"
                )
        if len(found) == before:
            start = re.search(r"\S.{0,199}", text)
            raise InputError(
                f"{path} holds no JSON results.{f' It begins: {start[0]!r}.' if start else ''} "
                "Use fio's --output-format=json, hyperfine's --export-json or zBench's writeJSON."
            )
    return found


def _importer(document: Document) -> Importer:
    if found := next((each for each in IMPORTERS if each.recognises(document.value)), None):
        return found
    if isinstance(document.value, dict) and "kind" in document.value:
        raise InputError(
            f"{document.source} holds iobench results already. To join those, use `iobench merge`."
        )
    tools = listing([each.NAME for each in IMPORTERS])
    raise InputError(f"{document.source} is JSON, but not of a tool that iobench knows: {tools}.")


def _without_repeats(
    found: Iterable[tuple[Importer, Document]], warnings: list[str]
) -> Iterator[tuple[Importer, Document]]:
    seen: set[bytes] = set()
    for importer, document in found:
        digest = hashlib.sha256(ascii(document.value).encode()).digest()
        warning = f"{document.source} repeats results that were given before. They count once."
        if digest not in seen:
            seen.add(digest)
            yield importer, document
        elif warning not in warnings:
            warnings.append(warning)


def _convert(
    importer: Importer, documents: list[Document], runtime: str | None
) -> list[RunResults]:
    source = documents[0].source
    try:
        converted = list(importer.convert(documents))
    except ValidationError as error:
        problem = f"cannot read this {importer.NAME} JSON: {explain(error)}"
        raise InputError(f"{source}: {problem}.") from error
    if not any(each.samples for each in converted):
        raise InputError(f"{source} is {importer.NAME}'s JSON, but holds no measurement.")
    for each in converted:
        if runtime and each.samples:
            _rename(source, each, runtime)
    return converted


def _rename(source: str, converted: RunResults, runtime: str) -> None:
    names = list(dict.fromkeys(sample.runtime for sample in converted.samples))
    if len(names) > 1:
        raise InputError(f"--runtime gives one name, but {source} compares {listing(names)}.")
    for sample in converted.samples:
        sample.runtime = runtime
    converted.run.runtimes = {runtime: converted.run.runtime(names[0])}


def _join(run: RunResults, more: RunResults) -> None:
    run.run.runtimes |= more.run.runtimes
    run.run.scenarios |= more.run.scenarios
    run.run.notes = list(dict.fromkeys(run.run.notes + more.run.notes))
    run.samples += more.samples


def _number_rounds(samples: list[Sample]) -> None:
    rounds: Counter[object] = Counter()
    for sample in samples:
        cell = sample.runtime, sample.scenario, frozenset(sample.params.items())
        sample.round = rounds[cell]
        rounds[cell] += 1
