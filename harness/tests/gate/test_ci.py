"""What the CI script makes of the gate's exit status, and that no workflow pastes text."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from iobench.host.locations import zig_package_dir

ROOT = zig_package_dir()
STAND_IN = """#!/bin/bash
for word; do [[ $word != --markdown=* || -z $VERDICT ]] || echo '### V' >"${word#*=}"; done
exit "$STATUS"
"""
# Like the Python of setup-python, it does not start without its library. It is its own iobench.
SHARED_PYTHON = """#!/bin/bash
[[ :$LD_LIBRARY_PATH: == *:LIBRARIES:* ]] || exit 127
[[ $2 != venv ]] || { mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; cp "$0" "$3/bin/iobench"; }
for word; do [[ $word != --markdown=* ]] || echo '### V' >"${word#*=}"; done
[[ -z $IOBENCH_CACHE_DIR ]] ||
  echo "$0 $IOBENCH_CACHE_DIR $ZIG_GLOBAL_CACHE_DIR" >>"$RUNNER_TEMP/places"
echo "$@"
"""
FIRST_ON_NODE_24 = {
    "cache": 5,
    "checkout": 5,
    "setup-python": 6,
    "upload-artifact": 6,
    "download-artifact": 7,
    "upload-pages-artifact": 5,
    "deploy-pages": 5,
}

each_workflow = pytest.mark.parametrize(
    "path", [ROOT / "ci/action.yml", *ROOT.glob(".github/workflows/*.yml")], ids=lambda p: p.name
)


@pytest.mark.parametrize(
    ("status", "env", "expected"),
    [
        (0, {}, 0),
        (1, {}, 1),
        (2, {}, 2),
        (3, {}, 0),
        (3, {"GATE_UNDECIDED": "fail"}, 3),
        (1, {"GATE_SHARD": "1/2"}, 0),
        (2, {"GATE_SHARD": "1/2"}, 2),
        (1, {"GATE_SHARD": "1/2", "VERDICT": ""}, 2),
        (0, {"GATE_UNDECIDED": "maybe"}, 2),
        (0, {"GATE_SHARD": "../1/2"}, 2),
        (0, {"GATE_BASE": ""}, 2),
    ],
)
def test_exit_status(tmp_path, status, env, expected):
    command = tmp_path / "iobench"
    command.write_text(STAND_IN)
    command.chmod(0o755)
    given = {"IOBENCH": str(command), "GATE_BASE": "main", "STATUS": str(status), "VERDICT": "y"}
    done = subprocess.run(
        [ROOT / "ci/gate.sh"], cwd=tmp_path, env=os.environ | given | env, capture_output=True
    )
    assert done.returncode == expected
    is_annotated = re.fullmatch(rb"::warning title=Undecided[^:,\n]*::.+\n", done.stdout)
    assert bool(is_annotated) == ((status, expected) == (3, 0))


@pytest.fixture
def run_action(tmp_path):
    """Runs the action's two scripts as a runner would. Returns the arguments that iobench got."""
    action = yaml.safe_load((ROOT / "ci/action.yml").read_text())
    python = tmp_path / "python/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(SHARED_PYTHON.replace("LIBRARIES", str(tmp_path / "python/lib")))
    python.chmod(0o755)
    outputs = tmp_path / "outputs"

    def run(checkout, event, **inputs):
        known = {f"github.event.{key}": value for key, value in event.items()}
        known["steps.python.outputs.python-path"] = str(python)

        def expand(text):
            def first(found):
                return next(filter(None, map(known.get, found[1].split(" || "))), "")

            return re.sub(r"\$\{\{ (.*?) \}\}", first, text)

        for name, each in action["inputs"].items():
            known[f"inputs.{name}"] = inputs.get(name, expand(each["default"]))
        for step in (each for each in action["runs"]["steps"] if "run" in each):
            env = {key: expand(value) for key, value in step["env"].items()}
            env |= {"GITHUB_ACTION_PATH": ROOT / "ci", "GITHUB_OUTPUT": outputs}
            env |= {"PATH": os.environ["PATH"], "RUNNER_TEMP": tmp_path}
            command = ["bash", "-eo", "pipefail", "-c", step["run"]]
            said = subprocess.check_output(command, cwd=checkout, env=env, text=True)
            for line in outputs.read_text().splitlines():
                key, _, value = line.partition("=")
                known[f"steps.setup.outputs.{key}"] = value
        return said.split()

    return run


def test_the_action_gives_a_program_its_arguments_last(tmp_path, run_action):
    said = run_action(tmp_path, {}, base="v1", arguments="--program=.\n--\n--out=x\n")
    assert (said[4], said[-2:]) == ("--program=.", ["--", "--out=x"])


