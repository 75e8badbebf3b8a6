import errno
import re
import subprocess
import sys

import pytest

from iobench.doctor import kernel, noise, probes
from iobench.doctor.check import Fine, Problem

TOPICS = {"Zig", "fio", "cache", "io_uring", "namespaces", "threads", "memory", "disk", "noise"}
TOPICS |= {"TMPDIR", "FUSE", "seccomp"}


def test_it_covers_every_topic_and_gives_each_warning_an_effect_and_a_fix(iobench, tmp_path):
    done = iobench("doctor")
    assert done.returncode == 0
    assert set(re.findall(r"^(?:ok|warning) +(\S+)", done.stdout, re.MULTILINE)) >= TOPICS
    warnings = len(re.findall(r"^warning", done.stdout, re.MULTILINE))
    assert done.stdout.count("As a result,") == done.stdout.count("To fix this,") == warnings
    assert not list(tmp_path.iterdir())


def test_a_broken_set_up_is_status_2_and_the_rest_is_still_reported(iobench, tmp_path):
    (tmp_path / "[red]").touch()
    env = {"IOBENCH_CACHE_DIR": str(tmp_path / "[red]/cache"), "COLUMNS": "400"}
    done = iobench("doctor", "--zig", "0.13.0", env=env)
    assert done.returncode == 2
    assert re.search(r"broken +Zig +Zig 0.13.0 is not supported", done.stdout)
    assert re.search(r"broken +cache .*\[red\]/cache is not writable", done.stdout)
    assert "io_uring" in done.stdout


def test_a_disk_that_is_memory_is_a_warning(iobench):
    assert re.search(
        r"warning +disk +/dev/shm: tmpfs", iobench("doctor", "--dir", "/dev/shm").stdout
    )


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "restrict_unprivileged_userns=0"),
        ("kernel/unprivileged_userns_clone", 0, "kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", 0, "user.max_user_namespaces=15000"),
    ],
)
def test_the_setting_that_denies_namespaces_is_named(tmp_path, setting, value, advice):
    path = tmp_path / setting
    path.parent.mkdir()
    path.write_text(f"{value}\n")
    problem = kernel.namespace_advice("Operation not permitted", tmp_path)
    assert re.fullmatch(rf"run: sudo sysctl \S*{advice}", problem.fix)
    assert "conformance cases are skipped" in problem.effect
    path.write_text(f"{1 - value}\n")
    assert "container" in kernel.namespace_advice("Operation not permitted", tmp_path).fix


@pytest.mark.parametrize(
    ("step", "code", "advice"),
    [
        ("namespace", errno.EPERM, "allow user namespaces"),
        ("device", errno.ENOENT, "modprobe fuse"),
        ("device", errno.EACCES, "chmod 666 /dev/fuse"),
        ("mount", errno.EACCES, "allow FUSE mounts"),
    ],
)
def test_each_obstacle_to_fuse_has_its_own_fix(tmp_path, step, code, advice):
    assert advice in kernel.fuse_advice(step, code, tmp_path).fix


def test_a_missing_fuse_device_is_found():
    if kernel.probe("fuse"):
        pytest.skip("this machine cannot mount a FUSE file system")
    hide = 'mount -t tmpfs none /dev && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", hide, "sh", sys.executable, probes.__file__, "fuse"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["device", str(errno.ENOENT)]


def test_a_sandbox_that_already_supervises_system_calls_is_found():
    if kernel.probe("seccomp"):
        pytest.skip("this machine cannot install a seccomp filter")
    twice = "from iobench.doctor.probes import main; main('seccomp'); main('seccomp')"
    done = subprocess.run([sys.executable, "-c", twice], capture_output=True, text=True, check=True)
    step, code = done.stdout.split()
    assert "outside the sandbox" in kernel.seccomp_advice(step, int(code)).fix
    assert "CONFIG_SECCOMP_FILTER" in kernel.seccomp_advice("filter", errno.EINVAL).fix


def test_load_and_stolen_time_are_measured():
    before = "cpu 10 0 10 100 0 0 0 0 0 0\ncpu0 1 2 3"
    (idle,) = noise.activity(before, "cpu 11 0 10 299 0 0 0 0 0 0", cores=4)
    assert idle == Fine("noise", "other programs keep 0.0 of 4 cores busy")
    busy, stolen = noise.activity(before, "cpu 90 0 30 170 10 0 0 20 0 0", cores=4)
    assert isinstance(busy, Problem)
    assert busy.found == "other programs keep 2.0 of 4 cores busy"
    assert stolen.found == "the hypervisor takes 10% of the CPU time"


def test_noisy_settings_are_found_and_quiet_ones_are_not(tmp_path):
    noisy_and_quiet = {
        "devices/system/cpu/cpu0/cpufreq/scaling_governor": ("powersave", "performance"),
        "devices/system/cpu/intel_pstate/no_turbo": ("0", "1"),
        "devices/system/cpu/cpufreq/boost": ("1", "0"),
        "devices/system/cpu/smt/active": ("1", "0"),
        "kernel/mm/transparent_hugepage/enabled": ("[always] madvise", "always [madvise]"),
        "class/power_supply/BAT0/status": ("Discharging", "Full"),
    }
    for name, (noisy, quiet) in noisy_and_quiet.items():
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(noisy + "\n")
        assert len(list(noise.settings(tmp_path))) == 1, name
        path.write_text(quiet + "\n")
        assert not list(noise.settings(tmp_path)), name


def test_a_terminal_without_unicode_gets_the_text_all_the_same(iobench, tmp_path):
    (tmp_path / "µ").mkdir()
    done = iobench("doctor", "--dir", "µ", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "?" in done.stdout
