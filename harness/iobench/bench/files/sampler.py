"""Cold sampling for the scenarios that fio runs too."""

import time
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from iobench.bench import fio
from iobench.bench.entrant import Entrant
from iobench.bench.failure import Failure
from iobench.bench.files.features import Features
from iobench.bench.files.huge_pages import same_pages
from iobench.bench.files.page_cache import cache_remark
from iobench.bench.files.written import WriteCheck
from iobench.bench.stage import Stage, cpu_metrics, failed_sample
from iobench_analysis.errors import InputError
from iobench_analysis.records import Sample

_FIO_REST_S = 0.1
"""fio sleeps this long before a job. A disk, or a host that rations CPU time, is then faster."""
_FIO_COARSE_NS = 50 * 10**6
_FIO_COARSE = "fio counts whole milliseconds, which is coarse for a file this small."
_FIO_ALONE = "Without --runtime direct, fio uses only the io_uring features that are set to on."
_FIO_AHEAD = "fio has fixedfiles all the same: under sqpoll it always registers its file."


class FileSampler:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._features: Features | None = None
        """What the engine can have here. None if no engine runs."""
        self._written = None
        if stage.file and stage.file.need.writable:
            self._written = WriteCheck(stage.file, stage.supervisor.tick)

    def run_round(self, entrants: Sequence[Entrant], round_: int) -> Iterator[Sample]:
        """One sample for each entrant, in random order."""
        stage = self._stage
        if round_ == 0:
            yield from self._settle_features(entrants)
        for entrant in stage.rng.sample(entrants, len(entrants)):
            try:
                sample = self._sample(entrant, round_)
            except Failure as failure:
                sample = failed_sample(stage.point, entrant, round_, failure)
            yield sample

    def _settle_features(self, entrants: Sequence[Entrant]) -> Iterator[Sample]:
        """Has an engine move one block, to learn what it is granted. Yields only refusals."""
        point = self._stage.point
        if (engine := next((each for each in entrants if each.is_engine), None)) is None:
            return
        try:
            with self._stage.worker(engine, f"size={point.params['block']}") as worker:
                self._features = Features.reported(worker.result().details)
                worker.finish()
        except Failure as failure:
            # Any other failure recurs in the engine's first sample, where it is recorded.
            if failure.outcome == "unsupported" and Features.demanded(point.params).used:
                yield failed_sample(point, engine, 0, failure)
                raise InputError(f"{point} cannot be run: {failure.message}") from failure

    def _sample(self, entrant: Entrant, round_: int) -> Sample:
        stage, written = self._stage, self._written
        if stage.file is None:
            raise Failure("unsupported", "the scenario asks for no file")
        if written:
            written.before()
        stage.file.prepare_cache()
        remark = cache_remark(stage.file)
        block, depth = (int(stage.point.params[key]) for key in ("block", "depth"))
        try:
            with same_pages(block * depth), stage.supervisor.looking_seldom():
                sample = (self._run_fio if entrant.is_fio else self._run_worker)(entrant, round_)
        except Failure:
            if written:
                written.forget()
            raise
        # After fio too, so that whoever comes next finds the disk in the same state.
        if written:
            written.after(None if entrant.is_fio else block)
        return _remarked(sample, remark)

    def _run_worker(self, entrant: Entrant, round_: int) -> Sample:
        stage, params = self._stage, self._stage.point.params
        features = (entrant.is_engine and self._features) or Features()
        arguments = features.assignments(params) if features is self._features else []
        time.sleep(_FIO_REST_S)
        with stage.worker(entrant, f"--thorough={int(round_ == 0)}", *arguments) as worker:
            result = worker.result()
            metrics = result.own_metrics() | {"wall_ns": result.wall_ns, "ops": result.ops}
            metrics |= cpu_metrics(result.user_cpu_ns, result.system_cpu_ns) | worker.child.peaks
            metrics["shutdown_ns"] = worker.finish()
        details = stage.runtime_details(worker) | features.details()
        details["api"] = "direct" if entrant.is_engine else "std.Io"
        return _remarked(stage.sample(entrant, round_, metrics, details), features.remark(params))

    def _run_fio(self, entrant: Entrant, round_: int) -> Sample:
        stage, point = self._stage, self._stage.point
        assert stage.file
        given = self._features or Features.demanded(point.params)
        features = given.in_fio()
        job = fio.job_options(stage.file, point.params, features.used, stage.rng.randrange(2**31))
        metrics = fio.measure(stage.supervisor, stage.file, job, point.timeout_s)
        details: dict[str, JsonValue] = {"backend": fio.engine(), "threads": 1}
        return _remarked(
            stage.sample(entrant, round_, metrics, details | features.details()),
            features.remark(point.params) if self._features else _FIO_ALONE,
            _FIO_AHEAD if features != given else "",
            _FIO_COARSE if metrics["wall_ns"] < _FIO_COARSE_NS else "",
        )


def _remarked(sample: Sample, *remarks: str) -> Sample:
    if message := " ".join(filter(None, [sample.message, *remarks])):
        sample.message = message
    return sample
