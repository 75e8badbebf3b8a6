"""The gate's rule on seeded, simulated noise."""

import math

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import wilcoxon

from iobench_analysis.gate.calibration import forecast, rate_at_most, replay
from iobench_analysis.gate.sequential import LOOKS, Rule, estimate_change

ROUNDS, SLICES = 2 * 220, 8
RULE = Rule(threshold=3, comparisons=5)


def machine(rng, slowdown=0.0, *, drift=0.0, outliers=0.0, spread=0.03, stall=0.0):
    """Rounds of slices taken in turns, in random order, on a machine that wanders and stalls."""
    shape = ROUNDS, SLICES, 2
    wander = lfilter([drift * math.sqrt(1 - 0.999**2)], [1, -0.999], rng.normal(size=shape).ravel())
    logs = rng.permuted(wander.reshape(shape), axis=2)
    logs += rng.normal(0, spread, (ROUNDS, 1, 2))  # Of a process and its layout.
    logs += rng.normal(0, 0.02, shape) + (rng.random(shape) < outliers) * rng.exponential(1, shape)
    logs += (rng.random((ROUNDS, 1, 2)) < outliers / 2) * 0.4  # A process that is slow throughout.
    logs[:, :, 1] += math.log1p(slowdown / 100)
    logs[:, ::4, 1] += math.log1p(stall)
    totals = np.log(np.exp(logs).sum(axis=1))
    return np.c_[np.median(logs[:, :, 1] - logs[:, :, 0], axis=1), totals[:, 1] - totals[:, 0]]


def readings(trials, *arguments, rule=RULE, budget=ROUNDS, **noise):
    rng = np.random.default_rng(1)
    return [replay(rule, machine(rng, *arguments, **noise), budget)[0] for _ in range(trials)]


NOISES = [{}, {"drift": 0.25}, {"outliers": 0.1}, {"drift": 0.25, "outliers": 0.1}]


@pytest.mark.parametrize("noise", NOISES, ids=str)
def test_equal_code_raises_no_alarm(noise):
    found = readings(300, **noise)
    assert found.count("regressed") == 0
    assert found.count("unchanged") >= 295


@pytest.mark.parametrize("noise", NOISES, ids=str)
def test_five_percent_is_caught_and_its_inverse_is_an_improvement(noise):
    assert readings(150, 5, **noise).count("regressed") >= 135
    assert readings(50, -10, **noise).count("improved") == 50


def test_a_slowdown_at_the_margin_is_hardly_ever_called_unchanged():
    assert readings(300, RULE.margin, drift=0.25, outliers=0.1).count("unchanged") <= 1


def test_intervals_hold_at_every_look_at_once():
    rng = np.random.default_rng(2)
    rule, misses = Rule(threshold=1000, comparisons=1), 0
    for _ in range(300):
        rounds = machine(rng, 4, drift=0.25, outliers=0.1)
        changes = (rule.look(rounds[:count]).change for count in LOOKS)
        misses += any(not change.low <= 4 <= change.high for change in changes)
    assert misses <= 0.05 * 300


def test_hopeless_noise_is_undecided_and_not_a_pass():
    assert set(readings(50, spread=0.5, budget=30)) == {"undecided"}


def test_stalls_that_miss_most_slices_are_caught():
    assert set(readings(30, stall=1.0, outliers=0.05)) == {"regressed"}


def test_more_comparisons_lower_the_lower_end_and_rounds_between_looks_do_not_count():
    rounds = machine(np.random.default_rng(3))
    few, many = (Rule(3, count).look(rounds[:30]).change for count in (1, 100))
    assert many.low < few.low < few.value == many.value < few.high == many.high
    assert RULE.look(rounds[:41]).change == RULE.look(rounds[:30]).change


@pytest.mark.parametrize(("count", "tail"), [(6, 0.025), (16, 0.001), (30, 0.0003)])
def test_the_interval_inverts_scipys_exact_test(count, tail):
    logs = np.random.default_rng(count).standard_t(3, count) / 20
    low = math.log1p(estimate_change(logs, tail).low / 100)
    outside, inside = (
        wilcoxon(logs - at, alternative="greater", method="exact").pvalue
        for at in (low - 1e-9, low + 1e-9)
    )
    assert outside <= tail < inside


def test_the_approximation_for_many_rounds_errs_a_little_wide():
    logs = np.random.default_rng(5).standard_t(3, 221) / 20
    low = math.log1p(estimate_change(logs, 0.001).low / 100)
    assert 0.0008 < wilcoxon(logs - low, alternative="greater", method="exact").pvalue <= 0.001


def test_too_few_rounds_give_no_bounds():
    change = estimate_change(np.full(5, 0.5), 0.025)
    assert (change.low, change.high) == (-100, math.inf)


def test_a_forecast_tells_a_quiet_machine_from_a_noisy_one():
    rng = np.random.default_rng(4)
    quiet, noisy = ([machine(rng, spread=spread)] for spread in (0.005, 0.15))
    assert forecast(quiet, 3, budget=60).is_usable
    assert forecast(quiet, 3, budget=60).smallest_caught == 3.75
    assert not forecast(noisy, 3, budget=60).is_usable


def test_no_alarm_in_a_hundred_runs_bounds_the_rate_at_three_percent():
    assert rate_at_most(0, 100) == pytest.approx(0.0295, abs=1e-4)
