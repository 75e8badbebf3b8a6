"""Measures the gate's error rates on real builds of `evented`. See docs/gate.md#error-rates.

    python harness/benchmarks/gate_rates.py DIR prepare same edit-text pingpong-62
    python harness/benchmarks/gate_rates.py DIR run same pingpong-62 --runs 10
    python harness/benchmarks/gate_rates.py DIR run edit-text --runs 10 --neighbour
    python harness/benchmarks/gate_rates.py DIR report

`prepare` clones this repository into DIR, makes the branches that are named, and builds them.
`run` gates them against the branch `base`, until DIR/runs holds as many runs of each as asked for.

A branch is one of the harmless `EDITS`, which gets the whole default gate but for conformance. Or
it is SCENARIO-STEPS, a planted slowdown, which gets that scenario at one thread. What a step costs
depends on the machine: `report` gives each slowdown's real size, from the rounds of all its runs.
The table's second row is `run pingpong-62 --scenario pingpong --threshold 0.5 --budget 55`, after
`prepare pingpong-62 --scenario pingpong`.
"""

import argparse
import itertools
import math
import os
import secrets
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import cast

import numpy as np

from iobench.gate.run import Gate, GateOptions
from iobench.host.locations import zig_package_dir
from iobench.process.supervisor import Supervisor
from iobench_analysis.gate.pairs import log_ratios, pairs_of
from iobench_analysis.gate.plan import plan_of
from iobench_analysis.gate.sequential import Change, estimate_change
from iobench_analysis.gate.verdict import judge_run
from iobench_analysis.results.reader import RunResults, read_results
from iobench_analysis.results.writer import ResultsWriter

SCHEDULER = "runtimes/evented/Scheduler.zig"
INIT = "options: Runtime.Options) Runtime.InitError!void {\n"
READY = " fn ready(scheduler: *Scheduler, task: *Task) void {\n"
BEFORE_A_FUNCTION = "pub fn init("
PAD = 'noinline fn pad() void {\n    asm volatile (".skip 1234");\n}\n\n'

# A chain of multiplications at every 64th wake. A short one at each would be overlapped. Base has
# it too, because counting the wakes costs more than the smallest slowdowns that are to be measured.
BASE_STEPS = 101
DAWDLE = f"""threadlocal var wakes: u64 = 0;

noinline fn dawdle() void {{
    var number = wakes;
    for (0..{BASE_STEPS}) |_| {{
        number *%= number;
        std.mem.doNotOptimizeAway(number);
    }}
}}

noinline fn countWake() void {{
    wakes += 1;
    if (wakes % 64 == 0) dawdle();
}}

"""
BASE = [(BEFORE_A_FUNCTION, DAWDLE + BEFORE_A_FUNCTION), (READY, READY + "    countWake();\n")]

# Each changes the program, and none changes what a scenario's loop does.
EDITS = {
    "same": [],
    "edit-check": [(INIT, INIT + "    if (options.threads == 60_001) return error.OutOfMemory;\n")],
    "edit-text": [
        (
            INIT,
            INIT + '    if (options.threads == 60_001) std.log.err("{any}", .{options.stacks});\n',
        )
    ],
    "edit-function": [
        (INIT, INIT + "    if (options.threads == 60_001) pad();\n"),
        (BEFORE_A_FUNCTION, PAD + BEFORE_A_FUNCTION),
    ],
}
SLOWED = {"pingpong": (), "spawn": ("batch=1",)}
"""The scenarios, with the parameters at which a slowdown is measured."""
MAX_POOLED = 3000
"""The interval's cost grows with the square of the rounds."""


def slowdown(steps: int) -> list[tuple[str, str]]:
    return [(f"(0..{BASE_STEPS})", f"(0..{BASE_STEPS + steps})")]


def git(*arguments: str) -> None:
    identity = ["-c", "user.name=iobench", "-c", "user.email=iobench@example.invalid"]
    subprocess.run(["git", *identity, *arguments], check=True)


def make_branch(name: str, edits: list[tuple[str, str]], start: str = "base") -> None:
    if Path(".git/refs/heads", name).exists():
        return
    git("switch", "--quiet", "--detach", start)
    text = Path(SCHEDULER).read_text()
    for old, new in edits:
        if text.count(old) != 1:
            sys.exit(f"{SCHEDULER} no longer has {old!r}. Bring this program up to date.")
        text = text.replace(old, new)
    Path(SCHEDULER).write_text(text)
    git("commit", "--quiet", "--all", "--allow-empty", "--message", name)
    git("branch", name)


def enter_clone(folder: Path, base_edits: list[tuple[str, str]]) -> None:
    if not folder.exists():
        git("clone", "--quiet", str(zig_package_dir()), str(folder))
    os.chdir(folder)
    make_branch("base", base_edits, start="HEAD")


