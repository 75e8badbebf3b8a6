"""The command that repeats one scenario of a run."""

import shlex
from itertools import pairwise

from iobench_analysis.compare.summary import Section
from iobench_analysis.results.records import RuntimeInfo


def repeat_command(section: Section) -> str | None:
    """None for figures that another tool measured."""
    run = section.runs[-1]
    if run.imported_from:
        return None
    words = ["iobench", "bench", "--scenario", section.info.spec or section.scenario]
    infos = {
        m.samples[0].runtime: m.run.runtimes.get(m.samples[0].runtime) for m in section.measurements
    }
    for name, info in infos.items():
        info = info or RuntimeInfo()
        if not info.built_elsewhere:
            words += ["--runtime", info.spec or name]
    if run.profile:
        words += ["--profile", run.profile]
    keys = {key for each in section.workloads for key in each.params}
    for option, value in pairwise(_words(run.command or "")):
        if option in ("--threads", "--zig") or (
            option == "--param" and value.split("=")[0] in keys
        ):
            words += [option, value]
    return shlex.join(words)


def _words(command: str) -> list[str]:
    """With `--option=value` split in two."""
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    return [part for w in words for part in (w.split("=", 1) if w.startswith("--") else [w])]
