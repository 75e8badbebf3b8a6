"""What is compared with what, who ties, and what is said of it."""

import pytest

import iobench_analysis
from iobench_analysis.compare import units
from iobench_analysis.compare.conformance import Matrix
from iobench_analysis.compare.history import timelines
from iobench_analysis.report.caveats import caveats, own_runtimes
from iobench_analysis.report.content import Content
from iobench_analysis.report.findings import findings
from iobench_analysis.results.reader import Results


@pytest.fixture
def summary(saved):
    return lambda: iobench_analysis.summarize(saved())


def said(summary):
    return [each.text for each in findings(Content(Results(summary.runs, [])))]


def test_a_clear_winner_is_named_with_its_figure(records, summary):
    records.run().timed("threaded", "s", records.near(3000)).timed("b", "s", records.near(100))
    assert said(summary()) == ["On s, b is fastest, at 100 ns."]


def test_runtimes_that_noise_hides_from_each_other_both_lead(records, summary):
    records.run().timed("threaded", "s", records.near(200))
    records.timed("a", "s", records.near(100, seed=1)).timed("b", "s", records.near(101, seed=2))
    assert summary().sections[0].workloads[0].leaders == ["a", "b"]
    assert said(summary())[0] == "On s, it is too noisy to tell which of a and b is fastest."


def test_a_bandwidth_is_better_when_higher_and_is_set_against_fio(records, summary):
    records.run(scenarios={"s": {"headline": "bytes_per_s"}})
    records.timed("threaded", "s", records.near(200), bytes=1000)
    records.timed("fio", "s", records.near(100), bytes=1000)
    assert said(summary()) == ["On s, fio is fastest, at 10.0 GB/s."]
    assert summary().sections[0].workloads[0].ratios["threaded"].speed.value == pytest.approx(0.5)
    assert any("not NVMe" in caveat for caveat in caveats(summary()))


def test_one_round_gives_a_ratio_but_no_verdict(records, summary):
    records.run().timed("a", "s", [100]).timed("b", "s", [1])
    (workload,) = summary().sections[0].workloads
    assert (workload.ratios["b"].speed.value, workload.leaders) == (pytest.approx(100), [])


def test_ratios_pair_by_round_number_not_by_position(records, summary):
    records.run().timed("a", "s", [10, 20, 40, 80]).timed("b", "s", [5, 10, 20, 40])
    del records[5]
    assert summary().sections[0].workloads[0].ratios["b"].speed.interval == pytest.approx((2, 2))


def test_a_wrong_answer_gives_no_timing_and_cannot_win(records, summary):
    records.run().timed("a", "s", records.near(100)).timed("b", "s", records.near(200))
    records.timed("c", "s", records.near(10))
    records.sample("c", "s", outcome="wrong", round=7, metrics={"wall_ns": 1, "ops": 1})
    (workload,) = summary().sections[0].workloads
    assert (workload.leaders, workload.estimate("c").rounds) == (["a"], 7)
    assert "c gave a wrong answer on s." in said(summary())


@pytest.mark.parametrize(
    ("change", "titles"),
    [
        ({"host": {"cpu": "Other"}}, ["s (machine 1)", "s (machine 2)"]),
        ({"scenarios": {"s": {"version": 2}}}, ["s (version 2)", "s (version 1)"]),
    ],
)
def test_other_machines_and_versions_are_kept_apart(change, titles, records, summary):
    first = {"scenarios": {"s": {"version": 1}}}
    records.run(**first).timed("a", "s", [1, 1]).run(**first | change).timed("a", "s", [2, 2])
    sections = summary().sections
    assert [section.title for section in sections] == titles
    assert [section.workloads[0].estimate("a").value for section in sections] == [2, 1]
    assert not any(map(timelines, sections))


def test_runtimes_of_different_runs_are_compared_unpaired_and_it_is_said(records, summary):
    records.run().timed("a", "s", records.near(200)).run().timed("b", "s", records.near(100))
    assert not summary().sections[0].workloads[0].ratios["b"].paired
    assert any("not interleaved" in caveat for caveat in caveats(summary()))


def test_history_is_in_order_of_time_and_names_the_commit_that_changed(records, summary):
    for day in reversed(range(1, 11)):
        records.run(commit=f"c{day}", time=f"2026-02-{day:02}T00:00:00Z")
        records.timed("a", "s", records.near(100 + day % 2 if day < 7 else 150))
    (section,) = summary().sections
    (change,) = timelines(section)[0].changes
    assert (change.commit, change.size, change.is_better) == ("c7", "+49%", False)
    assert section.workloads[0].estimate("a").rounds == 7


def test_conformance_counts_customary_and_skipped_cases_apart(records, summary):
    records.run().case("a", "x/1", "pass").case("a", "x/2", "pass").case("a", "y/1", "skipped")
    records.case("b", "x/1", "pass").case("b", "x/2", "fail", expected="fail")
    records.case("b", "y/1", "pass").case("b", "y/2", "crash", customary=True)
    records.case("c", "x/1", "build_failed")
    matrix = Matrix(summary())
    (b,) = matrix.of("b")
    assert [str(b.contract), str(b.customary)] == ["2 / 3", "0 / 1"]
    assert [row.name for row in matrix.rows.values() if row.differs] == ["x/2"]
    assert said(summary()) == [
        "In conformance, a passes all 2 contract cases; b passes 2 of 3.",
        "c did not build.",
    ]


def test_build_modes_get_their_own_conformance_columns(records, summary):
    records.run().case("a", "x", "pass", mode="debug").run().case("a", "x", "fail", mode="fast")
    assert [column.label for column in Matrix(summary()).columns] == ["a (debug)", "a (fast)"]


