"""What a score counts, and what it leaves out."""

import random
from pathlib import Path

import pytest

import iobench_analysis
from iobench_analysis.compare.overall import NOISE, rankings, uses

RELEASED = Path(__file__).parent / "data" / "released-2bcfb0b.jsonl.gz"
STALL = {"headline": "reply_delay_ns", "group": "tasks"}
SLEEP = {"headline": "wall_ns", "group": "tasks"}


def uses_of(path):
    summary = iobench_analysis.summarize(path)
    return {use.name: use for use in uses(summary, rankings(summary))}


@pytest.fixture
def card(saved):
    return lambda: uses_of(saved())


def both(records, scenario, factor, params=None):
    """`b` takes `factor` times as long as `a`."""
    records.timed("a", scenario, records.near(100), params)
    return records.timed("b", scenario, records.near(100 * factor), params)


def test_a_long_sweep_weighs_as_much_as_one_workload(records, card):
    both(records.run(), "short", 1.5)
    for n in range(16):
        both(records, "long", 6, {"n": n})
    assert card()["tasks"].results["b"].score == pytest.approx(3)


@pytest.mark.parametrize("count", [3, 5, 11])
@pytest.mark.parametrize("extreme", [5, 500])
def test_one_scenario_cannot_move_the_score_but_is_named(count, extreme, records, card, pages):
    both(records.run(), "odd", extreme)
    for n in range(count - 1):
        both(records, f"s{n}", 1.5)
    result = card()["tasks"].results["b"]
    assert (result.score, result.worst.factor) == pytest.approx((1.5, extreme))
    assert f"| b | 1.50×<br>odd {extreme}" in pages()["index"]


def test_a_workload_that_is_noise_is_in_no_score_and_is_nobodys_worst(records, card, pages):
    both(both(records.run(), "s", 1.2), "t", 1.2)
    records.timed("a", "wild", [100, 900, 80, 2000, 150, 90])
    records.timed("b", "wild", [700, 100, 1500, 300, 2500, 800])
    tasks = card()["tasks"]
    assert [tasks.omission(each) for each in tasks.rankings] == ["", "", NOISE]
    assert (tasks.results["b"].score, tasks.results["b"].worst.factor) == pytest.approx((1.2, 1.2))
    assert NOISE in pages()["use-tasks"]


def noisy_tie(records, params, swing):
    """Both medians are 100."""
    rounds = [100 * swing**power for power in (1, -1, 0.5, -0.5, 1, -1)]
    records.timed("a", "s", rounds, params)
    return records.timed("b", "s", [10_000 / each for each in rounds], params)


@pytest.mark.parametrize(
    ("loss", "swing", "omission", "score"),
    [(4, 1.2, "", 2), (4, 3, NOISE, 4), (1.1, 1.2, NOISE, 1.1)],
)
def test_a_noisy_tie_counts_only_where_its_absence_would_overstate_a_loss(
    loss, swing, omission, score, records, card
):
    noisy_tie(both(records.run(), "s", loss, {"threads": 1}), {"threads": 2}, swing)
    tasks = card()["tasks"]
    tie = tasks.rankings[1]
    assert tie.is_noise
    assert (tasks.omission(tie), tasks.by_threads()[2].omission(tie)) == (omission, omission)
    assert tasks.results["b"].score == pytest.approx(score, rel=0.02)


def test_a_scenario_that_is_all_noise_is_in_no_score_however_long_its_sweep(records, card):
    both(records.run(), "t", 2)
    for n in range(16):
        noisy_tie(records, {"n": n}, 1.2)
    assert [each.section.scenario for each in card()["tasks"].counted] == ["t"]


def test_noise_among_the_leaders_does_not_hide_a_clear_loss(records, card):
    records.run().timed("a", "s", [100, 300, 80, 200, 150, 90])
    records.timed("b", "s", [250, 100, 200, 110, 300, 120]).timed("slow", "s", [20_000] * 6)
    results = card()["tasks"].results
    assert results["slow"].worst.factor > 100 and results["b"].worst is None


def test_a_close_tie_is_a_result_and_counts(records, card):
    records.run().timed("a", "s", [100, 104, 97, 103, 99, 101])
    records.timed("b", "s", [103, 99, 102, 100, 104, 100])
    tasks = card()["tasks"]
    assert (len(tasks.counted), tasks.leaders, tasks.results["b"].worst) == (1, ["a", "b"], None)


def test_latency_from_a_client_without_a_core_is_in_no_score(records, card):
    records.run(scenarios={"s": {"headline": "latency_typical_p99_ns"}})
    for threads in (1, 2):
        for name, ns in (("a", 100), ("b", 200 * threads)):
            records.timed(name, "s", [1] * 6, {"threads": threads}, latency_typical_p99_ns=ns)
            for sample in records[-6:]:
                sample["details"] = {"client_has_a_core": threads == 1}
    assert card()["tasks"].results["b"].score == pytest.approx(2)


