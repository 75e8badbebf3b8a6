from pathlib import Path

import pytest

from iobench.host.privacy import redact


@pytest.fixture(autouse=True)
def a_user_on_a_host(monkeypatch):
    monkeypatch.setenv("HOME", "/srv/ann")
    monkeypatch.setenv("LOGNAME", "ann")
    monkeypatch.setenv("IOBENCH_CACHE_DIR", "/srv/ann/.cache/iobench")
    monkeypatch.setattr("socket.gethostname", lambda: "bench7.example.org")
    monkeypatch.chdir("/")


@pytest.mark.parametrize(
    ("private", "public"),
    [
        ("/srv/ann/rt/a.zig:1:2: error", "~/rt/a.zig:1:2: error"),
        ("-Mroot=/srv/ann/.cache/iobench/x", "-Mroot=<cache>/x"),
        ("'/home/bob/lib/std.zig'", "'~/lib/std.zig'"),
        ("/tmp/pytest-of-ann/ann_x", "/tmp/pytest-of-<user>/<user>_x"),
        ("ann@bench7.example.org on bench7", "<user>@<host> on <host>"),
        ("cannot open /srv/annex/channel", "cannot open /srv/annex/channel"),
        ("/usr/lib", "/usr/lib"),
        ("There is no file in /srv/ann.", "There is no file in ~."),
        ("run >/srv/ann/out 2>/home/bob/log", "run >~/out 2>~/log"),
        ("<cache>/home/page", "<cache>/home/page"),
    ],
)
def test_names_go_and_all_else_stays(private, public):
    assert redact(private) == public


def test_the_innermost_folder_gives_the_label():
    assert redact("/srv/ann/rt/a.zig", {Path("/srv/ann/rt"): r"<a\1>"}) == r"<a\1>/a.zig"
