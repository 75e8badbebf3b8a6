"""Walks each reader of the site to their answer, in Chromium and without JavaScript.

Set IOBENCH_SCREENSHOTS to a folder to keep a picture of each step.
"""

import csv
import os
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

PUBLISHED = Path(__file__).parents[2] / "results/published/results.jsonl.gz"
SCREENS = {"desktop": (1366, 768), "phone": (390, 844)}
SLOWNESS = {"threaded": 9, "evented": 1, "coro": 1.3, "zio-io_uring": 1.5, "go": 2, "tokio": 1.1}
ZIO = "zio-io_uring"
IO_RUNTIMES = ("threaded", "evented", "coro", ZIO)
FILE = {"block": 2**19, "depth": 64, "pattern": "sequential", "cache": "direct"}
LEAST_TEXT_PIXELS = 10


def small_run(records):
    """Has a little of everything that the published run has."""
    runtimes = {name: {"own": True} for name in ("evented", "coro")}
    runtimes |= {name: {"yardstick": True} for name in ("go", "tokio", "direct", "fio")}
    runtimes[ZIO] = {"backend": "io_uring", "libc": True, "stack_bytes": 2**23}
    runtimes[ZIO] |= {"built_elsewhere": True, "version": "0.17.0", "zig": "0.16.0"}
    sizes = {"size": {"unit": "bytes"}, "block": {"unit": "bytes"}}
    scenarios = {
        "spawn": {"group": "tasks"},
        "mutex": {"group": "tasks"},
        "http": {"group": "servers", "operation": "request"},
        "idle": {"group": "servers", "headline": "idle_memory_bytes"},
        "file-read": {"group": "files", "kind": "cold", "headline": "bytes_per_s", "params": sizes},
        "process": {"group": "processes"},
    }
    records.run(runtimes=runtimes, scenarios=scenarios)
    for name, slowness in SLOWNESS.items():
        memory = {"peak_rss_bytes": 2e6 * slowness}
        for batch in range(1, 10):  # zio wins in the middle of the sweep alone.
            time = 50 if (name, batch) == (ZIO, 5) else 100 * slowness
            records.timed(name, "spawn", records.near(time), {"batch": batch}, **memory)
        records.timed(name, "mutex", records.near(10 * slowness), **memory)
        records.timed(name, "http", records.near(9000 * slowness), **memory)
        records.timed(name, "idle", [1] * 6, idle_memory_bytes=4096 * slowness)
        records.timed(name, "process", records.near(1e6 * slowness), **memory)
    for size, names in ((2**28, (*IO_RUNTIMES, "direct", "fio")), (2**34, ("direct", "fio"))):
        for name in names:
            records.timed(
                name, "file-read", records.near(size, 6), FILE | {"size": size}, bytes=size
            )
            for sample in records[-6:]:
                sample["message"] = "direct and fio go without iopoll."
                sample["details"] = {"sqpoll": True, "iopoll": False}
    for sample in records[1:]:
        sample["details"] = sample.get("details", {}) | {"cores": 1}
    for number, outcome in enumerate(["crash", "fail", "timeout", "pass"]):
        about = {"rule": f"rule-{number}", "description": "It wakes.", "cites": "std.Io.sleep"}
        for name in IO_RUNTIMES[:-1]:
            records.case(name, f"sleep/{number}", "pass", **about)
        fault = {} if outcome == "pass" else {"fault": f"Fault {number}", "message": "it slept on"}
        cost = {"cost": {"severity": "data_loss", "rule": about["rule"]}, "owner": "runtime"}
        records.case(ZIO, f"sleep/{number}", outcome, **about, **(fault and fault | cost))
    return records


@pytest.fixture(scope="module", params=["small", pytest.param("published", marks=pytest.mark.full)])
def site(request, tmp_path_factory, new_records, cli):
    folder = tmp_path_factory.mktemp(request.param)
    is_small = request.param == "small"
    cli(
        "report",
        small_run(new_records()).save(folder / "r") if is_small else PUBLISHED,
        "--out",
        folder,
    )
    return folder


