"""The four published experiments that the suite repeats, with the figures their authors gave.

Those figures come from other machines. They are shown beside ours, and never divided by one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from iobench_analysis.compare.ratio import Ratio, speed_ratio
from iobench_analysis.compare.summary import Section, Summary, params_key
from iobench_analysis.compare.units import (
    format_count,
    format_params,
    format_ratio,
    format_ratio_interval,
)
from iobench_analysis.compare.workload import Workload
from iobench_analysis.results.records import ParamValue

FILE_FEATURES: Mapping[str, ParamValue] = dict.fromkeys(
    ("iopoll", "sqpoll", "fixedbufs", "fixedfiles"), "auto"
)
"""The file scenarios' io_uring features, as fio had them in the published experiment."""


@dataclass(frozen=True)
class Quoted:
    """A published figure, or the author's words where there is no number."""

    label: str
    value: float | str


@dataclass(frozen=True)
class Panel:
    """One of our metrics, on the workload that was published."""

    title: str
    scenario: str
    params: Mapping[str, ParamValue]
    metric: str
    quoted: tuple[Quoted, ...]
    against: str | None = None
    """The figures are ratios to this runtime's."""

    def ours(self, summary: Summary) -> tuple[Section, list[Workload]] | None:
        """The published workload, the best evidence first; or else the largest of the same kind."""
        section = summary.section(self.scenario)
        if section is None:
            return None
        if same := [each for each in section.workloads if self.is_same_workload(each)]:
            # The sources gave each runtime the whole machine, so the most threads come nearest.
            most = max(each.threads for each in same)
            same = [each for each in reversed(same) if each.threads == most]
            return section, sorted(same, key=lambda each: (bool(each.unequal), -each.rounds))
        choices = {key: value for key, value in self.params.items() if isinstance(value, str)}
        found = section.matching(self.params) or section.matching(choices)
        found = list(filter(_has_published_features, found)) or found
        return (section, found[-1:]) if found else None

    def is_same_workload(self, workload: Workload) -> bool:
        same = self.params.items() <= workload.params.items()
        return same and _has_published_features(workload)


def _has_published_features(workload: Workload) -> bool:
    # Either way will do for fixedfiles: the published job turned it off, and fio on again.
    return all(workload.params.get(key) != "off" for key in FILE_FEATURES if key != "fixedfiles")


@dataclass(frozen=True)
class Experiment:
    key: str
    title: str
    source: str
    url: str | None
    workload: str
    differences: str
    """Where our repetition departs from the original."""
    panels: tuple[Panel, ...]


_TEN_THOUSAND = {"tasks": 10_000, "duration": 10**10}
_FIFTY_THOUSAND = {"tasks": 50_000, "duration": 10**10}
_LARGE_BLOCKS: Mapping[str, ParamValue] = {
    "block": 512 * 1024,
    "depth": 64,
    "pattern": "sequential",
    "cache": "direct",
}

SLEEP = Experiment(
    key="sleep",
    title="Ten thousand sleeping tasks",
    source="Lukáš Lalinský, “Async I/O in Zig 0.16, today”",
    url="https://lalinsky.com/2026/05/11/async-io-in-zig-016-today.html",
    workload="10,000 tasks in one group each sleep for 10 seconds. Then 50,000 do.",
    differences="iobench stops a runtime before its threads use up the host's process ids.",
    panels=(
        Panel(
            "10,000 ten-second sleeps",
            "sleep",
            _TEN_THOUSAND,
            "wall_ns",
            (Quoted("Threaded", 20.2e9), Quoted("zio 0.11", 10.6e9)),
        ),
        Panel(
            "10,000 ten-second sleeps",
            "sleep",
            _TEN_THOUSAND,
            "cpu_ns",
            (Quoted("Threaded", 2.3e9 + 10.1e9), Quoted("zio 0.11", 3.1e9 + 7.1e9)),
        ),
        Panel(
            "50,000 ten-second sleeps",
            "sleep",
            _FIFTY_THOUSAND,
            "wall_ns",
            (
                Quoted("Threaded", "expected to hit the thread limit"),
                Quoted("zio 0.11", "expected to finish; no figure given"),
            ),
        ),
    ),
)

PORTSCAN = Experiment(
    key="portscan",
    title="A port scan, in a loop and concurrently",
    source="“Zig's New Io”",
    url="https://pop-ecx.github.io/zig-new-io/",
    workload="A TCP connect scan of 1,000 ports, 3 of them open: in a loop, then concurrently.",
    differences="The original scanned a host on a LAN. iobench scans only its own listeners.",
    panels=(
        Panel(
            "1,000 ports in a loop",
            "portscan",
            {"ports": 1000, "mode": "loop"},
            "wall_ns",
            (Quoted("Threaded", 10.48e9),),
        ),
        Panel(
            "1,000 ports, one task per port",
            "portscan",
            {"ports": 1000, "mode": "concurrent"},
            "wall_ns",
            (Quoted("Threaded", 1.08e9),),
        ),
    ),
)

