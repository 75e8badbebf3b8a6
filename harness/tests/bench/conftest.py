"""Runs `iobench bench` on debug builds, and reads back what it wrote."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from iobench.cli import main
from iobench.fixtures import fio
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.records import Run, Sample


@dataclass
class Ran:
    status: int
    output: str
    out: Path
    run: Run | None
    samples: list[Sample]

    def of(self, runtime, scenario=None):
        return [
            sample
            for sample in self.samples
            if sample.runtime == runtime and scenario in (None, sample.scenario)
        ]

    def outcomes(self, runtime, scenario=None):
        return [sample.outcome for sample in self.of(runtime, scenario)]


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    """Takes options as one string, and paths as further arguments. The workers are real."""
    folder = tmp_path_factory.mktemp("results")
    numbers = itertools.count()

    def run(options, *more, out=None, env=None):
        out = out or folder / f"{next(numbers)}.jsonl"
        arguments = ["bench", "--mode=debug", "--out", out, *options.split(), *more]
        result = CliRunner().invoke(
            main,
            list(map(str, arguments)),
            env={"COLUMNS": "200", **(env or {})},
            catch_exceptions=False,
        )
        last = read_results(out).runs[-1] if result.exit_code in (0, 1) else None
        return Ran(
            result.exit_code, result.output, out, last and last.run, last.samples if last else []
        )

    return run


@pytest.fixture(scope="session")
def faulty():
    return Path(__file__).with_name("faulty.zig")


@pytest.fixture(scope="session")
def wrap_fio():
    """Gives an environment in which `script` runs first, and then the real fio under `launcher`."""

    def wrap(folder, script="", launcher=""):
        last = f'exec {launcher} "{fio.program()}" "$@"'
        (folder / "fio").write_text(f"#!/bin/sh\n{script}\n{last}\n")
        (folder / "fio").chmod(0o755)
        return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}

    return wrap
