"""`iobench fuzz`."""

import secrets
from pathlib import Path
from typing import Any

import click

from iobench.build.selection import select_runtimes
from iobench.commands._gate_options import Parsed
from iobench.commands._options import mode_option, new_results_path, runtime_option, zig_option
from iobench.fuzz.recording import search_and_record
from iobench.fuzz.search import Settings
from iobench.gate.settings import parse_budget
from iobench_analysis.errors import InputError

_PATH = click.Path(path_type=Path)


@click.command()
@runtime_option
@click.option("--against", metavar="R", help="The reference runtime.  [default: threaded]")
@click.option(
    "--budget",
    "budget_s",
    type=Parsed("time", parse_budget),
    help="How long to search on each runtime.  [default: 1min, or no limit with --programs]",
)
@click.option(
    "--programs", type=click.IntRange(1, 2**53), metavar="N", help="Stop after N programs."
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**53),
    metavar="N",
    help="Which programs are generated.  [default: a random seed]",
)
@mode_option(Settings.mode)
@zig_option
@click.option(
    "--expect",
    type=_PATH,
    metavar="FILE",
    help="The file that lists known findings.  [default: each runtime's own expectations]",
)
@click.option(
    "--out",
    type=_PATH,
    metavar="FILE",
    help="The results file, which must be new.  [default: results/fuzz-TIME.jsonl]",
)
@click.option("--append", is_flag=True, help="Add this run to the results in --out.")
@click.option(
    "--save",
    type=_PATH,
    metavar="DIR",
    help="Where standalone programs are written.  [default: beside the results file]",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 64),
    metavar="N",
    help="How many programs run at once.  [default: one for each core, at most 16]",
)
@click.option("--fail-fast", is_flag=True, help="Stop at a runtime's first new finding.")
def command(
    runtimes: tuple[str, ...],
    against: str | None,
    seed: int | None,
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
    out = out or new_results_path("fuzz-")
    is_stream = out.exists() and not out.is_file()
    settings = Settings(
        seed=secrets.randbits(32) if seed is None else seed,
        save=save or (Path("fuzz-findings") if is_stream else out.parent / f"{out.stem}-findings"),
        against=references[0],
        **options,
    )
    if search_and_record(selected, settings, out, "append" if append else "refuse"):
        raise SystemExit(1)
