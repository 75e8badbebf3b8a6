"""What `--base` and `--head` stand for. Nothing is built."""

import shutil
import subprocess

import pytest

from iobench.build.source import file_source
from iobench.gate.git import Repository
from iobench.gate.sides import resolve_sides
from iobench_analysis.errors import InputError

PACKAGE = {"build.zig": "", "src/rt.zig": "old"}
PLUG = {"iobench/rt.toml": '[packages.rt]\npath = ".."\n', "iobench/rt.zig": "old adapter"}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IOBENCH_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def sides(monkeypatch):
    def resolve(folder, base, head=".", *values):
        monkeypatch.chdir(folder)
        return resolve_sides(base, head, values, None, values_given=bool(values))

    return resolve


def contents(side):
    (runtime,) = side.sources
    return runtime.adapter.read_text(), (runtime.packages[0].path / "src/rt.zig").read_text()


def test_each_side_has_its_own_code_and_adapter(new_repository, sides):
    repository = new_repository().commit(PACKAGE | PLUG)
    (repository.root / "src/rt.zig").write_text("new")
    (repository.root / "iobench/rt.zig").write_text("new adapter")
    (repository.root / "build.zig").touch()  # `git status` would refresh the index for this.
    index = (repository.root / ".git/index").read_bytes()
    base, head = sides(repository.root / "src", "main")
    assert (repository.root / ".git/index").read_bytes() == index
    assert contents(base) == ("old adapter", "old")
    assert contents(head) == ("new adapter", "new")
    assert head.side.commit == f"{base.side.commit}-dirty"


def test_a_base_from_before_the_manifest_borrows_it(new_repository, sides):
    repository = new_repository().commit(PACKAGE, "before").commit(PLUG | {"src/rt.zig": "new"})
    base, _ = sides(repository.root, "before", "HEAD")
    assert contents(base) == ("old adapter", "old")
    assert "the working tree's is used" in base.notes[0]


def test_an_absolute_path_does_not_lead_base_into_the_working_tree(new_repository, sides):
    repository = new_repository()
    manifest = f'[packages.rt]\npath = "{repository.root}"\n'
    repository.commit(PACKAGE | PLUG | {"iobench/rt.toml": manifest})
    (repository.root / "src/rt.zig").write_text("new")
    assert contents(sides(repository.root, "main")[0])[1] == "old"


def test_a_dependency_outside_the_repository_is_still_found(new_repository, tmp_path):
    zon = '.{ .a = .{ .path = "../../far" }, .b = .{ .path = "../near" } }'
    repository = new_repository().commit({"lib/build.zig.zon": zon})
    lib = Repository(repository.root).export("HEAD") / "lib"
    far, near = (lib / "build.zig.zon").read_text().split('"')[1::2]
    assert ((lib / far).resolve(), near) == (tmp_path / "far", "../near")


def test_an_export_is_whole(new_repository):
    inner = new_repository("inner").commit({"a": "pinned"})
    outer = new_repository().commit({".gitattributes": "b export-ignore", "b": "b", "far/c": "c"})
    outer.git("submodule", "add", str(inner.root), "sub")
    outer.commit({})
    (outer.root / "sub/a").write_text("changed")
    outer.git("sparse-checkout", "set", "near")
    tree = Repository(outer.root).export(outer.git("rev-parse", "HEAD"))
    assert [(tree / name).read_text() for name in ("b", "far/c", "sub/a")] == ["b", "c", "pinned"]


@pytest.mark.parametrize(
    ("base", "values", "message"),
    [
        ("mian", [], "The nearest ref is 'main'"),
        ("--all", [], "neither a git ref nor a runtime"),
        ("", [], "neither a git ref nor a runtime"),
        ("HEAD:build.zig", [], "does not exist"),
        ("coro", [], "both a git ref and a runtime"),
        ("main", ["threaded"], "No part of the runtime 'threaded' lies in the repository"),
        ("runtime:coro", ["iobench/rt.toml", "iobench/other.zig"], "cannot be paired"),
    ],
)
def test_what_cannot_be_compared_is_refused(new_repository, sides, base, values, message):
    repository = new_repository().commit(PACKAGE | PLUG | {"iobench/other.zig": ""}, "coro")
    with pytest.raises(InputError, match=message):
        sides(repository.root, base, ".", *values)


def test_outside_a_repository_only_runtimes_work(tmp_path, sides):
    base, head = sides(tmp_path, "threaded", "coro@0.17.1")
    assert (base.sources[0].name, head.sources[0].name) == ("threaded", "coro@0.17.1")
    with pytest.raises(InputError, match="needs git"):
        sides(tmp_path, "main")


