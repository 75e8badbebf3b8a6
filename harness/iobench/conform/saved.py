"""Reads what a runner printed with `--json` elsewhere, such as in a virtual machine."""

from collections.abc import Sequence

from pydantic import ValidationError

from iobench.conform.runner import EVENT, End, NoStart, Start
from iobench.conform.transcript import Transcript
from iobench_analysis.errors import InputError
from iobench_analysis.formats.documents import Document
from iobench_analysis.results.jsonfile import explain
from iobench_analysis.results.records import Run, RunResults, RuntimeInfo


def read_saved(documents: Sequence[Document], runtime: str | None) -> RunResults | None:
    """None unless these values, which are all of one file, are a runner's output."""
    source, first = documents[0].source, documents[0].value
    if not isinstance(first, dict) or first.get("kind") not in ("start", "no_start"):
        return None
    try:
        events = [EVENT.validate_python(each.value) for each in documents]
    except ValidationError as error:
        raise InputError(
            f"{source}: cannot read this runner's output: {explain(error)}. "
            "Build the runner from this version of iobench."
        ) from error
    if sum(isinstance(event, Start | NoStart) for event in events) > 1:
        raise InputError(f"{source} holds the output of several runs. Give each run a file.")
    start = events[0] if isinstance(events[0], Start) else None
    if not (name := runtime or (start and start.name)):
        raise InputError(f"{source} does not name its runtime. Give a name with --runtime.")

    transcript = Transcript(name, start.mode if start else None)
    try:
        cases = [*transcript.take(events)]
    except KeyError as error:
        raise InputError(
            f"{source} is damaged: the line of the case {error} is missing."
        ) from error
    info = RuntimeInfo(built_elsewhere=True)
    run = Run(imported_from="the conformance runner", runtimes={name: info})
    if start:
        start.describe(info)
        info.zig, info.mode, run.seed = start.zig, start.mode, start.seed
        run.notes = [f"{name}: {note}" for note in start.notes]
        if not isinstance(events[-1], End):
            run.notes.append(
                f"{name}: The run ended early, after {len(cases):,} of {start.cases:,} cases."
            )
    return RunResults(run.stamped(), cases=cases)
