"""Measures one point on every runtime that takes part, round by round."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from iobench.fixtures.file_sampler import FileSampler
from iobench.measure.cold import ColdSampler
from iobench.measure.plan import Point, Settings
from iobench.measure.runtime import Entrant
from iobench.measure.setup import failed_sample, stage_for
from iobench.measure.steady import SteadySampler
from iobench.process.failure import Failure
from iobench.process.supervisor import Supervisor
from iobench_analysis.results.records import Sample


def runners(point: Point, entrants: Sequence[Entrant]) -> list[Entrant]:
    """Those for which the point will really be run."""
    if point.shortage:
        return []
    return [each for each in entrants if _takes_part(each, point) and not each.absence]


def _takes_part(entrant: Entrant, point: Point) -> bool:
    has_features = entrant.is_engine or entrant.is_fio
    return entrant.takes_part_in(point.scenario) and (has_features or not point.feature_variant)


def sample_point(
    supervisor: Supervisor, point: Point, entrants: Sequence[Entrant], settings: Settings
) -> Iterator[Sample]:
    """A cell that fails gives one sample that says why, and is not run again."""
    yield from _cells_not_run(point, entrants)
    if not (live := runners(point, entrants)):
        return
    with ExitStack() as stack:
        try:
            stage = stack.enter_context(stage_for(supervisor, point, settings))
        except Failure as failure:
            yield from (failed_sample(point, entrant, 0, failure) for entrant in live)
            return
        cold = FileSampler if point.scenario.fio else ColdSampler
        sampler = SteadySampler(stage) if point.scenario.kind == "steady" else cold(stage)
        for round_ in range(point.rounds):
            for sample in sampler.run_round(live, round_):
                if sample.outcome != "ok":
                    live = [entrant for entrant in live if entrant.name != sample.runtime]
                yield sample


def _cells_not_run(point: Point, entrants: Sequence[Entrant]) -> Iterator[Sample]:
    scenario = point.scenario
    taking_part = [entrant for entrant in entrants if _takes_part(entrant, point)]
    for entrant in taking_part:
        if entrant.absence:
            yield failed_sample(point, entrant, 0, entrant.absence)
        elif point.shortage:
            yield failed_sample(point, entrant, 0, Failure("limit", f"not run: {point.shortage}"))
    # A scenario that was asked for must not vanish because none of the runtimes suits it.
    for entrant in () if taking_part else entrants:
        reason = f"is not for {entrant.name}"
        if scenario.own_api:
            reason = f"needs {scenario.own_api}'s own API"
        failure = entrant.absence or Failure("unsupported", f"{scenario.name} {reason}")
        yield failed_sample(point, entrant, 0, failure)