@pytest.fixture(
    scope="module",
    params=[
        ("desktop", "light"),
        ("phone", "dark"),
        pytest.param(("desktop", "dark"), marks=pytest.mark.full),
        pytest.param(("phone", "light"), marks=pytest.mark.full),
    ],
    ids="-".join,
)
def tab(request, browser):
    screen, scheme = request.param
    viewport = dict(zip(("width", "height"), SCREENS[screen], strict=True))
    page = browser.new_page(viewport=viewport, color_scheme=scheme, java_script_enabled=False)
    yield page
    page.close()


@pytest.fixture
def page(tab, site):
    tab.goto((site / "index.html").as_uri())
    return tab


@pytest.fixture
def look(page, request):
    """Checks what must hold of every screen on the way."""

    def check(step):
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        clipped = (
            "cells => cells.filter(c => c.scrollWidth > c.clientWidth + 1).map(c => c.innerText)"
        )
        assert page.eval_on_selector_all("th, td", clipped) == []
        if folder := os.environ.get("IOBENCH_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.callspec.id}-{step}.png"))

    return check


def is_on_screen(page, locator):
    box = locator.bounding_box()
    return box["y"] >= -1 and box["y"] + box["height"] <= page.viewport_size["height"]


def row_of(scope, name):
    return scope.locator(f'tbody tr:has(th > a:text-is("{name}"))').first


def test_someone_choosing_a_runtime(page, look):
    look("choose-1")
    answer, trust, scorecard = (
        page.locator(f"#{name}") for name in ("answer", "trust", "scorecard")
    )
    assert is_on_screen(page, answer) and is_on_screen(page, trust)
    assert " on tasks" in answer.inner_text() and "lose or corrupt data" in answer.inner_text()
    assert re.search("wrote evented.* and coro alongside these tests", trust.inner_text())
    assert "zio has newer releases" in trust.inner_text()
    for name in IO_RUNTIMES:
        assert is_on_screen(page, row_of(scorecard, name)), name
    assert "not its newest" in row_of(scorecard, ZIO).inner_text()
    assert scorecard.get_by_text("yardstick").count() == 0
    headings = scorecard.locator("thead a").all_inner_texts()
    assert {"tasks", "servers", "files", "memory"} <= set(headings)

    faults = page.locator("#correctness")
    faults.scroll_into_view_if_needed()
    look("choose-2")
    assert "Loses or corrupts data" in faults.inner_text()
    assert "its own" in row_of(faults, ZIO).inner_text()
    findings = page.locator("#findings li").all_inner_texts()
    for subject in ("HTTP", "memory"):
        assert any(subject in each and all(n in each for n in IO_RUNTIMES) for each in findings)

    # Our worst scenario is named, and its workloads are one step behind the scorecard.
    worst = row_of(scorecard, "evented").locator("a.worst").first
    scenario, figure = worst.inner_text().split()
    worst.click()
    look("choose-3")
    part = page.locator(".part:target")
    assert part.locator("h2").inner_text() == scenario
    assert part.locator('td[data-label="evented"]').first.inner_text().startswith(figure)
    assert is_on_screen(page, part.locator("tbody tr").first)


def test_someone_comparing_two(page, look):
    page.get_by_role("navigation").get_by_text("Compare").click()
    look("compare-1")
    row_of(page, "evented").locator('td[data-label="against zio-io_uring"] a').click()
    look("compare-2")
    assert page.locator("h1").inner_text() == f"evented against {ZIO}"
    assert is_on_screen(page, page.locator(".summary"))
    table = page.locator(".differences").first
    cells = [text.split() for text in table.locator("td:first-of-type").all_inner_texts()]
    cells = [words for words in cells if words[1].endswith("×")]
    leads = [
        float(ratio[:-1].replace(",", "")) ** (1 if name == "evented" else -1)
        for name, ratio, *_ in cells
    ]
    assert leads == sorted(leads, reverse=True) and leads[0] > 1 > leads[-1]
    table.locator("tbody tr").last.evaluate("row => row.scrollIntoView({block: 'center'})")
    look("compare-3")
    assert is_on_screen(page, table.locator("thead"))


