"""What is known of newer releases of the public runtimes that reports name.

A release can appear long after a run, so this is looked up when a report is made, and not stored.
"""

import re

from iobench_analysis.results.records import RuntimeInfo

_NEWEST = {"zio": ("0.20.1", "lists fixes for many of the faults that iobench finds in 0.17.0")}
"""By project, the newest release that we know of, and what its changelog says."""


def newer_release(runtime: str, info: RuntimeInfo) -> str:
    """Two sentences, or nothing if the runtime is not known to be out of date."""
    project = re.split("[-@ ]", runtime)[0]
    if project not in _NEWEST or not info.version:
        return ""
    newest, changes = _NEWEST[project]
    if _numbers(info.version) >= _numbers(newest):
        return ""
    return (
        f"{project} has newer releases than the {info.version} measured here. "
        f"The changelog up to {newest} {changes}."
    )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,9}", version)[:3]]