def gate_for(supervisor: Supervisor, branch: str, options: argparse.Namespace) -> Gate:
    chosen = GateOptions("base", branch, conformance=False, threshold=options.threshold)
    scenario = options.scenario or branch.rpartition("-")[0]
    if scenario in SLOWED:
        chosen = replace(chosen, scenarios=[scenario], params=SLOWED[scenario], threads=[1])
    return Gate(supervisor, replace(chosen, budget_s=options.budget), quiet=True)


def pooled(runs: list[RunResults]) -> Change:
    """The change in the first workload, from the rounds of all these runs."""
    logs = [
        log_ratios(pairs_of(filter(plan.workloads[0].owns, run.samples), stage), "ns_per_op")
        for run in runs
        if (plan := plan_of(run.run))
        for stage in ("first", "confirmation")
    ]
    return estimate_change(np.concatenate(logs)[:MAX_POOLED, 0], 0.025)


def prepare(supervisor: Supervisor, options: argparse.Namespace) -> None:
    for name in options.branches:
        scenario, _, steps = name.rpartition("-")
        if name not in EDITS and not (scenario in SLOWED and steps.isdecimal()):
            sys.exit(f"{name!r} is none of {[*EDITS, *(f'{each}-STEPS' for each in SLOWED)]}.")
        make_branch(name, EDITS[name] if name in EDITS else slowdown(int(steps)))
        gate_for(supervisor, name, options)


@contextmanager
def busy_neighbour() -> Iterator[None]:
    """For each core, a process that copies memory in bursts of up to half a second."""
    script = """
import os, random, time
parent, block = os.getppid(), bytearray(32 << 20)
while os.getppid() == parent:
    until = time.monotonic() + random.uniform(0, 0.5)
    while time.monotonic() < until:
        bytes(block)
    time.sleep(random.uniform(0, 0.25))
"""
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def run(supervisor: Supervisor, folder: Path, options: argparse.Namespace) -> None:
    deadline = time.monotonic() + options.seconds
    suffix = f"+{options.scenario}" if options.scenario else ""
    suffix += "+neighbour" * options.neighbour + "+one-layout" * options.one_layout
    suffix += f"@{options.threshold:g}" if options.threshold else ""
    for branch in options.branches:
        out = folder / "runs" / f"{branch}{suffix}.jsonl"
        left = options.runs - (len(read_results(out).runs) if out.exists() else 0)
        if left <= 0 or time.monotonic() > deadline:
            continue
        gate = gate_for(supervisor, branch, options)
        sides = [(side, [*side.layouts]) for side in gate.pairs[0]]
        for _ in itertools.takewhile(lambda _: time.monotonic() < deadline, range(left)):
            for side, layouts in sides if options.one_layout else ():
                side.layouts[:] = [secrets.choice(layouts)]
            record = gate.run_record()
            # Written as they come, so that a run which is cut short shows as incomplete.
            neighbour = busy_neighbour() if options.neighbour else nullcontext()
            with ResultsWriter(out, record, "append") as writer, neighbour:
                verdict = judge_run(gate.measure(record, writer.write))
            print(out.stem, verdict.outcome, flush=True)


def report(folder: Path) -> None:
    print("| Head | Runs | Outcomes | Change in the first workload | In single runs | Seconds |")
    print("|---|---|---|---|---|---|")
    for path in sorted((folder / "runs").glob("*.jsonl")):
        runs = read_results(path).runs
        outcomes = Counter(judge_run(each).outcome for each in runs)
        change = pooled(runs)
        single = [pooled([each]).value for each in runs if len(each.samples) > 1]
        seconds = [
            sum(cast(int, s.details["round_ns"]) for s in each.samples if s.side == "base") / 1e9
            for each in runs
        ]
        cells = (
            path.stem,
            len(runs),
            ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()),
            f"{change.value:+.1f}% ({change.low:+.1f} to {change.high:+.1f})",
            f"{min(single):+.1f}% to {max(single):+.1f}%",
            f"{median(seconds):.1f}, at most {max(seconds):.1f}",
        )
        print(f"| {' | '.join(map(str, cells))} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("step", choices=["prepare", "run", "report"])
    parser.add_argument("branches", nargs="*")
    parser.add_argument("--runs", type=int, default=10, help="for each branch")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no run after this")
    parser.add_argument("--threshold", type=float, help="in place of the default")
    parser.add_argument("--budget", type=float, help="in seconds, in place of the default")
    parser.add_argument("--scenario", choices=SLOWED, help="for an edit, in place of all")
    parser.add_argument("--neighbour", action="store_true", help="keep every core busy meanwhile")
    parser.add_argument("--one-layout", action="store_true", help="as plain builds would have")
    options = parser.parse_args()
    folder = options.folder.resolve()
    if options.step == "report":
        return report(folder)
    enter_clone(folder / "clone", BASE)
    with Supervisor() as supervisor:
        if options.step == "prepare":
            prepare(supervisor, options)
        else:
            run(supervisor, folder, options)


if __name__ == "__main__":
    main()
