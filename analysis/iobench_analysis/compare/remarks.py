"""The notes that samples carry, each once, with the runtimes and the rounds that it holds for."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.results.text import listing, one_line

_SENTENCE_END = re.compile(r"(?<=\w\w\.) ")
_MOST_REMARKS = 8
_MOST_NAMED = 10

_Shares = tuple[tuple[str, int, int], ...]
"""For each runtime, the rounds that have the remark and all its rounds."""


@dataclass(frozen=True)
class Remark:
    text: str
    shares: _Shares
    is_general: bool
    """Every round of every runtime has it."""

    @property
    def is_usual(self) -> bool:
        """Whether it holds for most rounds of some runtime, and so for that runtime's median."""
        return any(2 * count >= rounds for _, count, rounds in self.shares)

    def __str__(self) -> str:
        if self.is_general:
            return self.text
        places = [
            name if count == rounds else f"{name} ({count:,} of {rounds:,} rounds)"
            for name, count, rounds in self.shares
        ]
        return f"On {listing(places, _MOST_NAMED)}: {self.text}"


def remarks(measurements: Iterable[Measurement]) -> list[Remark]:
    """A sample's message can join several remarks, so they are counted sentence by sentence."""
    rounds: Counter[str] = Counter()
    counts: dict[str, Counter[str]] = {}
    for measurement in measurements:
        messages = Counter(s.message for s in measurement.samples if s.outcome == "ok")
        rounds += Counter({measurement.runtime: messages.total()})
        for message, count in messages.items():
            for sentence in _sentences(message or ""):
                counts.setdefault(sentence, Counter())[measurement.runtime] += count
    together: dict[_Shares, list[str]] = {}
    for sentence, found in counts.items():
        shares = tuple((name, count, rounds[name]) for name, count in found.items())
        together.setdefault(shares, []).append(sentence)
    return [
        Remark(" ".join(sentences), shares, sum(n for _, n, _ in shares) == rounds.total())
        for shares, sentences in together.items()
    ][:_MOST_REMARKS]


def _sentences(message: str) -> list[str]:
    parts = filter(None, _SENTENCE_END.split(one_line(message)))
    return list(dict.fromkeys(part.removesuffix(".") + "." for part in parts))
