"""How the figures were taken and computed, on what, and where the raw results are."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from iobench_analysis.compare.history import short_commit
from iobench_analysis.compare.overall import LEAST_SHARE_TO_LEAD
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.terms import LEAST_EXCESS_PERCENT
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Address, Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.pages import runtime
from iobench_analysis.report.pages.evidence import flattened
from iobench_analysis.results.machines import Machine, describe_disk
from iobench_analysis.results.records import Host
from iobench_analysis.results.text import slug
from iobench_analysis.stats.intervals import DISTRIBUTION_FREE_ROUNDS

_TOPICS = {
    "Fairness": (
        "Every runtime runs the same source through std.Io, in a process of its own; a yardstick "
        "is a separate program that does the same work. Each scenario "
        "checks its own work, and a wrong answer gives no timing. A failure is shown with its "
        "cause, never dropped and never drawn as zero."
    ),
    "The scorecard": (
        "On each workload, each runtime is compared with the best std.Io runtime. The scorecard "
        "has the geometric mean of those ratios, and the largest. Every workload counts once, so "
        "a scenario with a long sweep weighs more. A failed workload is counted beside the mean, "
        f"and a runtime that finished less than {LEAST_SHARE_TO_LEAD:.0%} of them cannot lead. The "
        "leaders are those whose mean is within 2%, or two standard errors, of the best mean."
    ),
    "Cores": (
        "All runtimes of a workload have the same cores, as many as the workload has threads. On "
        "the published experiments, file-read and file-write among them, they all have the whole "
        "machine. Each workload's settings give the number."
    ),
    "Steady scenarios": (
        "Warmed-up workers take turns, in random order, in slices of a few milliseconds. Then all "
        "are replaced by fresh processes. That is one round, and one sample for each runtime."
    ),
    "Cold scenarios": (
        "Each sample is a fresh process, with the runtime's start-up included. One runs at a time."
    ),
    "File transfers": (
        "In file-read and file-write, each sample is a fresh process too, but the timer runs from "
        "the first transfer to the last, as fio's does. The start-up is not included. direct and "
        "fio get the same io_uring features, and each workload's settings say which. A std.Io "
        "runtime gets none of them."
    ),
    "Intervals": (
        f"A figure is the median of its rounds. From {DISTRIBUTION_FREE_ROUNDS} rounds on, its 95% "
        "interval lies between two of them and assumes nothing about their distribution. With four "
        "or five rounds it assumes log-normal noise. Two or three rounds show only their range, "
        "marked as such. One round gives no interval."
    ),
    "Ratios": (
        "A ratio is the median, over the rounds, of the ratio between two runtimes within a round, "
        "so that changes in the machine's speed cancel out. It can differ a little from the ratio "
        "of the two medians. Samples that were not interleaved cannot be paired: their ratios are "
        "marked, and have wider intervals."
    ),
    "Ranks": (
        "Each runtime is compared with the leader, round by round. The test is corrected for the "
        "number of runtimes, and for having chosen the leader from the same data: on one workload, "
        "the chance of calling an equally fast runtime slower is at most 5%. “Same within 2%” "
        "means that a larger difference from the leader is ruled out. “Too noisy to tell” means "
        "that the data shows neither that nor a difference. A difference is “borderline” if the "
        "test finds it although its interval includes 1. The test tolerates a disturbed round, "
        "which can be one end of the interval."
    ),
    "Equal terms": (
        "A workload is not ranked if one runtime clearly lost more of its cores' time than another "
        f"to CPU steal or to other programs, by {LEAST_EXCESS_PERCENT} percentage points or more. "
        "Where the results do not record that, CPU times show who used extra cores. "
        "Figures measured on different numbers of cores are never compared."
    ),
}


def topic_of(section: Section) -> str | None:
    """The paragraph that says how a scenario is timed."""
    if section.runs[-1].imported_from or not section.info.kind:
        return None
    if section.scenario in ("file-read", "file-write"):
        return "File transfers"
    return f"{section.info.kind.capitalize()} scenarios"


def address(topic: str) -> Address:
    return Address(links.METHOD.page, slug(topic.lower().replace(" ", "-")))


def page(content: Content, notebooks: Sequence[str]) -> doc.Page:
    blocks: list[doc.Block] = [doc.Heading("Method and data", 1)]
    for topic, text in _TOPICS.items():
        paragraph = doc.Paragraph([Span(f"{topic}.", "strong"), f" {text}"])
        blocks.append(doc.Group([paragraph], address(topic).anchor))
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
