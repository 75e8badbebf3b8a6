"""`iobench profile`."""

from pathlib import Path
from typing import Any

import click

from iobench.commands import _options as shared
from iobench.commands._program_options import program_options


@click.command()
@shared.runtime_option
@click.option("--scenario", metavar="S", help="A scenario's name, or a .zig file of your own.")
@program_options
@shared.param_option(help="Set a parameter.")
@shared.threads_option(1)
@click.option(
    "--memory",
    is_flag=True,
    help="Find the functions that touch new memory, and not the slow ones.",
)
@click.option(
    "--keep-binary",
    is_flag=True,
    help="Also save each executable, with its symbols, for a debugger.",
)
@shared.zig_option
@shared.mode_option("fast")
@shared.folder_option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the flame graph and the stacks.  [default: results/profile-TIME]",
)
@shared.markdown_option
def command(out: Path | None, markdown: Path | None, memory: bool, **options: Any) -> None:
    """Show where a runtime's time goes on one workload, or why two runtimes differ.

    This counts CPU time, context switches, page faults, allocations and system calls for each
    operation, and samples the call stacks. With two runtimes, it says what the slower one spends
    more on. System calls need strace, and stacks need perf. Without them, you get the rest.

    Your own program or scenario runs on threaded by default, and the time is charged to your
    functions.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from iobench.commands._output import show
    from iobench.profile.run import ProfileOptions, run_profile
    from iobench_analysis.results.output import check_writable

    if bool(options["scenario"]) == bool(options["program"]):
        raise click.UsageError("Give either --scenario or --program.")
    if not (options["runtimes"] or options["program"] or options["scenario"].endswith(".zig")):
        raise click.UsageError("Give --runtime once, or twice to compare two runtimes.")
    out = out or shared.new_results_path("profile-").with_suffix("")
    check_writable(markdown, "--markdown")
    chosen = ProfileOptions(subject="memory" if memory else "time", **options)
    show(run_profile(chosen, out), markdown)
