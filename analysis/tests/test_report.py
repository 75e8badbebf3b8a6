import json
import re
import runpy
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import iobench_analysis
from iobench_analysis import plots
from iobench_analysis.plots import disk
from iobench_analysis.results.text import (
    markdown_block,
    markdown_line,
    markdown_words,
    one_line,
    slug,
)

KEPT = Path(__file__).parent / "data" / "format-1.jsonl"
NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@pytest.fixture
def report(saved, cli, tmp_path):
    def build(*options, status=0):
        result = cli("report", saved(), "--out", tmp_path / "out", *options, status=status)
        return result.stderr if status else tmp_path / "out"

    return build


def texts(plot):
    return [each.text for each in ElementTree.fromstring(plot.svg()).findall(".//{*}text")]


def test_an_empty_file_gives_a_page_that_says_so(report):
    assert "hold no samples and no cases" in (report() / "index.html").read_text()


def test_a_single_sample_is_shown_without_a_verdict(records, report):
    records.run().timed("a", "s", [1500])
    page = (report() / "index.html").read_text()
    assert "1.50 µs" in page
    assert "none is ranked" in page


def test_a_run_where_everything_failed_shows_the_causes(records, report):
    records.run().sample("a", "sleep", outcome="crash", message="signal 11")
    records.sample("b", "sleep", outcome="build_failed", message="error: no such member")
    out = report()
    assert "No benchmark gave a figure" in (out / "index.html").read_text()
    for name in ("scenario-sleep.html", "details/scenario-sleep.md"):
        assert "signal 11" in (out / name).read_text()
        assert "no such member" in (out / name).read_text()
    assert "crashed: signal 11" in (out / "plots/scenarios/sleep.svg").read_text()


def test_a_torn_line_is_owned_up_to_on_the_page(records, saved, cli, tmp_path):
    records.run().case("a", "x", "pass").case("a", "y", "pass")
    path = saved()
    path.write_text(records.text()[:-9])
    assert f"Warning: {path}:3:" in cli("report", path, "--out", tmp_path / "out").stderr
    page = (tmp_path / "out" / "method.html").read_text()
    assert "<li>results.jsonl:3: the last line" in page


