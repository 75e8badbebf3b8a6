"""The paragraphs that say how figures are taken and computed, and the address of each."""

from iobench_analysis.compare.overall import LEAST_SHARE_TO_LEAD, LEVEL
from iobench_analysis.compare.ranking import MOST_DOUBT
from iobench_analysis.compare.summary import Section
from iobench_analysis.compare.terms import LEAST_EXCESS_PERCENT
from iobench_analysis.document.model import Address
from iobench_analysis.report import links
from iobench_analysis.results.text import slug
from iobench_analysis.stats.intervals import DISTRIBUTION_FREE_ROUNDS

TOPICS = {
    "Fairness": (
        "Every runtime runs the same source through std.Io, in a process of its own; a yardstick "
        "is a separate program that does the same work. Each scenario "
        "checks its own work, and a wrong answer gives no timing. A failure is shown with its "
        "cause, never dropped and never drawn as zero."
    ),
    "The scorecard": (
        "On each workload, each runtime is compared with the best std.Io runtime. The geometric "
        "mean of those ratios is its figure for the scenario, so every scenario counts once. The "
        "score is the geometric mean of the scenarios' figures, without the best and the worst "
        "fifth of them: from three scenarios on, at least one of each. A failed workload is "
        "counted beside the score, and a runtime that finished less than "
        f"{LEAST_SHARE_TO_LEAD:.0%} of the workloads cannot lead. Scores within {LEVEL - 1:.0%}, "
        "or two standard errors, of the best one share the lead."
    ),
    "What is in no score": (
        "A workload is left out if its time is mostly a wait that the scenario sets, if it tests a "
        "property, if its terms were unequal, or if its latencies were timed by a client without a "
        "core of its own. It is also left out as noise if no runtime is clearly behind, and "
        f"two standard errors exceed {MOST_DOUBT - 1:.0%} for half of the ratios. It still counts "
        "if a runtime clearly loses less there than elsewhere in the scenario, because leaving it "
        "out would overstate that runtime's loss. "
        "The page of each use lists those that are left out, with the reason."
    ),
    "Memory": (
        "The score ranks what one more idle connection or sleeping task adds to a worker's "
        "resident memory and page tables. What a runtime needs before its first task, such as "
        "libc, drops out. The kernel's own memory for threads and sockets is not measured."
    ),
    "Cores": (
        "All runtimes of a workload have the same cores, as many as the workload has threads. On "
        "the published experiments, file-read and file-write among them, they all have the whole "
        "machine. Each workload's settings give the number."
    ),
    "Steady scenarios": (
        "Warmed-up workers take turns, in random order, in slices of a few milliseconds. Then all "
        "are replaced by fresh processes. That is one round, and one sample for each runtime."
    ),
    "Latency": (
        "Requests fall due at a fixed rate, and each is timed from then. Warmed-up workers take "
        "turns in 40 slices of at most 300 requests. The typical p99 is the median of the slices' "
        "own p99s, so a pause of the host spoils one slice and not the sample. It cannot show a "
        "stall that spares most slices: the p99 and p99.9 of all requests, among a workload's "
        "other figures, can."
    ),
    "Programs": (
        "A program is built once for each runtime, which it gets as its std.Io. Each sample is a "
        "fresh process. A server is loaded by the same outside client on every runtime."
    ),
    "Cold scenarios": (
        "Each sample is a fresh process, with the runtime's start-up included. One runs at a time."
    ),
    "File transfers": (
        "In file-read and file-write, each sample is a fresh process too, but the timer runs from "
        "the first transfer to the last, as fio's does. The start-up is not included. direct and "
        "fio get the same io_uring features, and each workload's settings say which. A std.Io "
        "runtime gets none of them."
    ),
    "Intervals": (
        f"A figure is the median of its rounds. From {DISTRIBUTION_FREE_ROUNDS} rounds on, its 95% "
        "interval lies between two of them and assumes nothing about their distribution. With four "
        "or five rounds it assumes log-normal noise. Two or three rounds show only their range, "
        "marked as such. One round gives no interval."
    ),
    "Ratios": (
        "A ratio is the median, over the rounds, of the ratio between two runtimes within a round, "
        "so that changes in the machine's speed cancel out. It can differ a little from the ratio "
        "of the two medians. Samples that were not interleaved cannot be paired: their ratios are "
        "marked, and have wider intervals."
    ),
    "Ranks": (
        "Each two runtimes of a workload get one verdict, from their rounds, and every page shows "
        "that verdict. The test is corrected for the number of pairs: on one workload, the chance "
        "of calling any equally fast runtime slower is at most 5%. A ratio's interval is that of "
        "the same test. “Same within 2%” means that a larger difference is ruled out. “Too noisy "
        "to tell”, or ~, means that the data shows neither that nor a difference."
    ),
    "Equal terms": (
        "A workload is not ranked if one runtime clearly lost more of its cores' time than another "
        f"to CPU steal or to other programs, by {LEAST_EXCESS_PERCENT} percentage points or more. "
        "Where the results do not record that, CPU times show who used extra cores. "
        "Figures measured on different numbers of cores are never compared."
    ),
}


def topic_of(section: Section) -> str | None:
    """The paragraph that says how a scenario is timed."""
    if section.runs[-1].imported_from or not section.info.kind:
        return None
    if section.scenario in ("file-read", "file-write"):
        return "File transfers"
    if section.info.program:
        return "Programs"
    if section.headline.name == "latency_typical_p99_ns":
        return "Latency"
    return f"{section.info.kind.capitalize()} scenarios"


def address(topic: str) -> Address:
    return Address(links.METHOD.page, slug(topic.lower().replace(" ", "-")))


def address_of(section: Section) -> Address:
    return address(topic) if (topic := topic_of(section)) else links.METHOD
