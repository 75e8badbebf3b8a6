"""Builds results by hand, so that each test knows the right answer."""

import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from iobench.cli import main
from iobench_analysis.document import markdown
from iobench_analysis.report.content import Content, Images
from iobench_analysis.report.pages import all_pages
from iobench_analysis.results.reader import read_results

HOST = {"cpu": "Test CPU", "cores": 2, "virtualisation": "kvm", "disk": {"kind": "virtio"}}
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Records(list):
    """The lines of a results file. Each method adds some and returns the list."""

    def run(self, **fields):
        count = sum(record["kind"] == "run" for record in self)
        time = f"2026-01-01T{count // 60:02}:{count % 60:02}:00Z"
        self.append(
            {"kind": "run", "format": 1, "id": f"run{count}", "time": time, "host": HOST} | fields
        )
        return self

    def timed(self, runtime, scenario, times, params=None, **metrics):
        for number, time in enumerate(times):
            self.sample(runtime, scenario, params, round=number)
            self[-1]["metrics"] = {"wall_ns": time, "ops": 1} | metrics
        return self

    def sample(self, runtime, scenario, params=None, **fields):
        named = {"runtime": runtime, "scenario": scenario, "params": params or {}}
        self.append({"kind": "sample", **named, "outcome": "ok"} | fields)
        return self

    def case(self, runtime, case, outcome, **fields):
        self.append({"kind": "case", "runtime": runtime, "case": case, "outcome": outcome} | fields)
        return self

    def text(self):
        return "".join(json.dumps(record) + "\n" for record in self)

    def save(self, path):
        path.write_text(self.text())
        return path

    @staticmethod
    def near(value, rounds=7, seed=0):
        """Values within 2% of `value`, whose median is `value`."""
        factors = [1 + 0.04 * (place / (rounds - 1) - 0.5) for place in range(rounds)]
        random.Random(seed).shuffle(factors)
        return [value * factor for factor in factors]


@pytest.fixture(scope="session")
def new_records():
    return Records


@pytest.fixture
def records():
    return Records()


@pytest.fixture
def saved(records, tmp_path):
    """Saves `records` as they are when it is called."""
    return lambda name="results.jsonl": records.save(tmp_path / name)


@pytest.fixture(scope="session")
def pages_of():
    """By page, the text of a file's report, without its links."""

    def texts(path):
        pages = all_pages(Content(read_results(path)), Images())
        found = {page.address.page: markdown.render(page.blocks, None) for page in pages}
        return {name: text.replace("\\", "").replace("\xa0", " ") for name, text in found.items()}

    return texts


@pytest.fixture
def pages(saved, pages_of):
    return lambda: pages_of(saved())


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, which spares each test the import of matplotlib."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def program():
    """The path of an external program. Skips the test if it is not installed."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return lambda name: shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = os.environ.get("IOBENCH_CHROMIUM") or next(found, None)
    if not path:
        pytest.skip("Chromium is not installed; IOBENCH_CHROMIUM can name one")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def imported(cli, tmp_path):
    """Imports texts as files. Gives the one run, or the error message."""

    def run(*texts, options=(), status=0):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        (tmp_path / "r.jsonl").unlink(missing_ok=True)
        result = cli("import", *paths, *options, "--out", tmp_path / "r.jsonl", status=status)
        if status:
            assert not (tmp_path / "r.jsonl").exists()
            return result.stderr
        (found,) = read_results(tmp_path / "r.jsonl").runs
        assert not found.run.interleaved
        return found

    return run
