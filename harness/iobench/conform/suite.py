"""The library entry: builds the runner for each runtime, and turns its cases into records.

Bad input and trouble with the host raise `InputError`, from `prepare_runs` or during `run`. A
runtime that does not build or start is a result: one record, `runtime/builds` or `runtime/starts`.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from iobench.build.programs import BuildFailure, Built, build_all
from iobench.build.provenance import runtime_info
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import REFERENCE, select_runtimes
from iobench.build.target import Target
from iobench.conform.emulators import find_emulator
from iobench.conform.runner import End, Event, NoStart, Start, events
from iobench.conform.settings import Settings
from iobench.conform.transcript import Transcript
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import Case, RuntimeInfo
from iobench_analysis.results.text import gist, printable

DEFAULT_RUNTIMES = ("threaded", "evented", "evented-epoll", "coro", "std-evented")


def default_runtimes(target: Target | None) -> Sequence[str]:
    return DEFAULT_RUNTIMES if (target or Target.host()).has_own_runtimes else [REFERENCE]


class SuiteRun(Transcript):
    """The chosen cases on one runtime."""

    def __init__(
        self, runtime: RuntimeSource, build: Built | BuildFailure, settings: Settings
    ) -> None:
        super().__init__(runtime.name, settings.mode)
        self.runtime = runtime
        self._build = build
        self._settings = settings
        self._arguments = settings.runner_arguments(runtime)
        found = [*self._events("--dry-run")]
        self.start = next((event for event in found if isinstance(event, Start)), None)
        """None for a runtime that does not build or does not start."""

    @property
    def info(self) -> RuntimeInfo:
        info = runtime_info(self.runtime, self._build)
        if self.start:
            self.start.describe(info)
        if self._settings.target and not info.target:
            info.target = self._settings.target.triple
        return info

    def run(self) -> Iterator[Case]:
        if isinstance(self._build, BuildFailure):
            yield self._unbuilt(self._build)
        with closing(self._events()) as stream:
            yield from self.take(stream)

    def _events(self, *flags: str) -> Generator[Event, None, None]:
        if isinstance(self._build, Built):
            emulator = find_emulator(self._settings.target or Target.host())
            yield from events(self._build.executable, [*self._arguments, *flags], emulator=emulator)

    def _unbuilt(self, failure: BuildFailure) -> Case:
        is_known = self.runtime.declares("may_not_build")
        record = self._add("runtime/builds", "build_failed", is_known, "")
        record.message, record.fault = failure.public_message, "The runtime does not build."
        if is_known:
            record.expected, record.reason = "build_failed", "It is known not to compile."
        is_brief = is_known and not self._settings.verbose
        cause = f", as expected: {gist(failure.message)}" if is_brief else f":\n{failure.message}"
        self.text = f"{self.runtime.name} does not build{cause}"
        return record

    def _unstarted(self, event: NoStart) -> Case:
        self.start = None
        return super()._unstarted(event)


def check_have_io(runtimes: Sequence[RuntimeSource]) -> None:
    if name := next((each.name for each in runtimes if each.declares("file_engine")), None):
        raise InputError(f"{name} is not a std.Io, so there is nothing to check. Leave it out.")


def check_suit(runtimes: Sequence[RuntimeSource], target: Target | None) -> None:
    """Refuses what cannot run. That one of our own runtimes does not compile would be no news."""
    check_have_io(runtimes)
    portable = (None, REFERENCE, "inline-async", "std-evented")
    unsuited = [each.name for each in runtimes if each.built_in not in portable]
    if unsuited and not (target or Target.host()).has_own_runtimes:
        raise InputError(f"The runtime {unsuited[0]} needs Linux on x86_64 or aarch64.")
    if target:
        for toolchain in {runtime.toolchain for runtime in runtimes}:
            target.check_with(toolchain)
        find_emulator(target)


def prepare_runs(runtimes: Sequence[RuntimeSource], settings: Settings) -> list[SuiteRun]:
    """Builds each runner, and has it check the input and the host and start its runtime once."""
    builds = build_all(runtimes, "conformance", settings.mode, target=settings.target)
    return [SuiteRun(*pair, settings) for pair in zip(runtimes, builds, strict=True)]


def list_cases(settings: Settings) -> str:
    """The suite is the same for every runtime, so this asks the one that always builds."""
    (runtime,) = select_runtimes([REFERENCE], settings.zig)
    (build,) = build_all([runtime], "conformance", Settings.mode)
    if isinstance(build, BuildFailure):
        raise InputError(f"The conformance runner does not build:\n{printable(build.message)}")
    found = [*events(build.executable, [*settings.runner_arguments(runtime), "--list"])]
    return next(event.text for event in found if isinstance(event, End))
