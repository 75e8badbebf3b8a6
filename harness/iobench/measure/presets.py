"""How much sampling each preset does. Which workloads it runs is for each scenario to say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    workload_s: float
    """The time that one runtime gets for one workload, as far as the bounds on rounds allow."""
    min_rounds: int
    max_rounds: int

    def rounds(self, sample_s: float) -> int:
        """Fixed from an estimate before the first round, so that no figure decides when to stop."""
        fitting = int(self.workload_s / max(sample_s, 1e-3))
        return max(self.min_rounds, min(self.max_rounds, fitting))


@dataclass(frozen=True)
class Preset:
    name: str
    steady: Effort
    cold: Effort
    """More, since a cold sample has no slices over which noise could cancel out."""
    program: Effort
    """For a user's own program, which is all that the run measures."""
    sweeps_threads: bool = True
    """Whether task and server scenarios run at one thread and at several."""


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "quick", Effort(1.0, 3, 6), Effort(2.3, 1, 6), Effort(6, 5, 30), sweeps_threads=False
        ),
        Preset("standard", Effort(1.3, 7, 9), Effort(3.0, 3, 13), Effort(15, 9, 60)),
        Preset("full", Effort(4, 9, 31), Effort(20, 9, 31), Effort(60, 21, 200)),
    )
}
"""From the shortest to the longest."""
