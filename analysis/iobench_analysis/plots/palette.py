"""One colour and one marker for each runtime, the same in every plot.

The colours are from Okabe and Ito's set and Paul Tol's, which stay apart under the common kinds
of colour blindness. No plot relies on them alone: rows are named and lines have markers.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Style(NamedTuple):
    colour: str
    marker: str


QUOTED = Style("#a0a7b0", "s")
"""For figures that others published."""

_FIXED = {
    "threaded": Style("#e69f00", "s"),
    "evented": Style("#0072b2", "o"),
    "evented-epoll": Style("#56b4e9", "v"),
    "coro": Style("#009e73", "^"),
    "std-evented": Style("#999933", "<"),
    "go": Style("#8d6fd1", "d"),
    "tokio": Style("#a6761d", "p"),
    "direct": Style("#cc79a7", ">"),
    "fio": Style("#6e7781", "D"),
    "fio-again": Style("#b1b8c0", "d"),
}
_SPARE_COLOURS = ("#d55e00", "#aa4499", "#44aa99", "#cc6677", "#6699cc")
_SPARE_MARKERS = "P*hH"


def style_of(runtime: str, runtimes: Sequence[str]) -> Style:
    """The style of `runtime` among all the `runtimes` of a report."""
    if runtime in _FIXED:
        return _FIXED[runtime]
    place = [name for name in runtimes if name not in _FIXED].index(runtime)
    return Style(
        _SPARE_COLOURS[place % len(_SPARE_COLOURS)], _SPARE_MARKERS[place % len(_SPARE_MARKERS)]
    )
