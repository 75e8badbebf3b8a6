"""`iobench bench`."""

from pathlib import Path
from typing import Any

import click

from iobench.build.programs import Mode
from iobench.commands import _options as shared
from iobench.commands._program_options import program_options
from iobench.inputs.quantities import Unit, parse_quantity, spell_quantity
from iobench.measure.presets import PRESETS
from iobench.measure.workload import Settings
from iobench.process.budget import Budget
from iobench_analysis.results.text import counted


def _quantity(unit: Unit, least: int, most: int) -> shared.Parsed:
    def parse(text: str) -> int:
        if not least <= (number := parse_quantity(text, unit)) <= most:
            ends = (spell_quantity(each, unit) for each in (least, most))
            raise ValueError(f"is not between {' and '.join(ends)}")
        return number

    return shared.Parsed({"count": "n", "bytes": "size", "duration": "time"}[unit], parse)


@click.command()
@shared.runtime_option
@shared.scenario_option(
    help="A name from `iobench list`, or a .zig file of your own. May be repeated.  [default: all]"
)
@program_options
@shared.param_option(
    help="Hold a parameter at a value, such as tasks=50k, duration=10s or block=512K."
    " Repeat a key to sweep it."
)
@shared.file_option(
    "--fio-job",
    help="Take the file workloads from a fio job file, and run them on direct and on fio.",
)
@click.option(
    "--threads",
    type=_quantity("count", 1, 1024),
    multiple=True,
    help="How many threads run tasks, and how many cores each runtime gets. Repeat it to sweep."
    "  [default: 1, unless the preset sweeps them]",
)
@click.option(
    "--profile",
    "preset",
    type=click.Choice(list(PRESETS), case_sensitive=False),
    default="quick",
    show_default=True,
    help="The preset: which workloads to run, and for how many rounds.",
)
@click.option(
    "--rounds",
    type=_quantity("count", 1, 100_000),
    help="The number of rounds, in place of the preset's.",
)
@shared.zig_option
@shared.mode_option("fast")
@shared.results_option("results/bench-TIME.jsonl")
@shared.append_option
@click.option(
    "--dir",
    "folder",
    type=shared.EXISTING_FOLDER,
    help="A folder on the disk that the file scenarios, or a program's copy, should use."
    "  [default: that of --out; for a program, TMPDIR]",
)
@shared.random_seed_option(help="For the order of turns.  [default: random]")
@click.option(
    "--timeout",
    type=_quantity("duration", 10**6, 24 * 3600 * 10**9),
    help="How long a worker may take to answer.  [default: 30s + 5 times the scenario's estimate]",
)
@click.option("--max-threads", type=_quantity("count", 1, 10**7), help="Lower the thread budget.")
@click.option(
    "--max-memory", type=_quantity("bytes", 2**20, 2**50), help="Lower the memory budget."
)
@click.option("--verbose", is_flag=True, help="End with the figures of every workload.")
def command(
    preset: str,
    rounds: int | None,
    mode: Mode,
    out: Path | None,
    append: bool,
    folder: Path | None,
    seed: int,
    timeout: int | None,
    max_threads: int | None,
    max_memory: int | None,
    verbose: bool,
    **options: Any,
) -> None:
    """Measure runtimes on scenarios or on your own program, and compare them.

    The default runtimes are threaded, evented, coro and std-evented, with direct and fio on the
    file scenarios. go and tokio may be named too, as yardsticks. Samples are written as they come,
    so an interrupted run keeps what it finished.

    With --program, its main gets the Io of threaded, evented and coro in turn. It runs in a copy of
    its folder, and must do the same work on each as on threaded.

    Exit status 1 means that a runtime gave a wrong answer, crashed, hung or did not build.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from rich.console import Console

    from iobench.bench.run import Request, run_bench
    from iobench_analysis.report.terminal import print_summary

    out = out or shared.new_results_path("bench-")
    request = Request(out=out, if_exists="append" if append else "refuse", **options)
    settings = Settings(
        PRESETS[preset],
        max(request.threads, default=1),
        seed,
        folder or (Path() if out.exists() and not out.is_file() else out.parent),
        rounds,
        timeout and timeout / 1e9,
        mode,
        folder,
    )
    results, as_expected = run_bench(request, settings, Budget.of_host(max_threads, max_memory))
    print_summary(Console(highlight=False), results.run, results.samples, verbose=verbose)
    click.echo(f"\n{counted(len(results.samples), 'sample')} in {out}", err=True)
    if not as_expected:
        raise SystemExit(1)
