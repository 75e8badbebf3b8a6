"""One `iobench conform`, from its options to its closing matrix."""

import importlib.metadata
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.text import Text

from iobench.build.programs import BuildFailure, Built, Mode, build_all
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import select_runtimes
from iobench.conform import terminal
from iobench.conform.candidate import Candidate
from iobench.conform.choices import DEFAULT_MODE, Choices
from iobench.conform.junit import write_junit
from iobench.conform.runner import Listed, events
from iobench.host import machine
from iobench.host.privacy import redact
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import Run
from iobench_analysis.results.text import counted, printable
from iobench_analysis.results.writer import ResultsWriter, check_free

_REFERENCE = "threaded"
_NO_IO = "direct"
DEFAULT_RUNTIMES = (_REFERENCE, "evented", "evented-epoll", "coro", "std-evented")


def list_cases(choices: Choices) -> list[Listed]:
    """The suite is the same for every runtime, so this asks the one that always builds."""
    (runtime,) = select_runtimes([_REFERENCE], choices.zig)
    (build,) = _build(_notices(), [runtime], DEFAULT_MODE)
    if isinstance(build, BuildFailure):
        raise InputError(f"The conformance runner does not build:\n{printable(build.message)}")
    found = events(build.executable, [*choices.runner_arguments(runtime), "--list"])
    return sorted((each for each in found if isinstance(each, Listed)), key=lambda each: each.case)


def run_conform(choices: Choices) -> bool:
    """Whether every outcome was the expected one, or has been written down as such."""
    notices, console = _notices(), Console(highlight=False, soft_wrap=True)
    runtimes = select_runtimes(choices.runtimes or DEFAULT_RUNTIMES, choices.zig)
    if any(runtime.built_in == _NO_IO for runtime in runtimes):
        raise InputError(f"{_NO_IO} is no std.Io, so there is nothing to check. Leave it out.")
    _check_files(choices, runtimes)
    builds = _build(notices, runtimes, choices.mode)
    candidates = [Candidate(*pair, choices) for pair in zip(runtimes, builds, strict=True)]
    run = _run_record(candidates, choices)
    for note in run.notes:
        notices.print(Text(f"Note: {printable(note)}", "yellow"))

    with ResultsWriter(choices.out, run, choices.if_exists) as writer:
        try:
            for candidate in candidates:
                _run_cases(notices, candidate, writer)
        except KeyboardInterrupt:
            notices.print(Text(f"\n{_count(candidates, 'finished case')} in {choices.out}"))
            raise
    if choices.junit:
        write_junit(choices.junit, candidates, writer.run)

    if choices.coverage:
        terminal.print_coverage(console, candidates, choices.verbose)
    terminal.print_matrix(console, candidates)
    terminal.print_details(console, candidates, choices.verbose)
    terminal.print_tally(console, candidates)
    notices.print(Text(f"{_count(candidates, 'case')} in {choices.out}"))
    if choices.write_expect and candidates[0].start:
        notices.print(
            Text(f"{choices.write_expect} now expects these outcomes. Check its reasons.")
        )
        return True
    return not any(candidate.unexpected for candidate in candidates)


def _notices() -> Console:
    return Console(stderr=True, highlight=False, soft_wrap=True)


def _count(candidates: Sequence[Candidate], noun: str) -> str:
    return counted(sum(len(candidate.verdicts) for candidate in candidates), noun)


def _check_files(choices: Choices, runtimes: Sequence[RuntimeSource]) -> None:
    """Finds out before the builds what would otherwise lose the run's results, or a user's file."""
    if choices.write_expect and len(runtimes) > 1:
        raise InputError("--write-expect writes one runtime's file. Name one with --runtime.")
    if choices.expect and not os.path.exists(choices.expect):
        raise InputError(f"{choices.expect}: no such file. --write-expect makes one.")
    if choices.if_exists == "refuse" or os.path.isdir(choices.out):
        check_free(choices.out)
    read = [choices.expect, *(runtime.expectations for runtime in runtimes)]
    taken = {os.path.realpath(path): "the expectations" for path in read if path}
    if choices.write_expect:
        taken[os.path.realpath(choices.write_expect)] = "the expectations"
        _check_writable("--write-expect", choices.write_expect)
    for flag, path in (("--out", choices.out), ("--junit", choices.junit)):
        if path and (holder := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise InputError(f"{flag} and {holder} are both {path}. Give {flag} another file.")
        if path:
            _check_writable(flag, path)


def _check_writable(flag: str, path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give {flag} the name of a file.")
        if path.is_file():
            path.open("a").close()
        elif not path.exists():
            nearest = next(folder for folder in path.absolute().parents if folder.exists())
            tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        problem = f"Cannot write {path}: {error.strerror}."
        raise InputError(f"{problem} Give {flag} another place.") from error


def _build(
    notices: Console, runtimes: Sequence[RuntimeSource], mode: Mode
) -> list[Built | BuildFailure]:
    label = Text(f"Building {', '.join(runtime.name for runtime in runtimes)}")
    if not notices.is_interactive:
        notices.print(label)
    with notices.status(label):
        return build_all(runtimes, "conformance", mode)


def _run_record(candidates: Sequence[Candidate], choices: Choices) -> Run:
    infos = {candidate.name: candidate.info for candidate in candidates}
    return Run(
        seed=choices.seed,
        command=shlex.join(["iobench", *map(redact, sys.argv[1:])]),
        iobench=importlib.metadata.version("iobench"),
        commit=next((info.commit for info in infos.values() if info.commit), None),
        host=machine.describe(Path(tempfile.gettempdir())),
        runtimes=infos,
        notes=[*map(redact, _notes(candidates))],
    )


def _notes(candidates: Sequence[Candidate]) -> Iterator[str]:
    if problem := machine.io_uring_problem():
        yield f"io_uring is not available: {problem}. Runtimes may use another backend."
    for candidate in candidates:
        if candidate.start and candidate.start.note:
            yield f"{candidate.name}, {candidate.start.note}"


def _run_cases(notices: Console, candidate: Candidate, writer: ResultsWriter) -> None:
    total = candidate.start.cases if candidate.start else 0
    if total and not notices.is_interactive:
        notices.print(Text(f"Running {counted(total, 'case')} on {candidate.name}"))
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[unexpected]} unexpected"),
        console=notices,
        transient=True,
    )
    task = progress.add_task(candidate.name, total=total, unexpected=0)
    with progress if notices.is_interactive else nullcontext():
        for verdict in candidate.run():
            writer.write(verdict.record)
            progress.update(task, advance=1, unexpected=len(candidate.unexpected))
