"""`chaos` and `races` under `iobench test`: what they find, what they say, and that it replays."""

from pathlib import Path

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS

HERE = Path(__file__).parent
SEARCHED = HERE / "searched"
BOTH = ["chaos", "races"]
UPDATES = ["", " on its own Threaded", " on a thread", " without atomics"]


def lines(case, key):
    return "\n".join(case.details.get(key, []))


def test_failures_are_found_told_and_replayed(run, replay_of, monkeypatch):
    names = ["lost update", "race that", "locks in", "never come", "at once", "beside a child"]
    done = run(SEARCHED, *(f"--filter={name}" for name in names), "--verbose", on=BOTH)
    assert done.returncode == 1, done.shown
    on = {runtime: {n: c for (r, n), c in done.cases.items() if r == runtime} for runtime in BOTH}
    for how in UPDATES:
        case = on["chaos"][f"lost update{how}"]
        assert (case.outcome, case.details["schedule"].count(":")) == ("fail", 1), how
        assert "is stopped at searched.zig:" in lines(case, "story"), how
    assert "reads only" in lines(on["chaos"]["reads a message at once"], "story")

    assert on["chaos"]["race that does no harm"].outcome == "pass"
    assert on["races"]["lost update"].outcome == "pass"
    race = on["races"]["race that does no harm"]
    assert (race.outcome, race.message) == ("fail", "data race")
    assert lines(race, "stacks").count("increment (searched.zig:") == 2

    for name, waits in [("locks in two orders", 2), ("waits for bytes that never come", 1)]:
        case = on["chaos"][name]
        assert (case.outcome, case.message) == ("timeout", "deadlock: every task is waiting")
        assert lines(case, "stacks").count(" waits for a ") == waits
    assert "task 1 (spawned at searched.zig:" in lines(on["chaos"]["locks in two orders"], "stacks")

    assert on["chaos"]["fails beside a child"].details["uncontrolled"] == ["child_process"]
    assert done.stdout.count("A replay may differ, because the test depends on a child") == 1

    for runtime, name in [
        ("chaos", "lost update without atomics"),
        ("races", race.case.split(".")[-1]),
    ]:
        again = run(*replay_of(done, runtime, done.cases[runtime, name].case)).cases[runtime, name]
        assert again.details["schedules"] == 1
        assert (again.outcome, again.rerun) == ("fail", done.cases[runtime, name].rerun)

    words = replay_of(done, "chaos", done.cases["chaos", "lost update"].case)
    monkeypatch.setenv("NOISY", "1")
    assert "counting" in run(*words).cases["chaos", "lost update"].details["output"]
    schedule = words.index("--schedule") + 1
    assert run(*words[:schedule], "calm").returncode == 0
    damaged = run(*words[:schedule], "calm,0.1:walk=1")
    assert (damaged.returncode, "is not one that iobench printed" in damaged.stderr) == (2, True)


def test_sound_tests_pass_and_the_summary_names_each_limit(run, tmp_path, monkeypatch):
    monkeypatch.setenv("ELSEWHERE", str(tmp_path))
    done = run(SEARCHED, "--filter=sound", "--budget=1s", "--jobs=4", on=BOTH)
    assert done.returncode == 0, done.shown
    details = {n: case.details for (runtime, n), case in done.cases.items() if runtime == "chaos"}
    assert {case.outcome for case in done.cases.values()} == {"pass"}
    assert details["sound with one task"]["schedules"] == 1
    assert details["sound though it leaves a file"]["schedules"] > 2
    uncontrolled = {
        name: each["uncontrolled"] for name, each in details.items() if "uncontrolled" in each
    }
    assert uncontrolled == {"sound with a thread of C": ["thread"]}
    for limit in ("could not run twice", "passed only in real time", "ran in real time because"):
        assert f"On chaos, 1 test {limit}" in done.stdout


def test_a_schedule_needs_a_test_and_a_runtime_that_searches(run):
    for arguments in (["--runtime=chaos"], ["--case=x"]):
        done = run(SEARCHED, "--schedule=calm", *arguments)
        assert (done.returncode, "--schedule replays one test" in done.stderr) == (2, True)


@pytest.mark.full
@pytest.mark.parametrize("zig", SUPPORTED_VERSIONS)
def test_corners_give_no_false_alarm(run, zig):
    done = run(SEARCHED, "--case=*/corners.*", "--zig", zig, on=BOTH, timeout=900)
    failed = [key for key, case in done.cases.items() if case.outcome != "pass"]
    assert (len(done.cases), failed) == (24, [("races", "a sleep orders nothing")]), done.shown


@pytest.mark.full
def test_polling_for_ever_ends_long_before_the_time_limit(run):
    done = run(SEARCHED, "--filter=polls", "--time-limit=600", on=["chaos"], timeout=300)
    assert done.cases["chaos", "polls for ever"].message.startswith("no end in sight")


@pytest.mark.full
def test_jobs_repeats_and_shards_search_other_schedules(run, tmp_path):
    chosen = (SEARCHED, "--filter=lost update on a thread")
    seeds = set()
    for more in (["--jobs=3", "--budget=30s"], ["--repeat=3", "--shard=2/2"]):
        done = run(*chosen, *more, on=["chaos"])
        (case,) = done.cases.values()
        assert (done.returncode, case.outcome) == (1, "fail"), done.shown
        seeds.add(case.details["seed"])
    assert seeds == {0, 3}
    assert run(*chosen, "--write-expect", "known.txt", on=["chaos"]).returncode == 0
    assert run(*chosen, "--expect", tmp_path / "known.txt", on=["chaos"]).returncode == 0


@pytest.mark.full
@pytest.mark.parametrize("zig", SUPPORTED_VERSIONS)
def test_the_faults_of_std_are_found_where_they_are(run, zig):
    done = run(SEARCHED, "--filter=std:", "--zig", zig, on=["chaos"])
    outcomes = sorted(case.outcome for case in done.cases.values())
    assert outcomes == (["fail", "timeout"] if zig == "0.16.0" else ["pass", "pass"]), done.shown


@pytest.mark.full
@pytest.mark.parametrize("mode", ["safe", "fast"])
def test_an_optimised_build_is_searched_too(run, mode):
    done = run(
        SEARCHED,
        "--filter=on a thread",
        "--filter=sound spin",
        "--mode",
        mode,
        on=BOTH,
        timeout=900,
    )
    failed = [key for key, case in done.cases.items() if case.outcome != "pass"]
    assert failed == [("chaos", "lost update on a thread")], done.shown


@pytest.mark.full
def test_planted_bugs_are_found_and_their_repairs_pass(run, planted):
    names = planted(HERE / "bugs")
    # A budget that a loaded machine cannot make too short, and the default for the repairs.
    found = run("all.zig", "--case=*/bugs.*", "--budget=20s", on=["chaos"], timeout=1800)
    raced = run("all.zig", "--case=*/bugs.*", on=["races"], timeout=1800)
    missed = [
        case.case.split(".")[1]
        for (_, name), case in found.cases.items()
        if case.outcome == raced.cases["races", name].outcome == "pass"
    ]
    # This one needs a task to be 90 ms late.
    assert missed == ["connection_pool_timeout_drops_lease"], found.shown
    assert len(found.cases) == len(names) == 40
    repaired = run("all.zig", "--case=*/mended.*", on=BOTH, timeout=1800)
    assert (repaired.returncode, len(repaired.cases)) == (0, 2 * len(names)), repaired.shown
