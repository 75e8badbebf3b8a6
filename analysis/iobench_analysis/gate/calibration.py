"""What gate runs on equal code say about a machine.

False alarms and undecided runs are counted. What other thresholds would do, and which slowdowns
would be caught, is found by replaying the gate's rule on rounds drawn from those runs.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from iobench_analysis.document.model import Row, Span, numeric, text_row
from iobench_analysis.document.sheet import Sheet, sheet
from iobench_analysis.gate.pairs import log_ratios, pairs_of
from iobench_analysis.gate.plan import GatedWorkload, Plan
from iobench_analysis.gate.sequential import LOOKS, Logs, Reading, Rule
from iobench_analysis.gate.verdict import judge_run
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.text import counted

THRESHOLDS = (0.5, 1, 2, 3, 5, 8, 12, 20)
MAX_FALSE_ALARMS = 0.01
MAX_UNDECIDED = 0.05
CAUGHT = 0.9

_REPLAYS = 200
_SLOWDOWN_STEPS = (1.25, 1.5, 1.75, 2, 2.5, 3, 4, 6)
"""In thresholds."""
_COLUMNS = numeric("Threshold", "False alarms", "Undecided", "Detected 9 times in 10")


@dataclass(frozen=True)
class Forecast:
    threshold: float
    false_alarms: float
    undecided: float
    """Shares of whole gate runs."""
    smallest_caught: float | None
    """In percent, on the noisiest workload."""

    @property
    def is_usable(self) -> bool:
        return self.false_alarms <= MAX_FALSE_ALARMS and self.undecided <= MAX_UNDECIDED


def replay(rule: Rule, rounds: Logs, budget: int) -> tuple[Reading, int]:
    """One workload's verdict and the rounds that it took, as `assessment` would have it."""
    reading, used = _replay_stage(rule, rounds, budget)
    if reading != "regressed":
        return reading, used
    reading, more = _replay_stage(rule, rounds[used:], budget - used)
    return reading, used + more


def _replay_stage(rule: Rule, rounds: Logs, budget: int) -> tuple[Reading, int]:
    count = LOOKS[0]
    while (look := rule.look(rounds[:count])).next_rounds and look.next_rounds <= budget:
        count = look.next_rounds
    return look.reading, count


def forecast(pools: Sequence[Logs], threshold: float, budget: int, seed: int = 0) -> Forecast:
    """`pools` has each workload's rounds on equal code, and `budget` counts rounds for each."""
    rng = np.random.default_rng(seed)
    rule = Rule(threshold, len(pools))

    def readings(pool: Logs, slowdown: float) -> list[Reading]:
        draws = rng.choice(pool, (_REPLAYS, min(2 * LOOKS[-1], budget + 2 * LOOKS[0])))
        # The sides were equal, so a round is as likely either way. Else the pool's own chance
        # offset would count as a difference between them.
        draws *= rng.choice([-1, 1], (*draws.shape[:2], 1))
        return [replay(rule, each + math.log1p(slowdown / 100), budget)[0] for each in draws]

    def is_caught(slowdown: float) -> bool:
        return all(readings(p, slowdown).count("regressed") >= CAUGHT * _REPLAYS for p in pools)

    gates = list(zip(*(readings(pool, 0) for pool in pools), strict=True))
    return Forecast(
        threshold,
        sum("regressed" in gate for gate in gates) / _REPLAYS,
        sum("undecided" in gate for gate in gates) / _REPLAYS,
        next(filter(is_caught, (step * threshold for step in _SLOWDOWN_STEPS)), None),
    )


def rate_at_most(events: int, trials: int) -> float:
    """The upper end of a rate, at 95% (Clopper-Pearson)."""
    return 1.0 if events == trials else float(betaincinv(events + 1, trials - events, 0.95))


def calibration_sheet(plan: Plan, trials: Sequence[RunResults], budget_s: float) -> Sheet:
    outcomes = Counter(judge_run(each).outcome for each in trials)
    alarms = outcomes["regressed"]
    pools = [_pool(each, trials) for each in _following_the_threshold(plan)]
    pools = [pool for pool in pools if len(pool)]
    budget = int(budget_s / _turn_s(plan, trials)) if pools else 0
    forecasts = [forecast(pools, each, budget) for each in THRESHOLDS if pools]
    best = next((each for each in forecasts if each.is_usable and each.smallest_caught), None)
    title = "No threshold is reliable on this machine. Try a larger --budget, or fewer scenarios"
    if not pools:
        title = "No scenario's time was gated, so there is no threshold to find"
    elif best:
        title = (
            f"Suggested: --threshold {best.threshold:g}, "
            f"which detects a slowdown of {best.smallest_caught:g}%"
        )
    return sheet(
        title=Span(title, "good" if best else "notice"),
        lead=(
            f"In {counted(len(trials), 'gate run')} on equal code: "
            f"{counted(alarms, 'false alarm')}, and {outcomes['undecided']} undecided. With 95% "
            f"confidence, the false-alarm rate is below {rate_at_most(alarms, len(trials)):.1%}."
        ),
        headings=_COLUMNS,
        rows=[_row(each, each is best) for each in forecasts],
        legend=(
            f"For the table, the gate's rule was applied {_REPLAYS} times to rounds drawn from "
            f"those runs, with artificial slowdowns and a budget of {budget_s:g} s."
        ),
    )


def _following_the_threshold(plan: Plan) -> list[GatedWorkload]:
    """Those that `--threshold` would change."""
    gated = [each for each in plan.workloads if each.threshold is not None]
    return [each for each in gated if not each.widened] or gated


def _pool(workload: GatedWorkload, trials: Sequence[RunResults]) -> Logs:
    pairs = [p for each in trials for p in pairs_of(filter(workload.owns, each.samples), "first")]
    return log_ratios(pairs, workload.headline)


def _turn_s(plan: Plan, trials: Sequence[RunResults]) -> float:
    """How long it takes to give every gated workload one round."""
    total_ns = 0.0
    for workload in _following_the_threshold(plan):
        found = (s.details.get("round_ns") for t in trials for s in t.samples if workload.owns(s))
        total_ns += np.mean([each for each in found if isinstance(each, int)] or [0])
    return max(total_ns / 1e9, 1e-3)


def _row(each: Forecast, suggested: bool) -> Row:
    caught = f"{each.smallest_caught:g}%" if each.smallest_caught else "none"
    cells = f"{each.threshold:g}%", f"{each.false_alarms:.1%}", f"{each.undecided:.1%}", caught
    return text_row(cells, "good" if suggested else "" if each.is_usable else "faint")
