"""What a process prints on one pipe."""

import fcntl
import hashlib
import os
from contextlib import suppress
from typing import IO

_PIPE_BYTES = 2**20
_MOST_READS = 8


class Output:
    """Keeps the last `kept_bytes`, and a digest of all."""

    def __init__(self, pipe: IO[bytes], kept_bytes: int) -> None:
        self.pipe = pipe
        self.size = 0
        self.digest = hashlib.sha1(usedforsecurity=False)
        self._kept_bytes = kept_bytes
        self._end = bytearray()
        os.set_blocking(pipe.fileno(), False)

    def widen(self) -> None:
        """So that a process that prints much seldom waits for its reader."""
        with suppress(PermissionError):  # The user's pipes together have a limit.
            fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    @property
    def end(self) -> bytes:
        return bytes(self._end[-self._kept_bytes :])

    def drain(self) -> int:
        """Returns how many bytes it read. It does not wait, and reads only part of a flood."""
        before = self.size
        with suppress(BlockingIOError):
            for _ in range(0 if self.pipe.closed else _MOST_READS):
                if not (chunk := os.read(self.pipe.fileno(), _PIPE_BYTES)):
                    self.pipe.close()
                    break
                self.size += len(chunk)
                self.digest.update(chunk)
                self._end += chunk
                del self._end[: -self._kept_bytes]
        return self.size - before
