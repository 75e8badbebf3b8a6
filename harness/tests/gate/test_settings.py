"""The settings file, as people write it."""

import re

import pytest

from iobench.gate.git import Repository
from iobench.gate.settings import (
    GateSettings,
    ScenarioSettings,
    acceptances_in_force,
    find_settings,
    read_settings,
)
from iobench.host.locations import zig_package_dir
from iobench_analysis.errors import InputError

ACCEPT = '[[accept]]\nscenario = "spawn"\ntime = 8\nreason = "Guard pages."\n'
CLEAN = f"threshold = 2.5\nbudget = 120\n[scenarios.sleep]\ngate = true\n{ACCEPT}"
PAGE = zig_package_dir() / "docs/gate.md"


def read(tmp_path, content):
    path = tmp_path / "iobench-gate.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_settings(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("2.5", '"2.5 %"').replace("120", '"2min"'),
        CLEAN.replace("threshold", "Threshold").replace("true", "True"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    settings = read(tmp_path, content)
    assert (settings.threshold, settings.budget, settings.of("sleep").gate) == (2.5, 120, True)
    assert settings == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("treshold = 3", "'treshold' is not a known key. The nearest is 'threshold'"),
        ("threshold = 0.03", "'threshold' = 0.03 is not between 0.1 and 10,000 percent (3 means"),
        ("threshold = true", "is not a percentage"),
        ("threshold = nan", "is not between"),
        ("threshold = 3%", "not valid TOML"),
        ('budget = "soon"', "'budget' = 'soon' is not a duration"),
        ('memory-floor = "-1M"', "'memory-floor'"),
        ("[scenarios]\nspawn = 5", "'scenarios.spawn' = 5 is not a table"),
        ('[scenarios.spawn]\ngate = "no"', "'scenarios.spawn.gate' = 'no' should be a valid bool"),
        (ACCEPT.replace('reason = "Guard pages."', ""), "'accept[1].reason' is missing"),
        (ACCEPT.replace("Guard pages.", " "), "at least 1 character"),
        (ACCEPT.replace("time = 8", ""), "needs either `scenario` with `time` or `memory`"),
        (ACCEPT.replace("[[accept]]", "[accept]"), "must be written as [[accept]]"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, content)


def test_an_acceptance_lapses_once_base_has_it(new_repository, monkeypatch, tmp_path):
    monkeypatch.setenv("IOBENCH_CACHE_DIR", str(tmp_path / "cache"))
    repository = new_repository().commit({"src/a": ""}, "before")
    repository.commit({"iobench-gate.toml": ACCEPT}, "after")
    monkeypatch.chdir(repository.root / "src")
    path = find_settings()

    def in_force(base):
        tree = Repository(repository.root).export(base)
        return [each.up_to for each in acceptances_in_force(path, read_settings(path), tree)]

    assert (in_force("before"), in_force("after")) == ([8], [])


def test_the_manual_has_every_key_and_a_valid_example(tmp_path):
    page = PAGE.read_text()
    keys = (*GateSettings.model_fields, *ScenarioSettings.model_fields)
    assert [key for key in keys if not re.search(rf"`[\w.\[]*{key.replace('_', '-')}", page)] == []
    assert read(tmp_path, re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]).acceptances
