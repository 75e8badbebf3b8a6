"""The three kinds of line in a results file, format 1.

A file describes itself: whoever reads it needs neither the harness nor the scenarios that wrote
it. Fields may be added within a format but never change their meaning, and fields that this
version does not know are kept.
"""

import secrets
import shlex
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
)
from pydantic.json_schema import SkipJsonSchema

FORMAT = 1

SampleOutcome = Literal["ok", "wrong", "limit", "unsupported", "crash", "timeout", "build_failed"]
CaseOutcome = Literal[
    "pass", "fail", "unsupported", "skipped", "crash", "timeout", "flaky", "build_failed"
]
NOT_FAILURES: tuple[CaseOutcome, ...] = ("pass", "skipped")
Name = Annotated[str, Field(min_length=1)]
_Integer = Annotated[int, Field(strict=True, gt=-(2**64), lt=2**64)]
_Real = Annotated[float, Field(strict=True, allow_inf_nan=False, gt=-1e30, lt=1e30)]
Number = _Integer | _Real
ParamValue = Annotated[bool, Field(strict=True)] | Number | str

_OUTCOME_WORDS = {
    "wrong": "wrong answer",
    "limit": "hit a limit",
    "crash": "crashed",
    "timeout": "timed out",
    "build_failed": "did not build",
}


def outcome_words(outcome: str) -> str:
    return _OUTCOME_WORDS.get(outcome, outcome)


def _whole(value: object) -> object:
    """JSON has one kind of number, and a file that went through pandas spells 3 as 3.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class Disk(_Open):
    """The storage under the folder that the file scenarios use."""

    kind: str | None = None
    """For example `nvme`, `ssd`, `hdd`, `virtio`, `tmpfs` or `unknown`."""
    filesystem: str | None = None


class Host(_Open):
    """The machine, without anything that names it or its user."""

    cpu: str | None = None
    arch: str | None = None
    cores: int | None = None
    """Logical processors that the run was allowed to use."""
    memory_bytes: int | None = None
    kernel: str | None = None
    virtualisation: str | None = None
    """The hypervisor or container, or `none` on bare metal."""
    disk: Disk | None = None
    limits: dict[str, JsonValue] = {}
    """Limits that bound a scenario, such as `pid_max`."""


class RuntimeInfo(_Open):
    """What was measured under one value of `runtime`."""

    description: str | None = None
    spec: str | None = None
    """What selects it after `--runtime`, where that is not its name."""
    version: str | None = None
    commit: str | None = None
    zig: str | None = None
    mode: str | None = None
    """The build mode."""
    target: str | None = None
    """What it was built for, such as `x86-linux-musl`. Absent for 64-bit Linux that runs itself."""
    emulator: str | None = None
    """What ran it, such as `Wine 10.0`. Its outcomes are no evidence about the target itself."""
    backend: str | None = None
    threads: int | None = None
    stack_bytes: int | None = None
    """The address space that a task's stack may grow to."""
    libc: bool | None = None
    """Whether its worker was linked with libc."""
    settings: str | None = None
    """What else its adapter says of it."""
    own: bool = False
    """One of the suite's own runtimes."""
    shares: list[str] = []
    """Layers of code that it has in common with the suite's other runtimes."""
    yardstick: bool = False
    """Not a `std.Io` runtime: a program of its own that does the same work, to give a scale."""
    built_elsewhere: bool = False
    """Its sources are not part of the project that made this file."""

    @property
    def place(self) -> str:
        """Such as `x86_64-windows-gnu under Wine 10.0`. Empty without a target."""
        return " under ".join(filter(None, [self.target, self.emulator]))


class ParamInfo(_Open):
    """How to read one key of a sample's `params`."""

    unit: str | None = None
    """`ns` or `bytes`; absent for counts and choices."""
    description: str | None = None


class Property(_Open):
    """What a runtime does if its headline is below half of a delay that the scenario arranges."""

    claim: str
    delay_param: str = ""
    """The parameter that gives the delay. Without one, `delay_ns` does."""
    delay_ns: Number = 0


