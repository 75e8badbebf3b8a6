"""Figures that were measured on unequal terms are neither pooled nor ranked."""

import numpy as np
import pytest

import iobench_analysis
from iobench_analysis import plots
from iobench_analysis.compare.history import timelines
from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.terms import lost_time
from iobench_analysis.report.caveats import caveats
from iobench_analysis.report.content import Content
from iobench_analysis.report.findings import findings
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.records import Run, Sample


@pytest.fixture
def summary(saved):
    return lambda: iobench_analysis.summarize(saved())


def timed(records, runtime, time, params=None, *, metrics=None, **details):
    """Seven rounds. A detail is one value for them all, or a list."""
    records.timed(runtime, "s", records.near(time), params, **metrics or {})
    for number, sample in enumerate(records[-7:]):
        sample["details"] = {k: v[number] if isinstance(v, list) else v for k, v in details.items()}
    return records


def test_confined_and_older_figures_are_neither_compared_nor_one_history(records, summary):
    timed(timed(records.run(), "a", 100), "b", 50)
    timed(records.run(), "a", 200, cores=1)
    sections = summary().sections
    assert [(s.title, s.runtimes, s.superseded) for s in sections] == [
        ("s", ["a"], False),
        ("s (cores not confined)", ["a", "b"], True),
    ]
    assert not any(map(timelines, sections))
    assert any("without confined cores, are kept apart" in each for each in caveats(summary()))


def test_older_results_say_that_they_were_not_confined(records, summary):
    timed(records.run(), "a", 100)
    assert any("not confined to equal cores" in each for each in caveats(summary()))
    del records[:]
    timed(records.run(), "a", 100, cores=1)
    assert not any("confined" in each for each in caveats(summary()))


@pytest.mark.parametrize("runs", [1, 2])
def test_different_numbers_of_cores_are_different_workloads(runs, records, summary, saved):
    timed(timed(records.run(), "a", 100, cores=1), "b", 300, cores=1)
    timed(records.run() if runs == 2 else records, "a", 50, cores=2)
    (section,) = summary().sections
    found = {section.label(w): (w.estimate("a").value, w.measured) for w in section.workloads}
    assert found == {"allowed_cores=1": (100, ["a", "b"]), "allowed_cores=2": (50, ["a"])}
    assert not timelines(section)
    assert list(iobench_analysis.load_medians(saved()).cores) == [1, 1, 2]


def test_a_sweep_of_threads_stays_one_line_though_its_cores_differ(records, summary):
    records.run()
    for threads, cores in ((1, 1), (2, 2), (4, 2)):
        timed(records, "a", 100, {"threads": threads}, cores=cores)
    assert summary().sections[0].varied == ["threads"]


def test_a_failure_without_cores_stays_with_its_workload(records, summary):
    timed(records.run(), "a", 100, cores=1).sample("a", "s", outcome="crash", round=7)
    records.sample("b", "s", outcome="limit").sample("a", "s", {"n": 1}, outcome="limit")
    records.run().sample("c", "s", outcome="timeout")
    (section,) = summary().sections
    troubles = [m.trouble for m in section.workloads[0].measurements.values()]
    assert troubles == ["crashed in 1 of 8 rounds", "hit a limit", "timed out"]


def test_a_users_scenario_is_not_pooled_with_a_built_in_one_of_its_name(records, summary):
    timed(records.run(scenarios={"s": {"spec": "s.zig"}}), "a", 100)
    timed(records.run(), "a", 200)
    assert {(s.title, s.superseded) for s in summary().sections} == {
        ("s", False),
        ("s (not built in)", False),
    }


@pytest.mark.parametrize(
    ("details", "words"),
    [
        ({"cores": 2}, "s ran on 1 core in A and on 2 cores in B, so its figures are not compared"),
        ({}, "s ran on 1 core in A and without confined cores in B"),
        ({"cores": 1, "steal_percent": 30}, "B lost 30% of its cores' time to CPU steal"),
    ],
)
def test_compare_gives_no_reading_on_unequal_terms(details, words, new_records, cli, tmp_path):
    a = timed(new_records().run(), "a", 100, cores=1, steal_percent=0).save(tmp_path / "a.jsonl")
    b = timed(new_records().run(), "a", 200, **details).save(tmp_path / "b.jsonl")
    cli("compare", a, b, "--markdown", tmp_path / "c.md")
    assert words in (tmp_path / "c.md").read_text()
    assert "looks worse" not in (tmp_path / "c.md").read_text()


