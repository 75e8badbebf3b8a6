"""The library entry: builds the fuzzer for each runtime, and turns its findings into records."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from iobench.build.programs import BuildFailure, Built, Mode, build_all
from iobench.build.provenance import runtime_info
from iobench.build.runtime import RuntimeSource
from iobench.conform.standalone import Standalone, folders
from iobench.conform.suite import check_have_io
from iobench.fuzz.fuzzer import Also, End, Event, Finding, Start, events
from iobench.host.privacy import redact
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import printable


@dataclass(frozen=True)
class Settings:
    seed: int
    save: Path
    """The folder for standalone programs."""
    against: RuntimeSource | None = None
    budget_s: float | None = None
    programs: int | None = None
    expect: Path | None = None
    """In place of each runtime's own expectations."""
    jobs: int | None = None
    fail_fast: bool = False
    mode: Mode = "debug"
    zig: str | None = None
    """The `--zig` that the runtimes were selected with, for the command that repeats a finding."""


class Search:
    """The search on one runtime. Making one checks the input, the host and the adapter."""

    def __init__(
        self, saved: Standalone, built: Built, reference: Built | None, settings: Settings
    ) -> None:
        self.runtime = runtime = saved.runtime
        self.saved = saved
        self.cases: list[Case] = []
        self._built = built
        self._mode = settings.mode
        self._arguments = _arguments(saved, reference, settings)
        tried = [*events(built.executable, [*self._arguments, "--dry-run"])]
        start = next(event for event in tried if isinstance(event, Start))
        self.notes = [f"{runtime.name}: {note}" for note in start.notes]
        self.info = runtime_info(runtime, built)
        self.info.backend, self.info.threads = start.backend, start.threads

    @property
    def has_new_finding(self) -> bool:
        return any(case.outcome not in case.expected_outcomes for case in self.cases)

    def run(self) -> Iterator[Event]:
        """Yields each event, once `cases` has taken it in."""
        with closing(events(self._built.executable, self._arguments)) as stream:
            for event in stream:
                if isinstance(event, Finding):
                    self.cases.append(self._record(event))
                elif isinstance(event, Also):
                    details = next(case.details for case in self.cases if case.case == event.first)
                    also = details.setdefault("also", [])
                    assert isinstance(also, list)
                    also.append(event.name)
                elif isinstance(event, End):
                    self.cases.append(self._summary(event))
                yield event

    def _record(self, finding: Finding) -> Case:
        texts = finding.model_dump(include={"runtime_did", "reference_did", "shows", "file"})
        details: dict[str, JsonValue] = {key: redact(text) for key, text in texts.items() if text}
        details["program"] = [*map(redact, finding.program)]
        return Case(
            runtime=self.runtime.name,
            case=finding.name,
            outcome=finding.outcome,
            expected=finding.outcome if finding.reason else "pass",
            reason=finding.reason and redact(finding.reason),
            message=redact(finding.runtime_did),
            fault=finding.name.removeprefix("fuzz/").replace("/", ": ").replace("-", " "),
            mode=self._mode,
            rerun=redact(finding.rerun),
            details=details,
        )

    def _summary(self, end: End) -> Case:
        """So that a run without findings leaves a record too."""
        return Case(
            runtime=self.runtime.name,
            case="fuzz/search",
            outcome="pass",
            mode=self._mode,
            message=end.summary,
            duration_ns=end.elapsed_ms * 1_000_000,
        )


def prepare_searches(runtimes: Sequence[RuntimeSource], settings: Settings) -> list[Search]:
    against = settings.against
    sources = [*runtimes, against] if against else [*runtimes]
    check_have_io(sources)
    for source in sources:
        if against and source.toolchain.version != against.toolchain.version:
            raise InputError(
                f"{source.name} is built with Zig {source.toolchain.version} and {against.name} "
                f"with {against.toolchain.version}. Choose one version for both with --zig."
            )
    builds = []
    for source, result in zip(sources, build_all(sources, "fuzz", settings.mode), strict=True):
        if isinstance(result, BuildFailure):
            raise InputError(f"{source.name} does not build:\n{printable(result.message)}")
        builds.append(result)
    reference = builds.pop() if against else None
    saved = folders(settings.save, "--save", runtimes)
    return [Search(*pair, reference, settings) for pair in zip(saved, builds, strict=True)]


def _arguments(saved: Standalone, reference: Built | None, settings: Settings) -> list[str]:
    runtime, against = saved.runtime, settings.against
    command = ["iobench", "fuzz", "--runtime", runtime.spec]
    command += ["--against", against.spec] if against else []
    command += ["--zig", settings.zig] if settings.zig else []
    command += ["--mode", settings.mode] if settings.mode != Settings.mode else []
    values = {
        "name": runtime.name,
        "command": shlex.join(command),
        "against": reference and reference.executable,
        "against-name": against and against.name,
        "seed": settings.seed,
        "budget": settings.budget_s and f"{round(settings.budget_s * 1000)}ms",
        "programs": settings.programs,
        "expect": settings.expect or runtime.expectations,
        "save": saved.output.path,
        "jobs": settings.jobs,
    }
    return [
        *(f"--{name}={value}" for name, value in values.items() if value is not None),
        *(f"--leaves-out={name}" for name in runtime.leaves_out),
        *(["--fail-fast"] if settings.fail_fast else []),
    ]
