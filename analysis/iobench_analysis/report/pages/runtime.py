"""A page for each runtime, for its maintainer: its build, its weakest workloads and its faults."""

from collections.abc import Iterator

from iobench_analysis.compare.history import short_commit
from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.ranking import Loss
from iobench_analysis.compare.units import format_ratio_interval
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.entries import factor, median
from iobench_analysis.report.pages import faults, marks, pairs, terms
from iobench_analysis.report.pages.labels import column_head, newer_releases
from iobench_analysis.report.pages.scorecard import (
    by_name,
    explained,
    is_compared,
    machine_heading,
    properties,
    scorecard,
)
from iobench_analysis.results.records import RuntimeInfo
from iobench_analysis.results.text import counted, gist, listing
from iobench_analysis.stats.ranks import Rank

_WEAKEST_OF_A_USE = 3
_MOST_SIBLINGS = 40
_MOST_FAILURES = 200


def pages(content: Content) -> Iterator[doc.Page]:
    siblings = {name: links.runtime(name) for name in content.runtimes[:_MOST_SIBLINGS]}
    for name in content.runtimes:
        blocks = [
            doc.Heading(name, 1),
            *(doc.Paragraph(text, "notice") for text in newer_releases(content, name)),
            *_about(content, name),
            *terms.table(content, [name]),
            *_scorecards(content, name),
            *_weakest(content, name),
            *_failures(content, name),
            *faults.of(content, name),
        ]
        yield doc.Page(links.runtime(name), name, blocks, siblings)


def description(info: RuntimeInfo) -> str:
    return (info.description or "").replace("`", "")


def build(info: RuntimeInfo) -> str:
    facts = [
        info.yardstick and "yardstick",
        info.built_elsewhere and "built elsewhere",
        info.version and f"version {info.version}",
        info.commit and f"commit {short_commit(info.commit)}",
        info.zig and f"Zig {info.zig}",
        info.mode and f"{info.mode} mode",
        info.target and f"for {info.place}",
        info.backend and f"backend {info.backend}",
    ]
    return ", ".join(fact for fact in facts if fact)


def _about(content: Content, name: str) -> Iterator[doc.Block]:
    if text := description(content.summary.about(name)):
        yield doc.Paragraph(text, "lead")
    builds: dict[tuple[str, str], dict[str, None]] = {}
    for each in reversed(content.summary.runs):
        if facts := build(each.run.runtime(name)):
            days = builds.setdefault(("Measured as" if each.samples else "Tested as", facts), {})
            days |= {f"{each.run.time:%Y-%m-%d}": None} if each.run.time else {}
    items: list[tuple[Inline, Inline]] = [
        (label, joined([facts, Span(listing([*days], 3), "faint") if days else ""], " · "))
        for (label, facts), days in list(builds.items())[:_MOST_SIBLINGS]
    ]
    if others := pairs.of(content, name):
        spans = [Span(other, link=address) for other, address in others.items()]
        items.append(("Compare with", joined(spans, " · ")))
    if items:
        yield doc.Facts(items)
    if name in content.unbuilt:
        yield doc.Heading("It did not build")
        yield marks.message(content.unbuilt[name])


def _scorecards(content: Content, name: str) -> Iterator[doc.Block]:
    for every in content.machines.values():
        uses = [use for use in every if name in use.contestants]
        if any(map(is_compared, uses)):
            yield from machine_heading(uses)
            yield from explained(uses, [scorecard(content, by_name(uses), [name])])
        yield from properties(content, every, [name])


def _weakest(content: Content, name: str) -> Iterator[doc.Block]:
    rows = []
    for use in content.uses:
        losses = use.results[name].losses if name in use.results else []
        behind = sorted(
            (e for e in losses if e.rank is Rank.BEHIND and e.factor > 1), key=lambda e: -e.factor
        )
        rows += [(loss, use) for loss in behind[:_WEAKEST_OF_A_USE]]
    rows.sort(key=lambda row: -row[0].factor)
    if rows:
        headings = [
            "Workload",
            "Times worse",
            column_head(content, name),
            "The best std.Io runtime",
        ]
        heading = doc.Heading("Weakest workloads", note=f"at most {_WEAKEST_OF_A_USE} of each use")
        yield doc.Group(
            [heading, doc.Table(headings, [_loss(*row) for row in rows], "stacked")], "weakest"
        )


def _loss(loss: Loss, use: Use) -> Row:
    workload, best = loss.ranking.workload, loss.ranking.best or ""
    about = Span(workload.metric.label, "faint", links.use(use))
    return Row(
        [
            Cell(links.named_workload(loss.ranking), [about]),
            Cell(factor(loss), [format_ratio_interval(loss.ratio)]),
            Cell(median(workload, loss.runtime)),
            Cell(median(workload, best), [best]),
        ]
    )


def _failures(content: Content, name: str) -> Iterator[doc.Block]:
    failed = [r for use in content.uses for r in use.rankings if r.is_headline and name in r.failed]
    rows = []
    for ranking in failed[:_MOST_FAILURES]:
        measurement = ranking.workload.measurements[name]
        cause = gist(measurement.failures[0].message, 300) or "No cause was recorded."
        where, what = Cell(links.named_workload(ranking)), Cell(marks.trouble(measurement))
        rows.append(Row([where, what, Cell(cause, style="long")]))
    if rows:
        count = counted(len(failed), "workload")
        note = count if len(rows) == len(failed) else f"the first {len(rows)} of {count}"
        table = doc.Table(["Workload", "Outcome", "Cause"], rows)
        yield doc.Group([doc.Heading("Failed benchmarks", note=note), table], "failures")
