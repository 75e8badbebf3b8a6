"""Saves profiles as flame graphs and folded stacks."""

from collections.abc import Sequence
from pathlib import Path

from iobench_analysis.profile.costs import Costs
from iobench_analysis.profile.flame import flame_graph
from iobench_analysis.profile.stacks import folded
from iobench_analysis.results.output import write_whole


def save_stacks(
    sides: Sequence[Costs], names: Sequence[str], title: str, stem: Path
) -> Path | None:
    """Writes STEM.NAME.folded for each side, and returns the flame graph of the last, STEM.svg.

    With two sides, the graph shows the change from the first. Without stacks, there is none.
    """
    if not all(each.stacks for each in sides):
        return None
    for costs, name in zip(sides, names, strict=True):
        write_whole(Path(f"{stem}.{name}.folded"), folded(costs.stacks).encode(), replace=True)
    graph = flame_graph(title, sides[-1].stacks, sides[0].stacks if len(sides) > 1 else None)
    write_whole(path := Path(f"{stem}.svg"), graph.encode(errors="replace"), replace=True)
    return path
