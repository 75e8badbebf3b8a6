"""`iobench fuzz`."""

from pathlib import Path
from typing import Any

import click

from iobench.build.selection import select_runtimes
from iobench.commands import _options as shared
from iobench.fuzz.recording import search_and_record
from iobench.fuzz.search import Settings
from iobench.gate.settings import parse_budget
from iobench_analysis.errors import InputError


@click.command()
@shared.runtime_option
@click.option("--against", metavar="R", help="The reference runtime.  [default: threaded]")
@click.option(
    "--budget",
    "budget_s",
    type=shared.Parsed("time", parse_budget),
    help="How long to search on each runtime.  [default: 1min, or no limit with --programs]",
)
@shared.count_option("--programs", most=2**53, help="Stop after N programs.")
@shared.random_seed_option(help="Which programs are generated.  [default: a random seed]")
@shared.mode_option(Settings.mode)
@shared.zig_option
@shared.file_option(
    "--expect",
    help="The file that lists known findings.  [default: each runtime's own expectations]",
)
@shared.results_option("results/fuzz-TIME.jsonl")
@shared.append_option
@shared.folder_option(
    "--save", help="Where standalone programs are written.  [default: beside the results file]"
)
@shared.count_option(
    "--jobs",
    most=64,
    help="How many programs run at once.  [default: one for each core, at most 16]",
)
@click.option("--fail-fast", is_flag=True, help="Stop at a runtime's first new finding.")
def command(
    runtimes: tuple[str, ...],
    against: str | None,
    out: Path | None,
    append: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Look for faults in a runtime with generated programs.

    Sequential programs are compared with a reference, and concurrent ones are judged by
    invariants. Each finding is cut down to the fewest calls that show it, and saved as a standalone
    Zig program. Ctrl-C keeps what was found.

    Exit status 1 means a finding that the expectations do not list. Exit status 2 means bad input,
    a runtime that does not build or start, or a problem with this machine.
    """
    if not runtimes:
        raise InputError("Name the runtime to fuzz, for example with --runtime evented.")
    selected = select_runtimes(runtimes, options["zig"])
    references = select_runtimes([against], options["zig"]) if against else [None]
    if len(references) > 1:
        raise InputError(f"--against takes one runtime. Choose one variant: {against}:VARIANT.")
    out = out or shared.new_results_path("fuzz-")
    is_stream = out.exists() and not out.is_file()
    settings = Settings(
        save=save or (Path("fuzz-findings") if is_stream else out.parent / f"{out.stem}-findings"),
        against=references[0],
        **options,
    )
    if search_and_record(selected, settings, out, "append" if append else "refuse"):
        raise SystemExit(1)
