"""Runs the suite with its results going to files: the results file, and JUnit XML."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from iobench.build.runtime import RuntimeSource
from iobench.build.target import Target
from iobench.conform import terminal
from iobench.conform.junit import check_junit, write_junit
from iobench.conform.repro import repro_files
from iobench.conform.settings import Settings
from iobench.conform.standalone import folders
from iobench.conform.suite import SuiteRun, check_suit, prepare_runs
from iobench.host import machine
from iobench.host.run_record import new_run
from iobench.notices import building, notice
from iobench_analysis.errors import InputError
from iobench_analysis.results.output import check_writable
from iobench_analysis.results.text import counted
from iobench_analysis.results.writer import ResultsWriter


@dataclass(frozen=True)
class Outputs:
    results: Path
    append: bool
    junit: Path | None
    repro: Path | None = None


def run_and_record(
    runtimes: Sequence[RuntimeSource], settings: Settings, outputs: Outputs
) -> list[SuiteRun]:
    if settings.write_expect and len(runtimes) > 1:
        raise InputError("--write-expect writes one runtime's file. Name one with --runtime.")
    check_suit(runtimes, settings.target)
    check_files(runtimes, settings, outputs)
    with building([runtime.name for runtime in runtimes]):
        runs = prepare_runs(runtimes, settings)
    try:
        record_runs(runs, settings, outputs)
    except KeyboardInterrupt:
        terminal.print_results(runs)
        raise
    terminal.print_results(runs)
    # Last, because a file of the user's may turn out to be in the way.
    if outputs.repro:
        for run, folder in zip(runs, folders(outputs.repro, "--repro", runtimes), strict=True):
            if run.faults:
                folder.write(repro_files(run, settings))
        count = counted(sum(len(run.faults) for run in runs), "program")
        notice(f"Wrote {count} to {outputs.repro}, one for each fault.")
    return runs


def record_runs(
    runs: Sequence[SuiteRun],
    settings: Settings,
    outputs: Outputs,
    notes: Sequence[str] = (),
    review: Callable[[], None] | None = None,
) -> None:
    """`review` may change the records, once all runs have ended."""
    infos = {run.runtime.name: run.info for run in runs}
    record = new_run(
        infos, settings.seed, Path(tempfile.gettempdir()), [*notes, *_notes(runs, settings)]
    )
    for note in record.notes:
        notice(f"Note: {note}", "yellow")

    with ResultsWriter(outputs.results, record, "append" if outputs.append else "refuse") as writer:
        try:
            for run in runs:
                for case in terminal.with_progress(run):
                    writer.write(case)
                if run.faults:
                    writer.revise(case for each in runs for case in each.cases)
            if review:
                review()
                writer.revise(case for each in runs for case in each.cases)
        finally:
            count = counted(sum(len(run.cases) for run in runs), "finished case")
            notice(f"Wrote {count} to {outputs.results}.")
    if outputs.junit:
        write_junit(outputs.junit, runs, writer.run, settings.subcommand)


def check_files(runtimes: Sequence[RuntimeSource], settings: Settings, outputs: Outputs) -> None:
    """Finds out before the builds what would otherwise lose the run's results, or a user's file."""
    if settings.expect and not os.path.exists(settings.expect):
        raise InputError(f"{settings.expect}: no such file. To create it, use --write-expect.")
    check_writable(outputs.results, "--out", if_exists="append" if outputs.append else "refuse")
    read = [settings.expect, settings.write_expect, *(each.expectations for each in runtimes)]
    taken = {os.path.realpath(path): "the expectations" for path in read if path}
    for flag, path in (("--out", outputs.results), ("--junit", outputs.junit)):
        if path and (holder := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise InputError(f"{flag} and {holder} are both {path}. Give {flag} another file.")
    check_writable(settings.write_expect, "--write-expect")
    if outputs.junit:
        check_junit(outputs.junit)
    for folder in folders(outputs.repro, "--repro", runtimes) if outputs.repro else ():
        folder.check()


def _notes(runs: Sequence[SuiteRun], settings: Settings) -> Iterator[str]:
    if (settings.target or Target.host()).os == "linux" and (problem := machine.io_uring_problem()):
        yield f"io_uring is not available: {problem}. Runtimes may use another backend."
    for run in runs:
        for note in run.start.notes if run.start else ():
            yield f"{run.runtime.name}: {note}"
