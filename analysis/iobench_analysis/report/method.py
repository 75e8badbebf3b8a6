"""How the figures were taken and computed, as every report states it."""

from iobench_analysis.compare.terms import LEAST_EXCESS_PERCENT
from iobench_analysis.stats.intervals import DISTRIBUTION_FREE_ROUNDS

METHOD = {
    "Fairness": (
        "Every runtime runs the same source through std.Io, in a process of its own; a yardstick "
        "is a separate program that does the same work. Each scenario "
        "checks its own work, and a wrong answer gives no timing. A failure is shown with its "
        "cause, never dropped and never drawn as zero."
    ),
    "Steady scenarios": (
        "Warmed-up workers take turns, in random order, in slices of a few milliseconds. Then all "
        "are replaced by fresh processes. That is one round, and one sample for each runtime."
    ),
    "Cold scenarios": (
        "Each sample is a fresh process, with the runtime's start-up included. One runs at a time."
    ),
    "Intervals": (
        f"A figure is the median of its rounds. From {DISTRIBUTION_FREE_ROUNDS} rounds on, its 95% "
        "interval lies between two of them and assumes nothing about their distribution. With four "
        "or five rounds it assumes log-normal noise. Two or three rounds show only their range, "
        "marked as such. One round gives no interval."
    ),
    "Ratios": (
        "A speed is the median, over the rounds, of the ratio between two runtimes within a round, "
        "so that changes in the machine's speed cancel out. It can differ a little from the ratio "
        "of the two medians. Samples that were not interleaved cannot be paired: their ratios are "
        "marked, and have wider intervals."
    ),
    "Ranks": (
        "Each runtime is compared with the leader, round by round. The test is corrected for the "
        "number of runtimes, and for having chosen the leader from the same data: on one workload, "
        "the chance of calling an equally fast runtime slower is at most 5%. “Same within 2%” "
        "means that a larger difference from the leader is ruled out. “Too noisy to tell” means "
        "that the data shows neither that nor a difference."
    ),
    "Equal terms": (
        "A workload is not ranked if one runtime clearly lost more of its cores' time than another "
        f"to CPU steal or to other programs, by {LEAST_EXCESS_PERCENT} percentage points or more. "
        "For older results, which do not record that, CPU times show who used extra cores. "
        "Figures measured on different numbers of cores are never compared."
    ),
}