def test_the_action_builds_where_it_keeps_and_in_the_same_place_each_time(tmp_path, run_action):
    for _ in range(2):
        run_action(tmp_path, {}, base="v1")
    [places] = set((tmp_path / "places").read_text().splitlines())
    home = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().split())["home"]
    steps = yaml.safe_load((ROOT / "ci/action.yml").read_text())["runs"]["steps"]
    kept = [step["with"]["path"] for step in steps if "actions/cache/" in step.get("uses", "")]
    assert kept == ["${{ steps.setup.outputs.home }}/cache"] * 2
    assert [place.startswith(f"{home}/cache/") for place in places.split()] == [False, True, True]


def test_the_action_runs_a_librarys_tests(tmp_path, run_action):
    said = run_action(tmp_path, {}, test="$(id)", shard="2/3", arguments="--repeat=2\r\n\n")
    assert (said[0], said[3:]) == ("test", ["--shard=2/3", "--repeat=2", "--", "$(id)"])


@pytest.mark.parametrize("status", [0, 1, 2])
def test_the_script_for_a_library_keeps_the_status_and_summarises_as_text(tmp_path, status):
    command = tmp_path / "iobench"
    command.write_text(f"#!/bin/sh\necho '<b>name</b>'; exit {status}")
    command.chmod(0o755)
    given = {"IOBENCH": str(command), "TEST_OUT": "out", "TEST_SUMMARY": "summary.md"}
    done = subprocess.run([ROOT / "ci/test.sh"], cwd=tmp_path, env=os.environ | given)
    assert done.returncode == status
    assert (tmp_path / "summary.md").read_text().endswith(f"{status}\n\n    <b>name</b>\n")


def test_the_action_never_blames_a_pull_request_for_its_target(new_repository, run_action):
    repository = new_repository().commit({}, "fork").commit({"a": ""}, "in-event")
    repository.commit({"b": ""}, "newest").git("checkout", "--detach", "fork")
    repository.commit({"c": ""}).commit({"d": ""}, "proposed").git("checkout", "--detach", "main")
    repository.git("merge", "--no-edit", "proposed")
    sha = {tag: repository.git("rev-parse", tag) for tag in repository.git("tag").split()}
    pull = {"pull_request.base.sha": sha["in-event"], "pull_request.head.sha": sha["proposed"]}

    assert f"--base={sha['newest']}" in run_action(repository.root, pull)
    assert f"--base={sha['fork']}" in run_action(repository.root, pull, head="proposed")
    assert "--base=v1" in run_action(repository.root, pull, base="v1")
    queue = {"merge_group.base_sha": sha["newest"]}
    assert f"--base={sha['newest']}" in run_action(repository.root, queue)
    repository.git("clone", "--depth=1", repository.root.as_uri(), "shallow")
    assert f"--base={sha['newest']}" in run_action(repository.root / "shallow", pull)
    repository.git("checkout", "proposed")
    assert f"--base={sha['fork']}" in run_action(repository.root, pull)


@each_workflow
def test_actions_are_pinned_to_versions_for_node_24(path):
    used = re.findall(r"uses: actions/([\w-]+)(?:/\w+)?@[0-9a-f]{40} # v(\d+)", path.read_text())
    assert len(used) == path.read_text().count("uses: actions/")
    assert [name for name, major in used if int(major) < FIRST_ON_NODE_24[name]] == []


@each_workflow
def test_no_expression_is_pasted_into_a_script(path):
    scripts = re.findall(r"^( *(?:- )?)run:(.*\n(?:\1 .*\n|\n)*)", path.read_text(), re.MULTILINE)
    assert len(scripts) == len(re.findall(r"\brun:", path.read_text()))
    assert [script for _, script in scripts if "${{" in script] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflows():
    subprocess.run(["actionlint"], cwd=ROOT, check=True)


def test_make_passes_a_branch_name_as_text(tmp_path):
    branch = "a'\"$(shell touch pwned)`touch pwned`;b"
    (tmp_path / "iobench").write_text('#!/bin/sh\nprintf %s "$3" >base\n')
    (tmp_path / "iobench").chmod(0o755)
    command = ["make", "-f", ROOT / "Makefile", "-o", "setup", "gate", "IOBENCH=./iobench"]
    subprocess.run([*command, f"BASE={branch}"], cwd=tmp_path, check=True)
    assert (tmp_path / "base").read_text() == branch
    assert not (tmp_path / "pwned").exists()
