"""Records as flat rows, one a sample or case: the shape of both the CSV and the pandas frame."""

from collections.abc import Iterable, Iterator
from typing import Any

from iobench_analysis.compare.metrics import DERIVED, metric_value
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Case, Sample

Row = dict[str, Any]

_RUN_COLUMNS = ("run", "time", "commit", "machine", "interleaved")
_SAMPLE_FIELDS = ("runtime", "side", "scenario", "version", "round", "outcome", "message")
_CASE_FIELDS = (
    *("runtime", "side", "case", "area", "version", "customary", "mode", "outcome"),
    *("expected", "reason", "message", "cites", "description", "rerun", "duration_ns"),
)
SAMPLE_COLUMNS = _RUN_COLUMNS + _SAMPLE_FIELDS
CASE_COLUMNS = _RUN_COLUMNS + _CASE_FIELDS


def sample_rows(runs: Iterable[RunResults]) -> Iterator[Row]:
    """Parameters are `param_KEY` and details `detail_KEY`; metrics keep their names."""
    for each, shared in _with_shared_columns(runs):
        for sample in each.samples:
            row = shared | {name: getattr(sample, name, None) for name in _SAMPLE_FIELDS}
            row["version"] = each.run.scenario(sample.scenario).version
            row |= {f"param_{key}": value for key, value in sample.params.items()}
            _add(row, "metric", sample.metrics)
            if sample.outcome == "ok":
                derived = {name: metric_value(sample.metrics, name) for name in DERIVED}
                row |= {name: value for name, value in derived.items() if value is not None}
            yield _with_open_fields(row, sample)


def case_rows(runs: Iterable[RunResults]) -> Iterator[Row]:
    for each, shared in _with_shared_columns(runs):
        for case in each.cases:
            row = shared | {name: getattr(case, name) for name in _CASE_FIELDS}
            row["area"] = case.area or case.case.partition("/")[0]
            if (info := each.run.runtime(case.runtime)).target:
                row |= {"target": info.target, "emulator": info.emulator}
            row["expected"] = "|".join(case.expected_outcomes)
            yield _with_open_fields(row, case)


def _with_shared_columns(runs: Iterable[RunResults]) -> Iterator[tuple[RunResults, Row]]:
    for number, each in enumerate(runs, 1):
        run = each.run
        values = run.id or str(number), run.time, run.commit, str(Machine.of(run.host))
        yield each, dict(zip(_RUN_COLUMNS, (*values, run.interleaved), strict=True))


def _with_open_fields(row: Row, record: Sample | Case) -> Row:
    row |= {f"detail_{key}": value for key, value in record.details.items()}
    _add(row, "field", record.model_extra or {})
    return row


def _add(row: Row, prefix: str, values: dict[str, Any]) -> None:
    """Adds columns under their own names, or under `prefix` where a name is taken."""
    for name, value in values.items():
        row[f"{prefix}_{name}" if name in row else name] = value
