"""What a `--runtime` value and a `--zig` value may be. Nothing here builds."""

import subprocess

import pytest

from iobench.build.selection import built_in_runtimes, select_runtimes
from iobench.build.toolchain import Toolchain
from iobench_analysis.errors import InputError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("mine.zig", "other/mine.zig", "threaded.zig", "fio.zig", "v@2/at@1.0.zig"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "mine.toml").write_text('zig = "0.17.1"')
    return tmp_path


def fake_zig(folder, script):
    path = folder / "zig"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_every_built_in_runtime_is_described():
    described = built_in_runtimes()
    assert set(described) >= {"threaded", "std-evented", "evented", "evented-epoll", "coro"}
    assert all(described.values())


@pytest.mark.parametrize(
    ("value", "zig", "name", "version"),
    [
        ("coro", None, "coro", "0.16.0"),
        ("Coro", "0.17.1", "coro", "0.17.1"),
        ("coro@0.17.1", None, "coro@0.17.1", "0.17.1"),
        ("coro@0.16", "0.17.1", "coro@0.16.0", "0.16.0"),
        ("other/mine.zig@v0.17.1", None, "mine@0.17.1", "0.17.1"),
        ("v@2/at@1.0.zig", None, "at@1.0", "0.16.0"),
        ("mine.toml", None, "mine", "0.17.1"),
        ("mine.toml", "0.16.0", "mine", "0.16.0"),
        ("mine.toml@0.16.0", None, "mine@0.16.0", "0.16.0"),
    ],
)
def test_name_and_compiler(value, zig, name, version):
    (runtime,) = select_runtimes([value], zig)
    assert (runtime.name, runtime.toolchain) == (name, Toolchain(version))


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        (["eventd"], "The nearest is 'evented'"),
        (["fi0"], "The nearest is 'fio'"),
        ([""], "There is no runtime ''"),
        (["x" * 5000 + ".zig"], "does not exist"),
        (["gone.zig"], "adapter gone.zig does not exist"),
        (["gone.toml"], "manifest gone.toml does not exist"),
        (["other"], "is a folder"),
        (["coro@0.15.2"], "Zig 0.15.2 is not supported: iobench needs Zig 0.16 or later"),
        (["coro@0.18.0-dev.1+abc"], "is a development build.*give its path with --zig"),
        (["coro@master"], "'master' is not a Zig version"),
        (["coro", "coro"], "'coro' is given twice"),
        (["mine.zig", "other/mine.zig"], "Two runtimes are named 'mine': 'mine.zig' and 'other/"),
        (["threaded", "threaded.zig"], "Two runtimes are named 'threaded'"),
        (["fio.zig"], "Two runtimes are named 'fio'"),
    ],
)
def test_bad_values_are_named(values, complaint):
    with pytest.raises(InputError, match=complaint):
        select_runtimes(values, also_known=["fio"])


@pytest.mark.parametrize(
    ("choice", "version"),
    [("0.16", "0.16.0"), ("0.17", "0.17.1"), ("v0.16.3", "0.16.3"), ("1.0", "1.0.0")],
)
def test_any_release_from_0_16_on_is_accepted_with_a_warning_if_untested(choice, version, capsys):
    runtimes = select_runtimes([f"coro@{choice}", f"threaded@{choice}"])
    assert {runtime.toolchain for runtime in runtimes} == {Toolchain(version)}
    warnings = capsys.readouterr().err.count(f"untested with Zig {version}")
    assert warnings == (version not in ("0.16.0", "0.17.1"))


def test_a_zig_that_cannot_compile_iobench_is_not_blamed_on_the_runtime(iobench, folder):
    script = """[ "$1" = version ] && exec echo 0.99.0-dev.1+abc
    echo "run.zig:1:1: error: no member named 'Io'" >&2; exit 1"""
    done = iobench("conform", "--runtime", "mine.zig", "--zig", fake_zig(folder, script))
    assert done.returncode == 2
    assert "untested with Zig 0.99.0-dev.1+abc" in done.stderr
    assert "iobench itself does not compile" in done.stderr
    assert "no member named 'Io'" in done.stderr


def test_a_compiler_is_named_by_its_path_or_its_folder():
    zig = Toolchain("0.16.0").executable()
    for choice in (zig, zig.parent):
        (runtime,) = select_runtimes(["threaded"], str(choice))
        assert runtime.toolchain == Toolchain("0.16.0", zig)


@pytest.mark.parametrize(
    ("script", "complaint"),
    [("echo 0.14.1", "is Zig 0.14.1, which is not supported"), ("exit 1", "not a Zig compiler")],
)
def test_another_program_is_refused_as_a_compiler(folder, script, complaint):
    with pytest.raises(InputError, match=complaint):
        select_runtimes(["threaded"], str(fake_zig(folder, script)))


@pytest.mark.parametrize(("zig", "complaint"), [("nowhere/zig", "neither"), ("mine.zig", "Cannot")])
def test_a_path_that_is_no_program_is_refused_as_a_compiler(zig, complaint):
    with pytest.raises(InputError, match=complaint):
        select_runtimes(["threaded"], zig)


def test_a_failed_install_of_zig_says_why_and_does_not_count_as_installed(folder, monkeypatch):
    monkeypatch.setenv("IOBENCH_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(InputError, match=r"(?s)Cannot install Zig 0\.17\.1.*ziglang.*--zig PATH"):
        Toolchain("0.17.1").executable()
    assert Toolchain("0.17.1").installed() is None


def test_the_commit_is_that_of_the_adapters_repository(folder):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], text=True)

    tracked, untracked = select_runtimes(["mine.zig", "v@2/at@1.0.zig"])
    assert tracked.commit() is None
    git("init", "--quiet")
    git("add", "mine.zig")
    git("commit", "--quiet", "--no-gpg-sign", "--message", "Add an adapter")
    head = git("rev-parse", "HEAD")[:12]
    assert (tracked.commit(), untracked.commit()) == (head, None)
    (folder / "mine.zig").write_text("// changed")
    assert tracked.commit() == f"{head}-dirty"


def test_an_adapter_declares_only_its_own_public_constants(tmp_path):
    adapter = tmp_path / "mine.zig"
    adapter.write_bytes(b"// pub const a = 1;\r\nconst b = 1;\r\npub const cd = 1; // \xff\r\n")
    (runtime,) = select_runtimes([str(adapter)])
    assert [name for name in ("a", "b", "c", "cd") if runtime.declares(name)] == ["cd"]
    adapter.unlink()  # As in a commit from before it was written.
    assert not runtime.declares("cd")
