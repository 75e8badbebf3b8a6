"""Judges a workload that keeps failing: is that the fault of head, of base, or of the host?"""

from collections.abc import Sequence
from statistics import median

from iobench_analysis.gate.findings import Assessment, Finding, cause_of
from iobench_analysis.gate.pairs import memory_bytes
from iobench_analysis.gate.plan import SIDES, GatedWorkload, Plan
from iobench_analysis.results.records import Sample

FAILURES_TO_BELIEVE = 2

# No runtime sends itself these signals. The kernel's out-of-memory killer and `ulimit` do.
_HOSTS_DOING = ("could not be started", *(f"killed by SIG{s}" for s in ("KILL", "XCPU", "XFSZ")))
_SKIP = "set `skip = true` for it in the settings file"


def assess_failures(
    plan: Plan, workload: GatedWorkload, samples: Sequence[Sample]
) -> Assessment | None:
    """None while no side has failed often enough to stop measuring."""
    base, head = ([s for s in samples if s.side == side and s.outcome != "ok"] for side in SIDES)
    is_unbuilt = any(each.outcome == "build_failed" for each in head)
    if not is_unbuilt and max(len(base), len(head)) < FAILURES_TO_BELIEVE:
        return None
    label, causes = workload.label, "; ".join(cause_of(side[-1]) for side in (base, head) if side)
    limited = [each for each in base + head if _hit_a_limit(each)]
    if is_unbuilt or (not base and (not limited or _outgrew_base(plan, limited, samples))):
        return Assessment([Finding("regressed", label, remark=cause_of(head[-1]))])

    result = Assessment([Finding("not compared", label, remark=causes)])
    if limited:
        result.gaps.append(
            f"{label} hit a limit of this machine ({causes}). Raise the limit, give the scenario "
            f"smaller `params`, or {_SKIP}."
        )
    elif head and any(each.outcome != "unsupported" for each in base):
        result.gaps.append(f"{label} fails on both sides ({causes}). To leave it out, {_SKIP}.")
    elif workload.asked_for:
        result.gaps.append(f"{label} was asked for, and does not run on base ({causes}).")
    return result


def _hit_a_limit(sample: Sample) -> bool:
    return sample.outcome == "limit" or (sample.message or "").startswith(_HOSTS_DOING)


def _outgrew_base(plan: Plan, limited: Sequence[Sample], samples: Sequence[Sample]) -> bool:
    """Head is to blame for a limit if it had by then regressed in memory."""
    usual = median([memory_bytes(each) for each in samples if each.side == "base"] or [0])
    return min(map(memory_bytes, limited)) - usual > plan.tolerated_growth_bytes(usual)
