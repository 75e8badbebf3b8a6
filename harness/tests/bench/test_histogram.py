"""Percentiles of histograms, against those of the durations themselves."""

from hypothesis import given, settings
from hypothesis import strategies as st

from iobench.process.histogram import Histogram, percentiles, typical_p99

BUCKETS = st.lists(st.tuples(st.integers(0, 2**40), st.integers(1, 700)), min_size=1, max_size=8)


@given(st.lists(BUCKETS, min_size=1, max_size=4))
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
def test_they_are_the_nearest_ranks_over_all_slices(slices):
    found = percentiles(Histogram(name="x", buckets=buckets) for buckets in slices)
    durations = sorted(ns for buckets in slices for ns, count in buckets for _ in range(count))
    for name, per_mille in {"x_p50_ns": 500, "x_p99_ns": 990, "x_p999_ns": 999}.items():
        assert found[name] == durations[-(-len(durations) * per_mille // 1000) - 1]


def test_names_stay_apart_and_an_empty_histogram_gives_nothing():
    histograms = [
        Histogram(name="a", buckets=[(10, 990), (20, 9), (30, 1)]),
        Histogram(name="b", buckets=[]),
    ]
    assert percentiles(histograms) == {"a_p50_ns": 10, "a_p99_ns": 10, "a_p999_ns": 20}


def test_the_typical_p99_survives_pauses_and_shows_a_delay_of_one_request_in_twenty():
    def slices(usual):
        paused = [Histogram(name="x", buckets=[(20, 100), (5000, 200)])] * 15
        return [*paused, *[Histogram(name="x", buckets=usual)] * 25]

    assert percentiles(slices([(20, 300)]))["x_p99_ns"] == 5000
    assert typical_p99(slices([(20, 300)])) == {"x_typical_p99_ns": 20}
    assert typical_p99(slices([(20, 285), (120, 15)])) == {"x_typical_p99_ns": 120}
    assert typical_p99([Histogram(name="x", buckets=[])]) == {}
