"""How the figures were taken and computed, on what, and where the raw results are."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from iobench_analysis.compare.history import short_commit
from iobench_analysis.compare.summary import Summary
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import methods, runtime, terms
from iobench_analysis.report.pages.evidence import flattened
from iobench_analysis.results.machines import Machine, describe_disk
from iobench_analysis.results.records import Host


def page(content: Content, notebooks: Sequence[str]) -> doc.Page:
    blocks: list[doc.Block] = [doc.Heading("Method and data", 1)]
    for topic, text in methods.TOPICS.items():
        paragraph = doc.Paragraph([Span(f"{topic}.", "strong"), f" {text}"])
        blocks.append(doc.Group([paragraph], methods.address(topic).anchor))
    blocks += [*_runtimes(content), *_machines(content.summary), *_runs(content.summary)]
    if content.warnings:
        blocks += [doc.Heading("Warnings", anchor="warnings"), doc.Bullets(content.warnings)]
    downloads: list[doc.Block] = [doc.Heading("Download"), _downloads(notebooks)]
    blocks.append(doc.Group(downloads, "data", in_markdown=False))
    return doc.Page(links.METHOD, "Method and data", blocks)


def _runtimes(content: Content) -> Iterator[doc.Block]:
    facts = []
    for name in content.runtimes:
        info = content.summary.about(name)
        about: Inline = [runtime.description(info), " ", Span(runtime.build(info), "faint")]
        facts.append((links.named_runtime(name), about))
    yield doc.Heading("Terms", anchor=links.TERMS.anchor)
    yield from terms.table(content, content.runtimes)
    if facts:
        yield doc.Heading("Runtimes")
        yield doc.Facts(facts)


def _machines(summary: Summary) -> Iterator[doc.Block]:
    # A benchmark run says most about its machine.
    runs = sorted(summary.runs, key=lambda each: bool(each.samples))
    hosts = {Machine.of(each.run.host): each.run.host for each in runs}
    for machine, name in summary.machines.items():
        yield doc.Heading(name.capitalize() if len(hosts) > 1 else "Machine")
        facts = _facts(hosts[machine])
        yield doc.Facts(facts) if facts else doc.Paragraph("The results do not describe it.")


def _facts(host: Host) -> list[tuple[str, str]]:
    facts = {
        "Processor": ", ".join(filter(None, [host.cpu, host.arch])),
        "Cores": str(host.cores or ""),
        "Memory": format_bytes(host.memory_bytes) if host.memory_bytes else "",
        "Kernel": host.kernel or "",
        "Virtualisation": host.virtualisation or "",
        "Disk": describe_disk(host.disk),
        "Limits": ", ".join(f"{key} {value}" for key, value in flattened(host.limits)),
        **dict(flattened(host.model_extra or {})),
    }
    return [(name, fact) for name, fact in facts.items() if fact]


def _runs(summary: Summary) -> Iterator[doc.Block]:
    rows = []
    for each in reversed(summary.runs):
        run = each.run
        origin = run.imported_from and f"Imported from {run.imported_from}"
        cells = [
            Cell(f"{run.time:%Y-%m-%d %H:%M %Z}" if run.time else "undated"),
            Cell(short_commit(run.commit or "")),
            Cell(summary.machines[Machine.of(run.host)]),
            Cell(f"{len(each.samples):,}"),
            Cell(f"{len(each.cases):,}"),
            Cell("" if run.seed is None else str(run.seed)),
            Cell(
                origin or Span(run.command or "", "code"),
                ["not interleaved" * (not run.interleaved)],
                "long",
            ),
        ]
        rows.append(Row(cells))
    if rows:
        yield doc.Heading("Runs")
        yield doc.Table(["Time", "Commit", "Machine", "Samples", "Cases", "Seed", "Command"], rows)


def _downloads(notebooks: Sequence[str]) -> doc.Bullets:
    files = {
        "data/results.jsonl": "the raw results, from which iobench report makes this site.",
        "data/results.csv": "a row for each sample and each case.",
        "report.md": "this report as Markdown.",
    }
    items: list[Inline] = [
        [Span(path.removeprefix("data/"), link=path), f": {about}"] for path, about in files.items()
    ]
    if notebooks:
        spans = [Span(name, link=f"notebooks/{quote(name)}") for name in notebooks]
        items.append(["Notebooks that ran on these results: ", joined(spans), "."])
    return doc.Bullets(items)