def test_a_runtimes_maintainer(page, look):
    page.locator("#scorecard").get_by_role("link", name=ZIO, exact=True).click()
    look("maintain-1")
    assert page.locator("h1").inner_text() == ZIO
    assert is_on_screen(page, page.locator(".notice", has_text="zio has newer releases"))
    terms = page.locator("table").first.inner_text()
    assert all(term in terms for term in ("io_uring", "up to 8 MiB", "linked"))
    assert "version 0.17.0" in page.locator("dl").first.inner_text()
    assert page.locator("#weakest tbody tr").count() >= 3
    commands = page.locator(".fault > pre", has_text=f"conform --runtime '<{ZIO}>' --case ")
    assert commands.count() == page.locator(".fault").count() >= 3
    fault = page.locator(".fault").nth(2)
    assert {"Rule", "Expected"} <= set(fault.locator("dt").all_inner_texts())
    address = fault.locator("h3 a").evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(address)
    look("maintain-2")
    assert is_on_screen(page, page.locator(".fault:target > pre").last)

    page.get_by_role("navigation").get_by_text("Conformance").click()
    look("maintain-3")
    assert page.evaluate("document.body.scrollHeight") < 8000
    style = "mark => (s => [mark.textContent, s.backgroundColor])(getComputedStyle(mark))"
    looks = [
        page.locator(f".matrix .{k}").first.evaluate(style) for k in ("fail", "crash", "timeout")
    ]
    assert [len(set(each)) for each in zip(*looks, strict=True)] == [3, 3]


def test_a_sceptic(page, look, site):
    page.get_by_role("navigation").get_by_text("Experiments").click()
    page.wait_for_load_state()
    verdicts = page.locator("#file-read table")
    verdicts.scroll_into_view_if_needed()
    look("doubt-0")
    assert re.search(r"0\.95×\s+\d\.\d\d×.*(reproduced|noisy)", verdicts.inner_text(), re.DOTALL)
    plot = page.get_by_alt_text("Direct reads: share of fio")
    plot.scroll_into_view_if_needed()
    look("doubt-1")
    svg = ElementTree.parse(site / plot.get_attribute("src"))
    styles = [each.get("style") for each in svg.findall(".//{*}text")]
    smallest = min(float(re.search(r"([\d.]+)px", style)[1]) for style in styles)
    scale = plot.bounding_box()["width"] / float(svg.getroot().get("width").removesuffix("pt"))
    assert smallest * scale >= LEAST_TEXT_PIXELS

    page.get_by_role("link", name=re.compile(r"^file-read \(")).first.click()
    page.wait_for_load_state()
    evidence = page.locator(".evidence:target")
    assert "iopoll" in evidence.locator(".notice").first.inner_text()
    for label in ("Each round", "Settings in effect", "Repeat it"):
        evidence.get_by_text(label).click()
    look("doubt-2")
    rounds, settings, command = evidence.locator("details[open]").all()
    assert rounds.locator("dd").first.inner_text().count("B/s") >= 3
    assert "iopoll=false" in settings.inner_text() and "sqpoll=true" in settings.inner_text()
    words = shlex.split(command.locator("pre").inner_text())
    assert {"block=512K", "cache=direct", "direct", "fio"} <= set(words)
    raw = (site / evidence.get_by_role("link", name="Raw data").get_attribute("href")).read_text()
    assert {row["scenario"] for row in csv.DictReader(raw.splitlines())} == {"file-read"}

    evidence.get_by_role("link", name="Method").click()
    look("doubt-3")
    assert "start-up is not included" in page.locator(":target").inner_text()


def test_someone_with_a_runtime_of_their_own(page, look, site):
    for path in site.glob("*.html"):
        assert 'href="start.html"' in path.read_text(), path.name
    for path in {site / "report.md", *site.glob("details/*.md")} - {site / "details/start.md"}:
        assert "start.md)" in path.read_text(), path.name
    link = page.get_by_role("navigation").get_by_text("Try it")
    assert is_on_screen(page, link)
    link.click()
    look("plug-in-1")
    assert is_on_screen(page, page.locator("pre", has_text="make setup"))
    assert "job.run" in page.locator(".source").inner_text()
