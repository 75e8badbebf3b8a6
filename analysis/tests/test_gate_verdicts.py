"""From samples to verdicts, tables and `iobench merge` and `compare`."""

import math
import random
import re
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from iobench.cli import main
from iobench_analysis.document import model as doc
from iobench_analysis.document.sheet import to_markdown
from iobench_analysis.errors import InputError
from iobench_analysis.gate.assessment import assess
from iobench_analysis.gate.pairs import Pair, log_ratios
from iobench_analysis.gate.plan import Acceptance, GatedWorkload, Plan, Side
from iobench_analysis.gate.verdict import judge_run, judge_shards
from iobench_analysis.gate.wording import verdict_sheet
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Case, Host, Run, Sample, ScenarioInfo
from iobench_analysis.results.writer import to_lines

MIB = 2**20


def workload(name="spawn", **fields):
    fixed = {"base": "r", "head": "r", "params": {}, "headline": "ns_per_op", "threshold": 3}
    return GatedWorkload(scenario=name, label=name, **fixed | fields)


def plan(*workloads, **fields):
    fixed = {"base": Side(label="main"), "head": Side(label="topic"), "memory_threshold": 10}
    return Plan(workloads=workloads or [workload()], memory_floor_bytes=MIB, **fixed | fields)


def gate(
    plan, slower=(0, 0), memory=(4 * MIB, 4 * MIB), noise=0.01, fails=lambda *_: False, how=None
):
    """Gives every workload the rounds that it wants. `slower` has a percentage for each stage."""
    rng = random.Random(plan.shard)
    results = RunResults(plan.attached_to(Run()).stamped())
    for each in plan.own_workloads:
        samples = []
        while want := assess(plan, each, samples).want:
            for _ in range(want.rounds):
                number = len(samples) // 2
                factors = 1, 1 + slower[want.stage == "confirmation"] / 100
                for side, factor, size in zip(("base", "head"), factors, memory, strict=True):
                    wall_ns = 1e6 * factor * rng.lognormvariate(0, noise)
                    sample = Sample(
                        runtime="r",
                        scenario=each.scenario,
                        outcome="crash" if fails(side, number) else "ok",
                        round=number,
                        side=side,
                        metrics={"wall_ns": wall_ns, "ops": 1000, "peak_rss_bytes": size},
                        details={"stage": want.stage},
                    )
                    sample.metrics["bytes"] = 64 * MIB
                    sample.metrics["cpu_ns"] = wall_ns
                    if how and sample.outcome != "ok":
                        sample.outcome, sample.message = how
                    samples.append(sample)
        results.samples += samples
    return results


def said(verdict):
    """The plain text of each part of the verdict's sheet."""
    blocks = verdict_sheet(verdict)
    lead, legend = (b.text for b in blocks if isinstance(b, doc.Paragraph) and b.text)
    rows = [row for block in blocks if isinstance(block, doc.Table) for row in block.rows]
    cells = [tuple(cell.text for cell in row.cells) for row in rows]
    return SimpleNamespace(title=doc.plain(blocks[0].text), lead=lead, legend=legend, rows=cells)


def statuses(results):
    verdict = judge_run(results)
    return verdict.outcome, *(finding.status for finding in verdict.findings)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ("passed", "unchanged", "unchanged")),
        ({"slower": (2, 2)}, ("passed", "unchanged", "unchanged")),
        ({"slower": (5, 5)}, ("regressed", "regressed", "unchanged")),
        ({"slower": (20, 0)}, ("passed", "unchanged", "unchanged")),
        ({"slower": (-10, 0)}, ("passed", "improved", "unchanged")),
        ({"noise": 0.6}, ("undecided", "undecided", "unchanged")),
        ({"memory": (MIB, 1.9 * MIB)}, ("passed", "unchanged", "unchanged")),
        ({"memory": (100 * MIB, 105 * MIB)}, ("passed", "unchanged", "unchanged")),
        ({"memory": (4 * MIB, 6 * MIB)}, ("regressed", "unchanged", "regressed")),
        ({"memory": (6 * MIB, 4 * MIB)}, ("passed", "unchanged", "improved")),
        ({"fails": lambda side, _: side == "head"}, ("regressed", "regressed")),
        ({"fails": lambda side, _: side == "base"}, ("incomplete", "not compared")),
    ],
)
def test_verdicts(arguments, expected):
    assert statuses(gate(plan(), **arguments)) == expected


def test_a_failure_that_does_not_recur_is_a_warning():
    verdict = judge_run(gate(plan(), fails=lambda side, number: (side, number) == ("head", 3)))
    assert verdict.outcome == "passed"
    assert "on head: crashed" in verdict.warnings[0]


