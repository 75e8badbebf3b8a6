"""On generated results, every sentence is whole, short and true, and no two pages disagree.

The checks read the pages as a reader would: from the text of the sentences and of the cells.
"""

import random
import re
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench_analysis.compare.names import distinguishing
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.document import model as doc
from iobench_analysis.report.content import Content, Images
from iobench_analysis.report.findings import findings
from iobench_analysis.report.pages import all_pages
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.text import slug

DATA = Path(__file__).parent / "data"
PUBLISHED = Path(__file__).parents[2] / "results/published/results.jsonl.gz"
RUNTIMES = {"threaded": {}, "ours": {"own": True}, "peer": {}, "go": {"yardstick": True}}
NAME = re.compile(rf"\b(?:{'|'.join(RUNTIMES)})\b")
SCENARIOS = {
    "spawn": {"group": "tasks"},
    "http": {"group": "servers", "operation": "request"},
    "idle": {"group": "servers", "headline": "each_bytes"},
    "file-read": {"group": "files", "headline": "bytes_per_s"},
    "stall": {
        "group": "tasks",
        "headline": "wall_ns",
        "property": {"claim": "goes on", "delay_ns": 1e5},
    },
}
FEATURES = ("iopoll", "sqpoll", "fixedbufs", "fixedfiles", "pattern", "cache")
DID = {"crashed": "↯", "timed out": "◷", "hit a limit": "▲", "gave a wrong answer": "✗"}


def generated(records, seed):
    """Wins, ties, noise, failures, steal and long lists of parameters, in any mixture."""
    chance = random.Random(seed)
    names = chance.sample(list(RUNTIMES), chance.randint(1, 4))
    failing, rounds = chance.choice([0, 0, 0.1, 0.5]), chance.choice([1, 3, 6, 6, 9])
    records.run(runtimes={name: RUNTIMES[name] for name in names}, scenarios=SCENARIOS)
    for scenario in chance.sample(list(SCENARIOS), chance.randint(1, 5)):
        for size in range(chance.randint(1, 3)):
            params = {"size": size}
            if scenario == "file-read":
                params |= {key: "off" if chance.random() < 0.15 else "auto" for key in FEATURES}
            noise = chance.choice([0.001, 0.02, 0.1, 0.3])
            drift = [chance.lognormvariate(0, chance.choice([0, 0.5])) for _ in range(rounds)]
            for name in names:
                level, steal = chance.choice([1, 1, 1.01, 1.5, 40]), 40 * (chance.random() < 0.04)
                memory = chance.choice([1e6, 1e6, 9e6])
                for number in range(rounds):
                    value = 1e4 * level * drift[number] * chance.lognormvariate(0, noise)
                    metrics = {"wall_ns": value, "each_bytes": value, "peak_rss_bytes": memory}
                    details = {"cores": 1, "steal_percent": steal}
                    records.sample(name, scenario, params, round=number, details=details)
                    records[-1]["metrics"] = metrics | {"ops": 1, "bytes": 1e4}
                if chance.random() < failing:
                    if chance.random() < 0.5:
                        del records[len(records) - rounds + 1 :]
                    records[-1]["outcome"] = chance.choice(["crash", "timeout", "limit", "wrong"])
    for name in [name for name in names if name != "go"] * chance.randint(0, 1):
        for number in range(6):
            outcome = chance.choice(["pass", "pass", "pass", "fail", "skipped"])
            records.case(name, f"area/{number}", outcome, rule=f"rule-{number // 2}")
            if outcome == "fail":
                records[-1] |= {"fault": f"Fault {number % 3}", "customary": number % 3 == 0}
    return records


def walk(blocks):
    for block in blocks:
        yield block
        yield from walk(getattr(block, "blocks", ()))


def of_kind(kind, blocks):
    return [block for block in walk(blocks) if isinstance(block, kind)]


def grid(table):
    """By row and by the start of a heading, the lines of each cell."""
    headings = [doc.plain(each).removesuffix("†") for each in table.headings[1:]]
    return {
        doc.plain(row.cells[0].text): {
            heading: [doc.plain(line) for line in (cell.text, *cell.notes)]
            for heading, cell in zip(headings, row.cells[1:], strict=True)
        }
        for row in table.rows
    }


def unrounded(ratio):
    """The range of the ratios that are printed as this one."""
    digits = format_ratio(ratio).removesuffix("×").partition(".")[2]
    half = 10 ** -len(digits) / 2
    return ratio - half, ratio + half


def number(text):
    return float(re.search(r"[\d,.]+(?=×)", text)[0].replace(",", ""))


def bytes_in(text):
    figure, unit = re.search(r"([\d,.]+) (B|KiB|MiB)", text).groups()
    return float(figure.replace(",", "")) * 1024 ** ("B", "KiB", "MiB").index(unit)


