"""Holds the README, docs/ and `--help` to the product."""

import os
import re
import runpy
import shlex
import subprocess
from itertools import chain
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from iobench.build.manifest import Manifest, PackageTable
from iobench.build.toolchain import DEFAULT_VERSION, Toolchain
from iobench.cli import main
from iobench.host.locations import cache_dir, zig_package_dir

ROOT = zig_package_dir()
PAGES = sorted(
    page for glob in ("*.md", "docs/**/*.md", "examples/*.md") for page in ROOT.glob(glob)
)
GENERATED = {"__pycache__", ".zig-cache", "zig-out", "zig-pkg", "target"}
CONTEXT = click.Context(main)
COMMANDS = {name: main.get_command(CONTEXT, name) for name in main.list_commands(CONTEXT)}
TARGETS = re.search(r"^\.PHONY: (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def shell_blocks(page):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == "sh"]


def shell_commands(page):
    for line in "".join(shell_blocks(page)).replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            end = next((i for i, word in enumerate(words) if word in ("|", ">", "&&", "||")), None)
            yield Path(words[0]).name, words[1:end]


def section(page, title):
    return page.read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]


def anchors(page):
    found = tokens(page)
    titles = (found[i + 1].content for i, token in enumerate(found) if token.type == "heading_open")
    headings = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
    return headings | set(re.findall(r'<a id="([^"]+)">', page.read_text()))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_the_command_and_every_option(name):
    command = COMMANDS[name]
    assert command.help
    assert [p.name for p in command.params if isinstance(p, click.Option) and not p.help] == []


def test_the_reference_is_what_help_says():
    reference = runpy.run_path(str(ROOT / "harness/command_reference.py"))["reference"]()
    assert (ROOT / "docs/commands.md").read_text() == reference, "run `make docs`"
    sections = dict(section.split("\n", 1) for section in reference.split("\n## ")[1:])
    for name, command in COMMANDS.items():
        for option in (p for p in command.params if isinstance(p, click.Option)):
            assert all(flag in sections[name] for flag in option.opts)


def test_the_manual_stays_short_enough_to_read():
    """The generated commands.md does not count."""
    pages = {ROOT / "README.md", *ROOT.glob("docs/*.md")} - {ROOT / "docs/commands.md"}
    words = {page.name: len(page.read_text().split()) for page in pages}
    assert sum(words.values()) <= 26_000, words


def test_every_make_target_and_manifest_key_is_documented():
    development = (ROOT / "docs/development.md").read_text()
    manifests = section(ROOT / "docs/adding-a-runtime.md", "Manifests")
    assert [each for each in TARGETS if f"| `make {each}` |" not in development] == []
    keys = Manifest.model_fields | PackageTable.model_fields
    assert [key for key in keys if f"| `{key}" not in manifests] == []


@each_page
def test_commands_have_real_flags_and_targets(page):
    for program, arguments in shell_commands(page):
        if program == "make":
            assert {word for word in arguments if "=" not in word} <= set(TARGETS)
        elif program == "iobench" and arguments not in (["--help"], ["--version"]):
            command = COMMANDS[arguments[0]]
            _, surplus, _ = command.make_parser(click.Context(command)).parse_args(arguments[1:])
            assert surplus == []


@each_page
def test_links_lead_somewhere(page):
    inline = (child for token in tokens(page) for child in token.children or [])
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or target.suffix != ".md" or anchor in anchors(target), link


def test_pages_that_the_source_names_exist():
    """Comments, messages and templates send their readers to `docs/NAME.md#anchor`."""
    trees = (".ci", ".github", "analysis", "ci", "examples", "harness", "runtimes", "scenarios")
    files = chain(ROOT.iterdir(), *((ROOT / tree).rglob("*") for tree in trees))
    mention = re.compile(rb"\bdocs/(?!NAME)([\w-]+\.md)(?:#([\w-]+))?")
    named = {
        (page.decode(), anchor.decode()): str(path.relative_to(ROOT))
        for path in files
        if path.is_file() and not GENERATED.intersection(path.relative_to(ROOT).parts)
        for page, anchor in mention.findall(path.read_bytes())
    }
    known = {(p.name, anchor) for p in ROOT.glob("docs/*.md") for anchor in ("", *anchors(p))}
    assert any(anchor for _, anchor in named)
    assert {place: path for place, path in named.items() if place not in known} == {}


def test_the_layout_is_that_of_the_tree():
    drawing = section(ROOT / "docs/architecture.md", "Layout").split("```")[1]
    trees = re.findall(r"^(\S+)/.*\n((?:  .*\n)+)", drawing, re.MULTILINE)
    assert len(trees) == 5
    for tree, lines in trees:
        folders = {each.name for each in (ROOT / tree).iterdir() if each.is_dir()}
        assert set(re.findall(r"  (\w+)/", lines)) == folders - GENERATED - {"tests"}, tree


def sources_with(pattern):
    package = ROOT / "harness/iobench"
    found = (path for path in package.rglob("*.py") if re.search(pattern, path.read_text()))
    return {path.relative_to(package) for path in found}


def test_linux_is_used_only_where_the_architecture_says():
    claim = re.search(
        r"particular to\sLinux is in ([^.]*)", (ROOT / "docs/architecture.md").read_text()
    )
    users = sources_with(r"/proc\b|/sys/|ctypes|os\.sched_|os\.O_DIRECT\b|\bstrace\b.*-")
    assert {path.parts[0] for path in users} == set(re.findall(r"`(\w+)/`", claim[1]))


def test_no_code_asks_which_built_in_runtime_it_has():
    assert sources_with(r"\.built_in (==|!=|in) |in \(.*\.built_in\b") == set()


def test_quoted_files_are_quoted_exactly():
    quote = re.compile(r"^<!-- (\S+) -->\n```\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)
    quotes = [found for page in PAGES for found in quote.findall(page.read_text())]
    assert quotes
    for name, text in quotes:
        assert text in (ROOT / name).read_text(), name


@pytest.mark.full
def test_the_commands_run_in_a_fresh_clone(clone, tmp_path):
    """As one reader would, in one shell: first the install, then the page that builds on it."""
    pages = ("install", "adding-a-runtime")
    script = "".join(block for name in pages for block in shell_blocks(ROOT / f"docs/{name}.md"))
    # `~` must be a scratch folder, but pip keeps the real one for its settings and its cache.
    script = script.replace("~/", f"{shlex.quote(str(tmp_path))}/")
    zig = Toolchain(DEFAULT_VERSION).executable().parent
    (tmp_path / "cache").mkdir()
    if (cache_dir() / "zig").exists():
        (tmp_path / "cache/zig").symlink_to(cache_dir() / "zig")
    env = {"PATH": f"{zig}:{os.environ['PATH']}", "IOBENCH_CACHE_DIR": str(tmp_path / "cache")}

    done = subprocess.run(
        ["bash", "-euxc", script], cwd=clone, env=os.environ | env, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert "ticked-fine" in (clone / "examples/ticked/report/index.html").read_text()
