"""Builds each side's workers, in many layouts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from iobench.bench.runtimes import zig_runtime
from iobench.bench.session import Session
from iobench.build.programs import BuildFailure, build_all
from iobench.build.runtime import RuntimeSource
from iobench.gate.sides import Version
from iobench.measure.setup import Runtime
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import printable


@dataclass(frozen=True)
class Contender:
    """One runtime of one side."""

    runtime: RuntimeSource
    entrant: Runtime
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


def build_duels(session: Session, versions: tuple[Version, Version], layouts: int) -> list[Duel]:
    """A head that does not build is a result. A base that does not is an error."""
    catalog, mode = session.catalog, session.settings.mode
    entries = [(version, runtime) for version in versions for runtime in version.runtimes]
    # Zig links a debug build itself, and that linker takes no script.
    seeds = range(layouts) if layouts > 1 and mode != "debug" else ()
    runtimes = [runtime for _, runtime in entries]
    builds = build_all(runtimes, "worker", mode, catalog.files, layouts=seeds)
    contenders = []
    for (version, runtime), build in zip(entries, builds, strict=True):
        build = replace(build, commit=version.side.commit or build.commit)
        entrant = zig_runtime(catalog.supervisor, runtime, build, session.settings)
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
