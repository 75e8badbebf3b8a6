"""Runs the real commands in this process, on debug builds."""

import contextlib
import itertools
import socket
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from iobench.cli import main
from iobench_analysis.results.reader import read_results


@dataclass
class Done:
    status: int
    output: str
    out: Path

    @property
    def results(self):
        return read_results(self.out).runs[-1]

    @property
    def last(self):
        """Each runtime's last sample."""
        return {sample.runtime: sample for sample in self.results.samples}

    @property
    def outcomes(self):
        return {name: sample.outcome for name, sample in self.last.items()}


@pytest.fixture
def run(tmp_path):
    numbers = itertools.count()

    def run(command, *arguments, cwd=tmp_path, **env):
        out = tmp_path / f"out-{next(numbers)}"
        ours = ["--mode=debug", *[f"--out={out}"] * (command != "bisect")]
        with contextlib.chdir(cwd):
            words = [command, *ours, *map(str, arguments)]
            result = CliRunner().invoke(main, words, env={"COLUMNS": "400", **env})
        assert "Traceback" not in result.output, result.output
        return Done(result.exit_code, result.output, out)

    return run


@pytest.fixture
def port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]
