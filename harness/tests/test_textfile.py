"""A file that a person wrote has the same text in every encoding that an editor offers."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench.inputs.textfile import read_text
from iobench_analysis.errors import InputError

MARK = "\ufeff"
ENCODINGS = {
    "cp1252": lambda text: text.encode("cp1252"),
    "cp1252 from DOS": lambda text: text.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
    "gzip": lambda text: gzip.compress(text.encode()),
    **{
        name: lambda text, name=name: text.encode(name)
        for name in ("utf-8", "utf-16-le", "utf-16-be")
    },
    **{
        f"{name} with a mark": lambda text, name=name: (MARK + text).encode(name)
        for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    },
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file"

    def read(data):
        path.write_bytes(data)
        return read_text(path, "file")

    return read


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_short_and_long_files(encoding, read):
    long = "a = 1\n" * 40_000 + "# é\n"
    for text in ("", "a=1", "[a]\n", "#é", "# café", "# ß\n", "d='€'\n", "# “q” – ü\n", long):
        assert read(ENCODINGS[encoding](text)) == text


PIECES = ['name = "', "# ", "\n", "abc ", '"\n', "[x]\n", "~{", "+AB-", *"éü€“”–\xa0ñµ"]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(sorted(ENCODINGS)))
def test_any_western_text(read, pieces, encoding):
    text = "a = 1\n" + "".join(pieces)
    data = ENCODINGS[encoding](text)
    # `é€“` in cp1252 is also one character in UTF-8, which wins.
    is_utf_8 = encoding.startswith("cp1252") and "\ufffd" not in data.decode(errors="replace")
    assert (is_utf_8 and not text.isascii()) or read(data) == text


def test_other_scripts(read):
    text = "# 日本語のコメント, по-русски 😀\na = 1\n"
    assert {read(text.encode(name)) for name in ("utf-8", "utf-16", "utf-16-be")} == {text}


@pytest.mark.parametrize(
    ("data", "complaint"),
    [(b"\x7fELF\2\1\1\0\0\0", "is not text"), (gzip.compress(b"#" * 2**21), "limit of 1 MiB")],
    ids=["binary", "gzip"],
)
def test_refusals(data, complaint, read):
    with pytest.raises(InputError, match=complaint):
        read(data)
