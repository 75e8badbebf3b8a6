"""Ranks: their error rates on simulated rounds, and how they are shown."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import iobench_analysis
from iobench_analysis.compare.experiments import PORTSCAN, scan_gains
from iobench_analysis.stats.gaps import paired_gap, unpaired_gap
from iobench_analysis.stats.ranks import Rank, rank, shared_tail

NOISE = 0.03
# The larger run gives the figures in docs/method.md. `pytest -s` prints them.
trials = pytest.mark.parametrize("trials", [300, pytest.param(5000, marks=pytest.mark.full)])
rounds = pytest.mark.parametrize("rounds", [3, 6, 9])


def even(random, shape):
    return random.normal(0, NOISE, shape)


def uneven(random, shape):
    """The last runtime is ten times as noisy as the first."""
    return even(random, shape) * np.geomspace(0.3, 3, shape[0])[:, None]


def spiky(random, shape):
    """One sample in twenty takes up to three times as long."""
    return even(random, shape) + (random.random(shape) < 0.05) * random.uniform(0, 1.1, shape)


def share(holds, times, rounds, noise, trials, gap=paired_gap):
    """How often `holds` is true of the verdicts by pair, for runtimes with these true times."""
    random = np.random.default_rng(rounds)
    count = 0
    for _ in range(trials):
        logs = np.log(times)[:, None] + noise(random, (len(times), rounds))
        if gap is paired_gap:
            logs += random.normal(0, 0.2, rounds)
        order, rows = np.argsort(np.median(logs, axis=1)).tolist(), logs.tolist()
        gaps = {(a, b): gap(rows[b], rows[a]) for a, b in combinations(order, 2)}
        tail = shared_tail(gaps.values())
        count += holds({pair: rank(each, tail) for pair, each in gaps.items()})
    print(f" {count / trials:.1%}")
    return count / trials


def limit(trials):
    """5%, and two standard errors of the simulation."""
    return 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5


@trials
@rounds
@pytest.mark.parametrize(
    ("times", "noise", "gap"),
    [
        pytest.param([1] * 2, even, paired_gap, id="two"),
        pytest.param([1] * 6, even, paired_gap, id="six"),
        pytest.param([1] * 6, uneven, paired_gap, id="uneven"),
        pytest.param([1] * 6, spiky, paired_gap, id="spiky"),
        pytest.param([1, 1, 1, 1.1, 2, 30], even, paired_gap, id="three-of-six"),
        pytest.param([1] * 3, uneven, unpaired_gap, id="unpaired"),
    ],
)
def test_a_runtime_is_rarely_called_slower_than_its_equal(times, noise, gap, rounds, trials):
    def errs(ranks):
        return any(place is Rank.BEHIND and times[b] <= times[a] for (a, b), place in ranks.items())

    assert share(errs, times, rounds, noise, trials, gap) <= limit(trials)


@trials
@rounds
def test_runtimes_just_over_2_percent_apart_are_rarely_called_the_same(rounds, trials):
    times = [1, 1.021, 1.021, 1.021]

    def errs(ranks):
        return any(place is Rank.SAME and times[a] != times[b] for (a, b), place in ranks.items())

    assert share(errs, times, rounds, lambda *a: even(*a) / 6, trials) <= limit(trials)


@trials
@pytest.mark.parametrize(
    ("rounds", "noise", "least"),
    [
        (3, even, 0.6),
        (6, even, 0.98),
        (9, even, 0.98),
        (3, spiky, 0.4),
        (6, spiky, 0.75),
        (9, spiky, 0.88),
    ],
)
def test_a_runtime_that_is_15_percent_slower_is_found(rounds, noise, least, trials):
    def finds(ranks):
        return ranks.get((0, 1)) is Rank.BEHIND

    assert share(finds, [1, 1.15, 2, 30], rounds, noise, trials) >= least


@pytest.fixture
def medians(saved):
    return lambda: iobench_analysis.load_medians(saved()).set_index("runtime")


def test_a_noisy_baseline_does_not_make_the_others_tie(records, medians):
    records.run().timed("threaded", "s", [2300, 1900, 2700, 2400, 1800, 2600, 2200, 2900, 2000])
    records.timed("coro", "s", records.near(77, 9, 1)).timed("go", "s", records.near(97, 9, 2))
    assert dict(medians()["rank"]) == {"threaded": "", "coro": "fastest", "go": ""}


@pytest.mark.parametrize(
    ("workload", "leaders"),
    [
        ("spawn", {"evented"}),
        ("spawn-tree", {"evented"}),
        ("fan-in", {"evented", "coro"}),
        ("fan-out", {"evented", "coro"}),
        ("timeout-task", {"evented"}),
        ("timeout-wait", {"coro"}),
        ("echo", {"tokio", "coro"}),
        ("file-read", {"evented"}),
        ("file-write", {"evented"}),
    ],
)
def test_measured_rounds_whose_intervals_overlap_are_told_apart(
    workload, leaders, records, medians
):
    """Nanoseconds per operation from a real run. Overlapping intervals gave each more leaders."""
    measured = json.loads((Path(__file__).parent / "data" / "false-ties.json").read_text())
    records.run()
    for runtime, times in measured[workload].items():
        records.timed(runtime, "s", times)
    assert set(medians().query("standing != ''").index) == leaders


def test_the_reference_does_not_lose_to_an_equal_run_of_itself(records, medians):
    """Against the reference, the leader's interval excludes 1 and that of its copy is wide."""
    records.run(scenarios={"s": {"headline": "bytes_per_s"}})
    records.timed("fio", "s", records.near(100, 9, 1), bytes=1000)
    records.timed("fio-again", "s", [104, 85, 108, 86, 105, 110, 103, 102, 106], bytes=1000)
    records.timed("a", "s", records.near(90, 9, 2), bytes=1000)
    assert medians()["rank"]["fio"] == medians()["rank"]["fio-again"] == ""


