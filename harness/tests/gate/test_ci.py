"""What the CI script makes of the gate's exit status, and that no workflow pastes text."""

import os
import re
import shutil
import subprocess

import pytest

from iobench.host.locations import zig_package_dir

ROOT = zig_package_dir()
STAND_IN = """#!/bin/bash
for word; do [[ $word != --markdown=* || -z $VERDICT ]] || echo '### V' >"${word#*=}"; done
exit "$STATUS"
"""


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
    done = subprocess.run([ROOT / "ci/gate.sh"], cwd=tmp_path, env=os.environ | given | env)
    assert done.returncode == expected


@pytest.mark.parametrize("path", [ROOT / "ci/action.yml", *ROOT.glob(".github/workflows/*.yml")])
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
