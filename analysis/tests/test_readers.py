"""Walks each reader of the site to their answer, in Chromium and without JavaScript.

Set IOBENCH_SCREENSHOTS to a folder to keep a picture of each step.
"""

import os
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

RELEASED = Path(__file__).parent / "data" / "released.jsonl.gz"
SCREENS = {"desktop": (1366, 768), "phone": (390, 844)}
SLOWNESS = {"threaded": 9, "evented": 1, "coro": 1.3, "zio": 1.5, "go": 2, "tokio": 1.1}
IO_RUNTIMES = ("threaded", "evented", "coro", "zio")
FILE = {"block": 2**19, "depth": 64, "pattern": "sequential", "cache": "direct"}
LEAST_TEXT_PIXELS = 10


def small_run(records):
    """Has what the released run has, and the groups, rules and faults that came later."""
    runtimes = {name: {"own": True} for name in ("evented", "coro")}
    runtimes |= {name: {"yardstick": True} for name in ("go", "tokio", "direct", "fio")}
    runtimes["zio"] = {"built_elsewhere": True, "version": "0.17.0", "zig": "0.16.0"}
    sizes = {"size": {"unit": "bytes"}, "block": {"unit": "bytes"}}
    scenarios = {
        "spawn": {"group": "tasks"},
        "http": {"group": "servers", "operation": "request"},
        "idle": {"group": "servers", "headline": "idle_memory_bytes"},
        "file-read": {"group": "files", "kind": "cold", "headline": "bytes_per_s", "params": sizes},
        "process": {"group": "processes"},
    }
    records.run(runtimes=runtimes, scenarios=scenarios)
    for name, slowness in SLOWNESS.items():
        memory = {"peak_rss_bytes": 2e6 * slowness}
        for batch in range(1, 10):  # zio wins in the middle of the sweep alone.
            time = 50 if (name, batch) == ("zio", 5) else 100 * slowness
            records.timed(name, "spawn", records.near(time), {"batch": batch}, **memory)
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
        records.case("zio", f"sleep/{number}", outcome, **about, **fault)
    return records


@pytest.fixture(scope="module", params=["small", pytest.param("released", marks=pytest.mark.full)])
def site(request, tmp_path_factory, new_records, cli):
    folder = tmp_path_factory.mktemp(request.param)
    is_small = request.param == "small"
    cli(
        "report",
        small_run(new_records()).save(folder / "r") if is_small else RELEASED,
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
    scorecard = page.locator("#scorecard")
    for name in SLOWNESS:
        assert is_on_screen(page, row_of(scorecard, name)), name
    headings = scorecard.locator("thead a").all_inner_texts()
    assert {"tasks", "servers", "files", "memory", "correctness"} <= set(headings)
    findings = page.locator("#findings li").all_inner_texts()
    assert len(findings) == 5
    for subject in ("HTTP", "memory"):
        assert any(subject in each and all(n in each for n in IO_RUNTIMES) for each in findings[1:])
    http = page.locator("#findings li", has_text="HTTP").bounding_box()
    assert http["y"] + http["height"] < 2 * page.viewport_size["height"]

    # Our loss to zio in the middle of a sweep is one step behind the scorecard.
    losses = row_of(scorecard, "evented").locator("td:nth-of-type(-n+2) a", has_text="worst")
    worst = max(losses.all(), key=lambda link: link.inner_text())
    figure = worst.inner_text().removeprefix("worst ")
    worst.click()
    look("choose-2")
    evidence = page.locator(".evidence:target")
    assert "zio" in evidence.locator(".standings").inner_text()
    assert figure in row_of(evidence, "evented").inner_text()
    assert is_on_screen(page, row_of(evidence, "evented"))


def test_someone_comparing_two(page, look):
    page.get_by_role("navigation").get_by_text("Compare").click()
    look("compare-1")
    row_of(page, "evented").locator('td[data-label="against zio"] a').click()
    look("compare-2")
    assert page.locator("h1").inner_text() == "evented against zio"
    assert is_on_screen(page, page.locator(".summary"))
    table = page.locator(".differences").first
    cells = [text.split() for text in table.locator("td:first-of-type").all_inner_texts()]
    leads = [float(ratio[:-1]) ** (1 if name == "evented" else -1) for name, ratio, *_ in cells]
    assert leads == sorted(leads, reverse=True) and leads[0] > 1 > leads[-1]
    table.locator("tbody tr").last.evaluate("row => row.scrollIntoView({block: 'center'})")
    look("compare-3")
    assert is_on_screen(page, table.locator("thead"))


def test_a_runtimes_maintainer(page, look):
    page.locator("#scorecard").get_by_role("link", name="zio", exact=True).click()
    look("maintain-1")
    assert page.url.endswith("/runtime-zio.html")
    assert "version 0.17.0" in page.locator("dl").first.inner_text()
    assert page.locator("#weakest tbody tr").count() >= 3
    commands = page.locator(".fault > pre", has_text="iobench conform --runtime '<zio>' --case ")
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
    plot = page.get_by_alt_text("Direct reads: share of fio")
    plot.scroll_into_view_if_needed()
    look("doubt-1")
    svg = ElementTree.parse(site / plot.get_attribute("src"))
    styles = [each.get("style") for each in svg.findall(".//{*}text")]
    smallest = min(float(re.search(r"([\d.]+)px", style)[1]) for style in styles)
    scale = plot.bounding_box()["width"] / float(svg.getroot().get("width").removesuffix("pt"))
    assert smallest * scale >= LEAST_TEXT_PIXELS

    page.get_by_role("link", name=re.compile(r"^file-read \(size=16 GiB")).click()
    page.wait_for_load_state()
    evidence = page.locator(".evidence:target")
    assert "without iopoll" in evidence.locator(".notice").inner_text()
    for label in ("Each round", "Settings in effect", "Repeat it"):
        evidence.get_by_text(label).click()
    look("doubt-2")
    rounds, settings, command = evidence.locator("details[open]").all()
    assert rounds.locator("dd").first.inner_text().count("B/s") == 6
    assert "iopoll=false" in settings.inner_text() and "sqpoll=true" in settings.inner_text()
    words = shlex.split(command.locator("pre").inner_text())
    assert {"size=16G", "block=512K", "direct", "fio"} <= set(words) and "threaded" not in words

    page.get_by_role("link", name="Method: file transfers").click()
    look("doubt-3")
    assert "start-up is not included" in page.locator(":target").inner_text()
