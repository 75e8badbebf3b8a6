"""Finds out whether an outside tool works on this machine, and runs it."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from iobench.host.privacy import redact
from iobench_analysis.results.text import one_line

_TIMEOUT_S = 120


class ToolError(Exception):
    """Says what went wrong, as part of a sentence."""


def output_of(command: Sequence[str], given: str = "") -> str:
    name = Path(command[0]).name
    if not shutil.which(command[0]):
        raise ToolError(f"{name} is not installed")
    try:
        done = subprocess.run(
            command,
            input=given,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_S,
            # With a server set, these tools would ask it for the symbols of system libraries.
            env=os.environ | {"DEBUGINFOD_URLS": "", "LC_ALL": "C"},
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(redact(f"{name} did not run ({one_line(str(error), 100)})")) from error
    if done.returncode != 0:
        said = one_line(redact(done.stderr), 110) or f"status {done.returncode}"
        raise ToolError(f"{name} failed ({said})")
    return done.stdout
