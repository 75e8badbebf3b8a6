"""Builds each side's workers, in many layouts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from iobench.build.programs import BuildFailure, Mode, build_all
from iobench.build.runtime import RuntimeSource
from iobench.gate.sides import Version
from iobench.measure.runtime import Entrant, runtime_entrant
from iobench.process.supervisor import Supervisor
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import printable


@dataclass(frozen=True)
class Contender:
    """One runtime of one side."""

    runtime: RuntimeSource
    entrant: Entrant
    layouts: Sequence[Path]
    build_error: str | None = None


@dataclass(frozen=True)
class Duel:
    base: Contender
    head: Contender

    @property
    def name(self) -> str:
        base, head = self.base.runtime.name, self.head.runtime.name
        return head if base == head else f"{base} → {head}"


def build_duels(
    supervisor: Supervisor,
    versions: tuple[Version, Version],
    mode: Mode,
    layouts: int,
    scenario_files: Sequence[Path],
    threads: int,
) -> list[Duel]:
    """A head that does not build is a result. A base that does not is an error."""
    entries = [(version, runtime) for version in versions for runtime in version.runtimes]
    # Zig links a debug build itself, and that linker takes no script.
    seeds = range(layouts) if layouts > 1 and mode != "debug" else ()
    runtimes = [runtime for _, runtime in entries]
    builds = build_all(runtimes, "worker", mode, scenario_files, layouts=seeds)
    contenders = []
    for (version, runtime), build in zip(entries, builds, strict=True):
        build = replace(build, commit=version.side.commit or build.commit)
        entrant = runtime_entrant(supervisor, runtime, build, threads, None)
        if not isinstance(build, BuildFailure):
            contenders.append(Contender(runtime, entrant, build.layouts or [build.executable]))
        elif version is versions[0]:
            raise InputError(
                f"The base, {version.side}, does not build, so there is nothing to compare with. "
                f"Choose another --base. For {runtime.name}, Zig says:\n{printable(build.message)}"
            )
        else:
            contenders.append(Contender(runtime, entrant, [], build.message))
    half = len(contenders) // 2
    return list(map(Duel, contenders[:half], contenders[half:]))
