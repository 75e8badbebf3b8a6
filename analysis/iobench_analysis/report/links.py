"""The address of everything in a report. None depends on a figure, so a link outlasts a rerun."""

from iobench_analysis.compare.conformance import Column
from iobench_analysis.compare.faults import Fault
from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.summary import Section
from iobench_analysis.document.model import HOME, Address, Span
from iobench_analysis.results.text import slug

OVERVIEW = HOME
PAIRS = Address("compare")
CONFORMANCE = Address("conformance")
EXPERIMENTS = Address("published")
HISTORY = Address("history")
METHOD = Address("method")
TERMS = Address("method", "terms")
START = Address("start")


def scenario(name: str) -> Address:
    return Address(f"scenario-{slug(name)}")


def workload(ranking: Ranking) -> Address:
    return Address(scenario(ranking.section.scenario).page, ranking.anchor)


def named_workload(ranking: Ranking) -> Span:
    return Span(ranking.place, link=workload(ranking))


def use(each: Use) -> Address:
    return Address(f"use-{slug(each.name)}", each.qualifier.replace(" ", "-"))


def part(each: Use, section: Section) -> Address:
    """One scenario's workloads on the page of a use."""
    return Address(use(each).page, slug(section.title))


def runtime(name: str, anchor: str = "") -> Address:
    return Address(f"runtime-{slug(name)}", anchor)


def named_runtime(name: str) -> Span:
    return Span(name, link=runtime(name))


def fault(column: Column, each: Fault) -> Address:
    name = " ".join(filter(None, [each.cases[0].case, column.qualifier]))
    return runtime(column.runtime, f"fault-{slug(name)}")
