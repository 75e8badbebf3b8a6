"""The harness itself must favour no entrant of a file scenario."""

import time
from pathlib import Path

import pytest

from iobench.fixtures import fio
from iobench.fixtures.huge_pages import fio_gets_huge_pages
from iobench.host.kernel_files import read_setting
from iobench.host.machine import io_uring_problem
from iobench.process.supervisor import Child

pytestmark = pytest.mark.skipif(
    fio.version() is None or io_uring_problem() is not None, reason="needs fio and io_uring"
)

WARM = "--scenario file-read --param size=32M --param cache=warm --param block=512K --rounds 1"
HUGE_PAGES = read_setting("/sys/kernel/mm/transparent_hugepage/enabled")


def may_have_huge_pages(pid):
    return "THP_enabled:\t1" in Path(f"/proc/{pid}/status").read_text()


@pytest.mark.skipif("[madvise]" not in HUGE_PAGES, reason="huge pages are not given on request")
@pytest.mark.parametrize(
    ("script", "depth", "allowed"),
    [("", 64, True), ("unset GLIBC_TUNABLES", 64, False), ("unset GLIBC_TUNABLES", 2, True)],
)
def test_huge_pages_are_withheld_from_all_if_fio_cannot_have_them(
    bench, wrap_fio, tmp_path, monkeypatch, script, depth, allowed
):
    if not fio_gets_huge_pages():
        pytest.skip("this C library cannot ask for huge pages")
    seen = {}
    wait = Child.wait

    def note_and_wait(child, *arguments, **options):
        seen.setdefault(child.pid, may_have_huge_pages(child.pid))
        return wait(child, *arguments, **options)

    monkeypatch.setattr(Child, "wait", note_and_wait)
    fio_gets_huge_pages.cache_clear()
    try:
        options = f"--runtime threaded --runtime fio {WARM} --param depth={depth}"
        ran = bench(options, env=wrap_fio(tmp_path, script))
    finally:
        fio_gets_huge_pages.cache_clear()
    assert [each.outcome for each in ran.samples] == ["ok", "ok"]
    assert list(seen.values())[-2:] == [allowed, allowed]
    assert may_have_huge_pages("self")


def test_fio_keeps_the_users_own_tunables(bench, wrap_fio, tmp_path):
    script = f'echo "$GLIBC_TUNABLES" >"{tmp_path}/seen"'
    env = wrap_fio(tmp_path, script) | {"GLIBC_TUNABLES": "glibc.malloc.arena_max=4"}
    assert bench(f"--runtime fio {WARM}", env=env).outcomes("fio") == ["ok"]
    seen = (tmp_path / "seen").read_text().strip().split(":")
    assert seen == ["glibc.malloc.arena_max=4", "glibc.malloc.hugetlb=1"]


def test_a_running_entrant_is_seldom_looked_at(bench, wrap_fio, tmp_path, monkeypatch):
    running = tmp_path / "running"
    script = f'case "$*" in *--name=iobench*) touch "{running}"; sleep 1; rm "{running}";; esac'
    looks = []
    observe = Child.observe
    monkeypatch.setattr(Child, "observe", lambda c: (looks.append(running.exists()), observe(c)))
    assert bench(f"--runtime fio {WARM}", env=wrap_fio(tmp_path, script)).outcomes("fio") == ["ok"]
    assert 1 <= sum(looks) <= 25  # At the usual pace there would be nearly 100.


def test_the_others_rest_as_long_as_fio_does_by_itself(bench, monkeypatch):
    rests = []
    sleep = time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: (rests.append(seconds), sleep(seconds)))
    ran = bench(f"--runtime direct --runtime threaded --runtime fio {WARM}")
    assert [each.outcome for each in ran.samples] == ["ok"] * 3
    assert rests.count(0.1) == 2
