"""Runs compilers so that none outlives iobench, and no trouble of the host is taken for a fault."""

import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from iobench.build.trouble import check_failed_build, check_limits
from iobench.host.machine import allowed_cores
from iobench_analysis.errors import InputError

# An optimised build keeps one core busy and takes about half a GiB.
_MAX_PARALLEL_BUILDS = 4


def parallel_builds() -> int:
    return min(len(allowed_cores()), _MAX_PARALLEL_BUILDS)


class Compilers:
    """Runs compilers in a process group that ends with this block, or with this process.

    `zig build` leaves its children running when it is killed. So the group's leader is a shell
    that waits for the end of a pipe from here, and then kills the group.
    """

    def __enter__(self) -> "Compilers":
        check_limits()
        self._lock = threading.Lock()
        self._open = True
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -s KILL -- -$$"], stdin=subprocess.PIPE, process_group=0
        )
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open = False
            self._leader.communicate()

    def run(
        self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]
    ) -> subprocess.CompletedProcess[bytes]:
        with self._lock:
            if not self._open:
                raise InterruptedError
            try:
                process = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    process_group=self._leader.pid,
                )
            except OSError as error:
                raise InputError(f"Cannot start {command[0]}: {error.strerror}.") from error
        stdout, stderr = process.communicate()
        if process.returncode != 0:
            check_failed_build(process.returncode, stderr.decode(errors="replace"))
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