@pytest.mark.parametrize("length", [10**8, 10**10])
def test_a_stall_is_a_property_whatever_its_length(length, records, card, pages):
    both(records.run(scenarios={"stall": STALL}), "s", 2)
    for threads in (1, 2):
        for name, delay in (("a", length), ("b", 5e6 / threads), ("c", length / threads**9)):
            params = {"length": length, "threads": threads}
            records.timed(name, "stall", [1] * 6, params, reply_delay_ns=delay)
    assert [card()["tasks"].results[name].score for name in "ab"] == pytest.approx([1, 2])
    said = pages()
    answers = "| a | no |\n| b | yes, 5.00 ms |\n| c | in 1 of 2 workloads |"
    assert "Keeps serving beside a blocked or busy task" in said["index"]
    assert answers in said["index"]
    assert "×" not in said["scenario-stall"]


@pytest.mark.parametrize(("stalled", "holds"), [(1, "yes"), (2, "no")])
def test_a_property_forgives_one_round_in_six(stalled, holds, records, saved):
    records.run(scenarios={"stall": STALL})
    for number in range(6):
        metrics = {"reply_delay_ns": 100 if number < stalled else 1}
        records.sample("a", "stall", {"length": 100}, round=number, metrics=metrics)
    assert list(iobench_analysis.load_medians(saved())["rank"]) == [holds]


def sleeping(records, name, fixed, each, most=10_000):
    for tasks in (100, 1000, 10_000):
        if tasks > most:
            records.sample(name, "sleep", {"tasks": tasks}, outcome="limit")
            continue
        memory = {"peak_rss_bytes": fixed + each * tasks, "peak_sleeping_tasks": tasks}
        records.timed(name, "sleep", records.near(1e9 + each), {"tasks": tasks}, **memory)


@pytest.mark.parametrize("fixed", [2**20, 2**26])
def test_memory_is_what_a_task_adds_and_the_fixed_cost_stands_once(fixed, records, card, pages):
    records.run(scenarios={"sleep": SLEEP})
    sleeping(records, "a", 2**20, 4096)
    sleeping(records, "b", fixed, 8192, most=1000)
    for name, peak in (("a", 2**20), ("b", fixed)):
        records.timed(name, "s", records.near(100), peak_rss_bytes=peak)
    memory = card()["memory"]
    assert [memory.results[name].score for name in "ab"] == pytest.approx([1, 2])
    assert [each.section.scenario for each in card()["tasks"].counted] == ["s"]
    said = pages()
    assert "memory per sleeping task is 4.00 KiB on a and 8.00 KiB on b" in said["index"]
    assert f"| b | {fixed / 2**20:.1f}" in said["use-memory"].partition("Fixed cost")[2]
    assert "--param tasks=100 --param tasks=1000 " in said["scenario-sleep"]


def test_memory_is_not_taken_from_tasks_that_never_slept_at_once(records, card):
    records.run(scenarios={"sleep": SLEEP})
    sleeping(records, "a", 2**20, 4096)
    sleeping(records, "b", 2**20, 8192)
    for sample in records[-7:]:
        sample["metrics"]["peak_sleeping_tasks"] = 4000
    assert card()["memory"].results["b"].score == pytest.approx(2)


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_of_a_runtime_shares_its_score_and_its_lead(seed, records, card):
    chance = random.Random(seed)
    records.run()
    for scenario in range(6):
        for name, level in (("a", 100), ("copy", 100), ("slow", 130)):
            times = [level * chance.lognormvariate(0, 0.05) for _ in range(7)]
            records.timed(name, f"s{scenario}", times)
    tasks = card()["tasks"]
    assert tasks.results["a"].score == pytest.approx(tasks.results["copy"].score, rel=0.05)
    assert tasks.leaders == ["a", "copy"]


def test_yardsticks_have_no_row_in_the_scorecard_but_stand_behind_it(records, pages):
    both(records.run(runtimes={"go": {"yardstick": True}}), "s", 2)
    records.timed("go", "s", records.near(50))
    assert "\n| go" not in pages()["index"]
    assert "| 0.50×<br>50.0 ns |" in pages()["use-tasks"]


def test_the_released_run_is_scored_without_its_noise_and_its_constants():
    found = uses_of(RELEASED)
    counted = {each.section.scenario for use in found.values() for each in use.counted}
    assert counted.isdisjoint({"echo-latency", "http-latency", "stall", "lateness", "portscan"})
    scores = {name: round(use.results["zio"].score, 2) for name, use in found.items()}
    assert scores == {
        "tasks": 1.55,
        "servers": 1.18,
        "files": 2.42,
        "processes": 1.28,
        "memory": 1.01,
    }
    assert found["tasks"].results["zio"].worst.section.scenario == "fork-join"
