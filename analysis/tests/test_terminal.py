"""What `iobench bench` prints at its end."""

import io

import pytest
from rich.console import Console

from iobench_analysis.report.terminal import print_summary
from iobench_analysis.results.reader import read_results


@pytest.fixture
def printed(saved):
    def lines(width=200, **options):
        (run,) = read_results(saved()).runs
        console = Console(file=io.StringIO(), width=width)
        print_summary(console, run.run, run.samples, **options)
        return [line.rstrip() for line in console.file.getvalue().strip().splitlines()]

    return lines


def test_a_run_of_few_workloads_shows_its_figures(records, printed):
    records.run(scenarios={"portscan": {"kind": "cold", "headline": "wall_ns"}})
    for mode, time in (("loop", 1e9), ("concurrent", 1e8)):
        records.timed("threaded", "portscan", records.near(time), {"mode": mode}, peak_threads=9)
    records.timed("[b]x", "portscan", records.near(5e7), {"mode": "concurrent"})
    records.sample(
        "[b]x", "portscan", {"mode": "loop"}, outcome="crash", message="\x1b[2Jsignal 11"
    )
    records.sample("y", "portscan", {"mode": "loop"}, outcome="build_failed", message="a\nerror: b")
    lines = printed()
    assert lines[:14] == [
        "portscan  wall time",
        " mode=concurrent",
        "              median  95% interval  speed  95% interval",
        "   threaded   100 ms  98.0–102 ms      1×",
        "   [b]x      50.0 ms  49.0–51.0 ms  2.00×  2.00–2.00     fastest",
        "             peak threads",
        "   threaded             9",
        " mode=loop",
        "             median  95% interval",
        "   threaded  1.00 s  0.980–1.02 s",
        "             peak threads",
        "   threaded             9",
        "   [b]x: crashed: \ufffd[2Jsignal 11",
        " On threaded, one task per port is 10.0× as fast as the loop (9.61–10.4), "
        "using 9 threads.",
    ]
    assert lines[-1] == "y did not build: error: b"


def test_a_scenario_names_its_own_metrics_and_those_to_show(records, printed):
    about = {"group": "tasks", "metrics": {"x_ns": "time in line"}, "shown": ["x_ns", "absent"]}
    records.run(scenarios={"s": about}).timed("a", "s", [10, 30], x_ns=5, peak_threads=2)
    assert printed()[1:5] == [
        "       median  range",
        "   a  20.0 ns  10.0–30.0 ns",
        "      time in line",
        "   a       5.00 ns",
    ]


@pytest.fixture
def many(records):
    """`a` and `b` on 15 workloads, with a yardstick, a limit, steal and an own API."""
    groups = {"t": "tasks", "u": "tasks", "f": "files", "p": "processes"}
    scenarios = {name: {"group": group} for name, group in groups.items()}
    scenarios["own"] = {"group": "tasks", "own_api": "a"}
    records.run(scenarios=scenarios, runtimes={"go": {"yardstick": True}})
    for n, factor in ((1, 2), (2, 8), (3, 1 / 16)):
        for runtime, time in (("a", 160), ("b", 160 * factor), ("go", 5)):
            records.timed(runtime, "t", records.near(time), {"n": n})
    records.timed("a", "u", records.near(100)).sample("b", "u", outcome="limit", message="no more")
    for n in range(9):
        records.timed("a", "f", records.near(100), {"n": n}, peak_rss_bytes=1e8 if n else 1e6)
        records.timed("b", "f", records.near(101), {"n": n}, peak_rss_bytes=1e6)
    for runtime, steal in (("a", 0), ("b", 40)):
        for sample in records.timed(runtime, "p", records.near(100 + steal))[-7:]:
            sample["details"] = {"steal_percent": steal}
    records.timed("a", "own", records.near(3))


def test_a_long_run_ends_with_each_groups_scores_and_all_that_they_omit(many, printed):
    assert printed() == [
        "Times worse than the best std.Io runtime (1.00× is the best)",
        "             score  done  worst  on",
        "tasks  a     1.59×   4/4  2.52×  t",
        "       b     2.52×   3/4  2.52×  t",
        "       go*  0.079×   3/4",
        "files  a     1.00×   9/9",
        "       b     1.01×   9/9",
        "Each scenario counts once, and the best and worst fifth of them are left out. "
        "* marks a yardstick, not std.Io.",
        "a needs far more memory than the best: 100× on f.",
        "p is not ranked, because b lost 40% of its cores' time to CPU steal, against 0% for a.",
        "b: hit a limit on u: no more",
        "Not through std.Io, so not ranked: own: a 3.00 ns.",
        "The report and --verbose have every figure.",
    ]


def test_verbose_puts_every_figure_before_the_closing_table(many, printed):
    lines = printed(verbose=True)
    assert sum(line.startswith(" n=") for line in lines) == 12
    assert lines[-len(printed()) + 1 :] == printed()[:-1]
    assert "   b lost 40% of its cores' time to CPU steal, against 0% for a." in lines


def test_older_results_get_groups_and_one_runtime_gets_its_medians(records, printed):
    records.run(scenarios={"mine": {"headline": "bytes_per_s"}})
    for name in ("spawn", "echo", "mine"):
        for n in range(3):
            records.timed("a", name, records.near(100), {"n": n}, bytes=100)
    assert {"echo (n=2)   a 100 ns", "mine (n=2)   a 1.00 GB/s"} <= set(printed())
    records += [sample | {"runtime": "b"} for sample in records[1:]]
    assert [line.split()[0] for line in printed()[2:8:2]] == ["tasks", "servers", "files"]


def test_a_noisy_workload_is_named_and_is_in_no_score(records, printed):
    records.run()
    for n in range(13):
        params = {"first": "x" * 30, "n": n, "mode": "warm" * 9 if n == 12 else "cold"}
        records.timed("a", "s", [100] * 6, params)
        records.timed("b", "s", [50, 400, 90, 300, 200, 150] if n == 12 else [110] * 6, params)
    assert "       b  1.10×  12/12  1.10×  s" in printed()
    assert f"Too noisy to rank: s (n=12, mode={'warm' * 9})." in printed()
