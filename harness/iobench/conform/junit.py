"""JUnit XML, for a CI system's test view: a suite for each runtime.

What is red there is what gives exit status 1. An expected failure is `skipped`, as pytest has it.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from iobench.conform.suite import SuiteRun
from iobench_analysis.results.output import check_writable, write_whole
from iobench_analysis.results.records import Case, Run
from iobench_analysis.results.text import gist, printable

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_OUR_START = re.compile(rb'<\?xml [^>]*>\s*<testsuites name="iobench ')


def check_junit(path: Path) -> None:
    """Only a file that iobench wrote may be replaced."""
    check_writable(path, "--junit")
    if path.is_file():
        with path.open("rb") as file:
            if not _OUR_START.match(file.read(200)):
                check_writable(path, "--junit", if_exists="refuse")


def write_junit(path: Path, runs: Sequence[SuiteRun], record: Run, subcommand: str) -> None:
    root = Element("testsuites", name=f"iobench {subcommand}")
    root.extend([_suite(run, record) for run in runs])
    _add_totals(root)
    indent(root)
    write_whole(path, tostring(root, "utf-8", xml_declaration=True) + b"\n", replace=True)


def _suite(run: SuiteRun, record: Run) -> Element:
    suite = Element("testsuite", name=run.runtime.name)
    if record.time:
        suite.set("timestamp", record.time.strftime("%Y-%m-%dT%H:%M:%S"))
    properties = SubElement(suite, "properties")
    about = record.runtimes[run.runtime.name].model_dump(
        include={"commit", "zig", "mode", "target", "emulator", "backend", "threads"},
        exclude_none=True,
    )
    for name, value in about.items():
        SubElement(properties, "property", name=name, value=printable(str(value)))
    for case in sorted(run.cases, key=lambda case: case.case):
        suite.append(_case(case, case.case not in run.unexpected))
    _add_totals(suite)
    return suite


def _case(record: Case, as_expected: bool) -> Element:
    outcomes = " or ".join(record.expected_outcomes)
    expectation = ": ".join(filter(None, [f"expected {outcomes}", record.reason]))
    case = Element(
        "testcase",
        classname=f"{record.runtime}.{record.case.partition('/')[0]}",
        name=record.case,
        time=f"{(record.duration_ns or 0) / 1e9:.3f}",
    )
    if as_expected and record.outcome == "pass":
        return case
    if as_expected:
        cause = record.message if record.outcome == "skipped" else expectation
        SubElement(case, "skipped", message=printable(cause or ""))
        return case
    is_error = record.outcome in ("crash", "timeout", "build_failed")
    message = record.message or f"{record.outcome}, but {expectation}"
    problem = SubElement(
        case, "error" if is_error else "failure", type=record.outcome, message=gist(message, 300)
    )
    lines = [
        message,
        *map(str, stacks if isinstance(stacks := record.details.get("stacks"), list) else ()),
        record.fault,
        record.cites,
        expectation,
        record.rerun and f"rerun: {record.rerun}",
    ]
    problem.text = printable("\n".join(filter(None, lines)))
    if output := record.details.get("output"):
        SubElement(case, "system-err").text = printable(str(output))
    return case


def _add_totals(element: Element) -> None:
    cases = element.findall(".//testcase")
    element.set("tests", str(len(cases)))
    for attribute, tag in _COUNTS.items():
        element.set(attribute, str(len(element.findall(f".//testcase/{tag}"))))
    element.set("time", f"{sum(float(case.get('time', 0)) for case in cases):.3f}")
