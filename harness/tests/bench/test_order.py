"""A workload's rounds are spread over the run."""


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