@pytest.mark.parametrize(
    ("key", "cause"), [("steal_percent", "CPU steal"), ("other_load_percent", "other programs")]
)
def test_a_workload_is_not_ranked_if_the_host_slowed_one_side(key, cause, records, summary, saved):
    timed(records.run(), "a", 100, cores=1, host_ticks=500, **{key: 1})
    timed(records, "b", 136, cores=1, host_ticks=500, **{key: [25, 30, 35, 30, 28, 32, 30]})
    loss = f"lost 30% of its cores' time to {cause}, against 1% for a"
    (finding,) = findings(Content(read_results(saved())))
    assert finding.text == f"s is not ranked, because b {loss}."
    frame = iobench_analysis.load_medians(saved())
    assert frame[["standing", "rank", "unequal"]].values.tolist() == [
        ["", "not ranked", ""],
        ["", "not ranked", loss],
    ]
    for plot in (plots.ratios(summary()), *plots.scenario(summary(), "s")):
        assert "s is not ranked: b lost 30%" in plot.svg()


@pytest.mark.parametrize(
    ("mine", "theirs", "ticks"),
    [
        pytest.param(30, 31, 500, id="both alike"),
        pytest.param(0, 4, 5000, id="too little to matter"),
        pytest.param(0, [0, 0, 80, 0, 0, 0, 0], 500, id="one round"),
        pytest.param(0, [25, 25, 0, 25, 0, 25, 0], 4, id="a few ticks"),
        pytest.param("none", None, "many", id="not numbers"),
    ],
)
def test_other_differences_in_steal_leave_the_ranks(mine, theirs, ticks, records, summary):
    timed(records.run(), "a", 100, cores=1, host_ticks=ticks, steal_percent=mine)
    timed(records, "b", 136, cores=1, host_ticks=ticks, steal_percent=theirs)
    assert summary().sections[0].workloads[0].rank("a") == "fastest"


@pytest.mark.parametrize("ticks", [4, 500])
@pytest.mark.parametrize(("excess", "least", "most"), [(0, 0, 0.05), (0.5, 0.8, 1)])
def test_a_busy_host_is_rarely_called_unfair_and_an_unfair_one_is(ticks, excess, least, most):
    random, run, found = np.random.default_rng(ticks), Run(), 0
    for _ in range(100):
        chances = random.uniform(0, 0.2, (4, 9)) + np.array([[excess], [0], [0], [0]])
        measurements = [Measurement(str(number), run) for number in range(4)]
        for measurement, lost in zip(
            measurements, random.binomial(ticks, chances).tolist(), strict=True
        ):
            for number, count in enumerate(lost):
                details = {"steal_percent": 100 * count / ticks, "host_ticks": ticks}
                sample = Sample(runtime="r", scenario="s", outcome="ok", round=number)
                measurement.samples.append(sample.model_copy(update={"details": details}))
        found += bool(lost_time(measurements))
    assert least <= found / 100 <= most


@pytest.mark.parametrize(("time", "rank"), [(70, "not ranked"), (140, "")])
def test_an_unconfined_runtime_does_not_win_with_extra_cores(time, rank, records, summary):
    timed(records.run(), "a", 100, metrics={"cpu_ns": 100}, threads=1, threads_honoured=True)
    timed(records, "threaded", time, metrics={"cpu_ns": 1.9 * time}, threads_honoured=False)
    assert summary().sections[0].workloads[0].rank("threaded") == rank


@pytest.mark.parametrize(("time", "rank"), [(5e9, "not ranked"), (5e7, "fastest")])
def test_older_long_runs_on_a_virtual_machine_need_equal_use_of_cores(time, rank, records, summary):
    timed(records.run(), "direct", time, metrics={"cpu_ns": time}, threads=1)
    timed(records, "fio", 1.36 * time, metrics={"cpu_ns": 1.36 * 1.35 * time}, threads=1)
    assert summary().sections[0].workloads[0].rank("direct") == rank
