"""The `run` line that opens the results of any command."""

import importlib.metadata
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from iobench.host import machine
from iobench.host.privacy import redact
from iobench_analysis.results.records import Run, RuntimeInfo


def new_run(
    runtimes: Mapping[str, RuntimeInfo], seed: int, folder: Path, notes: Iterable[str]
) -> Run:
    """`folder` is where the run keeps its files."""
    return Run(
        seed=seed,
        command=shlex.join(["iobench", *map(redact, sys.argv[1:])]),
        iobench=importlib.metadata.version("iobench"),
        commit=next((info.commit for info in runtimes.values() if info.commit), None),
        host=machine.describe(folder),
        runtimes=dict(runtimes),
        notes=[*map(redact, notes)],
    )
