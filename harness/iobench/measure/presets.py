"""How much sampling each preset does. Which workloads it runs is for each scenario to say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    workload_s: float
    """The time that one runtime gets for one workload, as far as the bounds on rounds allow."""
    min_rounds: int
    max_rounds: int


@dataclass(frozen=True)
class Preset:
    name: str
    steady: Effort
    cold: Effort
    """More, since a cold sample has no slices over which noise could cancel out."""
    sweeps_threads: bool = True
    """Whether task and server scenarios run at one thread and at several."""

    def rounds(self, *, steady: bool, sample_s: float) -> int:
        """Fixed from an estimate before anything runs, so that no figure decides when to stop."""
        effort = self.steady if steady else self.cold
        fitting = int(effort.workload_s / max(sample_s, 1e-3))
        return max(effort.min_rounds, min(effort.max_rounds, fitting))


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("quick", steady=Effort(1.0, 3, 6), cold=Effort(2.3, 1, 6), sweeps_threads=False),
        Preset("standard", steady=Effort(1.3, 6, 9), cold=Effort(3.0, 3, 9)),
        Preset("full", steady=Effort(4, 9, 31), cold=Effort(20, 9, 31)),
    )
}
"""From the shortest to the longest."""
