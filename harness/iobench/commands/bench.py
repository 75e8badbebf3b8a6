"""`iobench bench`."""

import secrets
from pathlib import Path

import click

from iobench.build.programs import Mode
from iobench.commands._options import mode_option, new_results_path, runtime_option, zig_option
from iobench.inputs.quantities import QuantityError, Unit, parse_quantity, spell_quantity
from iobench.measure.presets import PRESETS
from iobench.measure.workload import Settings
from iobench.process.budget import Budget
from iobench_analysis.results.output import IfExists
from iobench_analysis.results.text import counted


class _Quantity(click.ParamType[int]):
    def __init__(self, unit: Unit, least: int, most: int) -> None:
        self.name = {"count": "n", "bytes": "size", "duration": "time"}[unit]
        self._unit, self._least, self._most = unit, least, most

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        try:
            number = parse_quantity(str(value), self._unit)
        except QuantityError as error:
            self.fail(f"{value!r} {error}.")
        if not self._least <= number <= self._most:
            least, most = (spell_quantity(each, self._unit) for each in (self._least, self._most))
            self.fail(f"{value!r} is not between {least} and {most}.")
        return number


@click.command()
@runtime_option
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    metavar="S",
    help="A name from `iobench list`, or a .zig file of your own. May be repeated.  [default: all]",
)
@click.option(
    "--param",
    "params",
    multiple=True,
    metavar="KEY=VALUE",
    help="Hold a parameter at a value, such as tasks=50k, duration=10s or block=512K."
    " Repeat a key to sweep it.",
)
@click.option(
    "--fio-job",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Take the file workloads from a fio job file, and run them on direct and on fio.",
)
@click.option(
    "--threads",
    type=_Quantity("count", 1, 1024),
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
    type=_Quantity("count", 1, 100_000),
    help="The number of rounds, in place of the preset's.",
)
@zig_option
@mode_option("fast")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The results file, which must be new.  [default: results/bench-TIME.jsonl]",
)
@click.option("--append", is_flag=True, help="Add this run to the results in --out.")
@click.option(
    "--dir",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder on the disk that the file scenarios should use.  [default: that of --out]",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**53), help="For the order of turns.  [default: random]"
)
@click.option(
    "--timeout",
    type=_Quantity("duration", 10**6, 24 * 3600 * 10**9),
    help="How long a worker may take to answer.  [default: 30s + 5 times the scenario's estimate]",
)
@click.option("--max-threads", type=_Quantity("count", 1, 10**7), help="Lower the thread budget.")
@click.option(
    "--max-memory", type=_Quantity("bytes", 2**20, 2**50), help="Lower the memory budget."
)
@click.option("--verbose", is_flag=True, help="End with the figures of every workload.")
def command(
    runtimes: tuple[str, ...],
    scenarios: tuple[str, ...],
    params: tuple[str, ...],
    fio_job: Path | None,
    threads: tuple[int, ...],
    preset: str,
    rounds: int | None,
    zig: str | None,
    mode: Mode,
    out: Path | None,
    append: bool,
    folder: Path | None,
    seed: int | None,
    timeout: int | None,
    max_threads: int | None,
    max_memory: int | None,
    verbose: bool,
) -> None:
    """Measure runtimes on scenarios, and compare them.

    The default runtimes are threaded, evented, coro and std-evented, with direct and fio on the
    file scenarios. go and tokio may be named too, as yardsticks. Samples are written as they come,
    so an interrupted run keeps what it finished.

    Exit status 1 means that a runtime gave a wrong answer, crashed, hung or did not build.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from rich.console import Console

    from iobench.bench.run import Request, run_bench
    from iobench_analysis.report.terminal import print_summary

    out = out or new_results_path("bench-")
    if_exists: IfExists = "append" if append else "refuse"
    settings = Settings(
        PRESETS[preset],
        max(threads, default=1),
        secrets.randbits(32) if seed is None else seed,
        folder or (Path() if out.exists() and not out.is_file() else out.parent),
        rounds,
        timeout and timeout / 1e9,
        mode,
    )
    request = Request(runtimes, scenarios, params, zig, out, if_exists, threads, fio_job)
    results, as_expected = run_bench(request, settings, Budget.of_host(max_threads, max_memory))
    print_summary(Console(highlight=False), results.run, results.samples, verbose=verbose)
    click.echo(f"\n{counted(len(results.samples), 'sample')} in {out}", err=True)
    if not as_expected:
        raise SystemExit(1)
