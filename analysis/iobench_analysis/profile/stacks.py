"""Sampled call stacks, and the folded format in which other tools read them."""

from collections import Counter
from typing import Literal, NamedTuple

from iobench_analysis.results.text import one_line


class Frame(NamedTuple):
    function: str
    kind: Literal["own", "library", "kernel"] = "own"
    """A cost in a library or in the kernel is charged to the own function that called it."""
    file: str = ""
    line: int = 0
    text: str = ""
    """Of that line. Unlike its number, it is the same after an edit further up."""

    @property
    def label(self) -> str:
        return one_line(self.function).replace(";", ",") + "_[k]" * (self.kind == "kernel")


Stacks = Counter[tuple[Frame, ...]]
"""The samples of each stack, whose outermost frame comes first."""


def by_label(stacks: Stacks) -> Counter[tuple[str, ...]]:
    merged = Counter[tuple[str, ...]]()
    for stack, count in stacks.items():
        merged[tuple(frame.label for frame in stack)] += count
    return merged


def folded(stacks: Stacks) -> str:
    return "".join(f"{';'.join(path)} {n}\n" for path, n in sorted(by_label(stacks).items()))
