"""Costs in words: those of one runtime, or what differs between two, the likeliest cause first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from iobench_analysis.compare.units import format_bytes, format_ns, format_number, trimmed
from iobench_analysis.profile.costs import Costs, Subject, Tally
from iobench_analysis.profile.functions import Growth, growths
from iobench_analysis.results.text import listing, one_line

EVENTS = {
    "allocations": "allocations",
    "page_faults": "page faults",
    "context_switches": "context switches",
}
TIMES = {"user_cpu_ns": "user time", "system_cpu_ns": "system time"}
PEAKS: dict[str, tuple[str, Callable[[float], str]]] = {
    "peak_rss_bytes": ("resident memory", format_bytes),
    "page_table_bytes": ("page tables", format_bytes),
    "peak_threads": ("threads", "{:,.0f}".format),
}

_MAX_FUNCTIONS = 4
_MAX_HOT_FUNCTIONS = 8
_MAX_CALLS = 5
_MAX_NAME = 70
_MINOR_CALL = 0.02
"""Of the largest change. Tracing slows a program, so calls on a timer seem to grow by a little."""


def explain(before: Costs, after: Costs, operation: str, subject: Subject = "time") -> list[str]:
    """Each line reads `before → after`."""
    functions = list(_grown_functions(before, after, subject))
    changed = [name for name in EVENTS if _differs(before.counts, after.counts, name)]
    same = [name for name in EVENTS if name not in changed]

    def arrows(names: dict[str, str], show: Callable[[float], str]) -> str:
        return ", ".join(
            f"{label} {show(before.counts.per_op(name))} → {show(after.counts.per_op(name))}"
            for name, label in names.items()
        )

    lines = functions[:1]
    if subject == "memory":
        sizes = (
            f"{label} {show(before.peaks.get(name, 0))} → {show(after.peaks.get(name, 0))}"
            for name, (label, show) in PEAKS.items()
        )
        lines.append(f"At the peak: {', '.join(sizes)}")
    if calls := _changed_calls(before.system_calls, after.system_calls):
        lines.append(f"System calls per {operation}: {calls}")
    if changed:
        lines.append(f"Per {operation}: {arrows({n: EVENTS[n] for n in changed}, format_rate)}")
    lines += functions[1:]
    lines.append(f"Per {operation}: {arrows(TIMES, format_ns)}")
    unchanged = [f"{EVENTS[name]} ({format_rate(after.counts.per_op(name))})" for name in same]
    if before.system_calls.ops and after.system_calls.ops and not calls:
        total = after.system_calls.totals.total() / after.system_calls.ops
        unchanged.append(f"system calls ({format_rate(total)})")
    if before.stacks and after.stacks and not functions:
        unchanged.append("the share of any function")
    return lines + [f"No clear change in {listing(unchanged)}"] * bool(unchanged)


def hottest_functions(costs: Costs) -> list[str]:
    found = growths(Counter(), costs.stacks, 1, max(1, costs.stacks.total()))
    return [_function_line(each, f"{each.after:.1%}") for each in found[:_MAX_HOT_FUNCTIONS]]


def commonest_calls(sides: Sequence[Costs], limit: int) -> list[str]:
    names = sorted({name for side in sides for name in side.system_calls.totals})
    return sorted(names, key=lambda n: -max(side.system_calls.per_op(n) for side in sides))[:limit]


def format_rate(value: float) -> str:
    if 0 < value < 0.001:
        return "under 0.001"
    return trimmed(format_number(value, 3 if value >= 1 else 2))


def _differs(before: Tally, after: Tally, name: str) -> bool:
    is_rare = max(before.per_op(name), after.per_op(name)) < 0.001
    return not is_rare and before.differs(after, name)


def _changed_calls(before: Tally, after: Tally) -> str:
    if not before.ops or not after.ops:
        return ""
    names = [n for n in sorted({*before.totals, *after.totals}) if _differs(before, after, n)]
    change = {name: after.per_op(name) - before.per_op(name) for name in names}
    least = _MINOR_CALL * max(map(abs, change.values()), default=0)
    names = sorted((n for n in names if abs(change[n]) >= least), key=lambda n: -abs(change[n]))
    return ", ".join(
        f"{name} {format_rate(before.per_op(name))} → {format_rate(after.per_op(name))}"
        for name in sorted(names[:_MAX_CALLS], key=lambda name: -change[name])
    )


def _grown_functions(before: Costs, after: Costs, subject: Subject) -> Iterator[str]:
    if not before.stacks or not after.stacks:
        return
    # Shares, because the machine's speed drifts from one process to the next.
    units = (
        each.stacks.total() if subject == "time" else each.sampled_processes
        for each in (before, after)
    )
    for each in growths(before.stacks, after.stacks, *units)[:_MAX_FUNCTIONS]:
        amount = f"{each.before:.1%} → {each.after:.1%} of the CPU time"
        if subject == "memory":
            amount = f"{each.before:,.0f} → {each.after:,.0f} page faults in a process"
        yield _function_line(each, amount)


def _function_line(growth: Growth, amount: str) -> str:
    frame, caller, inside = growth.site
    place = f" ({frame.file}:{frame.line})" if frame.line else f" ({frame.file})" * bool(frame.file)
    parts = [f"{one_line(frame.function, _MAX_NAME)}{place}: {amount}"]
    parts += [f"in {one_line(inside, _MAX_NAME)}"] * bool(inside)
    parts += [f"called from {one_line(caller, _MAX_NAME)}"] * bool(caller)
    return ", ".join(parts)
