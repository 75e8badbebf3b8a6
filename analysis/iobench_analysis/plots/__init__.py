"""The plots of the report, for notebooks and scripts. Each is a matplotlib `Figure`.

    summary = iobench_analysis.summarize("results.jsonl")
    plots.ratios(summary).savefig("ratios.png", dpi=200)

What the results lack gives a plot that says so, not an error.
"""

from iobench_analysis.compare.experiments import EXPERIMENTS
from iobench_analysis.compare.history import timelines
from iobench_analysis.compare.summary import Summary
from iobench_analysis.errors import InputError
from iobench_analysis.plots.canvas import Plot, message_plot
from iobench_analysis.plots.overview import published_plot, ratio_plot
from iobench_analysis.plots.palette import style_of
from iobench_analysis.plots.scenarios import metric_plots, spread_plot, sweep_plots
from iobench_analysis.plots.timeline import timeline_plot
from iobench_analysis.results.text import listing

__all__ = ["Plot", "colour", "history", "published", "ratios", "scenario", "spread", "sweep"]

_ABSENT = "These results do not hold this scenario."


def ratios(summary: Summary) -> Plot:
    """The headline: each runtime's speed on each scenario, over all its workloads."""
    return ratio_plot(summary) or message_plot("Speed", "No two runtimes share a workload.")


def scenario(summary: Summary, name: str, metric: str | None = None) -> list[Plot]:
    """A scenario's headline figure or another metric: lines for sweeps, bars for the rest."""
    section = summary.section(name)
    if section is None:
        return [message_plot(name, _ABSENT)]
    return metric_plots(summary, section, section.metric(metric) if metric else section.headline)


def sweep(summary: Summary, name: str, key: str, metric: str | None = None) -> list[Plot]:
    """A scenario's figure against one parameter, or against `threads`."""
    section = summary.section(name)
    if section is None:
        return [message_plot(name, _ABSENT)]
    found = sweep_plots(summary, section, key, section.metric(metric or section.headline.name))
    return found or [message_plot(name, f"These results do not sweep {key}.")]


def spread(summary: Summary, name: str) -> Plot:
    """How far a scenario's rounds lie from their medians."""
    section = summary.section(name)
    return spread_plot(summary, section) if section else message_plot(name, _ABSENT)


def published(summary: Summary, name: str) -> list[Plot]:
    """Ours beside the published figures of `sleep`, `portscan`, `switch` or `file-read`."""
    for experiment in EXPERIMENTS:
        if experiment.key == name:
            return [published_plot(summary, experiment, panel) for panel in experiment.panels]
    known = listing([experiment.key for experiment in EXPERIMENTS])
    raise InputError(f"There is no published experiment {name!r}. There are {known}.")


def history(summary: Summary, name: str) -> list[Plot]:
    """A plot for each workload, machine and version of a scenario that several runs measured."""
    sections = [section for section in summary.sections if section.scenario == name]
    found = [timeline_plot(summary, each) for section in sections for each in timelines(section)]
    return found or [message_plot(name, "No workload of this scenario was run twice.")]


def colour(summary: Summary, runtime: str) -> str:
    """The colour that the report gives a runtime, for plots of one's own."""
    return style_of(runtime, [*summary.runtimes, runtime]).colour
