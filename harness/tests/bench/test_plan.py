"""Which workloads a preset runs, for how many rounds, and within which budget."""

import resource

import pytest

from iobench.host import limits
from iobench.measure.catalog import Catalog
from iobench.measure.plan import plan
from iobench.measure.presets import PRESETS
from iobench.measure.sweeps import read_held, sweep_params
from iobench.measure.workload import Settings
from iobench.process.budget import Budget
from iobench.process.supervisor import Supervisor


@pytest.fixture(scope="module")
def catalog():
    with Supervisor() as supervisor:
        yield Catalog.load(supervisor, [])


def spelled(catalog, name, preset, *assignments):
    (scenario,) = catalog.select([name])
    held, one = read_held(assignments, [scenario]), {"threads": ["1"]}
    workloads = sweep_params(scenario, preset, held | one)
    return [scenario.spell(params).removesuffix(" threads=1") for params in workloads]


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_has_the_published_sizes(catalog, preset):
    assert {"sleep tasks=10k duration=10s", "sleep tasks=50k duration=10s"} <= set(
        spelled(catalog, "sleep", preset)
    )
    assert {f"portscan ports=1k delay=5ms mode={mode}" for mode in ("loop", "concurrent")} <= set(
        spelled(catalog, "portscan", preset)
    )
    assert "coroutines count=1M" in spelled(catalog, "coroutines", preset)
    first_read = spelled(catalog, "file-read", preset)[0]
    assert "block=512K depth=64 pattern=sequential cache=direct iopoll=auto" in first_read


def test_standard_runs_tasks_and_servers_at_one_thread_and_at_several(catalog, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: set(range(8)))
    for scenario in catalog.scenarios:
        counts = {params.get("threads") for params in sweep_params(scenario, "standard", {})}
        if scenario.group in ("tasks", "servers") and not scenario.own_api:
            assert {1, 4} <= counts, scenario.name
        elif scenario.fio or scenario.own_api:
            assert counts == {None}, scenario.name


def test_an_optional_parameter_appears_only_where_it_is_named(catalog):
    assert spelled(catalog, "echo", "quick")[0] == "echo connections=1 bytes=64 client=inside"
    assert spelled(catalog, "pingpong", "quick", "pairs=1") == ["pingpong pairs=1"]


def test_scenarios_that_share_a_key_accept_the_same_values(catalog):
    """`--param` sets the key in all of them, and one that refused the value would stop the run."""
    first = {}
    for scenario in catalog.scenarios:
        for param in scenario.params:
            accepted = param.unit, param.min, param.max, param.choices
            assert first.setdefault(param.name, accepted) == accepted, (scenario.name, param.name)


def test_a_given_key_is_held_while_the_others_are_swept(catalog):
    assert spelled(catalog, "sleep", "quick", "tasks=7") == [
        "sleep tasks=7 duration=1s",
        "sleep tasks=7 duration=10s",
    ]


def test_a_repeated_key_is_swept_and_equal_values_count_once(catalog):
    workloads = spelled(catalog, "spawn", "full", "batch=2k", "Batch = 5", "batch=2_000")
    assert workloads == ["spawn batch=2k", "spawn batch=5"]


@pytest.mark.parametrize(
    ("preset", "least_rounds", "most_s"), [("quick", 1, 275), ("standard", 3, 1020)]
)
def test_a_preset_fits_its_time(catalog, tmp_path, preset, least_rounds, most_s):
    workloads = plan(catalog, catalog.scenarios, {}, Settings(PRESETS[preset], 1, 0, tmp_path))
    assert min(workload.rounds for workload in workloads) >= least_rounds
    runtimes = [
        1 if workload.scenario.own_api else 3 + workload.scenario.fio for workload in workloads
    ]
    assert sum(n * p.rounds * p.sample_s for n, p in zip(runtimes, workloads, strict=True)) < most_s


def test_the_budget_follows_a_lowered_limit_and_cannot_be_raised():
    before = resource.getrlimit(resource.RLIMIT_NPROC)
    lowered = limits.user_threads() + 400
    resource.setrlimit(resource.RLIMIT_NPROC, (lowered, before[1]))
    try:
        budget = Budget.of_host(max_threads=10**6, max_memory_bytes=2**50)
    finally:
        resource.setrlimit(resource.RLIMIT_NPROC, before)
    assert budget.threads == pytest.approx(200, abs=50)
    assert f"the host's limit is {lowered} (ulimit -u)" in budget.stopped_at_threads(201)
    assert budget.memory_bytes < limits.physical_memory().maximum


def test_list_shows_runtimes_scenarios_and_defaults(iobench, catalog):
    done = iobench("list")
    assert done.returncode == 0, done.stderr
    for word in ("std-evented", "fio", "block=512K", *(each.name for each in catalog.scenarios)):
        assert word in done.stdout
