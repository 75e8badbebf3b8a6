"""How the figures were taken and computed, as every report states it."""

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
        "interval lies between two of them and assumes nothing about their distribution. With "
        "fewer it is their range, widened to Student's interval on their logarithms. One round "
        "gives no interval."
    ),
    "Ratios and ties": (
        "A speed is the median, over the rounds, of the ratio between two runtimes within a round, "
        "so that the machine's drift cancels. It can differ a little from the ratio of the two "
        "medians. Runtimes whose intervals overlap are a tie. Samples that were not interleaved "
        "cannot be paired: their ratios are marked, and have wider intervals."
    ),
}
