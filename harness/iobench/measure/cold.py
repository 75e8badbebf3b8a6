"""Cold sampling: a fresh process for each sample, and one alive at a time."""

from collections.abc import Iterator, Sequence

from iobench.measure.setup import Runtime, Setup
from iobench.process.failure import Failure
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import Sample


def cold_round(setup: Setup, runtimes: Sequence[Runtime]) -> Iterator[Sample]:
    """One sample for each runtime, in random order."""
    for runtime in runtimes if setup.round == 0 else ():
        try:
            runtime.prepare(setup)
        except Failure as failure:
            yield setup.failed_sample(runtime, failure)
            raise InputError(f"{setup.workload} cannot be run: {failure.message}") from failure
    for runtime in setup.rng.sample(runtimes, len(runtimes)):
        try:
            with setup.turn(runtime):
                load = setup.watch_load()
                sample = runtime.run_once(setup)
                sample.details |= load.details()
        except Failure as failure:
            sample = setup.failed_sample(runtime, failure)
        yield sample
