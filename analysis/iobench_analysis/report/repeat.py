"""The command that repeats one figure, or one case."""

import shlex
from collections.abc import Collection, Mapping
from itertools import pairwise

from iobench_analysis.compare.conformance import kind_of
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.summary import CORES
from iobench_analysis.results.records import Case, ParamInfo, ParamValue, Run
from iobench_analysis.results.text import listing

_SUFFIXES = {
    "ns": (("s", 10**9), ("ms", 10**6), ("us", 10**3), ("ns", 1)),
    "bytes": (("G", 2**30), ("M", 2**20), ("K", 2**10)),
}
_CASE_OPTIONS = ("--mode", "--threads", "--seed", "--repeat", "--time-limit", "--zig", "--budget")


def workload_command(ranking: Ranking) -> str | None:
    """None for figures that another tool measured."""
    section, workload = ranking.section, ranking.workload
    measurements = [workload.measurements[name] for name in ranking.runtimes]
    run = next(run for run in reversed(section.runs) if any(m.run is run for m in measurements))
    if run.imported_from:
        return None
    if any(m.samples[0].side for m in measurements):  # Only the gate can build two sides.
        return run.command
    program = section.info.program or []
    words = ["iobench", "bench"]
    words += [] if program else ["--scenario", section.info.spec or section.scenario]
    baseline = ranking.baseline.params if ranking.baseline else {}
    for key, value in dict.fromkeys([*baseline.items(), *workload.params.items()]):
        if key not in ("threads", CORES):
            words += ["--param", f"{key}={_typed(value, section.info.params.get(key))}"]
    given = dict(_options(run, ("--threads", "--mode", "--zig")))
    given["--threads"] = str(workload.params.get("threads", given.get("--threads", 1)))
    given["--rounds"] = str(workload.rounds)
    words += [word for option in given.items() for word in option]
    for measurement in measurements:
        words += ["--runtime", _spec(measurement.run, measurement.runtime)]
    return shlex.join([*words, *program])


def case_command(run: Run, case: Case) -> str:
    """The recorded one or, where that was withheld, one with a placeholder."""
    if case.rerun:
        return case.rerun
    runtime = ["--runtime", _spec(run, case.runtime)]
    options = [word for option in _options(run, _CASE_OPTIONS) for word in option]
    match kind_of(case):
        case "test":
            words = ["test", "<library>", *runtime, *options]
        case "fuzz":
            seed = ["--seed", str(run.seed)] * (run.seed is not None and "--seed" not in options)
            words = ["fuzz", *runtime, *options, *seed]
        case "conformance":
            only = [] if case.case.startswith("runtime/") else ["--case", case.case]
            words = ["conform", *runtime, *only, *options, "--verbose"]
    return shlex.join(["iobench", *words])


def placeholder_note(runs: Mapping[str, Run]) -> str:
    """Empty unless the commands have a placeholder for one of these runtimes."""
    specs = [f"<{name}>" for name, run in runs.items() if _spec(run, name) == f"<{name}>"]
    text = f"In the commands, replace {listing(specs)} with your adapter or manifest for "
    return (text + ("it." if len(specs) == 1 else "each.")) * bool(specs)


def _spec(run: Run, runtime: str) -> str:
    info = run.runtime(runtime)
    return info.spec or (f"<{runtime}>" if info.built_elsewhere else runtime)


def _typed(value: ParamValue, info: ParamInfo | None) -> str:
    """Exactly, and as `--param` reads it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) or value != int(value):
        return str(value)
    for suffix, size in _SUFFIXES.get((info and info.unit) or "", ()):
        if value and value % size == 0:
            return f"{int(value) // size}{suffix}"
    return str(int(value))


def _options(run: Run, wanted: Collection[str]) -> list[tuple[str, str]]:
    return [(option, value) for option, value in pairwise(run.command_words()) if option in wanted]
