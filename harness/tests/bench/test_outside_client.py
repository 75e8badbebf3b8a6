"""The outside client, against servers whose delays and faults are known."""

import contextlib
import json
import socket
import subprocess
import threading
import time

import pytest

from iobench.fixtures.client import client_arguments, client_bottleneck, client_executable
from iobench.measure.scenario import ClientNeed
from iobench.process.histogram import Histogram, percentiles
from iobench_analysis.results.records import Sample

MS = 10**6
BYTES = 16


@contextlib.contextmanager
def server(answer):
    """Takes one connection. `answer(number, message)` gives each reply, or None to hang up."""

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            number = 0
            while message := connection.recv(BYTES, socket.MSG_WAITALL):
                if (reply := answer(number, message)) is None:
                    return
                connection.sendall(reply)
                number += 1

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def load(answer, requests, rate=0, spin=False):
    """The client's reply to one slice. Request 0 comes before it, when the connection is made."""
    need = ClientNeed(protocol="echo", connections=1, bytes=BYTES, rate=rate)
    with server(answer) as port:
        command = [client_executable("debug"), *client_arguments(need, port, 0, spin=spin)]
        done = subprocess.run(
            command, input=f"slice {requests}\n", capture_output=True, text=True, timeout=60
        )
    replies = map(json.loads, done.stdout.splitlines())
    return next(reply for reply in replies if reply["event"] != "ready")


def latencies(reply):
    return percentiles(map(Histogram.model_validate, reply["histograms"]))


def stall_once(number, message):
    time.sleep(0.4 if number == 1 else 0)
    return message


def test_a_stall_delays_every_request_that_fell_due_during_it():
    # All 200 are due within 0.2 s, so the median one waits from 0.1 s until 0.4 s.
    found = latencies(load(stall_once, 200, rate=1000))
    assert found["latency_p50_ns"] >= 295 * MS
    assert found["client_lag_p50_ns"] < found["latency_p50_ns"] / 10


def test_without_a_rate_a_stall_delays_one_request():
    reply = load(stall_once, 200)
    found = latencies(reply)
    assert found["latency_p50_ns"] < 100 * MS
    assert 395 * MS <= found["latency_p999_ns"] <= 1.01 * reply["wall_ns"]
    assert reply["metrics"][0]["value"] >= 100 * MS, "waiting for the server is idle time"


@pytest.mark.parametrize("spin", [False, True])
def test_it_makes_every_request_and_none_before_it_is_due(spin):
    messages = []
    reply = load(lambda _, message: messages.append(message) or message, 101, rate=1000, spin=spin)
    assert reply["wall_ns"] >= 100 * MS
    assert len(set(messages)) == 102
    assert sum(count for _, count in reply["histograms"][0]["buckets"]) == reply["ops"] == 101


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda message, _: message[:-1] + b"!", "was not the one"),
        (lambda message, _: message + b"!", "was not the one"),
        (lambda _, earlier: earlier, "was not the one"),
        (lambda *_: None, "closed"),
    ],
    ids=["changed", "too long", "stale", "hung up"],
)
def test_a_bad_reply_is_a_wrong_answer(spoil, complaint):
    seen = []

    def answer(number, message):
        seen.append(message)
        return spoil(message, seen[-2]) if number == 5 else message

    reply = load(answer, 10)
    assert (reply["event"], reply["outcome"]) == ("failed", "wrong")
    assert complaint in reply["message"]


@pytest.mark.parametrize(
    ("rate", "metrics", "bound"),
    [
        (0, {"client_busy_percent": 95}, True),
        (0, {"client_busy_percent": 60}, False),
        (1000, {"client_lag_typical_p99_ns": 600, "latency_typical_p99_ns": 1000}, True),
        (1000, {"client_lag_typical_p99_ns": 100, "latency_typical_p99_ns": 1000}, False),
    ],
)
def test_the_verdict_on_the_client(rate, metrics, bound):
    need = ClientNeed(protocol="echo", connections=1, bytes=BYTES, rate=rate)
    sample = Sample(runtime="r", scenario="s", outcome="ok", metrics=metrics)
    assert (client_bottleneck(need, sample) is not None) is bound