SWITCH = Experiment(
    key="switch",
    title="The cost of a context switch",
    source="zigcoro's README",
    url="https://github.com/rsepassi/zigcoro",
    workload="Two coroutines resume each other. Then many, with 4 KiB stacks, run in turn.",
    differences="Both use a coroutine library's own API, not std.Io. The M1 had 8 GB of memory.",
    panels=(
        Panel(
            "Two coroutines",
            "switch",
            {},
            "ns_per_op",
            (Quoted("zigcoro, Threadripper", 7), Quoted("zigcoro, M1", 17)),
        ),
        Panel(
            "A million coroutines",
            "coroutines",
            {"count": 1_000_000},
            "ns_per_op",
            (
                Quoted("zigcoro, Threadripper", 57),
                Quoted("zigcoro, M1, 800k", 26),
                Quoted("zigcoro, M1, 900k", 233),
            ),
        ),
    ),
)

FILE_READ = Experiment(
    key="file-read",
    title="Direct file I/O against fio",
    source="Ozgur Akkurt, “Hitting Peak File IO Performance with Zig”",
    url="https://steelcake.com/blog/nvme-zig/",
    workload="One thread reads or writes a file in order: O_DIRECT, 512 KiB blocks, 64 at once.",
    differences=(
        "The original moved 16 GiB on an NVMe disk with polled io_uring and registered buffers. "
        "Here direct and fio have those features where the host allows them, and the other "
        "runtimes go through std.Io. Bandwidth depends on the disk, so compare the ratios to fio."
    ),
    panels=(
        Panel(
            "Reads of 512 KiB, 64 in flight",
            "file-read",
            _LARGE_BLOCKS,
            "bytes_per_s",
            (Quoted("Zig, io_uring", 6.996e9), Quoted("fio", 7.33e9)),
        ),
        Panel(
            "Direct reads",
            "file-read",
            _LARGE_BLOCKS,
            "bytes_per_s",
            (Quoted("Zig, io_uring", 0.954),),
            against="fio",
        ),
        Panel(
            "Writes of 512 KiB, 64 in flight",
            "file-write",
            _LARGE_BLOCKS,
            "bytes_per_s",
            (Quoted("Zig, io_uring", 3.802e9), Quoted("fio", 4.083e9)),
        ),
        Panel(
            "Direct writes",
            "file-write",
            _LARGE_BLOCKS,
            "bytes_per_s",
            (Quoted("Zig, io_uring", 0.931),),
            against="fio",
        ),
    ),
)

EXPERIMENTS = (SLEEP, PORTSCAN, SWITCH, FILE_READ)


@dataclass(frozen=True)
class ScanGain:
    """How much faster one runtime scans with one task per port than in a loop."""

    runtime: str
    workload: str
    ratio: Ratio
    threads: float | None
    loop: Workload

    @property
    def sentence(self) -> str:
        interval = format_ratio_interval(self.ratio.speed)
        parts = [
            f"one task per port is {format_ratio(self.ratio.speed.value)} as fast as the loop",
            interval and f" ({interval})",
            self.threads and f", using {format_count(self.threads)} thread",
            self.threads and self.threads != 1 and "s",
            self.workload and f", with {self.workload}",
        ]
        return "".join(part for part in parts if part)


def scan_gains(section: Section) -> list[ScanGain]:
    loops = {params_key(each.params): each for each in section.matching({"mode": "loop"})}
    gains = []
    for concurrent in section.matching({"mode": "concurrent"}):
        loop = loops.get(params_key(concurrent.params | {"mode": "loop"}))
        if loop is None or section.scenario != PORTSCAN.key:
            continue
        varied = {k: v for k, v in loop.params.items() if k in section.varied and k != "mode"}
        for runtime in filter(loop.measurements.__contains__, concurrent.measurements):
            measurement = concurrent.measurements[runtime]
            # The two workloads have rounds of their own, so there is nothing to pair.
            if ratio := speed_ratio(
                measurement, loop.measurements[runtime], section.headline, pair=False
            ):
                peak = measurement.estimate("peak_threads")
                workload = format_params(varied, section.info)
                gains.append(ScanGain(runtime, workload, ratio, peak.value if peak else None, loop))
    return gains