class Growth(_Open):
    """How the peak memory of two workloads shows what one more task, or the like, costs."""

    param: str
    """The parameter in which they differ."""
    count: str
    """The metric that says how many there were at once."""
    noun: str


class ScenarioInfo(_Open):
    """What was run under one value of `scenario`."""

    version: int | None = None
    """Figures of different versions are not comparable."""
    kind: Literal["steady", "cold"] | None = None
    group: str | None = None
    """`tasks`, `servers`, `files`, `processes` or `programs`."""
    description: str | None = None
    """What it measures."""
    why: str | None = None
    """Why that matters."""
    operation: str | None = None
    """What `ops` counts, as a bare noun: `round trip`."""
    headline: str = "ns_per_op"
    """The figure that runtimes are compared by: `ns_per_op`, `bytes_per_s` or a metric's name."""
    property: Property | None = None
    """If present, reports say yes or no, and give no ratio."""
    paced: bool = False
    """Most of the headline is a wait that the parameters set, so it counts in no score."""
    growth: Growth | None = None
    own_api: str | None = None
    """The runtime whose own API it uses in place of `std.Io`."""
    params: dict[str, ParamInfo] = {}
    metrics: dict[str, str] = {}
    """What to call a metric, where its name does not say."""
    shown: list[str] = []
    """The metrics to print beside the headline."""
    source: str | None = None
    """The text of the scenario's source file."""
    source_path: str | None = None
    spec: str | None = None
    """What selects it after `--scenario`, where that is not its name."""
    program: list[str] | None = None
    """For a user's own program, the options that select it, with its arguments last."""


class Run(_Open):
    """Opens a run. The samples and cases that follow belong to it, up to the next `run`."""

    kind: Literal["run"] = "run"
    format: Literal[1] = 1
    id: str | None = None
    """Tells a second copy of a run from another run."""
    time: AwareDatetime | None = None
    seed: int | None = None
    command: str | None = None
    """The command line, quoted for a shell."""
    iobench: str | None = None
    """The version of iobench."""
    commit: str | None = None
    """The commit of the project in which the command ran."""
    profile: str | None = None
    """The preset that `--profile` chose."""
    interleaved: bool = True
    """Whether the runtimes took turns, so that samples of one `round` can be paired."""
    imported_from: str | None = None
    """The tool that measured these samples, if it was not iobench."""
    host: Host = Host()
    runtimes: dict[str, RuntimeInfo] = {}
    scenarios: dict[str, ScenarioInfo] = {}
    notes: list[str] = []
    """Sentences on what limits this run."""

    def scenario(self, name: str) -> ScenarioInfo:
        return self.scenarios.get(name) or ScenarioInfo()

    def runtime(self, name: str) -> RuntimeInfo:
        return self.runtimes.get(name) or RuntimeInfo()

    def command_words(self) -> list[str]:
        """With `--option=value` as two. Empty if the command cannot be taken apart."""
        try:
            words = shlex.split(self.command or "")
        except ValueError:
            return []
        return [part for w in words for part in (w.split("=", 1) if w.startswith("--") else [w])]

    def stamped(self) -> "Run":
        """This run with an `id` and a `time`, where it has none yet."""
        now = datetime.now(UTC).replace(microsecond=0)
        return self.model_copy(
            update={"id": self.id or secrets.token_hex(8), "time": self.time or now}
        )


class ExtraCores(_Open):
    """What came of a runtime's use of more cores than it had threads, as the rest of a sentence."""

    advantage: str = ""
    """Matters only if the runtime has the best figure."""
    handicap: str = ""


