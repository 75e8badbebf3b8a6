"""Whether a published experiment counts as reproduced."""

import pytest

SLEEP = {"tasks": 10_000, "duration": 10**10}
FILE = {"block": 2**19, "depth": 64, "pattern": "sequential", "cache": "direct"}


@pytest.mark.parametrize(
    ("threaded", "row"),
    [
        (20e9, "| 1.91× | 2.00×<br>2.00–2.00 | **reproduced** |"),
        (10.4e9, "| 1.91× | 1.04×<br>1.04–1.04 | **not reproduced** |"),
        (50e9, "| 1.91× | 5.00×<br>5.00–5.00 | **same direction, but another size** |"),
    ],
)
def test_the_two_ratios_stand_side_by_side_with_a_verdict(threaded, row, records, pages):
    records.run().timed("zio", "sleep", records.near(10e9), SLEEP)
    records.timed("threaded", "sleep", records.near(threaded), SLEEP, cpu_ns=9e8)
    page = pages()["published"]
    assert f"Threaded's time over zio's, with 10,000 tasks {row}" in page
    assert "It used 12.40 s of CPU time in the source, and 900 ms here." in page


def test_a_peer_that_stops_at_50_000_tasks_does_not_reproduce_it(records, pages):
    crowd = SLEEP | {"tasks": 50_000}
    records.run().sample("threaded", "sleep", crowd, outcome="limit")
    records.sample("zio", "sleep", crowd, outcome="limit", message="out of mappings")
    page = pages()["published"]
    assert "threaded hit a limit, and zio hit a limit | **not reproduced**" in page
    assert "zio stopped: out of mappings" in page


def test_rounds_that_could_mean_anything_reproduce_nothing(records, pages):
    records.run(scenarios={"file-read": {"headline": "bytes_per_s"}})
    records.timed("fio", "file-read", [100] * 6, FILE, bytes=1000)
    records.timed("direct", "file-read", [50, 200, 70, 160, 100, 110], FILE, bytes=1000)
    assert "**too noisy to tell**" in pages()["published"]


def test_another_size_is_not_judged(records, pages):
    records.run()
    for name in ("threaded", "evented"):
        records.timed(name, "sleep", records.near(1e9), {"tasks": 100, "duration": 10**9})
    assert "Not judged" in pages()["published"]
