"""`--repro`: for each fault, a standalone program that runs its simplest case."""

import textwrap

from iobench.build.zon import to_zon
from iobench.conform.runner import Fault
from iobench.conform.settings import Settings
from iobench.conform.standalone import MARK, copies
from iobench.conform.suite import SuiteRun
from iobench.host.locations import zig_package_dir
from iobench_analysis.results.text import one_line

_CHILDREN = "fixtures/children.zig"
"""The programs that a case of any area may start."""

_PROGRAM = """\
{mark}//!
{about}
//!
//!     zig build {name}{release}{target}

const conformance = @import("iobench").conformance;

pub const suite: conformance.Suite = .of(&.{{}}, .{{
    @import("cases/{area}"),
    @import("cases/{children}"),
}});
pub const case = {case};
pub const terms = .{{
    .seed = {seed},
    .tries = {tries},
    .threads = {settings.threads},
    .time_limit_s = {settings.time_limit_s},
    .left_out = {left_out},
}};
"""


def repro_files(run: SuiteRun, settings: Settings) -> dict[str, bytes]:
    """The programs, and the cases that they import."""
    cases = zig_package_dir() / "scenarios/conformance"
    files = copies("cases", cases, _CHILDREN, *map(_area, run.faults))
    return files | {f"{_name(f)}.zig": _program(run, f, settings).encode() for f in run.faults}


def _name(fault: Fault) -> str:
    return fault.cases[0].case.replace("/", "-")


def _area(fault: Fault) -> str:
    return f"{fault.file.replace('.', '/')}.zig"


def _tries(fault: Fault) -> int:
    """A case that has failed every time may still pass now and then."""
    return 5 if fault.repeats.failed == fault.repeats.runs > 0 else 50


def _program(run: SuiteRun, fault: Fault, settings: Settings) -> str:
    case = next(each for each in run.cases if each.case == fault.cases[0].case)
    failed, runs = fault.repeats.failed, fault.repeats.runs
    tries = _tries(fault)
    rate = f"It failed in {failed} of {runs} runs. " if runs else ""
    about = [
        fault.text,
        f"The case {case.case} ends with: {case.outcome}: {case.message}",
        f"{rate}This program runs it until it fails, up to {tries} times.",
        f"The rule ({case.cites}): {case.description}",
        f"The case is in cases/{_area(fault)}. To run it with Zig {run.runtime.toolchain.version}:",
    ]
    wrapper = textwrap.TextWrapper(100, initial_indent="//! ", subsequent_indent="//! ")
    return _PROGRAM.format(
        mark=MARK.decode(),
        about="\n//!\n".join(wrapper.fill(one_line(each)) for each in about),
        name=_name(fault),
        release="" if settings.mode == "debug" else f" --release={settings.mode}",
        target=f" -Dtarget={settings.target.triple} -fqemu -fwine" if settings.target else "",
        area=_area(fault),
        children=_CHILDREN,
        case=to_zon(case.case),
        seed=fault.seed,
        tries=tries,
        settings=settings,
        left_out=to_zon(run.start.left_out if run.start else []),
    )
