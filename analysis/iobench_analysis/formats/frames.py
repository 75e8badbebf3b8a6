"""One call from results files to a pandas frame or a `Summary`, for notebooks and scripts."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from iobench_analysis.compare.units import name_intervals
from iobench_analysis.errors import InputError
from iobench_analysis.formats.rows import CASE_COLUMNS, SAMPLE_COLUMNS, Row, case_rows, sample_rows
from iobench_analysis.results.reader import RunResults, read_results

if TYPE_CHECKING:
    import pandas as pd

    from iobench_analysis.compare.summary import Summary

RESULTS_VARIABLE = "IOBENCH_RESULTS"

File = str | os.PathLike[str]


def load(*files: File) -> "pd.DataFrame":
    """A tidy frame with a row for each sample, failed ones included.

    Without arguments, every function here reads the files that `IOBENCH_RESULTS` lists, or else
    those in the nearest `results` folder.
    """
    return _frame(sample_rows(_read(files)), SAMPLE_COLUMNS)


def load_cases(*files: File) -> "pd.DataFrame":
    """A tidy frame with a row for each conformance case on each runtime."""
    return _frame(case_rows(_read(files)), CASE_COLUMNS)


def summarize(*files: File) -> "Summary":
    """Medians, intervals and ratios: what `iobench_analysis.plots` draws."""
    from iobench_analysis.compare.summary import Summary

    return Summary(_read(files))


def load_medians(*files: File) -> "pd.DataFrame":
    """The report's figures: a row for each runtime on each workload, from its newest run."""
    from iobench_analysis.compare.overall import rankings

    rows = []
    for section, ranked in rankings(summarize(*files)).items():
        for ranking in ranked:
            workload = ranking.workload
            losses = ranking.losses if ranking.finishers and not workload.unequal else {}
            for runtime, measurement in workload.measurements.items():
                estimate, ratio = workload.estimate(runtime), workload.ratios.get(runtime)
                speed = ratio and ratio.speed
                values = (
                    *(str(section.machine), section.scenario, section.info.version),
                    *(section.label(workload), runtime, measurement.trouble or "ok"),
                    *(section.headline.name, estimate.rounds if estimate else 0),
                    *(estimate and estimate.value, *((estimate and estimate.interval) or _NO_ENDS)),
                    workload.reference,
                    *(speed and speed.value, *((speed and speed.interval) or _NO_ENDS)),
                    *(workload.standing(runtime), workload.rank(runtime)),
                    *(
                        workload.unequal.get(runtime, ""),
                        name_intervals([estimate]),
                        measurement.cores,
                        losses[runtime].factor if runtime in losses else None,
                    ),
                )
                params = {f"param_{key}": value for key, value in workload.params.items()}
                rows.append(dict(zip(_MEDIAN_COLUMNS, values, strict=True)) | params)
    return _frame(rows, _MEDIAN_COLUMNS)


_NO_ENDS = (None, None)
_MEDIAN_COLUMNS = (
    *("machine", "scenario", "version", "workload", "runtime", "outcome", "metric", "rounds"),
    *("median", "low", "high", "against", "speed", "speed_low", "speed_high", "standing"),
    *("rank", "unequal", "interval", "cores", "times_worse"),
)


def _frame(rows: Iterable[Row], columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd  # Here, so that the harness can import the package without it.

    listed = list(rows)
    return pd.DataFrame(listed) if listed else pd.DataFrame(columns=list(columns))


def _read(files: Sequence[File]) -> list[RunResults]:
    results = read_results(*(files or _default_files()))
    for warning in results.warnings:
        warnings.warn(warning, stacklevel=3)
    return results.runs


def _default_files() -> Sequence[File]:
    if listed := os.environ.get(RESULTS_VARIABLE):
        return listed.split(os.pathsep)
    for folder in (Path.cwd(), *Path.cwd().parents):
        for results in (folder / "results", folder / "results" / "published"):
            if found := sorted([*results.glob("*.jsonl"), *results.glob("*.jsonl.gz")]):
                return found
    raise InputError(
        f"There is no results/*.jsonl here or above. Name a file, set {RESULTS_VARIABLE}, "
        "or run `make bench-all`."
    )
