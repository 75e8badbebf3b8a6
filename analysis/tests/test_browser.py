"""The site in Chromium, opened from disk."""

from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

KEPT = Path(__file__).parent / "data" / "format-1.jsonl"
HOSTILE = '../<script>alert(1)</script><img src="x">$\\frac{$ | [a](b) `c` {{7*7}} 漢\x07'
SHOWN = HOSTILE.replace("\x07", "\ufffd")


@pytest.fixture(scope="module")
def site(tmp_path_factory, new_records, cli):
    """A real run, and a history on another machine with hostile text in every field."""
    folder = tmp_path_factory.mktemp("site")
    about = dict.fromkeys(("description", "why", "operation", "source", "source_path"), HOSTILE)
    records = new_records()
    for level in (100, 100, 200, 200):
        records.run(
            **dict.fromkeys(("commit", "command", "profile"), HOSTILE),
            host={"cpu": HOSTILE},
            scenarios={HOSTILE: about},
            runtimes={HOSTILE: {"description": HOSTILE}},
        )
        records.timed(HOSTILE, HOSTILE, records.near(level), {HOSTILE: HOSTILE}, **{HOSTILE: 1})
        records.timed("b", HOSTILE, records.near(50), {HOSTILE: HOSTILE})
    records.sample("c", HOSTILE, outcome="crash", message=HOSTILE, details={HOSTILE: HOSTILE})
    records.case(HOSTILE, HOSTILE, "fail", **dict.fromkeys(("message", "cites", "rerun"), HOSTILE))
    records.case("b", HOSTILE, "pass").case("b", "same/case", "pass")
    cli("report", KEPT, records.save(folder / "hostile.jsonl"), "--out", folder / "out")
    return folder / "out"


def test_no_page_has_an_error_a_broken_link_or_an_outside_request(site, browser):
    page = browser.new_page(viewport={"width": 360, "height": 740})
    problems, links, anchors = [], set(), set()
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("requestfailed", lambda request: problems.append(request.url))
    page.on("request", lambda r: r.url.startswith(site.as_uri()) or problems.append(r.url))
    pages = sorted(site.glob("*.html"))
    for path in pages:
        page.goto(path.as_uri())
        assert page.evaluate("document.scripts.length") == 0
        assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.alt)"), path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        links |= set(page.evaluate("[...document.links].map(a => a.href)"))
        ids = page.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
        anchors |= {f"{path.as_uri()}#{name}" for name in ids}
    assert problems == []
    inside = {link for link in links if not link.startswith("https://")}
    assert {path.as_uri() for path in pages} <= inside
    for link in inside:
        target = Path(unquote(urlsplit(link).path))
        assert target.is_file() and target.is_relative_to(site), link
        assert "#" not in link or link in anchors, link


def test_the_filter_and_the_cases_work_without_javascript(site, browser):
    page = browser.new_page(java_script_enabled=False)
    page.goto((site / "conformance.html").as_uri())
    same, different = (page.locator("tbody th", has_text=text) for text in ("same/case", SHOWN))
    same, different = same.last, different.last
    assert same.is_visible()
    page.get_by_label("where runtimes differ").check()
    assert not same.is_visible()
    different.locator("..").locator("a.fail").click()
    assert SHOWN in page.locator(".fault:target pre").inner_text()


@pytest.mark.parametrize(
    ("scheme", "paper"), [("light", "rgb(255, 255, 25"), ("dark", "rgb(17, 22, 29")]
)
def test_pages_and_plots_follow_the_colour_scheme(scheme, paper, site, browser):
    page = browser.new_page(color_scheme=scheme)
    page.goto((site / "index.html").as_uri())
    assert page.evaluate("getComputedStyle(document.body).backgroundColor").startswith(paper)
    page.goto((site / "plots" / "ratios.svg").as_uri())
    assert page.evaluate("getComputedStyle(document.querySelector('path')).fill").startswith(paper)


def test_hostile_text_stays_text(site, browser):
    page = browser.new_page()
    page.goto((site / "index.html").as_uri())
    page.locator("#scenarios a", has_text=SHOWN).click()
    assert page.locator("h1").inner_text().startswith(SHOWN)
    assert page.locator(".source").inner_text().strip() == SHOWN
    labels = [
        e.text for p in site.rglob("*.svg") for e in ElementTree.parse(p).findall(".//{*}text")
    ]
    assert any("$\\frac{$" in label for label in labels)
    github = MarkdownIt("commonmark").enable("table")
    rendered = "".join(github.render(path.read_text()) for path in site.rglob("*.md"))
    assert "&lt;script&gt;" in rendered
    assert not any(markup in rendered for markup in ("<script", 'src="x"', 'href="b"'))
