"""From counts and stacks to an explanation and a flame graph."""

import random
from collections import Counter
from xml.etree import ElementTree

from iobench_analysis.profile.costs import Costs, Tally
from iobench_analysis.profile.explanation import explain
from iobench_analysis.profile.flame import flame_graph
from iobench_analysis.profile.stacks import Frame, folded

MAIN, WORK = Frame("main", "own", "main.zig", 1), Frame("work", "own", "a.zig", 5, "work();")
KERNEL = Frame("getppid", "library"), Frame("do_syscall_64", "kernel")


def costs(stacks, calls=(), ops=1000, **counts):
    tallies = Tally(ops, Counter(counts)), Tally(ops, Counter(dict(calls)))
    return Costs("r", *tallies, {}, Counter(stacks), sampled_processes=1)


def wake(line, text):
    return Frame("wake", "own", "a.zig", line, text)


def test_a_cost_in_the_kernel_is_charged_to_the_line_that_is_new():
    before = costs({(MAIN, WORK): 6000, (MAIN, wake(10, "old();")): 4000}, {"futex": 2000})
    stacks = {
        (MAIN, WORK): 6000,
        (MAIN, wake(12, "old();")): 4000,
        (MAIN, wake(10, "new();"), *KERNEL): 2500,
    }
    after = costs(stacks, {"futex": 200, "getppid": 50}, ops=100, page_faults=100)
    assert explain(before, after, "task")[:3] == [
        "wake (a.zig:10): 40.0% → 52.0% of the CPU time, in getppid and the kernel, "
        "called from main",
        "System calls per task: getppid 0 → 0.5",
        "Per task: page faults 0 → 1",
    ]


def test_chance_alone_is_seldom_given_as_a_cause():
    rng = random.Random(1)
    stacks = [(MAIN, Frame(f"f{n}")) for n in range(20)]

    def sample():
        calls = Counter(rng.choices(["read", "write"], [99, 1], k=1000))
        return costs(rng.choices(stacks, k=3000), calls)

    assert sum(len(explain(sample(), sample(), "task")) > 2 for _ in range(100)) <= 8


def test_memory_is_explained_by_page_faults_and_not_by_their_share():
    lines = explain(costs({(MAIN, WORK): 100}), costs({(MAIN, WORK): 4100}), "task", "memory")
    assert lines[0].startswith("work (a.zig:5): 100 → 4,100 page faults in a process")


def test_a_part_that_is_missing_is_not_called_unchanged():
    bare = Costs("r", Tally(10))
    assert "system calls" not in " ".join(explain(bare, bare, "task"))
    assert "function" not in " ".join(explain(bare, bare, "task"))


def test_the_flame_graph_colours_what_grew_and_keeps_names_as_text():
    odd = Frame("<script>&;\x1b\n")
    before, after = Counter({(MAIN, WORK): 10}), Counter({(MAIN, WORK): 5, (MAIN, odd): 5})
    groups = ElementTree.fromstring(flame_graph("<b>", after, before)).findall("{*}g")
    boxes = {title.text: (box.get("width"), box.get("fill")) for title, box, _ in groups}
    assert boxes["main: 100.0% → 100.0%"] == ("1180.0", "#e4e4e4")
    assert boxes["work: 100.0% → 50.0%"] == ("590.0", "#6096f0")
    assert boxes["<script>&,\ufffd: 0.0% → 50.0%"] == ("590.0", "#f06050")
    assert folded(after) == "main;<script>&,\ufffd 5\nmain;work 5\n"
