"""Runs the searches, with findings going to the terminal and the results file as they come."""

import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

from iobench.build.runtime import RuntimeSource
from iobench.fuzz.fuzzer import Progress
from iobench.fuzz.search import Search, Settings, prepare_searches
from iobench.host.run_record import new_run
from iobench.notices import building, notice
from iobench_analysis.errors import InputError
from iobench_analysis.results.output import IfExists, check_writable, check_writable_folder
from iobench_analysis.results.text import printable
from iobench_analysis.results.writer import ResultsWriter

# Where progress cannot overwrite its line, as in CI.
_PROGRESS_PERIOD_S = 30


def search_and_record(
    runtimes: Sequence[RuntimeSource], settings: Settings, out: Path, if_exists: IfExists
) -> bool:
    """Returns whether something new was found. Ctrl-C is raised only if nothing was."""
    if settings.expect and not os.path.exists(settings.expect):
        raise InputError(f"{settings.expect}: no such file.")
    check_writable(out, "--out", if_exists=if_exists)
    check_writable_folder(settings.save, "--save")
    with building([runtime.name for runtime in runtimes]):
        searches = prepare_searches(runtimes, settings)
    infos = {search.runtime.name: search.info for search in searches}
    notes = [note for search in searches for note in search.notes]
    record = new_run(infos, settings.seed, Path(tempfile.gettempdir()), notes)
    with ResultsWriter(out, record, if_exists) as writer:
        try:
            for search in searches:
                _follow(search, writer)
        except KeyboardInterrupt:
            if not any(search.has_new_finding for search in searches):
                raise
        finally:
            writer.revise(case for search in searches for case in search.cases)
            notice(f"Wrote the results to {out}.")
            for search in searches:
                _add_build(search)
    return any(search.has_new_finding for search in searches)


def _add_build(search: Search) -> None:
    """The findings are safe by now, so a file that is in the way does not fail the run."""
    if not any("file" in case.details for case in search.cases):
        return
    folder, name = search.saved.output.path, search.runtime.name
    try:
        search.saved.write({})
        notice(f"In {folder}, `zig build NAME` runs the program NAME.zig on {name}.")
    except InputError as error:
        notice(f"The programs in {folder} have no build for {name}. {error}", "yellow")


def _follow(search: Search, writer: ResultsWriter) -> None:
    console = Console(highlight=False, soft_wrap=True)
    live = Live(console=console, transient=True)
    written, shown_at = 0, time.monotonic()
    with live if console.is_interactive else nullcontext():
        for event in search.run():
            for case in search.cases[written:]:
                writer.write(case)
            written = len(search.cases)
            if not isinstance(event, Progress):
                console.print(Text(printable(event.text)))
            elif console.is_interactive:
                live.update(Text(event.text))
            elif time.monotonic() - shown_at >= _PROGRESS_PERIOD_S:
                notice(event.text)
                shown_at = time.monotonic()
