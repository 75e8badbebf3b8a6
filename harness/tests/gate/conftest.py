"""A user's repository with real commits, and the gate run in it on debug builds."""

import contextlib
import itertools
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from iobench.cli import main
from iobench_analysis.gate.verdict import judge_run
from iobench_analysis.results.reader import read_results

ADAPTER = Path(__file__).with_name("planted.zig").read_text()


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        settings = ["user.name=A", "user.email=a@example.invalid", "protocol.file.allow=always"]
        options = [word for each in settings for word in ("-c", each)]
        command = ["git", "-C", self.root, *options, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files, tag=None):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=A change")
        if tag:
            self.git("tag", tag)
        return self


@pytest.fixture
def new_repository(tmp_path):
    return lambda name="repository": Repository(tmp_path / name)


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """Has the tags `good`, `unbuildable` and `bad`, each with its own `mine.zig`."""
    repository = Repository(tmp_path_factory.mktemp("planted"))
    repository.commit({"mine.zig": ADAPTER}, "good")
    repository.commit({"mine.zig": "pub const run = missing;\n"}, "unbuildable")
    return repository.commit({"mine.zig": ADAPTER.replace("bad = false", "bad = true")}, "bad")


@dataclass
class Gated:
    status: int
    output: str
    out: Path

    @property
    def results(self):
        return read_results(self.out).runs[-1]

    @property
    def statuses(self):
        findings = judge_run(self.results).findings
        return {(each.label, each.metric): each.status for each in findings}


@pytest.fixture(scope="session")
def run_in(tmp_path_factory):
    """Takes a command and its options as one string, and anything odd as further arguments."""
    folder = tmp_path_factory.mktemp("results")
    numbers = itertools.count()

    def run(cwd, options, *more, out=None):
        out = out or folder / f"{next(numbers)}.jsonl"
        command, *arguments = options.split()
        mode = ["--mode=debug"] if command in ("gate", "calibrate") else []
        with contextlib.chdir(cwd):
            result = CliRunner().invoke(
                main,
                list(map(str, [command, *mode, "--out", out, *arguments, *more])),
                env={"COLUMNS": "300"},
                catch_exceptions=False,
            )
        return Gated(result.exit_code, result.output, out)

    return run