def test_own_runtimes_and_those_built_elsewhere_are_declared(records, summary):
    own = {"own": True, "shares": ["fiber", "io"]}
    records.run(runtimes={"a": own, "b": own, "z": {"built_elsewhere": True, "version": "1.2"}})
    assert "a and b are this suite's own" in own_runtimes(summary())
    assert "share their fiber and io code" in own_runtimes(summary())
    assert any(caveat.startswith("z 1.2 was built elsewhere") for caveat in caveats(summary()))


def test_the_frame_has_a_row_for_each_sample(records, saved):
    records.run(scenarios={"echo": {"version": 3}})
    records.timed("a", "echo", [2e9], {"bytes": 64}, ops=4, bytes=256, round=9)
    records.sample("b", "echo", {"bytes": 64}, outcome="limit", later="kept")
    frame = iobench_analysis.load(saved())
    columns = [
        "version",
        "param_bytes",
        "bytes",
        "ns_per_op",
        "bytes_per_s",
        "round",
        "metric_round",
    ]
    assert list(frame.loc[0, columns]) == [3, 64, 256, 5e8, 128, 0, 9]
    assert list(frame.loc[1, ["outcome", "later"]]) == ["limit", "kept"]
    assert frame.ns_per_op.isna()[1]
    assert list(iobench_analysis.load_medians(saved()).outcome) == ["ok", "hit a limit"]
    assert iobench_analysis.load_cases(saved()).outcome.empty


@pytest.mark.parametrize(
    ("nanoseconds", "text"),
    [(0, "0 ns"), (4.1, "4.10 ns"), (999.7, "1.00 µs"), (99.96e6, "100 ms"), (10.07e9, "10.07 s")],
)
def test_times_get_the_unit_that_suits_them(nanoseconds, text):
    assert units.format_ns(nanoseconds) == text


def test_the_findings_name_the_leaders_http_memory_our_worst_and_the_scores(records, summary):
    scenarios = {name: {"group": "servers", "operation": "request"} for name in ("echo", "http")}
    scenarios["idle"] = {"group": "servers", "headline": "memory_bytes"}
    records.run(scenarios=scenarios, runtimes={"a": {"own": True}, "go": {"yardstick": True}})
    for runtime, time, size, outcome in (("a", 100, 2048, "pass"), ("b", 1600, 4096, "fail")):
        records.timed(runtime, "http", records.near(time))
        records.timed(runtime, "idle", [1, 1], memory_bytes=size)
        records.case(runtime, "x/1", outcome, rule="one").case(runtime, "x/2", "pass", rule="two")
    records.timed("go", "http", records.near(90))
    for n, time in ((1, 100), (2, 300), (3, 100)):
        records.timed("a", "echo", records.near(time), {"n": n})
        records.timed("b", "echo", records.near(100), {"n": n})
    assert said(summary()) == [
        "Among the std.Io runtimes, a leads on servers and memory.",
        "In conformance, a keeps all 2 contract rules; b keeps 1 of 2.",
        "Over 1 HTTP workload, the time per request against the best is 1.00× on a and 16.0× on b.",
        "The memory is 2.00 KiB on a and 4.00 KiB on b.",
        "In speed, this suite's own runtimes do worst on echo (n=2), "
        "where a is 3.00× slower than b.",
    ]


def test_a_yardstick_is_not_passed_off_as_a_runtime(records, summary):
    records.run(runtimes={"go": {"yardstick": True}}).timed("go", "s", [1]).timed("z", "s", [1])
    assert summary().runtimes == ["z", "go"]
    assert "go is a yardstick: the same work, but not through std.Io." in caveats(summary())


def test_the_smallest_size_is_not_called_fast(records, summary):
    records.run(scenarios={"idle": {"headline": "each_bytes"}})
    records.timed("threaded", "idle", [1, 1], each_bytes=8000)
    records.timed("a", "idle", [9, 9], each_bytes=2000)
    assert said(summary()) == ["On idle, a is smallest, at 1.95 KiB."]


def test_an_own_runtime_that_shares_no_code_does_not_hide_that_others_do(records, summary):
    sharing = {"own": True, "shares": ["fiber", "io"]}
    records.run(runtimes={"evented": sharing, "coro": sharing, "direct": {"own": True}})
    assert "evented and coro share their fiber and io code" in own_runtimes(summary())


def test_a_tie_does_not_hide_those_that_failed(records, summary):
    records.run().timed("a", "s", records.near(100)).timed("b", "s", records.near(100))
    records.sample("c", "s", outcome="crash").sample("d", "s", outcome="timeout")
    assert said(summary()) == [
        "On s, of those that finished, a and b are the same within 2%.",
        "c crashed on s; d timed out on s.",
    ]


def test_no_runtime_is_blamed_for_the_failure_of_another(records, summary):
    records.run().timed("a", "s", records.near(100)).timed("a", "t", records.near(100))
    for name in "bcde":
        records.sample(name, "s", outcome="limit")
    records.sample("c", "t", outcome="crash")
    assert said(summary())[-1] == "b, c, d and e hit a limit on s; c crashed on t."
    records.sample("d", "t", outcome="timeout").sample("e", "t", outcome="wrong")
    assert said(summary())[-1] == "Between them, b, c, d and e failed on 2 workloads of s and t."


def test_a_later_run_of_one_scenario_leaves_the_order_of_all(records, saved):
    for names in (["first", "second"], ["second"]):
        records.run(scenarios={name: {} for name in names})
        for name in reversed(names):
            records.timed("a", name, [1])
    summary = iobench_analysis.summarize(saved())
    assert [each.scenario for each in summary.sections] == ["first", "second"]