class Report:
    def __init__(self, path):
        self.content = Content(read_results(path))
        self.pages = {page.address.page: page for page in all_pages(self.content, Images())}
        self.evidence = {
            (name, group.anchor): group
            for name, page in self.pages.items()
            for group in of_kind(doc.Group, page.blocks)
            if group.style == "evidence"
        }
        tables = of_kind(doc.Table, self.pages["index"].blocks)
        self.scorecard = next((each for each in tables if "scorecard" in each.style), None)
        self.faults = next((each for each in tables if "faults" in each.style), None)

    def part_at(self, address):
        groups = of_kind(doc.Group, self.pages[address.page].blocks)
        (part,) = (each for each in groups if each.anchor == address.anchor)
        return grid(of_kind(doc.Table, part.blocks)[0])

    def table_at(self, address):
        return grid(of_kind(doc.Table, self.evidence[address[:2]].blocks)[0])


def is_whole_and_short(sentence):
    assert sentence.endswith(".") and len(sentence) <= 240, sentence
    assert not re.search(r"…|\bNone\b|\bnan\b|\binf\b| {2}| [,.;]|\(\)|^\W", sentence), sentence
    assert sentence.count("(") == sentence.count(")"), sentence
    assert all(place.count("=") <= 4 for place in re.findall(r"\(.*?\)", sentence)), sentence


def failures_are_those_of(table, text):
    for words, mark in DID.items():
        failed = {name for name, row in table.items() if mark in str(row)}
        clause = re.search(rf"(?:^|[.;] )([^.;]*) {words}", text)
        assert set(NAME.findall(clause[1]) if clause else ()) == failed, text


def standings_are_those_of(table, text):
    ranks = {name: row.get("Rank", [""])[0] for name, row in table.items()}
    leaders = {
        n for n, rank in ranks.items() if re.search("fastest|smallest|best|same|noisy", rank)
    }
    if any("Times worse than the best" in row for row in table.values()):
        leaders -= {"go"}
    first = re.split(r"(?<=\.) (?=\D)", text)[0]
    if "not ranked" in first:
        assert "not ranked" in ranks.values() and not leaders
        return
    if not leaders:
        assert not re.search("fastest|smallest|same|noisy", text), text
        return
    assert set(NAME.findall(first)) == leaders, text
    assert ("noisy" in first) == any("noisy" in ranks[name] for name in leaders), text
    assert ("that finished" in first) == any(mark in str(table) for mark in DID.values()), text
    if figure := re.search(r", at (.*)\.$", first):
        (leader,) = leaders
        assert next(iter(table[leader].values()))[0] == figure[1]


def leaders_are_those_of(scorecard, text):
    bold = {doc.plain(heading): set() for heading in scorecard.headings}
    for row in scorecard.rows:
        for heading, cell in zip(bold, row.cells, strict=True):
            bold[heading] |= {doc.plain(row.cells[0].text)} if cell.style == "leads" else set()
    rows = grid(scorecard)
    for clause in text.removesuffix(".").partition(", ")[2].split("; "):
        who, where = re.split(r" leads? on | is clearly ahead on ", clause)
        for use in re.split(", | and ", where):
            assert bold[use] == (set(rows) if who == "none" else set(NAME.findall(who))), text
            means = {n: number(row[use][0]) for n, row in rows.items() if "×" in row[use][0]}
            assert "that finish" in text or min(means.values()) in map(means.get, bold[use]), text


