"""What the first release's scenarios would have declared. Its results files do not say."""

from iobench_analysis.results.records import Run, ScenarioInfo

_SERVERS = ("echo", "echo-latency", "http", "http-latency", "idle", "portscan")
_LABELS = {
    "peak_sleeping_tasks": "asleep at once",
    "idle_connection_bytes": "memory per idle connection",
    "cancel_ns": "time to cancel",
}
_COLD = ["cpu_ns", "peak_rss_bytes", "peak_threads", "peak_sleeping_tasks", "lateness_p99_ns"]
_SHOWN = {
    "files": ["ops_per_s", "cpu_ns_per_gb", "latency_p50_ns", "latency_p99_ns", "peak_threads"],
    "servers": ["cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns", "latency_p999_ns"],
}


def scenario_info(run: Run, name: str) -> ScenarioInfo:
    """What the run says of a scenario. It always has a group."""
    info = run.scenarios.get(name) or ScenarioInfo()
    if info.group:
        return info
    group = (
        "files" if info.headline == "bytes_per_s" else "servers" if name in _SERVERS else "tasks"
    )
    shown = _COLD if info.kind == "cold" and group != "files" else _SHOWN.get(group, [])
    return info.model_copy(
        update={"group": group, "metrics": _LABELS | info.metrics, "shown": info.shown or shown}
    )
