"""Reads iobench results and says what they mean. Starts no benchmark.

    import iobench_analysis

    samples = iobench_analysis.load("results.jsonl")
    samples.groupby(["scenario", "runtime"])["ns_per_op"].median()

The public interface is what this module exports, with `plots` and `errors`.
"""

from iobench_analysis.formats.frames import load, load_cases, load_medians, summarize

__all__ = ["load", "load_cases", "load_medians", "summarize"]
