"""What a user types about a program, and the comparison of two runs' work."""

import hashlib
from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench.build.source import file_source
from iobench.fixtures.program.work import Printed, Work, differences
from iobench.gate.settings import read_settings
from iobench.inputs.url import parse_url
from iobench.measure.program import ProgramOptions, find_program
from iobench_analysis.errors import InputError

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)
lines = st.lists(st.sampled_from([b"a", b"b", b"c", b"\xff"]), max_size=5)


def printed(lines):
    text = b"".join(line + b"\n" for line in lines)
    return Printed(len(text), hashlib.sha256(text).digest(), lines)


@pytest.mark.parametrize(
    ("text", "address", "port", "target"),
    [
        (" HTTP://LOCALHOST ", "127.0.0.1", 80, "/"),
        ("127.1.2.3:81/a b?ü=%20#part", "127.1.2.3", 81, "/a%20b?%C3%BC=%20"),
        ("http://[::1]:82/x\r\nHost: y", "::1", 82, "/xHost:%20y"),
    ],
)
def test_a_url(text, address, port, target):
    url = parse_url(text)
    assert (url.addresses[0], url.port) == (ip_address(address), port)
    assert url.request.startswith(f"GET {target} HTTP/1.1\r\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("http://example.invalid/", "not on loopback"),
        ("http://localhost.example.invalid/", "not on loopback"),
        ("http://0.0.0.0:80/", "not on loopback"),
        ("http://[::ffff:192.0.2.1]/", "not on loopback"),
        ("http://localhost@192.0.2.1/", "user name"),
        ("https://localhost/", "not an http://"),
        ("tcp://localhost", "needs a port"),
        ("localhost:99999", "not a URL"),
        ("localhost/" + "a" * 8000, "longer than 8,000"),
    ],
)
def test_a_bad_url(text, message):
    with pytest.raises(ValueError, match=message):
        parse_url(text)


@quick
@given(st.sampled_from(["", "http://", "localhost", "127.0.0.1:", "[::1]/"]), st.text(max_size=12))
def test_any_url_is_refused_or_is_one_request_to_loopback(start, rest):
    try:
        url = parse_url(start + rest)
    except ValueError as error:
        assert str(error).startswith(("is ", "has ", "needs "))
    else:
        assert all(each.is_loopback for each in url.addresses)
        assert url.request.count("\n") == 4


@quick
@given(st.lists(st.tuples(lines, lines), min_size=1, max_size=4))
def test_what_the_reference_has_done_is_never_a_difference(runs):
    usual = [Work(0, False, printed(out), printed(errors)) for out, errors in runs]
    assert [found for each in usual for found in differences(each, usual)] == []


@quick
@given(lines, lines)
def test_output_that_repeats_must_be_the_same(one, other):
    found = [*differences(Work(0, output=printed(one)), [Work(0, output=printed(other))] * 2)]
    assert bool(found) == (one != other)


def test_only_files_that_repeat_are_compared():
    usual = [Work(0, files={"a": "1", "gone": None, "log": str(n), f"tmp{n}": "1"}) for n in (1, 2)]
    assert [*differences(Work(0, files={"a": "1", "gone": None, "log": "3"}), usual)] == []
    assert [*differences(Work(0), usual)] == ["it did not write a", "it did not remove gone"]
    assert [*differences(Work(0, files={"kept": None, "left": "1"}), [Work(0)])] == [
        "it also removed kept",
        "it also wrote left",
    ]


@pytest.mark.parametrize(
    ("text", "needs_package"),
    [
        ('const a = @import("std"); const b = @import("iobench");', False),
        ('// @import("mine")\nconst a = "@import(\\"mine\\")";\n\\\\@import("mine")', False),
        ('const quote = \'"\'; const a = @import( "mine" );', True),
        ('const a = @import("inner/other.zig");', True),
        ('const a = @import("one.zig"); const b = @import("absent.zig");', False),
    ],
)
def test_a_file_gets_its_package_only_if_it_imports_a_module(tmp_path, text, needs_package):
    (tmp_path / "bench/inner").mkdir(parents=True)
    (tmp_path / "build.zig").touch()
    (tmp_path / "bench/inner/other.zig").write_text('pub const mine = @import("mine");')
    (tmp_path / "bench/one.zig").write_text(text)
    package = file_source(tmp_path / "bench/one.zig").package
    assert (package and package.path) == (tmp_path if needs_package else None)


@pytest.mark.parametrize(
    ("file", "name"),
    [("My Tool.zig", "my_tool"), ("echo.zig", "echo-program"), ("ü.zig", "program")],
)
def test_a_programs_name_suits_a_scenario_and_is_no_built_in_one(tmp_path, file, name):
    (tmp_path / file).touch()
    assert find_program(ProgramOptions(tmp_path / file)).name == name


@pytest.mark.parametrize(
    "entry",
    [
        'arguments = ["a b", 2, " "]\noptions = { tls = false, x = [1, 2] }',
        "Arguments = \"'a b' 2 ' '\"\noptions = \"-Dtls=false -Dx=1 x=2\"",
    ],
)
def test_a_listed_program(tmp_path, monkeypatch, entry):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/gate.toml").write_text(f'[[programs]]\npath = "."\ninput = "in"\n{entry}')
    monkeypatch.chdir(tmp_path)
    (program,) = read_settings(tmp_path / "sub/gate.toml").programs
    options = ["-Dtls=false", "-Dx=1", "-Dx=2"]
    words = ["--program", "sub", "--input", "sub/in", *options, "--", "a b", "2", " "]
    assert program.as_options().words() == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[programs]\npath = "."', r"must be written as \[\[programs\]\]"),
        ('[[programs]]\nstep = "run"', "path' is missing"),
        ('[[programs]]\npath = "."\nargs = []', "is not a known key"),
        ('[[programs]]\npath = "."\narguments = "\'a"', "quote that is not closed"),
        ('[[programs]]\npath = "."\nserves = "example.invalid"', "not on loopback"),
    ],
)
def test_a_badly_listed_program(tmp_path, text, message):
    (tmp_path / "gate.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "gate.toml")
