"""The cache keeps to its limit, and no run loses what it is using."""

import os
import subprocess
import sys

import pytest

from iobench.build.cache import cached_folder
from iobench.build.cache_use import remembered_while_held, using_cache

MIB = 2**20
HOLDER = """
import sys
from iobench.build.cache import cached_folder
print(cached_folder("trees/held", lambda new: (new / "file").write_bytes(bytes(2**20))), flush=True)
sys.stdin.read()
"""
CHURNER = """
import random, sys
from iobench.build.cache import cached_folder
from iobench.build.cache_use import using_cache
choose = random.Random(sys.argv[1]).choice
for _ in range(150):
    with using_cache():
        folder = cached_folder(f"trees/{choose('abc')}", lambda new: (new / "f").write_text("x"))
        assert [(folder / "f").read_text() for _ in range(20)] == ["x"] * 20
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IOBENCH_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("IOBENCH_CACHE_LIMIT", "2.5M")
    return tmp_path


def use(name, size=MIB):
    with using_cache():
        folder = cached_folder(f"trees/{name}", lambda _: None)
        (folder / "grown").write_bytes(os.urandom(size))


def entries(cache):
    return {path.name.partition(".")[0] for path in (cache / "trees").iterdir()}


def test_what_was_used_least_recently_goes_and_nothing_else(cache):
    kept = [cache / "gates/run.jsonl", cache / "projects/the users own/file"]
    for path in kept:
        path.parent.mkdir(parents=True)
        path.write_bytes(bytes(3 * MIB))
    for second, name in enumerate("aba"):
        use(name)
        os.utime(cache / f"trees/{name}.used", (second, second))
    use("c")
    assert entries(cache) == {"a", "c"}
    use("c", 2 * MIB)
    assert entries(cache) == {"c"}
    assert all(path.exists() for path in kept)


def test_what_another_run_uses_stays_until_that_run_ends(cache):
    command = [sys.executable, "-c", HOLDER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        use("a")
        use("b")
        assert entries(cache) == {"held", "b"}
        holder.kill()
    use("c")
    assert entries(cache) == {"b", "c"}


def test_a_later_command_of_one_process_is_not_given_a_path_that_was_pruned(cache):
    builds = []

    @remembered_while_held
    def program(name):
        builds.append(name)
        return cached_folder(f"trees/{name}", lambda new: (new / "file").write_text("x")) / "file"

    for count in (1, 2):
        with using_cache():
            assert [program("client").read_text() for _ in range(3)] == ["x"] * 3
        assert len(builds) == count
        use("large", 3 * MIB)
        assert "client" not in entries(cache)


def test_runs_that_prune_all_the_time_do_not_disturb_each_other(cache, monkeypatch):
    monkeypatch.setenv("IOBENCH_CACHE_LIMIT", "0")
    runs = [subprocess.Popen([sys.executable, "-c", CHURNER, seed]) for seed in "123"]
    assert [run.wait() for run in runs] == [0, 0, 0]
    use("a")
    assert not entries(cache)


def test_a_command_prunes_what_it_built(cache, iobench):
    done = iobench("list", cwd=cache)
    assert done.returncode == 0, done.stderr
    assert sum(path.lstat().st_size for path in cache.rglob("*")) < 2.5 * MIB
    refused = iobench("list", env={"IOBENCH_CACHE_LIMIT": "lots"})
    assert (refused.returncode, "IOBENCH_CACHE_LIMIT=lots is not" in refused.stderr) == (2, True)


def test_pruning_outlasts_a_folder_that_another_run_removes(cache, monkeypatch):
    (scratch := cache / "scratch").mkdir()
    scandir = os.scandir

    def remove_and_scan(path):
        if str(path) == str(scratch):
            scratch.rmdir()
        return scandir(path)

    use("a", 2 * MIB)
    monkeypatch.setattr(os, "scandir", remove_and_scan)
    use("b")
    assert (scratch.exists(), entries(cache)) == (False, {"b"})
