"""Whether each published experiment was reproduced: its ratio beside ours, and why they differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from iobench_analysis.compare.experiments import (
    FILE_READ,
    PORTSCAN,
    SLEEP,
    SWITCH,
    Experiment,
    Panel,
    scan_gains,
)
from iobench_analysis.compare.ratio import speed_ratio
from iobench_analysis.compare.summary import Summary
from iobench_analysis.compare.units import format_ns, format_ratio, format_ratio_interval
from iobench_analysis.compare.workload import UNCLEAR, Workload
from iobench_analysis.results.text import gist
from iobench_analysis.stats.intervals import Estimate

TOLERANCE = 1.25
PARITY_TOLERANCE = 1.1
"""For a claim that two programs are about equally fast."""

REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"


@dataclass(frozen=True)
class Outcome:
    subject: str
    published: str
    ours: str
    interval: str
    verdict: str
    why: str
    """What sets the two apart, if that is known."""


def outcomes(summary: Summary, experiment: Experiment) -> list[Outcome]:
    """Empty unless the results have the published workload, on the runtimes that it compared."""
    return [*_CHECKS[experiment.key](summary)]


def _judged(
    subject: str, published: float, ours: Estimate, why: str, tolerance: float = TOLERANCE
) -> Outcome:
    low, high = (end / published for end in ours.interval or (ours.value, ours.value))
    is_close = 1 / tolerance <= ours.value / published <= tolerance
    if high < 1 / tolerance or low > tolerance:
        is_alike = min(published, low * published) > TOLERANCE
        verdict = "same direction, but another size" if is_alike else NOT_REPRODUCED
    elif is_close and ours.interval and high / low <= tolerance**4:
        verdict = REPRODUCED
    else:
        verdict = UNCLEAR
    figures = format_ratio(published), format_ratio(ours.value), format_ratio_interval(ours)
    return Outcome(subject, *figures, verdict, why)


def _workload(summary: Summary, panel: Panel) -> Workload | None:
    found = panel.ours(summary)
    return found[1][0] if found and panel.is_same_workload(found[1][0]) else None


def _quoted(panel: Panel, place: int = 0) -> float:
    return float(panel.quoted[place].value)


def _stand_in_for_zio(workload: Workload) -> str | None:
    """zio on io_uring, as in the source; or else any zio, or our runtime of the same design."""
    zios = [name for name in workload.measurements if name.startswith("zio")]
    zios.sort(key=lambda name: "uring" not in name)
    return next((name for name in [*zios, "evented"] if name in workload.measurements), None)


def _sleep(summary: Summary) -> Iterator[Outcome]:
    wall, cpu, crowd = SLEEP.panels
    workload = _workload(summary, wall)
    peer = workload and _stand_in_for_zio(workload)
    if workload and peer and (ratio := workload.compare(peer, "threaded")):
        cpu_ns = workload.measurements["threaded"].median("cpu_ns")
        why = (
            "All that Threaded adds to the 10 s is the time to start and end its threads. "
            f"It used {format_ns(_quoted(cpu))} of CPU time in the source"
            f"{f', and {format_ns(cpu_ns)} here' if cpu_ns else ''}."
        )
        subject = f"Threaded's time over {peer}'s, with 10,000 tasks"
        yield _judged(subject, _quoted(wall) / _quoted(wall, 1), ratio.speed, why)
    workload = _workload(summary, crowd)
    peer = workload and _stand_in_for_zio(workload)
    if workload and peer and "threaded" in workload.measurements:
        threaded, other = (workload.measurements[name] for name in ("threaded", peer))
        yield Outcome(
            "With 50,000 tasks",
            "Threaded should hit a limit, and zio finish",
            ", and ".join(f"{m.runtime} {m.trouble or 'finished'}" for m in (threaded, other)),
            "",
            REPRODUCED if threaded.failures and not other.failures else NOT_REPRODUCED,
            f"With 50,000 tasks, {peer} stopped: {gist(other.failures[0].message, 300)}"
            if other.failures
            else "This host allows Threaded 50,000 threads." * (not threaded.failures),
        )


def _portscan(summary: Summary) -> Iterator[Outcome]:
    loop, concurrent = PORTSCAN.panels
    section, workload = summary.section(loop.scenario), _workload(summary, loop)
    for gain in scan_gains(section) if section else ():
        if gain.runtime == "threaded" and gain.loop is workload:
            round_trip_ns = _quoted(loop) / 1000
            why = (
                "Our simulated host answers any number of ports at once, so the concurrent scan "
                "takes little more than one round trip and the start of its threads. The source's "
                f"took as long as {_quoted(concurrent) / round_trip_ns:.0f} round trips, so "
                "something else limited it, such as the scanned host."
            )
            subject = "The loop's time over the concurrent scan's, on Threaded"
            yield _judged(subject, _quoted(loop) / _quoted(concurrent), gain.ratio.speed, why)


def _switch(summary: Summary) -> Iterator[Outcome]:
    two, million = SWITCH.panels
    few, many = _workload(summary, two), _workload(summary, million)
    if not few or not many:
        return
    if name := next((name for name in few.finishers if name in many.finishers), None):
        pair = few.measurements[name], many.measurements[name]
        if ratio := speed_ratio(*pair, few.metric, pair=False):
            why = (
                "Among a million stacks, every switch misses the processor's caches. So this ratio "
                "depends on the machine's memory as much as on the library: on the source's M1 it "
                f"was {format_ratio(_quoted(million, 1) / _quoted(two, 1))} with 800,000 "
                f"coroutines, and {format_ratio(_quoted(million, 2) / _quoted(two, 1))} with "
                "900,000."
            )
            subject = f"A switch among a million coroutines over one between two, on {name}"
            yield _judged(subject, _quoted(million) / _quoted(two), ratio.speed, why)


def _files(summary: Summary) -> Iterator[Outcome]:
    for panel in (each for each in FILE_READ.panels if each.against):
        workload = _workload(summary, panel)
        if workload and (ratio := workload.compare("direct", "fio")):
            why = ""
            if noise := workload.compare("fio-again", "fio"):
                interval = format_ratio_interval(noise.speed)
                why = (
                    f"In {panel.title.lower()}, a second fio has {format_ratio(noise.speed.value)}"
                    f"{interval and f' ({interval})'} of fio's bandwidth, which shows the noise."
                )
            subject = f"{panel.title}: the Zig engine's bandwidth over fio's"
            yield _judged(subject, _quoted(panel), ratio.speed, why, PARITY_TOLERANCE)


_CHECKS: dict[str, Callable[[Summary], Iterator[Outcome]]] = {
    SLEEP.key: _sleep,
    PORTSCAN.key: _portscan,
    SWITCH.key: _switch,
    FILE_READ.key: _files,
}
