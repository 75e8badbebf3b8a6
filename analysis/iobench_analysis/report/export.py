"""Exports results in any format. The Markdown export is the report in one file, without images."""

from iobench_analysis.formats import exporters
from iobench_analysis.results.reader import Results

FORMATS = ("markdown", *exporters.FORMATS)


def export(results: Results, format_name: str) -> str:
    if format_name != "markdown":
        return exporters.export(results, format_name)
    # Here, so that the other formats do not wait for the templates and SciPy.
    from iobench_analysis.document import markdown
    from iobench_analysis.report import pages
    from iobench_analysis.report.content import Content, Images

    found = pages.all_pages(Content(results), Images())
    return "\n".join(markdown.render(p.blocks, None) for p in found if p.address.in_markdown)
