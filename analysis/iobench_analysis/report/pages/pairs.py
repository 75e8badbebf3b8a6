"""Two runtimes side by side, and the table that leads to each pair."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.pairs import Difference, Pair, compare_two, wins
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.units import format_ratio, format_ratio_interval
from iobench_analysis.compare.workload import MOST_COMPARED, NOT_RANKED, SAME, UNCLEAR
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Address, Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.entries import median
from iobench_analysis.report.pages import marks
from iobench_analysis.report.pages.labels import build_head, column_head, newer_releases, row_head
from iobench_analysis.report.pages.scorecard import (
    by_name,
    explained,
    is_compared,
    machine_heading,
    properties,
    scorecard,
)
from iobench_analysis.results.text import counted
from iobench_analysis.stats.ranks import Rank

MOST_ROWS = 400
"""Of one table. A longer one keeps its two ends."""

_DOUBTS = {Rank.SAME: SAME, Rank.UNCLEAR: UNCLEAR, None: NOT_RANKED}
_GRID = (
    "Each cell says on how many workloads its row's runtime is clearly faster than its column's, "
    "and on how many it is clearly slower. Choose one to see them all."
)
_TESTS = "Each ratio is of these two alone, paired by round, with the interval behind its verdict."


def pages(content: Content) -> Iterator[doc.Page]:
    tallies: dict[tuple[str, str], Span] = {}
    for (first, second), address in content.pairs.items():
        blocks: list[doc.Block] = [
            doc.Heading([links.named_runtime(first), " against ", links.named_runtime(second)], 1),
            *(doc.Paragraph(text, "notice") for text in newer_releases(content, first, second)),
        ]
        pairs = {m: compare_two(uses, first, second) for m, uses in content.machines.items()}
        pairs = {machine: pair for machine, pair in pairs.items() if pair}
        for machine, pair in pairs.items():
            blocks += machine_heading(content.machines[machine])
            blocks += _comparison(content, content.machines[machine], pair)
        blocks += _conformance(content, first, second)
        speed = next((pair.speed for pair in pairs.values() if pair.speed), [])
        for one, other in ((first, second), (second, first)):
            tally = f"{wins(one, speed):,} faster, {wins(other, speed):,} slower"
            tallies[one, other] = Span(tally if speed else "compare", link=address)
        yield doc.Page(address, f"{first} against {second}", blocks)
    if tallies:
        yield _grid(content, tallies)


def summary(pair: Pair) -> list[str]:
    """What the tables show, in a sentence for each."""
    found = [_tally(pair, pair.speed, "is faster"), _tally(pair, pair.memory, "needs less memory")]
    for name in (pair.first, pair.second):
        if failed := [each for each in pair.without_ratio if name in each.failed]:
            found.append(f"{name} failed on {counted(len(failed), 'workload')}.")
    return [each for each in found if each]


def _tally(pair: Pair, differences: Sequence[Difference], claim: str) -> str:
    if not differences:
        return ""
    ours, theirs = (wins(name, differences) for name in (pair.first, pair.second))
    rest = len(differences) - ours - theirs
    total = counted(len(differences), "workload")
    unclear = f", and neither clearly on {rest:,}" if rest else ""
    other = f"{', ' if rest else ', and '}{pair.second} on {theirs:,}"
    return f"Of {total}, {pair.first} {claim} on {ours:,}{other}{unclear}."


def _grid(content: Content, tallies: dict[tuple[str, str], Span]) -> doc.Page:
    names = [name for name in content.runtimes if any(name in pair for pair in tallies)]
    rows = []
    for name in names:
        cells = (Cell(tallies[name, to]) if (name, to) in tallies else marks.ABSENT for to in names)
        rows.append(Row([row_head(content, name), *cells]))
    blocks: list[doc.Block] = [
        doc.Heading("Compare two runtimes", 1),
        doc.Paragraph(_GRID),
        doc.Table(["Runtime", *(f"against {name}" for name in names)], rows, "cards grid"),
    ]
    if len(content.summary.runtimes) - len(content.summary.unbuilt) > MOST_COMPARED:
        note = f"A report pairs {MOST_COMPARED} runtimes at most. For others, make one with fewer."
        blocks.append(doc.Paragraph(note, "notice"))
    return doc.Page(links.PAIRS, "Compare two runtimes", blocks)


def _comparison(content: Content, uses: Sequence[Use], pair: Pair) -> Iterator[doc.Block]:
    both = [pair.first, pair.second]
    names = [column_head(content, name) for name in both]
    yield doc.Bullets(summary(pair), "summary")
    if not any(map(content.summary.is_yardstick, both)) and any(map(is_compared, uses)):
        yield from explained(uses, [scorecard(content, by_name(uses), both)])
    yield from properties(content, uses, both)
    order = f"from {pair.first}'s largest win to its largest loss"
    for title, differences in (("Speed", pair.speed), ("Memory", pair.memory)):
        if differences:
            yield doc.Heading(title, note=order)
            yield from _table(pair, differences, names)
    if pair.unequal:
        yield doc.Heading("Not ranked", note="the runtimes ran on unequal terms")
        yield from _table(pair, pair.unequal, names)
    if pair.without_ratio:
        yield doc.Heading("Workloads without a ratio")
        rows = [
            Row([Cell(links.named_workload(r)), *_medians(pair, r)]) for r in pair.without_ratio
        ]
        yield doc.Table(["Workload", *names], rows[:MOST_ROWS])
    yield doc.Paragraph(_TESTS, "faint")


def _table(pair: Pair, differences: list[Difference], names: list[Inline]) -> Iterator[doc.Block]:
    if (left_out := len(differences) - MOST_ROWS) > 0:
        differences = differences[: MOST_ROWS // 2] + differences[-MOST_ROWS // 2 :]
        yield doc.Paragraph(f"The table leaves out the {left_out:,} in the middle.", "notice")
    rows = []
    for each in differences:
        name = Cell(links.named_workload(each.ranking), [each.ranking.workload.metric.label])
        rows.append(Row([name, _verdict(pair, each), *_medians(pair, each.ranking)]))
    yield doc.Table(["Workload", "Difference", *names], rows, "stacked differences")


def _verdict(pair: Pair, each: Difference) -> Cell:
    """Only a clear difference has a winner and a ratio."""
    found, better = each.comparison, each.ranking.workload.metric.better
    notes = ["not interleaved" * (not found.paired)]
    if not each.is_clear:
        return Cell(_DOUBTS[found.rank], notes, "level")
    notes.insert(0, format_ratio_interval(found.speed))
    style = "first" if each.better == pair.first else "second"
    return Cell(f"{each.better} {format_ratio(each.factor)} {better}", [joined(notes)], style)


def _medians(pair: Pair, ranking: Ranking) -> Iterator[Cell]:
    for name in (pair.first, pair.second):
        trouble = marks.trouble(ranking.workload.measurements[name], links.workload(ranking))
        yield Cell(joined([median(ranking.workload, name), trouble], " ") or "no figure")


def _conformance(content: Content, first: str, second: str) -> Iterator[doc.Block]:
    ours, theirs = content.matrix.weakest(first), content.matrix.weakest(second)
    if not ours or not theirs:
        return
    rows = []
    for column, other in ((ours, theirs), (theirs, ours)):
        passed = (name for name, case in other.cases.items() if case.outcome == "pass")
        alone = sum(name in column.fault_of for name in passed)
        score = Cell(str(column.contract), [f"{column.contract.unit}s"])
        rows.append(Row([build_head(content, column), score, Cell(f"{alone:,}")]))
    yield doc.Heading("Conformance")
    yield doc.Table(["Runtime", "Contract", "Failed cases that the other passes"], rows, "stacked")


def of(content: Content, name: str) -> dict[str, Address]:
    """By other runtime, the page that compares it with this one."""
    return {pair[pair[0] == name]: each for pair, each in content.pairs.items() if name in pair}
