"""Cold sampling: a fresh process for each sample, and one alive at a time."""

from collections.abc import Iterator, Sequence

from iobench.measure.runtime import Entrant
from iobench.measure.setup import Stage, cpu_metrics, failed_sample
from iobench.process.failure import Failure
from iobench.process.histogram import percentiles
from iobench_analysis.results.records import Sample


class ColdSampler:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def run_round(self, entrants: Sequence[Entrant], round_: int) -> Iterator[Sample]:
        """One sample for each entrant, in random order."""
        stage = self._stage
        for entrant in stage.rng.sample(entrants, len(entrants)):
            if stage.file:
                stage.file.prepare_cache()
            try:
                sample = self._run_worker(entrant, round_)
            except Failure as failure:
                sample = failed_sample(stage.point, entrant, round_, failure)
            yield sample

    def _run_worker(self, entrant: Entrant, round_: int) -> Sample:
        with self._stage.worker(entrant) as worker:
            result = worker.run_once()
            metrics = result.own_metrics() | {"wall_ns": result.wall_ns, "ops": result.ops}
            metrics |= cpu_metrics(result.user_cpu_ns, result.system_cpu_ns) | worker.child.peaks
            metrics |= percentiles(result.histograms)
            metrics["shutdown_ns"] = worker.finish()
        details = self._stage.runtime_details(worker)
        return worker.annotate(self._stage.sample(entrant, round_, metrics, details))
