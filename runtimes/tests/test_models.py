"""Model-checks the protocols in `runtimes/models` with spin."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

MODELS = Path(__file__).parents[1] / "models"
FAULTS = [
    (model.name, fault)
    for model in sorted(MODELS.glob("*.pml"))
    for fault in re.findall(r"def (FAULT_\w+)", model.read_text())
]


@pytest.fixture
def errors_in(program, tmp_path):
    def check(model, *definitions):
        shutil.copy(MODELS / model, tmp_path)
        for command in (
            [program("spin"), *definitions, "-a", model],
            [program("cc"), "-w", "-DSAFETY", "-o", "pan", "pan.c"],
            ["./pan", "-w23", "-m100000"],
        ):
            output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)
        assert "too small" not in output
        return int(re.search(r"errors: (\d+)", output)[1])

    return check


@pytest.mark.parametrize("model", sorted(path.name for path in MODELS.glob("*.pml")))
def test_the_protocol_holds_in_every_interleaving(errors_in, model):
    assert errors_in(model) == 0


@pytest.mark.parametrize(("model", "fault"), FAULTS)
def test_a_planted_fault_is_found(errors_in, model, fault):
    assert errors_in(model, f"-D{fault}") == 1