def finding_is_true(report, text, evidence):
    if text.startswith("Among"):
        leaders_are_those_of(report.scorecard, text)
    elif gap := re.search(r"where (\w+) is (\S+×) slower than (\w+)", text):
        losses = {
            n: row["Times worse than the best"][0] for n, row in report.table_at(evidence).items()
        }
        assert (losses[gap[1]], losses[gap[3]]) == (gap[2], "1.00×")
        assert report.table_at(evidence)[gap[1]]["Rank"][0] == "behind"
    elif failure := re.search(rf"do worst on .*, where ours ({'|'.join(DID)})", text):
        assert DID[failure[1]] in str(report.table_at(evidence)["ours"])
    elif text.startswith("In conformance"):
        for clause in text.removeprefix("In conformance, ").split("; "):
            *kept, judged = re.findall(r"\d+", clause)
            for name in NAME.findall(clause):
                score = grid(of_kind(doc.Table, report.pages["conformance"].blocks)[0])
                assert score[name]["Contract"][0] == f"{(kept or [judged])[0]} / {judged}", text
    elif text.startswith("Over "):
        table = report.part_at(evidence)
        means = table.pop("Geometric mean", None) or next(iter(table.values()))
        assert text.startswith(f"Over {len(table)} HTTP"), text
        for figure, name in re.findall(r"([\d.,]+×) on (\w+)", text):
            assert means[name][0].lstrip("~") == figure, text
    elif text.startswith("The each is"):
        rows = [row for key, row in report.part_at(evidence).items() if key != "Geometric mean"]
        for figure, name in re.findall(r"([\d.,]+ \w+) on (\w+)", text):
            assert max(bytes_in(" ".join(row[name])) for row in rows) == bytes_in(figure), text
    elif text.startswith("On ") or "is not ranked" in text:
        standings_are_those_of(report.table_at(evidence), text)
    elif "test properties" in text:
        assert any("Holds" in str(report.table_at(each)) for each in report.evidence)
    elif "none is ranked" in text:
        assert not any(
            "Rank" in next(iter(report.table_at(e).values()))
            and "fastest" in str(report.table_at(e))
            for e in report.evidence
        )
    elif "gave a figure" in text:
        assert not any("Rounds" in str(report.table_at(each)) for each in report.evidence)
    elif "are not ranked" in text:
        unranked = ["not ranked" in str(report.table_at(each)) for each in report.evidence]
        assert text.startswith(f"{sum(unranked)} workloads")
    else:
        tables = [report.table_at(each) for each in report.evidence]
        failed = {n for t in tables for n, row in t.items() if set(DID.values()) & set(str(row))}
        assert set(NAME.findall(text)) == failed != set(), text