LIMIT = "limit", "stopped by iobench at 900 threads"


@pytest.mark.parametrize(
    ("sides", "how", "memory", "outcome", "words"),
    [
        ("base head", ("wrong", "bad byte"), 4, "incomplete", "both sides (on base: wrong answer"),
        ("base head", LIMIT, 4, "incomplete", "limit of this machine"),
        ("base", LIMIT, 4, "incomplete", "900 threads"),
        ("head", LIMIT, 4, "incomplete", "900 threads"),
        ("head", ("crash", "killed by SIGKILL"), 4, "incomplete", "SIGKILL"),
        ("head", ("crash", "could not be started: [Errno 11]"), 4, "incomplete", "Errno 11"),
        ("head", LIMIT, 900, "regressed", "Regressed: spawn"),
        ("head", ("crash", "killed by SIGSEGV"), 4, "regressed", "Regressed: spawn"),
        ("base", ("crash", "killed by SIGSEGV"), 4, "passed", "1 not compared"),
        ("base head", ("unsupported", "no such call"), 4, "passed", "1 not compared"),
    ],
)
def test_only_heads_own_failure_is_a_regression_and_the_hosts_is_no_pass(
    sides, how, memory, outcome, words
):
    both = plan(workload("spawn"), workload("echo"))
    broken = gate(both, memory=(4 * MIB, memory * MIB), fails=lambda s, _: s in sides, how=how)
    results = gate(both)
    results.samples = [each for each in broken.samples if each.scenario == "spawn"] + [
        each for each in results.samples if each.scenario == "echo"
    ]
    verdict = judge_run(results)
    assert verdict.outcome == outcome
    assert words in said(verdict).title


def test_a_headline_that_is_never_reported_is_not_unchanged():
    verdict = judge_run(gate(plan(workload(headline="latency_p99_ns"))))
    assert verdict.outcome == "incomplete"
    assert "does not report its headline" in verdict.gaps[0]


def number(cell):
    figure, unit = re.match(r"([+−]?[\d,.]+) ?(\S?)", cell).groups()
    scale = {"n": 1e-9, "µ": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9}.get(unit, 1)
    return float(figure.replace("−", "-").replace(",", "")) * scale


@pytest.mark.parametrize("headline", ["ns_per_op", "bytes_per_s", "ops_per_s", "wall_ns"])
@pytest.mark.parametrize("threshold", [50, None])
def test_the_change_is_the_one_between_the_figures_beside_it(headline, threshold):
    for seed in range(1, 13):
        only = workload(headline=headline, threshold=threshold, shard=seed)
        results = gate(plan(only, shard=seed, shards=12), slower=(seed - 6,) * 2, noise=0.2)
        (row,) = said(judge_run(results)).rows
        change, interval, base, head = row[3:7]
        low, high = map(number, interval.split(" to "))
        assert low <= number(change) <= high
        assert (number(head) - number(base)) * number(change) >= 0, row
        assert 100 * (number(head) / number(base) - 1) == pytest.approx(number(change), abs=1.2)


def test_less_bandwidth_is_a_regression_with_a_negative_change():
    verdict = judge_run(gate(plan(workload(headline="bytes_per_s")), slower=(100, 100), noise=0))
    assert said(verdict).rows[0][1:4] == ("bandwidth", "regressed", "−50.0%")


def test_time_that_is_not_gated_is_shown_but_its_memory_is_gated():
    shown = plan(workload(threshold=None))
    assert statuses(gate(shown, slower=(20, 20))) == ("passed", "not gated", "unchanged")
    assert statuses(gate(shown, memory=(MIB, 9 * MIB))) == ("regressed", "not gated", "regressed")
    assert "no time was gated" in said(judge_run(gate(shown))).title


def test_what_is_not_timed_takes_one_round_unless_something_is_amiss():
    brief = plan(workload(threshold=None, timed=False))
    assert (statuses(gate(brief)), len(gate(brief).samples)) == (("passed", "unchanged"), 2)
    grown = gate(brief, memory=(MIB, 9 * MIB))
    assert (statuses(grown), len(grown.samples)) == (("regressed", "regressed"), 24)
    assert statuses(gate(brief, fails=lambda side, _: side == "head"))[0] == "regressed"


