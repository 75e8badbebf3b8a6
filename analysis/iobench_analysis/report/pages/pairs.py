"""Two runtimes side by side, and the table that leads to each pair."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.pairs import Difference, Pair, compare_two, wins
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.compare.workload import NOT_RANKED, SAME, UNCLEAR
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Address, Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import MOST_COMPARED, Content
from iobench_analysis.report.entries import BORDERLINE, median, ratio_interval
from iobench_analysis.report.pages import marks
from iobench_analysis.report.pages.scorecard import machine_heading
from iobench_analysis.results.text import counted
from iobench_analysis.stats.ranks import NEGLIGIBLE, Rank

MOST_ROWS = 400
"""Of one table. A longer one keeps its two ends."""

_GRID = (
    "Each cell is the speed of its row's runtime against its column's, so above 1 is faster. It is "
    "the geometric mean over the workloads that both finished. Choose one to see them all."
)
_TESTS = (
    "Each ratio is of these two alone, paired by round, with its 95% interval. A test of two finds "
    "smaller differences than a workload's ranks, which are corrected for the number of runtimes. "
    f"A difference is {BORDERLINE} if the test finds it although the interval includes 1."
)


def pages(content: Content) -> Iterator[doc.Page]:
    leads: dict[tuple[str, str], Span] = {}
    for (first, second), address in content.pairs.items():
        blocks: list[doc.Block] = [
            doc.Heading([links.named_runtime(first), " against ", links.named_runtime(second)], 1)
        ]
        pairs = {m: compare_two(uses, first, second) for m, uses in content.machines.items()}
        pairs = {machine: pair for machine, pair in pairs.items() if pair}
        for machine, pair in pairs.items():
            blocks += machine_heading(content.machines[machine])
            blocks += _comparison(pair)
        blocks += _conformance(content, first, second)
        newest = next((pair for pair in pairs.values() if pair.speed), None)
        lead = newest and newest.mean_lead(newest.speed)
        for names, ratio in (((first, second), lead), ((second, first), lead and 1 / lead)):
            leads[names] = Span(format_ratio(ratio) if ratio else "compare", link=address)
        yield doc.Page(address, f"{first} against {second}", blocks)
    if leads:
        yield _grid(content, leads)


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
    ours, theirs = (len(wins(name, differences)) for name in (pair.first, pair.second))
    rest = len(differences) - ours - theirs
    total = counted(len(differences), "workload")
    unclear = f", and neither clearly on {rest:,}" if rest else ""
    other = f"{', ' if rest else ', and '}{pair.second} on {theirs:,}"
    return f"Of {total}, {pair.first} {claim} on {ours:,}{other}{unclear}."


def _grid(content: Content, leads: dict[tuple[str, str], Span]) -> doc.Page:
    names = [name for name in content.runtimes if any(name in pair for pair in leads)]
    rows = []
    for name in names:
        cells = (Cell(leads[name, to]) if (name, to) in leads else marks.ABSENT for to in names)
        rows.append(Row([Cell(links.named_runtime(name)), *cells]))
    blocks: list[doc.Block] = [
        doc.Heading("Compare two runtimes", 1),
        doc.Paragraph(_GRID),
        doc.Table(["Runtime", *(f"against {name}" for name in names)], rows, "cards grid"),
    ]
    if len(content.summary.runtimes) - len(content.summary.unbuilt) > MOST_COMPARED:
        note = f"A report pairs {MOST_COMPARED} runtimes at most. For others, make one with fewer."
        blocks.append(doc.Paragraph(note, "notice"))
    return doc.Page(links.PAIRS, "Compare two runtimes", blocks)


def _comparison(pair: Pair) -> Iterator[doc.Block]:
    yield doc.Bullets(summary(pair), "summary")
    if pair.speed or pair.memory:
        yield _by_use(pair)
    if pair.without_ratio:
        yield doc.Heading("Workloads without a ratio")
        rows = [
            Row([Cell(links.named_workload(r)), *_medians(pair, r)]) for r in pair.without_ratio
        ]
        yield doc.Table(["Workload", pair.first, pair.second], rows[:MOST_ROWS])
    order = f"from {pair.first}'s largest win to its largest loss"
    for title, differences in (("Speed", pair.speed), ("Memory", pair.memory)):
        if differences:
            yield doc.Heading(title, note=order)
            yield from _table(pair, differences, is_ranked=True)
    if pair.unequal:
        yield doc.Heading("Not ranked", note="one of the two ran on unequal terms")
        yield from _table(pair, pair.unequal, is_ranked=False)
    yield doc.Paragraph(_TESTS, "faint")


def _by_use(pair: Pair) -> doc.Table:
    groups: dict[Use, list[Difference]] = {}
    for each in (*pair.speed, *pair.memory):
        groups.setdefault(each.use, []).append(each)
    rows = []
    for use in sorted(groups, key=lambda use: use.place):
        lead, better = pair.mean_lead(groups[use]), groups[use][0].ranking.workload.metric.better
        name = pair.first if lead >= 1 else pair.second
        mean = f"{name} {format_ratio(max(lead, 1 / lead))} {better}"
        cells = [
            Cell(Span(use.name, link=links.use(use))),
            Cell(mean if max(lead, 1 / lead) > NEGLIGIBLE else f"within {NEGLIGIBLE - 1:.0%}"),
            *(_largest_win(each, groups[use]) for each in (pair.first, pair.second)),
        ]
        rows.append(Row(cells))
    largest = (f"Largest win of {name}" for name in (pair.first, pair.second))
    return doc.Table(["Use", "Geometric mean", *largest], rows, "cards wide")


def _largest_win(name: str, differences: Sequence[Difference]) -> Cell:
    for each in wins(name, differences)[:1]:
        return Cell(format_ratio(each.ratio.value), [links.named_workload(each.ranking)])
    return Cell(Span("none", "faint"))


def _table(pair: Pair, differences: list[Difference], *, is_ranked: bool) -> Iterator[doc.Block]:
    if (left_out := len(differences) - MOST_ROWS) > 0:
        differences = differences[: MOST_ROWS // 2] + differences[-MOST_ROWS // 2 :]
        yield doc.Paragraph(f"The table leaves out the {left_out:,} in the middle.", "notice")
    rows = []
    for each in differences:
        metric, is_win = each.ranking.workload.metric, is_ranked and each.rank is Rank.BEHIND
        ratio = f"{each.better} {format_ratio(each.ratio.value)} {metric.better}"
        doubt = {Rank.SAME: SAME, Rank.UNCLEAR: UNCLEAR}.get(each.rank, "")
        notes = [
            ratio_interval(each.ratio, each.rank if is_ranked else Rank.UNCLEAR),
            doubt if is_ranked else NOT_RANKED,
            "" if each.is_paired else "not interleaved",
        ]
        style = ("first" if each.better == pair.first else "second") if is_win else "level"
        name = Cell(links.named_workload(each.ranking), [metric.label])
        difference = Cell(ratio, [joined(notes)], style)
        rows.append(Row([name, difference, *_medians(pair, each.ranking)]))
    yield doc.Table(
        ["Workload", "Difference", pair.first, pair.second], rows, "stacked differences"
    )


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
        name: Inline = Span(column.label, link=links.runtime(column.runtime, "conformance"))
        score = Cell(str(column.contract), [f"{column.contract.unit}s"])
        rows.append(Row([Cell(name), score, Cell(f"{alone:,}")]))
    yield doc.Heading("Conformance")
    yield doc.Table(["Runtime", "Contract", "Failed cases that the other passes"], rows, "stacked")


def of(content: Content, name: str) -> dict[str, Address]:
    """By other runtime, the page that compares it with this one."""
    return {pair[pair[0] == name]: each for pair, each in content.pairs.items() if name in pair}
