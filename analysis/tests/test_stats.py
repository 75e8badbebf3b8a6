import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench_analysis.stats.changepoints import change_points
from iobench_analysis.stats.intervals import estimate_median, paired_ratio, unpaired_ratio

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
positive = st.floats(1e-3, 1e15)


def coverage(draw, rounds, truth, trials=2000):
    intervals = (estimate_median(list(draw(rounds))).interval for _ in range(trials))
    return sum(low <= truth <= high for low, high in intervals) / trials


@pytest.mark.parametrize(
    ("count", "ends"), [(6, (1, 6)), (9, (2, 8)), (15, (4, 12)), (20, (6, 15)), (100, (40, 61))]
)
def test_the_interval_lies_at_the_ranks_in_tables_of_the_sign_test(count, ends):
    assert estimate_median(range(1, count + 1)).interval == ends


def test_four_values_get_students_interval_on_their_logarithms():
    estimate = estimate_median([1, 1, math.e**2, math.e**2])
    low, high = estimate.interval
    assert math.log(high) == pytest.approx(1 + 3.182 / math.sqrt(3), abs=1e-3)
    assert math.log(low) == pytest.approx(1 - 3.182 / math.sqrt(3), abs=1e-3)
    assert not estimate.is_range


@pytest.mark.parametrize(("rounds", "share"), [(2, 0.5), (3, 0.75)])
def test_two_or_three_values_get_their_range_which_is_no_95_percent_interval(rounds, share):
    estimate = estimate_median([1.0, 1.3, 1.1][:rounds])
    assert (estimate.interval, estimate.is_range) == ((1.0, 1.3), True)
    random = np.random.default_rng(rounds)
    held = coverage(lambda n: 100 * random.lognormal(0, 0.2, n), rounds, 100)
    assert held == pytest.approx(share, abs=0.03)


def test_a_ratio_with_a_range_on_one_side_spans_all_values_of_both():
    ratio = unpaired_ratio([90, 100, 110], range(1, 10))
    assert (ratio.value, ratio.interval, ratio.is_range) == (20, (10, 110), True)


def test_one_value_has_no_interval():
    assert estimate_median([5]).interval is None


@pytest.mark.parametrize("rounds", [4, 5, 6, 8, 15])
def test_intervals_hold_the_true_median_95_times_in_100(rounds):
    random = np.random.default_rng(rounds)
    assert coverage(lambda n: 100 * random.lognormal(0, 0.2, n), rounds, 100) >= 0.935


@pytest.mark.parametrize("rounds", [6, 15])
def test_from_six_rounds_that_holds_for_lopsided_noise_too(rounds):
    random = np.random.default_rng(rounds)
    assert coverage(lambda n: 1 + random.pareto(1, n), rounds, 2) >= 0.935


def test_pairing_finds_a_small_difference_under_large_drift():
    random = np.random.default_rng(1)
    drift = random.lognormal(0, 0.3, 15)
    slow, fast = (list(drift * level * random.lognormal(0, 0.01, 15)) for level in (1.05, 1))
    low, high = paired_ratio(slow, fast).interval
    assert 1 < low < 1.05 < high
    assert unpaired_ratio(slow, fast).interval[0] < 1


@seeded
@given(st.lists(st.floats(-1e15, 1e15), min_size=2, max_size=30))
def test_the_interval_is_finite_and_holds_the_median(values):
    estimate = estimate_median(values)
    low, high = estimate.interval
    assert -math.inf < low <= estimate.value <= high < math.inf


@seeded
@given(st.lists(st.tuples(positive, positive), min_size=2, max_size=20))
def test_swapping_the_sides_inverts_the_ratio(pairs):
    a, b = zip(*pairs, strict=True)
    forward, backward = paired_ratio(a, b), paired_ratio(b, a)
    assert forward.value * backward.value == pytest.approx(1)
    assert forward.interval[0] * backward.interval[1] == pytest.approx(1)


def noisy(levels, seed, noise=0.02):
    return list(np.array(levels) * np.random.default_rng(seed).lognormal(0, noise, len(levels)))


def test_steps_are_found_where_they_are():
    levels = [100] * 10 + [120] * 8 + [90] * 12
    assert sum(change_points(noisy(levels, seed)) == [10, 18] for seed in range(100)) >= 95


@pytest.mark.parametrize("runs", [4, 8, 40])
def test_noise_alone_rarely_gives_a_change_point(runs):
    assert sum(bool(change_points(noisy([100] * runs, seed, 0.1))) for seed in range(300)) <= 6


def test_an_outlier_and_a_negligible_step_are_no_change_points():
    assert change_points(noisy([100] * 8 + [200] + [100] * 8, seed=0)) == []
    assert change_points([100] * 8 + [101] * 8) == []
    assert change_points([100, 100, 150, 150]) == [2]
