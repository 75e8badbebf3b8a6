"""A workload's rounds are spread over the run, and keep clear of cores that have moved apart."""

import itertools
import os
import random

import pytest

from iobench.measure.catalog import Catalog
from iobench.measure.order import visits
from iobench.measure.plan import plan
from iobench.measure.presets import PRESETS
from iobench.measure.workload import Settings
from iobench.process.distance import distance_ns
from iobench.process.supervisor import Supervisor

NEAR, FAR = 40, 180
two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


@pytest.fixture(scope="module")
def standard(tmp_path_factory):
    with Supervisor() as supervisor:
        catalog = Catalog.load(supervisor, [])
        settings = Settings(PRESETS["standard"], folder=tmp_path_factory.mktemp("disk"))
        return plan(catalog, catalog.scenarios, {}, settings)


def run_on(workloads, distance_at):
    """The visits of a run on a host whose distance is a function of the seconds that passed."""
    taken, now_s = [], 0

    def measure(*_):
        return distance_at(now_s)

    for visit in visits(workloads, measure):
        taken.append(visit)
        workload = workloads[visit.index]
        now_s += 6 * workload.sample_s * (1 if workload.is_spread else workload.rounds)
    return taken


@two_cores
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("apart", "most"), [(0.3, 0.05), (0.5, 0.2)])
def test_few_later_rounds_meet_cores_that_are_apart(standard, seed, apart, most):
    """At half of the time, there is not enough other work to give way to."""
    chance = random.Random(seed)
    spells = [NEAR] * 9 + [FAR if chance.random() < apart else NEAR for _ in range(1000)]
    taken = run_on(standard, lambda now_s: spells[int(now_s / 20)])
    later = [each.distance_ns for each in taken if each.pairs and each.place]
    assert len(later) > 200
    assert later.count(FAR) < most * len(later)


@two_cores
@pytest.mark.parametrize("then", [NEAR, NEAR + 60, FAR])
def test_every_round_is_taken_in_its_order_whatever_the_host_does(standard, then):
    taken = run_on(standard, lambda now_s: NEAR if now_s < 60 else then)
    assert [each.index for each in taken[: len(standard)]] == [*range(len(standard))]
    for index, workload in enumerate(standard):
        places = [each.place for each in taken if each.index == index]
        assert len(places) == (workload.rounds if workload.is_spread else 1)
        assert all(a < b for a, b in itertools.pairwise(places))
    assert (taken == sorted(taken)) == (then != FAR)


@two_cores
def test_the_distance_is_recorded_where_work_crosses_cores(bench):
    allowed = os.sched_getaffinity(0)
    assert distance_ns(*sorted(allowed)[:2]) > 0
    assert os.sched_getaffinity(0) == allowed
    options = "--runtime threaded --rounds 2 --threads 1 --threads 2 --scenario spawn"
    ran = bench(f"{options} --param batch=1")
    found = sorted((s.params["threads"], "core_distance_ns" in s.details) for s in ran.samples)
    assert found == [(1, False), (1, False), (2, True), (2, True)]


def test_workloads_alternate_and_keep_their_calibration(bench):
    ran = bench("--runtime threaded --rounds 3 --scenario spawn --param batch=1 --param batch=2")
    taken = [(each.round, each.params["batch"]) for each in ran.samples]
    assert taken == [(0, 1), (0, 2), (1, 1), (1, 2), (2, 1), (2, 2)]
    assert len({each.metrics["ops"] for each in ran.samples if each.params["batch"] == 2}) == 1
    assert [ran.output.count(mark) for mark in ("[1/2]", "[2/2]")] == [1, 1]


def test_a_workload_with_fewer_rounds_is_spread_as_far(bench):
    ran = bench(
        "--runtime threaded --scenario spawn --scenario sleep "
        "--param batch=1 --param tasks=1 --param duration=600ms"
    )
    names = [each.scenario for each in ran.samples]
    assert (names.count("spawn"), names.count("sleep")) == (6, 3)
    assert all(names[start : start + 3].count("sleep") == 1 for start in (0, 3, 6))


def test_only_one_data_file_exists_at_a_time(bench, tmp_path):
    options = "--runtime threaded --rounds 2 --scenario file-read --param cache=warm"
    options += " --param block=4K --param depth=1 --param pattern=sequential"
    ran = bench(f"{options} --param size=64K --param size=128K --dir", tmp_path)
    taken = [(each.params["size"] >> 10, each.round, each.outcome) for each in ran.samples]
    assert taken == [(64, 0, "ok"), (64, 1, "ok"), (128, 0, "ok"), (128, 1, "ok")]