class Sample(_Open):
    """One round of one runtime on one scenario with one set of parameters."""

    kind: Literal["sample"] = "sample"
    runtime: Name
    scenario: Name
    params: dict[str, ParamValue] = {}
    """In base units: nanoseconds and bytes."""
    outcome: SampleOutcome
    round: Annotated[int, Field(strict=True, ge=0, lt=2**63), BeforeValidator(_whole)] = 0
    """Shared by the samples that are to be paired."""
    side: Literal["base", "head"] | None = None
    """Which of two builds of one runtime this is."""
    metrics: dict[str, Number] = {}
    """The unit ends each name. `wall_ns` is the total for all `ops`."""
    message: str | None = None
    """The cause of a failure, or a remark that belongs beside the figure."""
    details: dict[str, JsonValue] = {}
    """What was really used: features, the kind of disk, the backend."""
    extra_cores: SkipJsonSchema[ExtraCores | None] = None
    """Set by `migration`, and not stored."""

    @field_validator("metrics")
    @classmethod
    def _totals_are_not_negative(cls, metrics: dict[str, Number]) -> dict[str, Number]:
        for name in ("wall_ns", "ops", "bytes"):
            if metrics.get(name, 0) < 0:
                raise ValueError(f"`{name}` cannot be negative")
        return metrics


Severity = Literal[
    "data_loss", "hang_or_crash", "wrong_answer", "not_implemented", "wrong_error_name"
]
"""The worst comes first."""
Owner = Literal["runtime", "threaded", "std"]


class Cost(_Open):
    """How bad a fault is, and the one rule that it breaks."""

    severity: Severity
    rule: str | None = None
    """Absent if the fault only blocked the cases that were run."""
    customary: bool = False


class Repeats(_Open):
    failed: int
    runs: int


class Case(_Open):
    """The outcome of one conformance case on one runtime."""

    kind: Literal["case"] = "case"
    runtime: Name
    case: Name
    outcome: CaseOutcome
    expected: CaseOutcome | list[CaseOutcome] = "pass"
    """The outcome, or any of the outcomes, that the runtime's expectations name."""
    reason: str | None = None
    """Why the expectations name something other than `pass`."""
    message: str | None = None
    area: str | None = None
    """By default, the case's name up to its first `/`."""
    version: int | None = None
    cites: str | None = None
    """The declaration whose contract is tested."""
    description: str | None = None
    """What the case requires, as a sentence."""
    rule: str | None = None
    """The name of the rule that the case tests."""
    fault: str | None = None
    """The likely cause of a failure. All cases of one run with that cause have the same text."""
    fault_is_guess: SkipJsonSchema[bool] = False
    """Set by `migration`, and not stored."""
    cost: Cost | None = None
    """The same in all cases of a fault. Without it, a failure breaks the case's own rule."""
    owner: Owner | None = None
    """Whose a failure is: the runtime's own, shared with Threaded, or in std's shared code."""
    blocked_by: str | None = None
    """What stopped the case before it could test its rule."""
    repeats: Repeats | None = None
    """Only on the case that stands for its fault: how often it failed when it was repeated."""
    not_offered: str | None = None
    """On a skipped case: what it needs and the runtime leaves out on purpose."""
    customary: bool = False
    """The contract is silent, and the case follows `Threaded` and POSIX. Counted apart."""
    mode: str | None = None
    """The build mode."""
    side: Literal["base", "head"] | None = None
    rerun: str | None = None
    """The command that runs this case alone."""
    duration_ns: int | None = None
    details: dict[str, JsonValue] = {}

    @property
    def has_failed(self) -> bool:
        return self.outcome not in NOT_FAILURES

    @property
    def expected_outcomes(self) -> list[CaseOutcome]:
        return self.expected if isinstance(self.expected, list) else [self.expected]


Record = Run | Sample | Case


@dataclass
class RunResults:
    """A `run` record and the records that followed it."""

    run: Run
    samples: list[Sample] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    unknown: list[dict[str, Any]] = field(default_factory=list)
    """Records of kinds that this version does not know."""
    stored: "RunResults | None" = field(default=None, compare=False, repr=False)
    """The records as their file had them, before `migration`. Only these are written again."""

    def __len__(self) -> int:
        return 1 + len(self.samples) + len(self.cases) + len(self.unknown)
