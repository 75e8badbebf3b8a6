"""Describes a user's program as a cold scenario, so that all that follows treats it as one."""

from iobench.measure.program import Program
from iobench.measure.scenario import GateDefaults, Metric, Needs, Param, Params, Scenario

_CONNECTIONS = Param(
    name="connections",
    description="open connections, each with one request in flight",
    unit="count",
    default="64",
    min=1,
    max=100_000,
)
_DURATION = Param(
    name="duration",
    description="the length of the load in each round, after a warm-up",
    unit="duration",
    default="200ms",
    min=10**7,
    max=600 * 10**9,
)
_GUESS_NS = 6 * 10**9
_LABELS = {
    "ops_per_s": "requests a second",
    "peak_threads": "threads",
    "client_busy_percent": "client busy, %",
}


def program_scenario(program: Program) -> Scenario:
    is_server = program.given.serves is not None
    load = ["latency_p50_ns", "latency_p99_ns", "cpu_ns_per_op"]
    return Scenario(
        name=program.name,
        version=1,
        kind="cold",
        group="programs",
        description=(
            "A user's own server, loaded by the outside client."
            if is_server
            else "A user's own program, from the start of its runtime to its exit."
        ),
        why="",
        operation="request" if is_server else "run",
        headline="ops_per_s" if is_server else "wall_ns",
        params=[_CONNECTIONS, _DURATION] if is_server else [],
        metrics=[Metric(name=name, label=label, slices=None) for name, label in _LABELS.items()],
        shown=[*(load if is_server else ["cpu_ns"]), "peak_rss_bytes", "peak_threads"],
        sweeps={},
        # Noise comes in long stretches, so many short rounds decide sooner than a few long ones.
        gate=GateDefaults(sweep="duration=100ms" * is_server, timed=True),
        published=False,
        own_api=None,
        fio=False,
        offered=True,
        program=program,
    )


def program_needs(params: Params) -> Needs:
    """The time is a guess, which gives the first run a minute."""
    time_ns = _GUESS_NS + 2 * int(params.get("duration", 0))
    return Needs(time_ns=time_ns, descriptors=int(params.get("connections", 0)))
