import pytest

from iobench_analysis.results.reader import read_results


@pytest.fixture
def run(iobench, tmp_path):
    """The result also has `cases`, by runtime and by the test's own name."""
    calls = []

    def run(*arguments, on=(), **how):
        calls.append(out := tmp_path / f"run-{len(calls)}.jsonl")
        done = iobench(
            "test", *arguments, "--out", out, *(f"--runtime={each}" for each in on), **how
        )
        done.shown = done.stdout + done.stderr
        if out.exists():
            (results,) = read_results(out).runs
            done.cases = {(c.runtime, c.case.split(".test.")[-1]): c for c in results.stored.cases}
        return done

    return run
