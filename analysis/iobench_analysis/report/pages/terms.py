"""The settings under which each runtime was measured."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.units import SIZE, format_value
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Row
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import marks
from iobench_analysis.report.pages.labels import row_head
from iobench_analysis.results.text import one_line

_HEADINGS = ("Runtime", "Backend", "Threads", "Stack of a task", "libc", "Other settings")
_LONGEST = 300
_MOST_COUNTS = 6


def table(content: Content, runtimes: Sequence[str]) -> Iterator[doc.Table]:
    """What an adapter did not say is left empty."""
    rows = []
    for name in runtimes:
        if name not in content.summary.runtimes or name in content.summary.unbuilt:
            continue
        info = content.summary.about(name)
        stack = info.stack_bytes and f"up to {format_value(info.stack_bytes, SIZE, trim=True)}"
        libc = {True: "linked", False: "not linked", None: ""}[info.libc]
        texts = (info.backend, _threads(content, name), stack, libc)
        cells = [Cell(one_line(text, _LONGEST)) if text else marks.ABSENT for text in texts]
        settings = one_line(info.settings or "", _LONGEST)
        cells.append(Cell(settings, style="long") if settings else marks.ABSENT)
        rows.append(Row([row_head(content, name), *cells]))
    if rows:
        yield doc.Table(_HEADINGS, rows)


def _threads(content: Content, name: str) -> str:
    details = [
        each.samples[0].details
        for section in content.summary.sections
        for workload in section.workloads
        if (each := workload.measurements.get(name)) and "threads" in each.samples[0].details
    ]
    counts = sorted({n for each in details if isinstance(n := each["threads"], int)})
    if not counts:
        return "no fixed number" * bool(details)
    is_honoured = all(each.get("threads_honoured") is not False for each in details)
    numbers = " or ".join(map(str, counts[:_MOST_COUNTS]))
    return f"{numbers}, {'as asked' if is_honoured else 'whatever is asked'}"
