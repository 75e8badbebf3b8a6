"""`iobench bisect` on real commits."""

import contextlib

import pytest
from click.testing import CliRunner

from iobench.bisect import run as bisect_run
from iobench.cli import main
from iobench.gate.git import Repository

CASE = "--case sleep/is-never-short"


def bisect(repository, options):
    arguments = ["bisect", "--runtime=mine.zig", "--mode=debug", *options.split()]
    with contextlib.chdir(repository.root):
        return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture
def history(planted, new_repository):
    """The fault arrives in `culprit`, two commits after one that does not build."""
    repository = new_repository()
    texts = {tag: planted.git("show", f"{tag}:mine.zig") + "\n" for tag in ("good", "bad")}
    repository.commit({"mine.zig": texts["good"]}, "good")
    repository.commit({"mine.zig": texts["good"]})
    repository.commit({"mine.zig": "pub const run = missing;\n"})
    repository.commit({"mine.zig": texts["good"]})
    repository.commit({"mine.zig": texts["bad"]}, "culprit")
    return repository.commit({"mine.zig": texts["bad"]})


def test_it_names_the_commit_that_broke_a_scenario_and_resumes(history, monkeypatch):
    options = "--good good --scenario sleep --param tasks=5 --threads 1"
    (history.root / "mine.zig").write_text("// Work in progress.\n")
    before = history.git("status", "--porcelain"), history.git("reflog")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(bisect_run.Probe, "estimate", interrupt)
        assert bisect(history, f"{options} --threshold 1000").exit_code == 130
    monkeypatch.delattr(bisect_run, "_compare_ends")
    done = bisect(history, f"{options} --threshold 1000")
    assert done.exit_code == 0, done.output
    assert "Resuming after 1 measurement" in done.output
    assert "skipped, because it does not build" in done.output
    culprit = history.git("rev-parse", "culprit")[:12]
    assert done.stdout.splitlines()[-1] == f"Commit {culprit} (A change) broke sleep."
    assert (history.git("status", "--porcelain"), history.git("reflog")) == before


@pytest.mark.full
@pytest.mark.parametrize(
    ("options", "effect"), [(CASE, "broke mine: case"), ("--scenario pingpong --threads 1", "made")]
)
def test_it_names_the_commit_of_a_case_or_a_cost(history, options, effect):
    done = bisect(history, f"--good good {options}")
    assert done.exit_code == 0, done.output
    culprit = history.git("rev-parse", "culprit")[:12]
    assert done.stdout.splitlines()[-1].startswith(f"Commit {culprit} (A change) {effect}")


@pytest.mark.full
def test_a_range_and_no_difference_have_statuses_of_their_own(planted, history):
    ranged = bisect(planted, f"--good good --bad bad {CASE}")
    assert ranged.exit_code == 3
    assert ranged.stdout.splitlines()[-1].startswith("Only a range was found: the 2 commits")
    assert bisect(history, f"--good good --bad culprit~1 {CASE}").exit_code == 1
    never_good = bisect(history, f"--good culprit {CASE}")
    assert never_good.exit_code == 2
    assert "No conformance case passes on either side" in never_good.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--good godo", "The nearest ref is 'good'"),
        ("--good bad --bad good", "Did you swap them?"),
        ("--good bad --bad bad", "the same commit"),
        (f"--good good --scenario sleep {CASE}", "either --scenario or --case"),
    ],
)
def test_bad_input_is_refused(planted, options, message):
    done = bisect(planted, options)
    assert done.exit_code == 2
    assert message in done.output


def test_a_merged_branch_is_one_commit_unless_the_good_one_is_on_it(new_repository):
    repository = new_repository().commit({"a": "0"}, "root")
    repository.git("switch", "--create", "side")
    repository.commit({"b": "1"}, "side1").commit({"b": "2"}, "side2")
    repository.git("switch", "main")
    repository.commit({"a": "1"}, "main1")
    repository.git("merge", "side", "--message", "Merge %s\n\nA body")

    def ids(*refs):
        return [repository.git("rev-parse", ref) for ref in refs]

    for refs in (("root", "main1", "HEAD"), ("side1", "side2", "HEAD")):
        line = Repository(repository.root).line_of_descent(*ids(refs[0], "HEAD"))
        assert [commit.id for commit in line] == ids(*refs)
        assert line[-1].subject == "Merge %s"
    assert Repository(repository.root).line_of_descent(*ids("side1", "main1")) == []
