import shlex
import shutil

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


@pytest.fixture
def replay_of():
    """The arguments of the first command that a run has printed for a test's full name."""

    def replay_of(done, runtime, case):
        commands = (shlex.split(line)[3:] for line in done.stdout.splitlines() if "rerun: " in line)
        return next(words for words in commands if runtime in words and case in words)

    return replay_of


@pytest.fixture
def planted(tmp_path):
    """Writes all.zig, which has a folder's files in `bugs`, and their repairs in `mended`."""

    def planted(folder):
        bugs = shutil.copytree(folder, tmp_path / "bugs")
        (mended := tmp_path / "mended").mkdir()
        names = sorted(file.name for file in bugs.iterdir())
        for name in names:
            text = (bugs / name).read_text()
            (mended / name).write_text(text.replace("const fixed = false", "const fixed = true"))
        imports = (f'_ = @import("{to}/{name}");' for to in ("bugs", "mended") for name in names)
        (tmp_path / "all.zig").write_text(f"comptime {{ {' '.join(imports)} }}")
        return [name.removesuffix(".zig") for name in names]

    return planted
