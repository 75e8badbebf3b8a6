"""Keeps the answers of a bisection in the cache, so that the same command resumes it."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, TypeVar, cast

from iobench.host.locations import cache_dir
from iobench_analysis.results.output import write_whole

_Answer = TypeVar("_Answer")


class Journal:
    """The search depends on its answers alone, so with the old ones it retraces its way."""

    def __init__(self, conditions: object) -> None:
        digest = hashlib.sha256(repr(conditions).encode()).hexdigest()[:16]
        self._path = cache_dir() / "bisections" / f"{digest}.json"
        try:
            stored = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            stored = {}
        self._answers: dict[str, Any] = stored if isinstance(stored, dict) else {}

    def __len__(self) -> int:
        return len(self._answers)

    def answer(self, question: str, measure: Callable[[], _Answer]) -> _Answer:
        """`measure` returns what JSON can hold."""
        if question not in self._answers:
            self._answers[question] = measure()
            write_whole(self._path, json.dumps(self._answers).encode(), replace=True)
        return cast(_Answer, self._answers[question])

    def discard(self) -> None:
        """A bisection that has ended is measured anew the next time."""
        self._path.unlink(missing_ok=True)
