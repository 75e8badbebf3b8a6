"""What limits the results, in sentences computed from the runs' own records."""

from collections.abc import Iterator

from iobench_analysis.compare.remarks import remarks
from iobench_analysis.compare.summary import CORES, Summary
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.text import counted, listing, one_line
from iobench_analysis.stats.intervals import DISTRIBUTION_FREE_ROUNDS, RANGE_ROUNDS

_FEW_CORES = 4
_MOST_REMARKS = 4


def caveats(summary: Summary) -> list[str]:
    topics = (_machines, _disks, _cores, _rounds, _joins, _builds, _remarks)
    return list(dict.fromkeys(sentence for topic in topics for sentence in topic(summary)))


def interests(summary: Summary) -> list[str]:
    """For the first screen: which of the contestants the judges wrote."""
    own = [name for name, info in summary.runtime_info.items() if info.own and not info.yardstick]
    sentence = f"iobench's authors wrote {listing(own)} alongside these tests, which may favour "
    return [sentence + ("it." if len(own) == 1 else "them.")] if own else []


def where_measured(summary: Summary) -> str:
    machines = list(dict.fromkeys(section.machine for section in summary.sections))
    if len(machines) != 1:
        return f"The figures come from {len(machines)} machines." * bool(machines)
    cores = f" with {counted(machines[0].cores, 'core')}" if machines[0].cores else ""
    return f"All figures come from one {'virtual ' * machines[0].is_virtual}machine{cores}."


def own_runtimes(summary: Summary) -> str | None:
    """The declaration of interest: which runtimes are the suite's, and what they share."""
    own = {name: info for name, info in summary.runtime_info.items() if info.own}
    if not own:
        return None
    if len(own) == 1:
        return f"{listing(list(own))} is one of this suite's own runtimes."
    sentence = f"{listing(list(own))} are this suite's own runtimes, written alongside its tests."
    sharing = {name: info.shares for name, info in own.items() if info.shares}
    layers = next(iter(sharing.values()), [])
    shared = [layer for layer in layers if all(layer in each for each in sharing.values())]
    if shared and len(sharing) > 1:
        who = "They" if len(sharing) == len(own) else listing(list(sharing))
        sentence += f" {who} share their {listing(shared)} code, so they are not independent."
    return sentence


def _machines(summary: Summary) -> Iterator[str]:
    measured = dict.fromkeys(section.machine for section in summary.sections)
    if len(summary.machines) > 1:
        yield (
            f"These results come from {len(summary.machines)} machines. "
            "Figures are compared only within one."
        )
    for machine in measured:
        subject = summary.machines[machine].capitalize() if len(measured) > 1 else "The machine"
        if limit := _machine_limit(machine):
            yield f"{subject} {limit}"


def _machine_limit(machine: Machine) -> str | None:
    few = machine.cores is not None and machine.cores <= _FEW_CORES
    cores = counted(machine.cores or 0, "core")
    if machine.is_virtual:
        size = f", with {cores} that other machines may share" if few else ""
        scaling = " These results do not show scaling to more cores." if few else ""
        return f"is virtual{size}. Trust ratios more than times.{scaling}"
    return f"has {cores}, so these results do not show scaling to more." if few else None


def _disks(summary: Summary) -> Iterator[str]:
    for section in summary.sections:
        disk = section.runs[-1].host.disk
        is_noted = any("NVMe" in note for note in section.runs[-1].notes)
        if section.disk and disk and (disk.kind or "").lower() != "nvme" and not is_noted:
            yield (
                f"The disk ({section.disk}) is not NVMe: "
                "a figure may say more about the disk than about a runtime."
            )


def _cores(summary: Summary) -> Iterator[str]:
    measured = [s for s in summary.sections if any(each.measured for each in s.workloads)]
    ours = [s for s in measured if not s.superseded and not s.runs[-1].imported_from]
    if free := list(dict.fromkeys(s.scenario for s in ours if not s.confined)):
        where = f" in {listing(free)}" if any(s.confined for s in ours) else ""
        yield (
            f"The runtimes were not confined to equal cores{where}, so one that starts more "
            "threads could use more cores. CPU steal and other load were not recorded."
        )
    if varied := list(dict.fromkeys(s.scenario for s in summary.sections if CORES in s.varied)):
        yield f"Figures on different numbers of cores are separate workloads: {listing(varied)}."


def _rounds(summary: Summary) -> Iterator[str]:
    sentences = {
        1: "Figures from a single round have no interval and no rank",
        RANGE_ROUNDS: "Figures from two or three rounds show their range, not a 95% interval",
        DISTRIBUTION_FREE_ROUNDS - 1: "Intervals from four or five rounds assume log-normal noise",
    }
    found: dict[int | None, dict[str, None]] = {}
    for section in summary.sections:
        for measurement in section.measurements:
            if estimate := measurement.estimate(section.headline.name):
                kind = next((most for most in sentences if estimate.rounds <= most), None)
                found.setdefault(kind, {})[section.scenario] = None
    for most, sentence in sentences.items():
        if most in found:
            yield f"{sentence}: {listing([*found[most]])}."


def _joins(summary: Summary) -> Iterator[str]:
    unpaired = [
        section.scenario
        for section in summary.sections
        if any(not m.run.interleaved for m in section.measurements)
        or any(not r.paired for each in section.workloads for r in each.ratios.values())
    ]
    if unpaired:
        yield (
            "Some samples were not interleaved, so a change in the machine's speed can look like "
            "a difference between runtimes: "
            f"{listing(list(dict.fromkeys(unpaired)))}."
        )
    if old := list(dict.fromkeys(s.scenario for s in summary.sections if s.superseded)):
        yield (
            "Figures of an earlier version, or without confined cores, are kept apart on the "
            f"scenario's page: {listing(old)}."
        )


def _builds(summary: Summary) -> Iterator[str]:
    built = set(summary.runtimes) - summary.unbuilt.keys()
    timed = {name: info for name, info in summary.runtime_info.items() if name in built}
    if debug := [name for name, info in timed.items() if (info.mode or "").lower() == "debug"]:
        yield f"Timed in Debug mode, which says little about a release build: {listing(debug)}."
    if yardsticks := [name for name, info in timed.items() if info.yardstick]:
        subject = "is a yardstick" if len(yardsticks) == 1 else "are yardsticks"
        yield f"{listing(yardsticks)} {subject}: the same work, but not through std.Io."
    if outside := [
        " ".join(filter(None, [name, info.version]))
        for name, info in summary.runtime_info.items()
        if info.built_elsewhere
    ]:
        verb, its = ("was", "its") if len(outside) == 1 else ("were", "their")
        yield (
            f"{listing(outside)} {verb} built elsewhere: "
            f"{its} figures are here, but {its} sources are not."
        )


def _remarks(summary: Summary) -> Iterator[str]:
    shown = {id(m.run) for section in summary.sections for m in section.measurements}
    current = [each.run for each in summary.runs if id(each.run) in shown or not each.samples]
    notes = dict.fromkeys(one_line(note) for run in current for note in run.notes)
    yield from list(notes)[-2 * _MOST_REMARKS :]
    # A remark that holds for a whole scenario, such as a scan without delay, limits the run.
    general: dict[str, dict[str, None]] = {}
    for section in summary.sections:
        for remark in (each for each in remarks(section.measurements) if each.is_general):
            general.setdefault(remark.text, {})[section.scenario] = None
    for text, scenarios in list(general.items())[:_MOST_REMARKS]:
        yield f"In {listing(list(scenarios))}: {text}"
