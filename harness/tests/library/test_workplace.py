"""A test finds the library's files in its copy, and nothing that it does there reaches them."""

import os
import random
import shutil
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from iobench.fixtures import originals
from iobench.fixtures.originals import list_originals
from iobench.fixtures.workplace import Workplace
from iobench_analysis.errors import InputError

VANDAL = """const std = @import("std");
test "writes" {
    for ([_][]const u8{ "tests/data/new", ".git/new", "zig-pkg/new", "large" }) |name|
        try std.Io.Dir.cwd().writeFile(std.testing.io, .{ .sub_path = name, .data = "x" });
}
"""


def state(folder):
    def of(path):
        mode = path.lstat().st_mode
        return mode, path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path.relative_to(folder): of(path) for path in folder.rglob("*")}


def git(folder, *arguments):
    settings = ["user.name=A", "user.email=a@example.invalid", "protocol.file.allow=always"]
    options = [word for each in settings for word in ("-c", each)]
    subprocess.run(["git", "-C", folder, *options, *arguments], check=True, capture_output=True)


@pytest.fixture
def library(tmp_path):
    for name in ("data", "tests", ".git", "zig-pkg", ".zig-cache"):
        (tmp_path / "home/library" / name).mkdir(parents=True)
    (tmp_path / "home/library/tests/data").symlink_to("../data")
    return tmp_path / "home/library"


@pytest.fixture
def copy_of(tmp_path):
    def copy_of(folder, replaced=None):
        place = Workplace(tmp_path / "scratch")
        place.reset(list_originals([folder], replaced or {}, []))
        return place, Path(place.translated(str(folder)))

    return copy_of


@pytest.mark.full
def test_the_command_changes_nothing_even_in_a_large_folder(run, library):
    (library / "vandal.zig").write_text(VANDAL)
    with (library / "large").open("wb") as large:
        large.truncate(257 * 2**20)
    before = {path: path.lstat().st_size for path in library.rglob("*")}
    done = run("vandal.zig", on=["threaded", "coro"], cwd=library)
    assert done.returncode == 0, done.shown
    assert {path: path.lstat().st_size for path in library.rglob("*")} == before


def test_every_link_reads_the_same_and_writes_to_the_copy(library, copy_of, tmp_path):
    (library / "data/file").write_text("inside")
    (library.parent / "shared").write_text("outside")
    (library.parent / "hop").symlink_to("shared")
    links = {
        "near": "data/file",
        "through": "tests/data/file",
        "absolute": library / "data/file",
        "around": "../library/data/file",
        "over-the-top": "../" * 40 + str(library / "data/file"),
        "far": "../shared",
        "farther": "../hop",
    }
    for name, target in links.items():
        (library / name).symlink_to(target)
    (library / "dangling").symlink_to("../missing")
    (library / "device").symlink_to("/dev/null")
    os.mkfifo(library / "pipe")
    (installed := tmp_path / "home/installed").mkdir()
    (installed / "tool").write_text("built")
    before = state(library.parent)
    _, copy = copy_of(library, {library / "zig-out": installed})
    for name in links:
        assert (copy / name).read_text() == (library / name).read_text(), name
    assert (copy / "zig-out/tool").read_text() == "built"
    for name in (*links, "dangling", "zig-out/tool"):
        (copy / name).write_text("changed")
    assert state(library.parent) == before
    assert (copy / "device").is_char_device()
    assert stat.S_ISFIFO((copy / "pipe").lstat().st_mode)
    assert not (copy / ".zig-cache").exists()


@pytest.mark.parametrize("order", [1, -1])
def test_a_link_through_another_link_outside(library, tmp_path, order):
    (library.parent / "real").mkdir()
    (library.parent / "real/file").write_text("outside")
    (library.parent / "alias").symlink_to("real")
    (library / "data/file").symlink_to("../../alias/file")
    (library / "tests/folder").symlink_to("../../alias")
    place = Workplace(tmp_path / "scratch")
    place.reset(list_originals([library / "data", library / "tests"][::order], {}, []))
    for name in ("data/file", "tests/folder/file"):
        assert Path(place.translated(str(library / name))).read_text() == "outside"


@pytest.mark.parametrize("how", ["worktree add ../part", "submodule add ../library part"])
def test_git_in_the_copy_does_not_reach_the_repository(library, copy_of, how):
    git(library, "init")
    git(library, "commit", "--allow-empty", "--message=First")
    git(library, *how.replace("../library", str(library)).split())
    before = state(library.parent)
    _, copy = copy_of((library / how.split()[-1]).resolve())
    (copy / "new").touch()
    git(copy, "add", "new")
    git(copy, "commit", "--message=Second")
    assert state(library.parent) == before


def test_paths_in_a_variable_lead_to_the_copy(library, copy_of):
    place, copy = copy_of(library)
    given = f"{library}/data:/usr/bin:{library}-other:{library}"
    assert place.translated(given) == f"{copy}/data:/usr/bin:{library}-other:{copy}"
    assert place.translated("a=b") == "a=b"


def test_a_roll_back_undoes_any_changes(library, copy_of):
    def change(rng):
        path = copy.joinpath(*rng.choices(["data", "a", "b"], k=rng.randrange(1, 3)))
        with suppress(OSError):
            rng.choice(
                [
                    lambda: path.write_bytes(rng.randbytes(rng.randrange(1, 99))),
                    path.mkdir,
                    path.unlink,
                    lambda: shutil.rmtree(path),
                    lambda: path.symlink_to("nowhere/else"),
                    lambda: path.chmod(rng.choice([0o555, 0o700])),
                    lambda: path.rename(copy / "b"),
                ]
            )()

    place, copy = copy_of(library)
    fresh, rng = state(copy), random.Random(1)
    for _ in range(60):
        for _ in range(4):
            change(rng)
        place.checkpoint()
        kept = state(copy)
        for _ in range(8):
            change(rng)
        place.roll_back()
        assert state(copy) == kept
    place.reset(list_originals([library], {}, []))
    assert state(copy) == fresh


def test_a_folder_past_the_limit_is_refused(library, monkeypatch):
    monkeypatch.setattr(originals, "MOST_FILES", 3)
    with pytest.raises(InputError, match="at most 3 files"):
        list_originals([library], {}, [])
