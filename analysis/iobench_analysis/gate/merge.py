"""Joins results files into one, and judges them if they are the shards of a gate."""

from collections.abc import Sequence
from pathlib import Path

from iobench_analysis.errors import InputError
from iobench_analysis.gate.verdict import Verdict, judge_shards
from iobench_analysis.results.reader import Results, read_results
from iobench_analysis.results.writer import write_results


def merge_files(
    paths: Sequence[Path], out: Path, *, needs_verdict: bool
) -> tuple[Results, Verdict | None]:
    """Writes nothing if a shard is missing, or if a verdict is needed and there is none."""
    results = read_results(*paths)
    verdict = judge_shards(results.runs)
    if needs_verdict and not verdict:
        raise InputError(
            "--markdown writes the verdict of a gate, but these files are not the runs of one "
            "gate. Leave out --markdown."
        )
    write_results(out, results.runs)
    return results, verdict
