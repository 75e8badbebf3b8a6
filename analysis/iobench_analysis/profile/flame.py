"""Draws stacks as a flame graph: one SVG file, without scripts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from iobench_analysis.profile.stacks import Stacks, by_label
from iobench_analysis.results.text import one_line

_WIDTH, _MARGIN, _TOP, _ROW, _CHARACTER = 1200, 10, 56, 17, 6.7
_NARROWEST = 0.5
_MAX_DEPTH = 120
_GREY, _RED, _BLUE = (228, 228, 228), (240, 96, 80), (96, 150, 240)


@dataclass
class _Node:
    """Shares of all samples, with those of its callees."""

    before: float = 0
    after: float = 0
    callees: defaultdict[str, "_Node"] = field(default_factory=lambda: defaultdict(_Node))

    @property
    def own_change(self) -> float:
        return self.after - self.before - sum(n.after - n.before for n in self.callees.values())


def flame_graph(title: str, stacks: Stacks, before: Stacks | None = None) -> str:
    """With `before`, a function is red where its own share grew, and blue where it shrank."""
    root = _Node()
    for node, share in _along_paths(root, stacks):
        node.after += share
    for node, share in _along_paths(root, before or stacks):
        node.before += share
    boxes = list(_boxes("all", root, _MARGIN, 0))
    strongest = max(0.02, *(abs(node.own_change) for _, node, _, _ in boxes))
    height = _TOP + _ROW * (1 + max(depth for *_, depth in boxes)) + _MARGIN
    key = "Width is the share of the samples. Callers are above, and _[k] marks the kernel."
    key += " Red grew, and blue shrank." * bool(before)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        'font-family="monospace" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{_MARGIN}" y="22" font-size="15">{escape(one_line(title))}</text>',
        f'<text x="{_MARGIN}" y="42" fill="#555">{key}</text>',
    ]
    for label, node, x, depth in boxes:
        width, y = _width(node), _TOP + depth * _ROW
        shares = f"{node.before:.1%} → " * bool(before) + f"{node.after:.1%}"
        room = int((width - 4) / _CHARACTER)
        parts.append(
            f"<g><title>{escape(label)}: {shares}</title>"
            f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{_ROW - 1}" stroke="white" '
            f'stroke-width="0.5" fill="{_colour(node.own_change / strongest)}"/>'
            f'<text x="{x + 2:.1f}" y="{y + 12}">{escape(one_line(label, room)) * (room > 2)}'
            "</text></g>"
        )
    return "\n".join([*parts, "</svg>\n"])


def _along_paths(root: _Node, stacks: Stacks) -> Iterator[tuple[_Node, float]]:
    total = stacks.total()
    for path, count in by_label(stacks).items():
        node = root
        yield node, count / total
        for label in path[:_MAX_DEPTH]:
            node = node.callees[label]
            yield node, count / total


def _boxes(
    label: str, node: _Node, x: float, depth: int
) -> Iterator[tuple[str, _Node, float, int]]:
    yield label, node, x, depth
    for name, callee in sorted(node.callees.items()):
        if _width(callee) >= _NARROWEST:
            yield from _boxes(name, callee, x, depth + 1)
        x += _width(callee)


def _width(node: _Node) -> float:
    return node.after * (_WIDTH - 2 * _MARGIN)


def _colour(change: float) -> str:
    pairs = zip(_GREY, _RED if change > 0 else _BLUE, strict=True)
    return "#" + "".join(f"{round(grey + (full - grey) * abs(change)):02x}" for grey, full in pairs)