@pytest.mark.parametrize(("base", "then"), [("origin/old", "FETCH_HEAD"), ("HEAD~1", "HEAD~1")])
def test_a_shallow_clone_is_told_a_fetch_that_works(new_repository, sides, tmp_path, base, then):
    origin = new_repository().commit(PACKAGE | PLUG)
    origin.git("branch", "old")
    origin.commit({"src/rt.zig": "new"})
    clone = tmp_path / "clone"
    origin.git("clone", "--depth=1", origin.root.as_uri(), str(clone))
    with pytest.raises(InputError, match="shallow") as raised:
        sides(clone, base)
    advice = str(raised.value).split("`")[1]
    subprocess.run(advice.split(), cwd=clone, check=True, capture_output=True)
    assert contents(sides(clone, then)[0])[1] == "old"


def test_an_export_gets_a_submodule_that_was_initialised_later(new_repository):
    inner, outer = new_repository("inner").commit({"a": "pinned"}), new_repository()
    outer.git("submodule", "add", str(inner.root), "sub")
    outer.commit({}).git("submodule", "deinit", "--force", "sub")
    assert not (Repository(outer.root).export("HEAD") / "sub/a").exists()
    outer.git("submodule", "update", "--init")
    assert (Repository(outer.root).export("HEAD") / "sub/a").read_text() == "pinned"


def test_no_path_in_an_export_leads_back_to_the_working_tree(new_repository, tmp_path):
    repository = new_repository()
    root = repository.root
    (tmp_path / "far").write_text("outside")
    links = {"absolute": root / "src/rt.zig", "around": "../repository/src/rt.zig", "out": "../far"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    repository.commit(PACKAGE | {"build.zig.zon": '.{ .path = "../repository/src" }'})
    (root / "src/rt.zig").write_text("new")
    tree = Repository(root).export("HEAD")
    assert [(tree / name).read_text() for name in links] == ["old", "old", "outside"]
    assert (tree / "build.zig.zon").read_text() == '.{ .path = "src" }'


@pytest.mark.parametrize(
    ("scenario", "imported"),
    [
        ("repository/own.zig", "src/rt.zig"),
        ("repository/src/own.zig", "rt.zig"),
        ("repository/bench/own.zig", "src/rt.zig"),
        ("own.zig", "repository/src/rt.zig"),
        ("outside/own.zig", "src/rt.zig"),
    ],
)
def test_only_a_scenarios_own_file_is_shared(new_repository, sides, tmp_path, scenario, imported):
    repository = new_repository().commit(PACKAGE | PLUG)
    for folder, target in (("repository/bench", "../src"), ("outside", "../repository/src")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "src").symlink_to(target)
    (file := tmp_path / scenario).write_text("old scenario")
    repository.commit({})
    file.write_text("new scenario")
    (repository.root / "src/rt.zig").write_text("new")
    built = [side.scenario(file_source(file)).file for side in sides(repository.root, "main")]
    assert [each.read_text() for each in built] == ["new scenario"] * 2
    assert [(each.resolve().parent / imported).read_text() for each in built] == ["old", "new"]


def test_a_borrowed_adapter_imports_the_commits_files(new_repository, sides):
    plug = {"rt.toml": '[packages.rt]\npath = "."\n', "rt.zig": "adapter", "src/rt.zig": "new"}
    repository = new_repository().commit(PACKAGE, "before").commit(plug)
    (runtime,) = sides(repository.root, "before", ".", "rt.toml")[0].sources
    assert (runtime.adapter.parent / "src/rt.zig").read_text() == "old"


def test_git_gets_no_new_option_and_explains_its_failures(
    new_repository, sides, tmp_path, monkeypatch
):
    """`rev-parse` knows --end-of-options only since git 2.30."""
    repository = new_repository().commit(PACKAGE | PLUG)
    (git := tmp_path / "bin/git").parent.mkdir()
    git.write_text(f"""#!/bin/sh
        case "$*" in
            *--end-of-options*) exit 128 ;;
            *damaged*) echo 'fatal: bad object' >&2; exit 128 ;;
        esac
        exec {shutil.which("git")} "$@"
    """)
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(git.parent), prepend=":")
    assert contents(sides(repository.root, "main")[0])[1] == "old"
    with pytest.raises(InputError, match="fatal: bad object"):
        sides(repository.root, "damaged")