def scorecard_sums_up_every_scenario(report):
    for name, row in grid(report.scorecard).items() if report.scorecard else ():
        for use, lines in ((use, lines) for use, lines in row.items() if "×" in lines[0]):
            groups = of_kind(doc.Group, report.pages[f"use-{use}"].blocks)
            tables = [of_kind(doc.Table, each.blocks)[0] for each in groups if each.style == "part"]
            cells = {
                table.rows[0].cells[0].text: next(iter(grid(table).values())).get(name, ["–"])
                for table in tables
                if isinstance(table.rows[0].cells[0].text, doc.Span)
            }
            means = [grid(table).get("Geometric mean", {}).get(name, ["–"]) for table in tables]
            figures = sorted(
                number(each[0]) if "×" in each[0] else 1
                for each in (*cells.values(), *means)
                if each[0] != "–" and not set(DID.values()) & set("".join(each))
            )
            if len(lines) > 1 and "×" in lines[1]:
                assert number(lines[1]) in figures, lines
            cut = max(len(figures) // 5, len(figures) >= 3)
            middle = map(unrounded, figures[cut : len(figures) - cut])
            least, most = (geometric_mean(ends) for ends in zip(*middle, strict=True))
            low, high = unrounded(number(lines[0]))
            assert low <= most and least <= high, (name, use, figures)


def a_workloads_table_agrees_with_itself(table):
    for row in table.values():
        ratio, *interval = row.get("Times worse than the best", [""])
        rank = row.get("Rank", [""])[0]
        ends = [float(e.replace(",", "")) for e in re.findall(r"\d[\d.,e+-]*", "".join(interval))]
        if rank == "too noisy to tell" and ratio:
            assert ratio.startswith("~") and (not ends or ends[0] <= 1 <= ends[1]), row
        if rank in ("behind", "ahead"):
            assert "~" not in ratio and not ends[0] < 1 < ends[1], row


def pages_agree(report):
    """Whatever a page says of a workload, a score or a count of faults, the others say too."""
    scores = grid(report.scorecard) if report.scorecard else {}
    for name, page in report.pages.items():
        for table in of_kind(doc.Table, page.blocks):
            if "scorecard" in table.style:
                for runtime, row in grid(table).items():
                    for use, lines in row.items():
                        use = name.removeprefix("use-") if use == "all workloads" else use
                        assert lines == scores[runtime].get(use, lines), (name, runtime, use)
            for row, cells in zip(table.rows, grid_rows(table), strict=True):
                address = getattr(row.cells[0].text, "link", None)
                if address and address[:2] in report.evidence:
                    row_agrees(page, cells, report.table_at(address))
    for runtime, row in grid(report.faults).items() if report.faults else ():
        paragraphs = of_kind(doc.Paragraph, report.pages[f"runtime-{slug(runtime)}"].blocks)
        said = re.search(r"in (\d+) faults?\.", " ".join(doc.plain(p.text) for p in paragraphs))
        assert row["All faults"][0] in (said[1] if said else "0", "not grouped")


def grid_rows(table):
    """As `grid`, but two rows may have one name."""
    return [next(iter(grid(replace(table, rows=[row])).values())) for row in table.rows]


def row_agrees(page, cells, evidence):
    losses = {n: row.get("Times worse than the best", [""]) for n, row in evidence.items()}
    ranks = {name: row.get("Rank", [""])[0] for name, row in evidence.items()}
    best = next((n for n, rank in ranks.items() if re.match("fastest|smallest|best", rank)), None)
    if "Times worse" in cells:
        assert (cells["Times worse"][0], ranks[page.title]) == (losses[page.title][0], "behind")
    elif "Difference" not in cells:
        for name, lines in cells.items():
            assert "×" not in lines[0] or losses[name][0] in (lines[0], ""), (page.title, cells)
    elif best in (pair := page.title.split(" against ")) and losses[best][0]:
        (other,) = set(pair) - {best}
        verdict, *notes = cells["Difference"]
        if ranks[other] == "behind":
            assert verdict.startswith(f"{best} {losses[other][0]} "), (verdict, evidence)
            assert notes == losses[other][1:], (notes, evidence)
        elif ranks[other] == "ahead":
            assert verdict.startswith(f"{other} "), (verdict, evidence)
        else:
            assert verdict == ranks[other], (verdict, evidence)


def pair_is_true(page):
    first, second = page.title.split(" against ")
    tables = [each for each in of_kind(doc.Table, page.blocks) if "differences" in each.style]
    sentences = of_kind(doc.Bullets, page.blocks)[0].items
    for sentence in sentences:
        is_whole_and_short(sentence)
    for sentence, table in zip((s for s in sentences if s.startswith("Of")), tables, strict=False):
        cells = [row.cells[1] for row in table.rows]
        clear = [c.text.split()[0] for c in cells if "×" in c.text]
        counts = [len(cells), clear.count(first), clear.count(second), len(cells) - len(clear)]
        assert [*map(int, re.findall(r"\d+", sentence)), 0][:4] == counts, sentence
        leads = [
            number(c.text) ** (1 if c.text.startswith(first) else -1) if "×" in c.text else 1
            for c in cells
        ]
        assert leads == sorted(leads, reverse=True)


@pytest.mark.parametrize("examples", [60, pytest.param(1500, marks=pytest.mark.full)])
def test_sentences_are_whole_short_and_true_of_their_tables(examples, new_records, tmp_path):
    @settings(derandomize=True, deadline=None, database=None, max_examples=examples)
    @given(st.integers(0, 2**32))
    def check(seed):
        report = Report(generated(new_records(), seed).save(tmp_path / "results.jsonl"))
        found = findings(report.content)
        assert 1 <= len(found) == len(set(found)) <= 6
        for text, evidence in found:
            is_whole_and_short(text)
            finding_is_true(report, text, evidence)
        for address, group in report.evidence.items():
            said = (p.text for p in of_kind(doc.Paragraph, group.blocks) if p.style == "standings")
            if text := "".join(said):
                is_whole_and_short(text)
            standings_are_those_of(report.table_at(address), text)
            failures_are_those_of(report.table_at(address), text)
            a_workloads_table_agrees_with_itself(report.table_at(address))
        scorecard_sums_up_every_scenario(report)
        pages_agree(report)
        for name, page in report.pages.items():
            if name.startswith("compare-"):
                pair_is_true(page)

    check()


@pytest.mark.parametrize(
    "path", [*sorted(DATA.glob("released*")), PUBLISHED], ids=lambda path: path.name
)
def test_no_two_pages_of_a_real_run_disagree(path):
    report = Report(path)
    for address in report.evidence:
        a_workloads_table_agrees_with_itself(report.table_at(address))
    scorecard_sums_up_every_scenario(report)
    pages_agree(report)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    st.lists(
        st.dictionaries(st.sampled_from("abcdefg"), st.sampled_from([1, 2, "on", "off"])),
        min_size=1,
        max_size=12,
        unique_by=lambda params: frozenset(params.items()),
    )
)
def test_no_two_workloads_get_one_name(workloads):
    varied = [key for key in "abcdefg" if len({each.get(key) for each in workloads}) > 1]
    names = distinguishing(workloads, varied)
    assert len({frozenset(each.items()) for each in names}) == len(workloads)
    assert all(name.items() <= whole.items() for name, whole in zip(names, workloads, strict=True))


def test_each_step_of_a_sweep_is_named_by_the_swept_parameter():
    usual = {"size": 256, "depth": 64, "pattern": "sequential", "cache": "warm", "sqpoll": "auto"}
    random = usual | {"size": 16, "pattern": "random", "cache": "direct"}
    sweep = [random | {"depth": depth} for depth in (4, 16, 64)]
    others = [usual, usual | {"sqpoll": "off"}, usual | {"size": 512}, usual | {"cache": "cold"}]
    names = distinguishing([*sweep, *others], list(usual))
    assert names[:3] == [{"depth": n, "pattern": "random", "cache": "direct"} for n in (4, 16, 64)]
    assert "sqpoll" not in names[3]
