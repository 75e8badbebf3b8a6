"""Fills in what results of older releases lack. Nothing else has to know how they differ.

Each step looks at what a run has and not at its version, so it also serves the results that other
programs write. What is filled in is inferred, so it is never written back: see `RunResults.stored`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from iobench_analysis.results.machines import Machine
from iobench_analysis.results.records import (
    Case,
    ExtraCores,
    Growth,
    Property,
    Run,
    RunResults,
    Sample,
    ScenarioInfo,
    outcome_words,
)
from iobench_analysis.results.text import counted, gist

_SERVERS = ("echo", "echo-latency", "http", "http-latency", "idle", "portscan")
_LABELS = {
    "peak_sleeping_tasks": "asleep at once",
    "idle_connection_bytes": "memory per idle connection",
    "cancel_ns": "time to cancel",
}
_COLD = ["cpu_ns", "peak_rss_bytes", "peak_threads", "peak_sleeping_tasks", "lateness_p99_ns"]
_SHOWN = {
    "files": ["ops_per_s", "cpu_ns_per_gb", "latency_p50_ns", "latency_p99_ns", "peak_threads"],
    "servers": ["cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns", "latency_p999_ns"],
}
_SCORING: dict[tuple[str, str], dict[str, object]] = {
    ("stall", "reply_delay_ns"): {
        "property": Property(
            claim="keeps serving beside a blocked or busy task", delay_param="length"
        )
    },
    ("lateness", "lateness_p99_ns"): {
        "property": Property(claim="runs its timers among busy tasks", delay_ns=10**8)
    },
    ("sleep", "wall_ns"): {
        "paced": True,
        "growth": Growth(param="tasks", count="peak_sleeping_tasks", noun="sleeping task"),
    },
    ("portscan", "wall_ns"): {"paced": True},
}
"""By name and headline."""
_NUMBERS = re.compile(r"\b\d\w*")
_EXTRA_CORES = 0.25
_LONG_SAMPLE_NS = 2e9


def migrated(stored: RunResults) -> RunResults:
    """The same results, in which each scenario has a group and each failed case a fault."""
    names = dict.fromkeys([*stored.run.scenarios, *(each.scenario for each in stored.samples)])
    scenarios = {n: _with_scoring(n, _with_group(n, stored.run.scenario(n))) for n in names}
    run = stored.run.model_copy(update={"scenarios": scenarios})
    samples, cases = _with_extra_cores(run, stored.samples), _with_owners(stored.cases)
    cases = _with_faults(cases)
    return RunResults(run, samples, cases, stored.unknown, stored)


def _with_group(name: str, info: ScenarioInfo) -> ScenarioInfo:
    """What the first release's scenarios would have declared."""
    if info.group:
        return info
    group = (
        "files" if info.headline == "bytes_per_s" else "servers" if name in _SERVERS else "tasks"
    )
    shown = _COLD if info.kind == "cold" and group != "files" else _SHOWN.get(group, [])
    return info.model_copy(
        update={"group": group, "metrics": _LABELS | info.metrics, "shown": info.shown or shown}
    )


def _with_scoring(name: str, info: ScenarioInfo) -> ScenarioInfo:
    """What a built-in scenario would have declared, had its release known of it."""
    is_declared = info.spec or info.program or info.property or info.paced or info.growth
    return info if is_declared else info.model_copy(update=_SCORING.get((name, info.headline)))


def _with_owners(cases: Sequence[Case]) -> list[Case]:
    """A failure is shared with Threaded if the same run has Threaded fail that case."""
    threadeds = {(c.case, c.mode) for c in cases if c.runtime == "threaded" and c.has_failed}
    return [
        case.model_copy(update={"owner": "threaded"})
        if case.rule and case.has_failed and not case.owner and (case.case, case.mode) in threadeds
        else case
        for case in cases
    ]


def _with_faults(cases: Sequence[Case]) -> list[Case]:
    """Failures with the same reason, or the same message but for its numbers, share a fault."""
    titles: dict[object, str] = {}
    guessed: dict[int, Case] = {}
    failed = (case for case in cases if case.has_failed and not case.fault)
    # The title is that of the case which a report shows first.
    for case in sorted(failed, key=lambda c: (c.customary, c.outcome == "timeout", len(c.case))):
        title = case.reason or _symptom(case)
        cause = case.runtime, case.side, case.mode, case.reason or _NUMBERS.sub("0", title)
        fields = {"fault": titles.setdefault(cause, title), "fault_is_guess": True}
        guessed[id(case)] = case.model_copy(update=fields)
    return [guessed.get(id(case), case) for case in cases]


def _symptom(case: Case) -> str:
    message = gist(case.message or "", 1000)
    # A hang or a crash has the same message wherever it happens.
    is_vague = case.outcome != "fail" or not message
    where = f"{case.cites or case.case}: " if is_vague else ""
    return where + (message or outcome_words(case.outcome))


def _with_extra_cores(run: Run, samples: Sequence[Sample]) -> list[Sample]:
    """What CPU times show, on the workloads that record neither the cores nor the steal."""
    workloads: dict[object, dict[object, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for each in samples:
        if each.outcome == "ok" and not each.details.get("cores"):
            workload = each.scenario, frozenset(each.params.items())
            workloads[workload][each.runtime, each.side].append(each)
    marked: dict[int, Sample] = {}
    for by_runtime in workloads.values():
        counts = (each.details.get("threads") for own in by_runtime.values() for each in own)
        threads = max((n for n in counts if isinstance(n, int | float) and n < 2**31), default=0)
        for own in by_runtime.values():
            if threads > 0 and (extra := _extra_cores(run, own, threads)):
                marked |= {id(each): each.model_copy(update={"extra_cores": extra}) for each in own}
    return [marked.get(id(each), each) for each in samples]


def _extra_cores(run: Run, samples: Sequence[Sample], threads: float) -> ExtraCores | None:
    """Of one runtime on one workload. None if it kept to its threads."""
    cpu_ns, wall_ns = _median(samples, "cpu_ns"), _median(samples, "wall_ns")
    if not wall_ns or (busy := cpu_ns / wall_ns) <= threads + _EXTRA_CORES:
        return None
    extra, first, kept = ExtraCores(), samples[0], f"kept {busy:.1f} cores busy"
    # The file scenarios offer all cores to everyone, on purpose.
    is_limited = run.scenario(first.scenario).group != "files"
    if is_limited and first.details.get("threads_honoured") is False:
        extra.advantage = f"{kept} in a run with {counted(int(threads), 'thread')}"
    # A host that rations CPU time stalls such a guest, but only after some seconds.
    if wall_ns > _LONG_SAMPLE_NS and Machine.of(run.host).is_virtual:
        extra.handicap = (
            f"{kept} for {wall_ns / 1e9:.2f} s, "
            "so the virtual machine's host may have slowed it down"
        )
    return extra


def _median(samples: Iterable[Sample], metric: str) -> float:
    return median([each.metrics[metric] for each in samples if metric in each.metrics] or [0])
