import pytest

from iobench_analysis.results.reader import read_results


@pytest.fixture
def conform(iobench, tmp_path):
    """Runs `iobench conform`. The result also has `run`, and `cases` by runtime and name."""
    calls = []

    def run(*arguments, **options):
        calls.append(out := tmp_path / f"run-{len(calls)}.jsonl")
        done = iobench("conform", "--out", out, *arguments, **options)
        done.shown = done.stdout + done.stderr
        if out.exists():
            (results,) = read_results(out).runs
            done.run = results.run
            done.cases = {(case.runtime, case.case): case for case in results.stored.cases}
        return done

    return run
