"""The Markdown report without its images."""

from iobench_analysis.report import pages
from iobench_analysis.report.content import Content, Images
from iobench_analysis.results.reader import Results


def export(results: Results) -> str:
    return pages.markdown(Content(results), Images())
