"""What a steady scenario reports for each slice becomes one sample."""

from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("disk")


@pytest.fixture(scope="module")
def ran(bench, folder):
    options = "--runtime threaded --rounds 2 --threads 1 --dir"
    ran = bench(options, folder, "--scenario", Path(__file__).with_name("counter.zig"))
    assert ran.outcomes("threaded") == ["ok", "ok"], ran.output
    return ran


def test_bytes_cover_the_same_slices_as_the_time(ran):
    metrics = ran.samples[0].metrics
    assert (metrics["ops"], metrics["bytes"]) == (120, 120 * 4096)


def test_each_metric_combines_by_its_rule(ran):
    expected = {"total": 156, "least": 2, "most": 24, "usual": 13, "final": 2}
    expected |= {"peak_level": 24, "undeclared": 2, "constant": 5}
    assert {name: ran.samples[0].metrics[name] for name in expected} == expected
    assert ran.run.scenarios["mutex"].metrics == {"total": "all together"}


def test_a_metric_that_varies_without_a_rule_is_pointed_out(ran):
    remark = ran.samples[0].message
    assert remark.startswith("undeclared is the last slice's value.")
    assert remark.count("last slice") == 1


def test_a_users_scenario_hides_a_built_in_one_of_its_name(ran):
    assert ran.run.scenarios["mutex"].spec.endswith("counter.zig")


def test_each_worker_gets_an_empty_folder_which_is_then_removed(ran, folder):
    assert len(ran.samples) == 2  # The second would have found the first one's file.
    assert list(folder.iterdir()) == []


def test_the_worker_sees_one_core(ran):
    assert [each.metrics["cpus"] for each in ran.samples] == [1, 1]
