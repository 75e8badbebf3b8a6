"""`examples/applications`: a separate Zig project that depends on the runtimes by path."""

import random
import re
import resource
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS

FOLDER = "examples/applications"


@pytest.fixture
def serve():
    """Starts the HTTP server, and returns its process and URL."""
    servers = []

    def start(programs):
        server = subprocess.Popen([programs / "http_server"], stderr=subprocess.PIPE, text=True)
        servers.append(server)
        return server, server.stderr.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.mark.parametrize(
    "version",
    [
        pytest.param(version, marks=[] if version == DEFAULT_VERSION else pytest.mark.full)
        for version in SUPPORTED_VERSIONS
    ],
)
def test_the_examples_do_what_they_say(build, serve, version, tmp_path):
    programs = build(folder=FOLDER, version=version)

    def output(name):
        return subprocess.check_output([programs / name], stderr=subprocess.STDOUT, timeout=60)

    assert output("race") == b"tortoise: arrived\nhare: Canceled\n"
    assert output("coroutines") == b"counted to 2\nsquare 1\nsquare 4\nsquare 9\ntick 0\ntick 1\n"
    original = random.Random(0).randbytes(9 * 2**20 + 123)
    (tmp_path / "a").write_bytes(original)
    subprocess.run([programs / "direct_copy", "a", "b"], cwd=tmp_path, check=True, timeout=60)
    assert (tmp_path / "b").read_bytes() == original
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    server, url = serve(programs)
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60) as idle:
        with without_proxy.open(url, timeout=60) as response:
            assert response.read() == b"Hello from evented\n"
        server.terminate()
        assert idle.recv(1) == b""
    assert server.wait(timeout=60) == 0


def resident_kib(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.full
def test_the_server_holds_10000_connections_for_a_minute(build, serve, program):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < 10_100:
        pytest.skip(f"only {most} descriptors are allowed")
    server, url = serve(build("--release=safe", folder=FOLDER))
    pid = server.pid
    with subprocess.Popen(
        [
            program("wrk"),
            "--threads=1",
            "--connections=10000",
            "--duration=60",
            "--timeout=30",
            url,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)),
        stdout=subprocess.PIPE,
        text=True,
    ) as wrk:
        time.sleep(15)
        early_kib = resident_kib(pid)
        time.sleep(40)
        late_kib = resident_kib(pid)
        descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
        report = wrk.communicate()[0]
    print(report, f"{descriptors} descriptors; {early_kib} KiB, then {late_kib} KiB")
    assert wrk.returncode == 0
    assert "Socket errors" not in report and "Non-2xx" not in report
    assert descriptors > 10_000
    assert late_kib <= early_kib * 1.01
