"""Runs the gate again and again on equal code, keeping each finished run."""

import os
from dataclasses import replace
from pathlib import Path

from iobench.gate.run import Gate, GateOptions
from iobench.notices import notice
from iobench.process.supervisor import Supervisor
from iobench_analysis.document.sheet import Sheet
from iobench_analysis.errors import InputError
from iobench_analysis.gate.calibration import calibration_sheet
from iobench_analysis.gate.plan import plan_of
from iobench_analysis.gate.verdict import judge_run
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.reader import RunResults, read_results
from iobench_analysis.results.records import Run
from iobench_analysis.results.text import counted
from iobench_analysis.results.writer import ResultsWriter


def calibrate(options: GateOptions, count: int, out: Path) -> Sheet:
    options = replace(options, conformance=False)
    with Supervisor() as supervisor:
        notice("Building")
        gate = Gate(supervisor, options, quiet=True, apart=True)
        trials = _run_trials(gate, count, out)
    return calibration_sheet(gate.plan, trials, gate.budget_s)


def _run_trials(gate: Gate, count: int, out: Path) -> list[RunResults]:
    """At least `count` gate runs, those that `out` holds already among them."""
    trials = _finished(out, gate.run_record(0))
    if trials:
        notice(f"Resuming after {counted(len(trials), 'run')} in {out}")
    try:
        while len(trials) < count:
            trial = gate.measure(gate.run_record())
            verdict = judge_run(trial)
            if verdict.gaps:
                raise InputError(f"There is nothing to calibrate with. {verdict.gaps[0]}")
            # Only now, so that a run which is cut short does not count as undecided.
            with ResultsWriter(out, trial.run, "append") as writer:
                for sample in trial.samples:
                    writer.write(sample)
            trials.append(trial)
            notice(f"Run {len(trials)} of {count}: {verdict.outcome}")
    except KeyboardInterrupt:
        notice(f"\n{counted(len(trials), 'run')} in {out}. The same command resumes.")
        raise
    return trials


def _finished(out: Path, like: Run) -> list[RunResults]:
    if not os.path.isfile(out) or out.stat().st_size == 0:
        return []
    runs = read_results(out).runs
    if any(_conditions(each.run) != _conditions(like) for each in runs):
        raise InputError(
            f"{out} has runs with other code, options or hardware, so it cannot be resumed. "
            "Give --out another name, or remove the file."
        )
    return [each for each in runs if not judge_run(each).gaps]


def _conditions(run: Run) -> object:
    builds = {name: (info.zig, info.mode, info.threads) for name, info in run.runtimes.items()}
    return plan_of(run), Machine.of(run.host), builds