@pytest.mark.parametrize("timed", [False, True])
def test_what_is_not_gated_regresses_if_it_is_far_slower_twice(timed):
    watched = workload(threshold=None, timed=timed)
    results = gate(plan(watched), slower=(60, 60))
    assert statuses(results) == ("regressed", "regressed", "unchanged")
    assert "not gated, but over 25% worse" in to_markdown(verdict_sheet(judge_run(results)))
    assert statuses(gate(plan(watched), slower=(60, 0))) == ("passed", "not gated", "unchanged")
    assert statuses(gate(plan(watched), slower=(15, 15)))[0] == "passed"
    accepted = [Acceptance(of="time", name="spawn", up_to=70, reason="Safer.")]
    assert statuses(gate(plan(watched, accepted=accepted), (60, 60)))[:2] == ("passed", "accepted")

    # The time budget cannot end the closer look, and a run that is cut short does not pass.
    for rounds in range(6 if timed else 1, 12):
        assert assess(plan(watched), watched, results.samples[: 2 * rounds]).want.ignores_budget
    del results.samples[12:]
    assert statuses(results)[0] == "undecided"


def test_cpu_time_is_gated_where_waiting_hides_it():
    results = gate(plan(workload(headline="wall_ns", threshold=15, cpu_threshold=15)), (60, 60))
    for sample in results.samples:
        sample.metrics["wall_ns"] = 1e9
    findings = judge_run(results).findings
    assert [(f.metric, f.status) for f in findings[:2]] == [
        ("wall_ns", "unchanged"),
        ("cpu_ns", "regressed"),
    ]


@pytest.mark.parametrize(
    ("base", "head", "ratio"), [(0, 900, 1.1), (0, None, 2), (None, 900, 2), (500, 900, 2.2)]
)
def test_preemption_is_left_out_only_if_both_sides_know_it(base, head, ratio):
    def sample(ns, preempted):
        details = {"slices_ns": [ns] * 3, "preempted_ns": [preempted] * 3}
        metrics = {"wall_ns": 3 * ns, "ops": 3}
        return Sample(runtime="r", scenario="s", outcome="ok", metrics=metrics, details=details)

    (row,) = log_ratios([Pair(sample(1000, base), sample(2000, head))], "ns_per_op")
    assert list(row) == pytest.approx([math.log(ratio)] * 2)


def test_the_verdict_says_what_it_covered():
    results = gate(plan(workload("spawn", threads=1), workload("echo", threads=2)))
    groups = {"spawn": "tasks", "echo": "servers"}
    results.run.scenarios = {name: ScenarioInfo(group=group) for name, group in groups.items()}
    assert said(judge_run(results)).lead.endswith(
        "2 workloads (tasks and servers) at 1 and 2 threads. It did not cover files and processes."
    )


def test_an_acceptance_covers_its_size_and_its_kind_alone():
    lenient = plan(accepted=[Acceptance(of="time", name="spawn", up_to=10, reason="Guards.")])
    assert statuses(gate(lenient, slower=(8, 8))) == ("passed", "accepted", "unchanged")
    assert statuses(gate(lenient, slower=(15, 15)))[:2] == ("regressed", "regressed")
    assert statuses(gate(lenient, memory=(20 * MIB, 23 * MIB)))[0] == "regressed"
    assert "Guards." in to_markdown(verdict_sheet(judge_run(gate(lenient, slower=(8, 8)))))


@pytest.mark.parametrize("slower", [(0, 0), (9, 9)])
def test_a_run_that_was_cut_short_has_no_verdict(slower):
    results = gate(plan(), slower=slower)
    del results.samples[-1]
    assert judge_run(results).outcome == "incomplete"


@pytest.mark.parametrize(
    ("base", "head", "outcome", "warnings"),
    [
        ("pass", "fail", "regressed", 0),
        ("pass", "skipped", "regressed", 0),
        ("pass", "flaky", "passed", 1),
        ("flaky", "fail", "passed", 0),
    ],
)
def test_cases(base, head, outcome, warnings):
    results = gate(plan(conformance=True))
    assert judge_run(results).outcome == "incomplete"
    results.cases = [
        Case(runtime="r", case="a/b", side=side, outcome=found, details={"stage": "confirmation"})
        for side, found in (("base", base), ("head", head))
    ]
    verdict = judge_run(results)
    assert (verdict.outcome, len(verdict.warnings)) == (outcome, warnings)


def with_cases(*cases):
    """Takes a name, a stage, and the outcomes of base and of head."""
    results = gate(plan(conformance=True))
    for name, stage, *outcomes in cases:
        for side, text in zip(("base", "head"), outcomes, strict=True):
            if text:
                outcome, _, message = text.partition(": ")
                fields = {"side": side, "message": message, "details": {"stage": stage}}
                results.cases.append(Case(runtime="r", case=name, outcome=outcome, **fields))
    return said(judge_run(results))


