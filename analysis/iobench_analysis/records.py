"""The three kinds of line in a results file: `Run`, `Sample` and `Case`."""

from iobench_analysis.results.records import *  # noqa: F403
