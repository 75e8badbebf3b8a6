"""Counts how many planted slowdowns the gate's explanation names.

    python harness/benchmarks/planted_causes.py DIR [PLANT...]

Each plant is a commit of `evented` in a clone in DIR. It counts as named if one of the first three
lines of its explanation, on `pingpong` in a release build, matches the plant's pattern.
"""

import argparse
import re
from pathlib import Path

from gate_rates import BEFORE_A_FUNCTION, READY, enter_clone, make_branch

from iobench.bench.session import Session
from iobench.gate.sides import resolve_sides
from iobench.measure.catalog import Catalog
from iobench.measure.workload import Settings
from iobench.process.supervisor import Supervisor
from iobench.profile.rounds import build_profiled, take_profiles
from iobench_analysis.profile.explanation import explain

DECLARATIONS = """var wakes: u64 = 0;
var spin_lock: std.atomic.Mutex = .unlocked;
var mutex: std.Io.Mutex = .init;
var table: [256]u64 = @splat(1);
var pages: [1 << 28]u8 align(4096) = undefined;

fn checksum() u64 {
    return std.hash.Wyhash.hash(wakes, std.mem.asBytes(&table));
}

"""
KEEP = "std.mem.doNotOptimizeAway"

# Each runs at every wake, or at every Nth.
PLANTS = {
    "call-getppid": (16, "_ = std.os.linux.getppid();", "getppid 0 →"),
    "call-yield": (32, "_ = std.os.linux.sched_yield();", "sched_yield 0 →"),
    "allocate-small": (
        1,
        "const gpa = scheduler.services.gpa; gpa.free(gpa.alloc(u8, 48) catch unreachable);",
        "allocations 0 →",
    ),
    "allocate-pages": (
        128,
        "const gpa = std.heap.page_allocator; gpa.free(gpa.alloc(u8, 9) catch unreachable);",
        "mmap 0 →",
    ),
    "lock-spin": (
        1,
        "for (0..4) |_| { while (!spin_lock.tryLock()) {} spin_lock.unlock(); }",
        r"ready \(.*(tryLock|unlock)",
    ),
    "lock-mutex": (
        1,
        "std.Io.Threaded.mutexLock(&mutex); std.Io.Threaded.mutexUnlock(&mutex);",
        "mutex(Lock|Unlock) ",
    ),
    "loop-scan": (8, f"for (&table) |*each| {KEEP}(each.* == wakes);", r"^\S*ready \("),
    "loop-hash": (8, f"table[0] = checksum(); {KEEP}(&table);", r"^\S*checksum \("),
    "fault-fresh": (
        256,
        f"pages[wakes * 16 % pages.len] = 1; {KEEP}(&pages);",
        "page faults 0 →",
    ),
    "fault-returned": (
        128,
        f"_ = std.os.linux.madvise(&pages, 4096, 4); pages[0] = 1; {KEEP}(&pages);",
        "page faults 0 →",
    ),
}


def is_named(session: Session, name: str) -> bool:
    period, code, pattern = PLANTS[name]
    plant = f"    wakes += 1;\n    if (wakes % {period} == 0) {{\n        {code}\n    }}\n"
    edits = [(BEFORE_A_FUNCTION, DECLARATIONS + BEFORE_A_FUNCTION), (READY, READY + plant)]
    make_branch(name, edits)
    sides = resolve_sides("base", name, (), None, values_given=False)
    scenarios = session.catalog.select(["pingpong"])
    builds = build_profiled(session, [(side.sources[0], []) for side in sides], scenarios, True)
    workload = session.plan(scenarios, {})[0]
    profiles = take_profiles(session, workload, builds)
    base, head = profiles.sides
    lines = explain(base, head, workload.scenario.operation)
    named = any(re.search(pattern, line) for line in lines[:3])
    print(f"{name}: {'named' if named else 'MISSED'}", *lines, *profiles.notes, sep="\n  ")
    return named


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("plants", nargs="*", metavar="PLANT", help=", ".join(PLANTS))
    options = parser.parse_args()
    enter_clone(options.folder, [])
    with Supervisor() as supervisor:
        session = Session(Catalog.load(supervisor, []), Settings())
        named = [is_named(session, name) for name in options.plants or PLANTS]
    print(f"{sum(named)} of {len(named)} were named")


if __name__ == "__main__":
    main()