def test_cases_that_were_not_compared_are_counted_apart():
    other_zig = "pass", "skipped: not part of this Zig version"
    sheet = with_cases(
        *((name, "first", None, "pass") for name in "abc"),
        ("d", "first", "skipped", "skipped"),
        ("e", "first", *other_zig),
        ("e", "confirmation", *other_zig),
        ("f", "first", "fail", "crash"),
    )
    assert sheet.title == "Passed: no regression (2 cases skipped, 1 case failed on both sides)"
    assert "3 cases passed on head, 2 cases skipped and 1 case failed on both sides" in sheet.legend


def test_there_is_no_verdict_if_no_case_could_be_compared():
    title = with_cases(("a", "first", "skipped", "skipped: TMPDIR is noexec")).title
    assert title.startswith("No verdict: No conformance case passes")
    assert "TMPDIR is noexec" in title


def test_markdown_leads_with_the_verdict_and_keeps_text_as_text():
    hostile = "<img src=x>|[a](b) @all\n# c"
    accepted = [Acceptance(of="time", name="spawn", up_to=10, reason=hostile)]
    results = gate(plan(head=Side(label=hostile), accepted=accepted), slower=(8, 8))
    html = MarkdownIt().enable("table").render(to_markdown(verdict_sheet(judge_run(results))))
    assert html.startswith("<h3>Passed (1 accepted)</h3>")
    assert html.count("&lt;img src=x&gt;|[a](b) @all # c") == 2


def shards(**fields):
    workloads = workload("spawn"), workload("echo", shard=2)
    return [plan(*workloads, shard=number, shards=2, **fields) for number in (1, 2)]


def invoke(tmp_path, command, *runs, more=()):
    paths = [tmp_path / f"{number}.jsonl" for number in range(len(runs))]
    for path, run in zip(paths, runs, strict=True):
        path.write_bytes(to_lines([run]))
    arguments = list(map(str, [command, *paths, *more]))
    return CliRunner().invoke(main, arguments, env={"COLUMNS": "300"}, catch_exceptions=False)


def test_merged_shards_have_one_verdict_and_one_correction(tmp_path):
    first, second = gate(shards()[0]), gate(shards()[1], slower=(9, 9))
    result = invoke(tmp_path, "merge", second, first, more=["--out", tmp_path / "all.jsonl"])
    assert result.exit_code == 1
    assert "Regressed: echo" in result.output
    assert "The intervals of 2 gated times" in result.output
    alone = judge_run(gate(plan())).findings[0].change
    merged = judge_shards([first, second]).findings[0].change
    assert merged.value == alone.value
    assert merged.low < alone.low


def test_shards_must_all_be_there_once_and_belong_together():
    first, second = map(gate, shards())
    foreign = gate(shards(head=Side(label="other"))[1])
    for runs, message in (
        ([first], "Shard 2/2 is missing"),
        ([first, second, gate(shards()[1])], "more than one run of shard 2/2"),
        ([first, foreign], "they differ in head"),
    ):
        with pytest.raises(InputError, match=message):
            judge_shards(runs)
    assert judge_shards([gate(plan()), gate(plan())]) is None


def stored(ns, cpu="A", scenario="spawn", **about):
    run = Run(host=Host(cpu=cpu), scenarios={scenario: ScenarioInfo(**{"version": 1} | about)})
    fixed = {"runtime": "r", "scenario": scenario, "outcome": "ok"}
    samples = [Sample(round=n, metrics={"wall_ns": ns + n, "ops": 1}, **fixed) for n in range(7)]
    return RunResults(run.stamped(), samples)


@pytest.mark.parametrize(
    ("other", "status", "present", "absent"),
    [
        (stored(1197), 0, ["not interleaved", "looks worse", "+20.0%"], "different hosts"),
        (stored(1997, headline="ops_per_s"), 0, ["looks worse", "−50.0%"], "+100"),
        (stored(998, cpu="B"), 0, ["different hosts", "cannot tell"], "version"),
        (stored(1197, version=2), 0, ["version 1 in A and 2 in B", "not compared"], "+20.0%"),
        (stored(997, scenario="echo"), 2, ["in common"], "Change"),
    ],
)
def test_compare_warns_of_what_differs(tmp_path, other, status, present, absent):
    result = invoke(tmp_path, "compare", stored(997), other)
    assert result.exit_code == status
    assert [each for each in present if each not in result.output] == []
    assert absent not in result.output
