"""Exports results in any format.

The Markdown export is the report in one file, without images. Each other format is a module of
`formats` with `export(results) -> str`, which adds to `results.warnings` whatever the format cannot
carry.
"""

import importlib

from iobench_analysis.results.reader import Results

FORMATS = ("markdown", "csv", "gobench", "bmf", "github")


def export(results: Results, format_name: str) -> str:
    assert format_name in FORMATS
    if format_name != "markdown":
        module = importlib.import_module(f"iobench_analysis.formats.{format_name}")
        return str(module.export(results))
    # Here, so that the other formats do not wait for the templates and SciPy.
    from iobench_analysis.document import markdown
    from iobench_analysis.report import pages
    from iobench_analysis.report.content import Content, Images

    found = pages.all_pages(Content(results), Images())
    return "\n".join(markdown.render(p.blocks, None) for p in found if p.address.in_markdown)