def test_the_download_holds_the_results(records, report):
    records.run(later=1).case("a", "x", "pass")
    lines = (report() / "data" / "results.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == records


def test_markdown_only_writes_the_files_that_report_md_leads_to_and_no_others(records, report):
    records.run().timed("a", "s", [1, 2], cpu_ns=1).timed("b", "s", [3, 4])
    records.case("a", "x/y", "fail").case("b", "x/y", "pass").case("a", "fuzz/z", "crash")
    out = report("--markdown-only")
    reached, waiting = set(), [out / "report.md"]
    while waiting:
        reached.add(page := waiting.pop())
        for name, anchor in re.findall(r"\]\(([^#)]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / name).resolve()
            assert not anchor or f'<a id="{anchor}">' in target.read_text(), (page, name, anchor)
            waiting += {target} - reached
    assert reached == {path for path in out.rglob("[!.]*") if path.is_file()}
    assert sum(path.suffix == ".svg" for path in reached) == 2
    first = next(line for line in (out / "report.md").read_text().splitlines() if "|" in line)
    assert first.startswith("| Runtime | [tasks]")


def test_a_new_report_removes_its_own_stale_files_and_no_others(records, report):
    records.run().timed("a", "old", [1]).timed("a", "edited", [1])
    out = report()
    (out / "plots" / "mine.svg").write_text("mine")
    (out / "scenario-edited.html").write_text("mine")
    del records[1:]
    report()
    assert not (out / "scenario-old.html").exists()
    assert [path.name for path in out.rglob("*.svg")] == ["mine.svg"]
    assert (out / "scenario-edited.html").read_text() == "mine"


def test_someone_elses_file_in_the_way_stops_the_report_before_it_writes(report, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "index.html").write_text("mine")
    assert "would overwrite index.html" in report(status=2)
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


def test_the_list_of_files_cannot_reach_outside_the_folder(report, tmp_path):
    out = report()
    manifest = json.loads((out / ".iobench-report.json").read_text())
    outside = tmp_path / "copy.html"
    outside.write_bytes((out / "index.html").read_bytes())
    manifest["../copy.html"] = manifest[str(outside)] = manifest["index.html"]
    (out / ".iobench-report.json").write_text(json.dumps(manifest))
    report()
    assert outside.exists()


def test_plots_write_in_failures_units_and_whose_machine_it_was(records, saved):
    params = {"tasks": 10_000, "duration": 10**10}
    records.run().timed("coro", "sleep", records.near(10.1e9), params)
    records.sample("threaded", "sleep", params, outcome="limit", message="stopped at 5")
    plot = plots.published(iobench_analysis.summarize(saved()), "sleep")[0]
    wanted = {"hit a limit: stopped at 5", "10.10 s", "Published, on another machine", "20.2 s"}
    assert wanted <= set(texts(plot))
    assert sorted(bar.get_width() for bar in plot.axes[0].patches) == [10.1e9, 10.6e9, 20.2e9]


def test_a_sweep_breaks_at_a_failure_and_keeps_each_runtimes_colour(records, saved):
    records.run().timed("_first", "other", [1])
    for count in (1, 10, 100):
        records.timed("mine", "s", records.near(count), {"n": count})
    records.sample("mine", "s", {"n": 30}, outcome="timeout", message="after 5 s")
    summary = iobench_analysis.summarize(saved())
    (plot,) = plots.scenario(summary, "s")
    line = plot.axes[0].lines[0]
    assert list(line.get_ydata()) == pytest.approx([1, 10, float("nan"), 100], nan_ok=True)
    assert "× mine at n=30: timed out: after 5 s" in texts(plot)
    assert line.get_color() == plots.colour(summary, "mine") != plots.colour(summary, "_first")


def test_many_ratios_are_drawn_as_dots_with_no_scenario_or_failure_left_out(records, saved):
    records.run()
    for scenario in range(13):
        for speed, runtime in enumerate(["threaded", *"abcdef"], 1):
            records.timed(runtime, f"s{scenario}", records.near(420 / speed))
    records.sample("g", "s12", outcome="crash")
    plot = plots.ratios(iobench_analysis.summarize(saved()))
    assert {"s0", "s12", "f", "s12: g crashed."} <= set(texts(plot))
    dots = [line.get_xdata()[0] for line in plot.axes[0].lines if len(line.get_xdata()) == 1]
    assert dots == pytest.approx([2, 3, 4, 5, 6, 7] * 13)


def test_the_plot_of_speeds_has_every_workload_and_no_memory(records, saved):
    records.run(scenarios={"idle": {"headline": "each_bytes"}})
    for n, time in ((1, 25), (2, 200), (3, 25)):
        records.timed("threaded", "s", [100] * 2, {"n": n}).timed("a", "s", [time] * 2, {"n": n})
    records.timed("threaded", "idle", [1], each_bytes=9).timed("a", "idle", [1], each_bytes=1)
    plot = plots.ratios(iobench_analysis.summarize(saved()))
    span, dot = (list(line.get_xdata()) for line in plot.axes[0].lines[-2:])
    assert (span, dot) == (pytest.approx([0.5, 4]), pytest.approx([2]))
    assert "idle" not in texts(plot)


def test_a_parity_from_few_rounds_stands_after_the_one_from_many(records, saved):
    records.run(scenarios={"file-read": {"headline": "bytes_per_s"}})
    params = {"block": 2**19, "depth": 64, "pattern": "sequential", "cache": "direct"}
    for size, rounds, time in ((1, 60, 100), (2, 6, 136)):
        records.timed("direct", "file-read", [100] * rounds, params | {"size": size}, bytes=1000)
        records.timed("fio", "file-read", [time] * rounds, params | {"size": size}, bytes=1000)
    said = texts(plots.published(iobench_analysis.summarize(saved()), "file-read")[1])
    assert [text for text in said if re.search(r"rounds$|^1\.\d\d×", text)] == [
        *("Measured here, size=1, 60 rounds", "1.00×"),
        *("Measured here, size=2, 6 rounds", "1.36×"),
    ]


def test_a_cost_is_plotted_on_the_workloads_that_have_it(records, report):
    records.run()
    for count in (1, 10, 100):
        records.timed("a", "s", [1], {"n": count, "client": "inside"})
    for runtime, latency in (("a", 7000), ("b", 9000)):
        records.timed(runtime, "s", [1], {"n": 10, "client": "outside"}, latency_ns=latency)
    assert "7.00 µs" in (report() / "plots/costs/s.svg").read_text()


def test_parity_sets_the_engine_beside_fio_against_itself(records, saved):
    records.run(scenarios={"file-read": {"headline": "bytes_per_s"}})
    for runtime, time in (("threaded", 400), ("direct", 50), ("fio", 100), ("fio-again", 125)):
        records.timed(runtime, "file-read", records.near(time), {"block": 4096}, bytes=1000)
    plot = disk.parity(iobench_analysis.summarize(saved()))
    assert [1 + bar.get_width() for bar in plot.axes[0].patches] == pytest.approx([2, 0.8])
    assert {"direct", "fio-again"} <= set(texts(plot)) and "threaded" not in texts(plot)


def test_a_features_worth_is_against_the_workload_that_lacks_it_alone(records, saved):
    records.run(scenarios={"file-read": {"headline": "bytes_per_s"}})
    having = {"iopoll": "auto", "sqpoll": "auto", "fixedbufs": "auto", "fixedfiles": "auto"}
    times = {(): 100, ("iopoll",): 100, ("sqpoll",): 200, ("sqpoll", "fixedfiles"): 600}
    for lacking, time in times.items():
        params = having | dict.fromkeys(lacking, "off")
        records.timed("direct", "file-read", records.near(time), params, bytes=1000)
    records[1]["details"] = {"iopoll_refused": "no poll queues"}
    plot = disk.features(iobench_analysis.summarize(saved()))
    assert [1 + bar.get_width() for bar in plot.axes[0].patches] == pytest.approx([2, 3])
    assert "not available: no poll queues" in texts(plot)


def test_a_features_worth_is_never_taken_across_runs(records, saved):
    for times in ({"auto": 100, "off": 200}, {"auto": 400}):
        records.run(scenarios={"file-read": {"headline": "bytes_per_s"}})
        for wish, time in times.items():
            records.timed("direct", "file-read", records.near(time), {"sqpoll": wish}, bytes=1000)
    plot = disk.features(iobench_analysis.summarize(saved()))
    assert [1 + bar.get_width() for bar in plot.axes[0].patches] == pytest.approx([2])


@pytest.mark.parametrize(
    "draw",
    [
        disk.parity,
        lambda summary: plots.spread(summary, "file-read"),
        lambda summary: plots.scenario(summary, "file-read")[0],
    ],
)
def test_a_plot_says_what_tells_its_workloads_apart(records, saved, draw):
    records.run(scenarios={"file-read": {"headline": "bytes_per_s"}})
    keys = ("pattern", "cache", "iopoll", "sqpoll", "fixedbufs", "fixedfiles")
    for size, value in ((7, "the-first-value"), (9, "the-second-value")):
        params = {"size": size, **dict.fromkeys(keys, value)}
        for runtime in ("direct", "fio"):
            records.timed(runtime, "file-read", records.near(100), params, bytes=1000)
    said = " ".join(texts(draw(iobench_analysis.summarize(saved()))))
    assert "=the-first-value" in said and "=the-second-value" in said


@pytest.mark.parametrize("name", ["sleep", "portscan", "switch", "file_read"])
def test_a_notebook_shows_the_published_figures_beside_ours(name, monkeypatch):
    """As a plain script, which spares each notebook a kernel and its imports."""
    shown = []
    monkeypatch.setenv("IOBENCH_RESULTS", str(KEPT))
    monkeypatch.setattr("IPython.display.display", lambda *things: shown.extend(things))
    runpy.run_path(str(NOTEBOOKS / f"{name}.py"))
    first = next(each for each in shown if isinstance(each, plots.Plot))
    assert {"Measured here", "Published, on another machine"} <= {
        re.sub("(?<=^Measured here),.*", "", text) for text in texts(first)
    }


def test_the_everyday_notebook_puts_the_largest_loss_first(records, saved, monkeypatch):
    records.run()
    for scenario, time in (("log", 200), ("tree-walk", 900), ("spawn", 5000)):
        records.timed("a", scenario, [100] * 2).timed("b", scenario, [time] * 2)
    shown = []
    monkeypatch.setenv("IOBENCH_RESULTS", str(saved()))
    monkeypatch.setattr("IPython.display.display", lambda *things: shown.extend(things))
    runpy.run_path(str(NOTEBOOKS / "everyday.py"))
    assert shown[0].values.tolist() == [[1, 9], [1, 2]]


def test_a_notebook_runs_headless_and_keeps_its_plots(cli, tmp_path):
    shutil.copy(NOTEBOOKS / "starter.py", tmp_path)
    cli("report", KEPT, "--out", tmp_path, "--markdown-only", "--notebooks", tmp_path)
    assert "Speed against threaded" in (tmp_path / "notebooks/starter.ipynb").read_text()


@pytest.mark.full
def test_the_kept_file_of_format_1_runs_through_every_notebook(cli, tmp_path):
    result = cli("report", KEPT, "--out", tmp_path, "--markdown-only", "--notebooks", "built-in")
    assert result.stderr == ""
    for name in ("sleep", "portscan", "switch", "file_read"):
        assert "Published, on another machine" in (tmp_path / f"notebooks/{name}.ipynb").read_text()
    assert "Speed against threaded" in (tmp_path / "notebooks/starter.ipynb").read_text()


@pytest.mark.full
def test_the_notebooks_run_on_results_that_lack_their_scenarios(records, report):
    records.run().sample("a", "sleep", outcome="crash")
    out = report("--notebooks", "built-in")
    assert "not in these results" in (out / "notebooks/portscan.ipynb").read_text()


def test_a_notebook_that_fails_is_named_and_the_report_is_still_written(report, tmp_path):
    (tmp_path / "mine.py").write_text("# %%\nraise KeyError('no such column')\n")
    assert "mine.py failed: KeyError: 'no such column'" in report("--notebooks", tmp_path, status=2)
    assert (tmp_path / "out" / "index.html").exists()


@seeded
@given(st.text("ab1 \n\\`*_[]()<>|&~#!-+.=:/;", min_size=1).filter(str.strip))
@example("1. a")
@example("---")
@example("&amp; <b>a</b> ![a](b)")
def test_markdown_shows_any_text_as_it_is(text):
    for template in ("{}", "- {}", "| h |\n|---|\n| {} |"):
        line = template.format(markdown_line(markdown_words(text)))
        inline = [t for t in GITHUB.parse(line) if t.children][-1]
        assert [(child.type, child.content) for child in inline.children] == [
            ("text", one_line(text))
        ]
    (fence,) = GITHUB.parse(markdown_block(text))
    assert fence.content.strip() == text.strip()


@seeded
@given(st.text(), st.text())
@example("A", "a")
@example("../a", "a")
def test_names_become_distinct_harmless_file_names(one, other):
    assert re.fullmatch(r"[a-z0-9_-]{1,49}", slug(one))
    assert (slug(one) == slug(other)) == (one == other)
