"""Fills the templates. Both kinds escape every value unless a template asks otherwise."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.zig import ZigLexer

from iobench_analysis.compare.experiments import scan_gains
from iobench_analysis.compare.history import short_commit
from iobench_analysis.compare.measurement import outcome_words
from iobench_analysis.report import tables
from iobench_analysis.report.content import Content, Images
from iobench_analysis.report.findings import ranking
from iobench_analysis.report.method import METHOD
from iobench_analysis.report.repeat import repeat_command
from iobench_analysis.results import text
from iobench_analysis.results.machines import Machine

_LONGEST_HIGHLIGHTED = 50_000
_LONGEST_MESSAGE = 4000


def markdown(content: Content, images: Images) -> str:
    environment = _environment(content, images, autoescape=False, finalize=_as_markdown)
    environment.filters["block"] = lambda value: Markup(text.markdown_block(value))
    return environment.get_template("report.md").render()


def site(content: Content, images: Images, notebooks: Sequence[str]) -> dict[str, str]:
    """The pages and their style sheet, by file name."""
    environment = _environment(content, images, autoescape=True, finalize=_as_printable)
    environment.filters["zig"] = _highlighted
    pages = {
        "index.html": "Overview",
        **({"published.html": "Published experiments"} if content.experiments else {}),
        **({"conformance.html": "Conformance"} if content.matrix else {}),
        **({"history.html": "History"} if content.history else {}),
        "method.html": "Method and data",
    }
    environment.globals.update(pages=pages, notebooks=notebooks, scenario_page=_scenario_page)
    files = {
        name: environment.get_template(name).render(here=name) for name in [*pages, "style.css"]
    }
    template = environment.get_template("scenario.html")
    for name, sections in content.scenarios.items():
        page = _scenario_page(name)
        files[page] = template.render(here=page, name=name, sections=sections)
    return files


def _environment(content: Content, images: Images, **escaping: Any) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **escaping,
    )
    environment.filters.update(
        slug=text.slug,
        gist=text.gist,
        listing=text.listing,
        counted=text.counted,
        words=outcome_words,
        commit=short_commit,
        excerpt=_excerpt,
        sentence=lambda words: words[:1].upper() + words[1:],
    )
    environment.globals.update(
        content=content,
        summary=content.summary,
        matrix=content.matrix,
        images=images,
        tables=tables,
        machine_of=Machine.of,
        ranking=ranking,
        scan_gains=scan_gains,
        repeat_command=repeat_command,
        method=METHOD,
    )
    return environment


def _scenario_page(name: str) -> str:
    return f"scenario-{text.slug(name)}.html"


def _as_markdown(value: object) -> object:
    return value if isinstance(value, Markup) else text.markdown_text(str(_as_printable(value)))


def _as_printable(value: object) -> object:
    if isinstance(value, Markup):
        return value
    return "" if value is None else text.printable(str(value))


def _excerpt(message: str) -> str:
    if len(message) <= _LONGEST_MESSAGE:
        return message.strip()
    return f"{message[:_LONGEST_MESSAGE]}\n… The results file has the rest."


def _highlighted(source: str) -> str:
    source = text.printable(source)
    if len(source) > _LONGEST_HIGHLIGHTED:
        return source
    return Markup(highlight(source, ZigLexer(), HtmlFormatter(nowrap=True)))
