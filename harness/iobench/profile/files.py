"""Saves profiles as flame graphs and folded stacks."""

from collections.abc import Sequence
from pathlib import Path

from iobench_analysis.profile.costs import Costs
from iobench_analysis.profile.flame import flame_graph
from iobench_analysis.profile.stacks import folded
from iobench_analysis.results.folder import OutputFolder


def file_names(stem: str, names: Sequence[str]) -> list[str]:
    """Those of each side's folded stacks, and then that of the flame graph."""
    return [*(f"{stem}.{name}.folded" for name in names), f"{stem}.svg"]


def save_stacks(
    sides: Sequence[Costs], names: Sequence[str], title: str, stem: Path
) -> Path | None:
    """Writes the files that `file_names` lists, and returns the flame graph of the last side.

    With two sides, the graph shows the change from the first. Without stacks, there is none.
    """
    if not all(each.stacks for each in sides):
        return None
    graph = flame_graph(title, sides[-1].stacks, sides[0].stacks if len(sides) > 1 else None)
    contents = [*(folded(each.stacks).encode() for each in sides), graph.encode(errors="replace")]
    files = dict(zip(file_names(stem.name, names), contents, strict=True))
    OutputFolder(stem.parent, "profile").write(files)
    return stem.parent / [*files][-1]