def test_the_same_within_2_percent_is_kept_apart_from_noise(records, medians, saved, cli, tmp_path):
    drift = np.array([100, 140, 90, 120, 105, 95, 130])
    records.run().timed("a", "s", list(drift * 1.0)).timed("slow", "s", list(drift * 1.03))
    records.timed("b", "s", list(drift * [1.01, 1.012, 1.009, 1.01, 1.011, 1.01, 1.008]))
    records.timed("c", "s", list(drift * [0.8, 1.3, 1.1, 0.9, 1.2, 1.05, 1.0]))
    same, noisy = "same within 2%", "too noisy to tell"
    assert dict(medians()["rank"]) == {"a": same, "b": same, "c": noisy, "slow": ""}
    assert list(medians().standing) == ["tie", "tie", "tie", ""]
    cli("report", saved(), "--out", tmp_path / "out")
    page = (tmp_path / "out/scenario-s.html").read_text()
    table = page.partition("<table")[2].partition("</table")[0]
    assert (table.count(same), table.count(noisy)) == (1, 1)


def test_a_better_median_that_loses_round_by_round_crowns_neither(records, medians):
    records.run().timed("a", "s", [50, 60, 70, 100, 110, 120, 130, 140, 150, 160, 170])
    records.timed("b", "s", [55, 66, 77, 110, 121, 115, 143, 154, 165, 176, 187])
    records.timed("c", "s", [55, 66, 77, 110, 100, 115, 143, 154, 165, 176, 187])
    assert medians()["median"]["c"] < medians()["median"]["a"]
    assert medians()["rank"]["a"] == "too noisy to tell"
    assert medians().standing["a"] == medians().standing["c"] == "tie"


def test_a_figure_of_zero_crowns_no_other_runtime(records, medians):
    records.run(scenarios={"s": {"headline": "each_bytes"}})
    for runtime, size in (("a", 100), ("b", 200), ("c", 0)):
        records.timed(runtime, "s", [1] * 6, each_bytes=size)
    assert set(medians()["rank"]) == {""}


def test_three_rounds_show_a_range_that_says_it_is_one(records, medians, saved, cli, tmp_path):
    records.run().timed("a", "s", [1e9, 1.5e9, 1.1e9]).timed("b", "s", [2e9, 1e9, 3e9])
    assert list(medians().loc["a", ["low", "high", "interval"]]) == [1e9, 1.5e9, "range"]
    assert set(medians()["rank"]) == {"too noisy to tell"}
    cli("report", saved(), "--out", tmp_path, "--markdown-only")
    assert "| 1.10 s<br>range 1.00–1.50 s |" in (tmp_path / "details/scenario-s.md").read_text()
    plot = (tmp_path / "plots/scenarios/s.svg").read_text()
    assert "Error bars: range of" in plot and "95%" not in plot


def test_stored_runs_whose_ranges_do_not_meet_are_not_called_different(new_records, cli, tmp_path):
    a = new_records().run().timed("a", "s", [100, 110]).save(tmp_path / "a.jsonl")
    b = new_records().run().timed("a", "s", [112, 125]).save(tmp_path / "b.jsonl")
    cli("compare", a, b, "--markdown", tmp_path / "c.md")
    assert "| cannot tell | +12.9% | range +1.8% to +25.0% |" in (tmp_path / "c.md").read_text()


def test_the_gain_of_a_concurrent_scan_is_the_ratio_of_its_tables_medians(records, saved):
    records.run().timed("a", "portscan", [1000] * 3, {"mode": "loop"})
    records.timed("a", "portscan", [50, 40, 40, 10, 10, 10, 10, 10, 20], {"mode": "concurrent"})
    (gain,) = scan_gains(iobench_analysis.summarize(saved()).sections[0])
    assert gain.sentence == "one task per port is 100× as fast as the loop (range 20.0–100)"


def test_a_published_experiment_that_sweeps_threads_keeps_them_apart(records, saved):
    records.run()
    for threads in (1, 2):
        for mode, time in (("loop", 1000), ("concurrent", 100 / threads)):
            params = {"ports": 1000, "mode": mode, "threads": threads}
            records.timed("a", "portscan", [time], params)
    summary = iobench_analysis.summarize(saved())
    (section,) = summary.sections
    gains = [(gain.workload, gain.ratio.speed.value) for gain in scan_gains(section)]
    assert gains == [("threads=1", 10), ("threads=2", 20)]
    assert [each.threads for panel in PORTSCAN.panels for each in panel.ours(summary)[1]] == [2, 2]


def test_a_workload_names_its_leader(records, saved):
    records.run().timed("a", "s", records.near(100)).timed("b", "s", records.near(200))
    (each,) = iobench_analysis.summarize(saved()).sections[0].workloads
    assert (each.standing("a"), each.leaders, list(each.measurements)) == (
        "fastest",
        ["a"],
        ["a", "b"],
    )
