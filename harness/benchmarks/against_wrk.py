"""Checks the outside client against wrk: both load one `http` server, in turns of a second.

.venv/bin/python harness/benchmarks/against_wrk.py --runtime evented --rounds 6
"""

import os
import re
import socket
import statistics
import subprocess
from functools import partial

import click

from iobench.build.programs import BuildFailure, Mode, build
from iobench.build.selection import select_runtimes
from iobench.fixtures.client import client_arguments, client_executable
from iobench.measure.scenario import ClientNeed
from iobench.process.histogram import percentiles
from iobench.process.supervisor import Supervisor
from iobench.process.worker import Launch, Worker

NEED = ClientNeed(protocol="http", connections=64, bytes=64, rate=0)
MICROSECONDS = {"us": 1, "ms": 1e3, "s": 1e6}
TIMEOUT_S = 60
CORES = sorted(os.sched_getaffinity(0))
on_server_core = partial(os.sched_setaffinity, 0, CORES[:1])
on_client_core = partial(os.sched_setaffinity, 0, CORES[-1:])

Figures = dict[str, float]


def by_wrk(port: int) -> Figures:
    command = ["wrk", "-t1", f"-c{NEED.connections}", "-d1s", "--latency"]
    command.append(f"http://127.0.0.1:{port}/00000000")
    output = subprocess.check_output(command, text=True, preexec_fn=on_client_core)
    if "Socket errors" in output or "Non-2xx" in output:
        raise click.ClickException(f"wrk met errors:\n{output}")
    figures = {"requests a second": float(re.findall(r"Requests/sec: +(\S+)", output)[0])}
    for percent, number, unit in re.findall(r"(50|99)% +([\d.]+)(\w+)", output):
        figures[f"p{percent} in us"] = float(number) * MICROSECONDS[unit]
    return figures


def by_ours(supervisor: Supervisor, mode: Mode, port: int, requests: int, spin: bool) -> Figures:
    arguments = client_arguments(NEED, port, 0, spin=spin)
    launch = Launch(prepare=on_client_core)
    with Worker(supervisor, client_executable(mode), arguments, TIMEOUT_S, launch) as client:
        client.wait_until_ready()
        result = client.run_slice(requests)
    found = percentiles(result.histograms)
    figures = {"requests a second": result.ops / result.wall_ns * 1e9}
    return figures | {f"p{n} in us": found[f"latency_p{n}_ns"] / 1e3 for n in (50, 99)}


def take_turns(server: Worker, supervisor: Supervisor, mode: Mode, rounds: int, spin: bool) -> None:
    ports = server.receive("starting", "listening")
    pairs = []
    # The server serves for as long as it waits for a byte on this connection.
    with socket.create_connection(("127.0.0.1", ports["control_port"])):
        for _ in range(rounds):
            theirs = by_wrk(ports["port"])
            requests = max(1, round(theirs["requests a second"]))
            pairs.append((theirs, by_ours(supervisor, mode, ports["port"], requests, spin)))
    print(f"{'median':<18}{'wrk':>10}{'iobench':>10}{'ratio':>8}  range of ratios")
    for name in pairs[0][0]:
        wrk, ours = (statistics.median(pair[side][name] for pair in pairs) for side in (0, 1))
        ratios = [pair[1][name] / pair[0][name] for pair in pairs]
        spread = f"{statistics.median(ratios):8.2f}  {min(ratios):.2f} to {max(ratios):.2f}"
        print(f"{name:<18}{wrk:10,.0f}{ours:10,.0f}{spread}")


@click.command(help=__doc__)
@click.option("--runtime", default="evented", show_default=True)
@click.option("--mode", type=click.Choice(["debug", "safe", "fast"]), default="fast")
@click.option("--rounds", type=click.IntRange(1), default=6, show_default=True)
@click.option("--spin", is_flag=True, help="Wait as in a benchmark, and not by sleeping like wrk.")
def main(runtime: str, mode: Mode, rounds: int, spin: bool) -> None:
    built = build(select_runtimes([runtime])[0], "worker", mode)
    if isinstance(built, BuildFailure):
        raise click.ClickException(built.message)
    arguments = ["run", "http", "client=outside", f"bytes={NEED.bytes}"]
    launch = Launch(prepare=on_server_core)
    with (
        Supervisor() as supervisor,
        Worker(supervisor, built.executable, arguments, TIMEOUT_S, launch) as server,
    ):
        take_turns(server, supervisor, mode, rounds, spin)


if __name__ == "__main__":
    main()
