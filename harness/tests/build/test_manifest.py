"""The manifest's format. Nothing here builds."""

import codecs
import contextlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from iobench.build.manifest import Manifest, PackageTable
from iobench.build.runtime import Package
from iobench.build.selection import select_runtimes
from iobench_analysis.errors import InputError

WHOLE = """\
name = "café"
adapter = "mine.zig"
expectations = "known.txt"

[options]
spin = true

[packages.core]
path = "core"
modules = { rt = "core" }
options = { backend = "io_uring", depth = 8 }

[variants.uring]

[variants.epoll]
zig = "0.17.1"
adapter = "second.zig"
options.spin = false
packages.core.options.backend = "epoll"
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "core").mkdir()
    for name in ("mine.zig", "second.zig", "known.txt", "core/build.zig"):
        (tmp_path / name).touch()

    def read(content, suffix=""):
        path = tmp_path / "mine.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return select_runtimes([f"{path}{suffix}"])

    return read


def test_an_empty_manifest_takes_its_name_and_adapter_from_its_file(read, tmp_path):
    (runtime,) = read("")
    assert (runtime.name, runtime.adapter) == ("mine", tmp_path / "mine.zig")


def test_a_variant_changes_what_it_gives_and_keeps_the_rest(read, tmp_path):
    uring, epoll = read(WHOLE)
    assert (uring.name, epoll.name) == ("café-uring", "café-epoll")
    assert (uring.adapter.name, epoll.adapter.name) == ("mine.zig", "second.zig")
    assert (uring.toolchain.version, epoll.toolchain.version) == ("0.16.0", "0.17.1")
    assert (uring.options, epoll.options) == ({"spin": True}, {"spin": False})
    assert uring.expectations == epoll.expectations == tmp_path / "known.txt"
    for runtime, backend in ((uring, "io_uring"), (epoll, "epoll")):
        options = {"backend": backend, "depth": 8}
        assert runtime.packages == (Package("core", tmp_path / "core", {"rt": "core"}, options),)


def test_each_variants_spec_selects_it_alone(read):
    for runtime in read(WHOLE, "@0.17.1"):
        assert select_runtimes([runtime.spec]) == [runtime]


def test_one_variant_can_be_chosen(read):
    assert [runtime.name for runtime in read(WHOLE, ":Epoll@0.16.0")] == ["café-epoll@0.16.0"]
    with pytest.raises(InputError, match=r"no variant 'epol'\. The nearest is 'epoll'"):
        read(WHOLE, ":epol")
    with pytest.raises(InputError, match="has no variants"):
        read("", ":epoll")


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + WHOLE.encode(),
        WHOLE.replace("\n", "\r\n").encode(),
        WHOLE.replace("\n", "\r").encode(),
        WHOLE.replace("\n", "\r\n").encode("utf-16"),
        WHOLE.encode("cp1252"),
        WHOLE.replace("\n", " \t\n").rstrip().encode(),
        WHOLE.replace("name", "Name").replace("packages", "PACKAGES").replace("path", "Path"),
        WHOLE.replace("true", "True").replace("false", "FALSE"),
        WHOLE.replace(" = ", "\u00a0=\u00a0"),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "cp1252", "blanks", "keys", "booleans", "no-break"],
)
def test_a_manifest_as_people_save_it_reads_like_a_clean_one(read, saved):
    assert read(saved) == read(WHOLE)


def test_text_that_looks_like_a_slip_is_kept(read):
    (runtime,) = read('[options]\na = "x = True\u00a0"\nb = True # = False')
    assert runtime.options == {"a": "x = True\u00a0", "b": True}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('adaptor = "a"', "'adaptor' is not a known key. The nearest is 'adapter'"),
        ("[package.core]", "The nearest is 'packages'"),
        ('[packages.core]\npth = "core"', "'packages.core.pth' is not a known key.*'path'"),
        ('[packages.core]\npath = "core"\nname = "x"', "belongs at the top"),
        ('name = "a"\nNAME = "b"', "'NAME' is given twice"),
        ('adapter = "gone.zig"', "'adapter' names .*gone.zig, which does not exist"),
        ('adapter = "known.txt"', "not a .zig file"),
        ('expectations = "core"', "which is not a file"),
        ('[packages.core]\npath = "."', "not a folder with a build.zig"),
        ("[packages.core]", "'packages.core.path' is missing"),
        ('[[packages]]\npath = "core"', "'packages' must be a table"),
        ('[packages]\npath = "core"', r"as in \[packages.NAME\]"),
        ('[packages.core]\npath = "core"\nmodules = [1]', "must be a list of names"),
        ('[packages.core]\npath = "core"\nmodules = ["iobench"]', "every adapter has already"),
        ('[packages.core]\npath = "core"\noptions.optimize = "x"', "iobench's to choose"),
        ("[options]\nwhen = 2020-01-01", "'options.when' must be text, a number"),
        ("zig = 0.16", "'zig' = 0.16 must be text in quotes"),
        ('zig = "0.13.0"', "mine.toml: Zig 0.13.0 is not supported"),
        ('name = ""', "not empty"),
        ('name = "a\\u001b[2J"', "printable"),
        ("[variants.a]\n[variants.A]", "given twice"),
        ("\nname = mine", "not valid TOML: .*line 2.*'name = mine'"),
        ("name = \u201cmine\u201d", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("".join(f"[variants.v{n}]\n" for n in range(65)), "limit of 64"),
        ("#" * 2**20 + "\n", "limit of 1 MiB"),
        (b"\x7fELF\x02\x01\x01\0\0\0", "not text"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_fault_is_named(read, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content)


KEYS = st.sampled_from([*Manifest.model_fields, *PackageTable.model_fields, "core", ""])
LEAVES = st.sampled_from(["core", "mine.zig", "0.17.1", "", "\0", "~nobody", 1, 0.5, True])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


def inline_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {inline_toml(v)}' for key, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    return json.dumps(value)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_toml_is_read_or_refused_but_never_a_crash(read, tmp_path, document):
    text = "\n".join(f'"{key}" = {inline_toml(value)}' for key, value in document.items())
    with contextlib.suppress(InputError):
        assert all(runtime.adapter == tmp_path / "mine.zig" for runtime in read(text))
