"""Tells the host's trouble from a fault in the code that is being built.

A build that fails is a result, which the gate calls a regression. So whatever the host caused
raises `InputError` here instead, with its cause.
"""

import re
import resource
import signal
import struct
from pathlib import Path
from typing import BinaryIO

from iobench.build.cache import check_cache
from iobench.build.diagnostics import without_commands_and_stacks
from iobench.host.limits import thread_limit
from iobench.host.locations import cache_dir
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import one_line

# With too little of either, Zig waits for ever for a thread that it could not start.
_LEAST_ADDRESS_SPACE_BYTES = 2**30
_LEAST_THREADS = 16

_OTHER_CACHE = "set IOBENCH_CACHE_DIR and ZIG_GLOBAL_CACHE_DIR to other folders"
_DAMAGED = "A file in the cache is damaged. Delete {cache}, and try again."
_KILLED = (
    "The compiler was killed. The usual causes are the kernel's out-of-memory killer and a limit on"
    " CPU time. A build needs about 1 GiB of memory."
)
# Zig names its errors. The C library's words come from the linker, from Go and from cargo.
_CAUSES = {
    r"NoSpaceLeft|[Nn]o space left on device": (
        f"A disk is full. Free some space, or {_OTHER_CACHE}."
    ),
    r"DiskQuota|[Dd]isk quota exceeded": (
        f"Your disk quota is used up. Free some space, or {_OTHER_CACHE}."
    ),
    r"ReadOnlyFileSystem|[Rr]ead-only file system": (
        f"A cache is on a read-only file system. Make it writable, or {_OTHER_CACHE}."
    ),
    r"AccessDenied|PermissionDenied|[Pp]ermission denied|unable to open \w+ cache directory": (
        "The compiler cannot use a file or folder. Check its permissions, and that the caches are"
        " not on a file system that is mounted noexec."
    ),
    r"FileTooBig|[Ff]ile too large|file size limit exceeded|(?:SIG|signal )XFSZ": (
        "The limit on the size of a file is too low. Raise it with `ulimit -f`."
    ),
    r"(?:Process|System)FdQuotaExceeded|[Tt]oo many open files": (
        "The limit on open files is too low. Raise it with `ulimit -n`."
    ),
    r"OutOfMemory|[Oo]ut of memory|[Cc]annot allocate memory|bad_alloc|memory allocation of": (
        "The compiler ran out of memory. A build needs about 1 GiB."
    ),
    r"SystemResources|ThreadQuotaExceeded|[Rr]esource temporarily unavailable|new OS thread": (
        "The compiler could not start a process or a thread. Raise the limit on processes"
        " (`ulimit -u`, or the container's), or free some memory."
    ),
    r"InputOutput|[Ii]nput/output error|(?:SIG|signal )BUS": (
        "A file could not be read or written. The disk may be full or failing."
    ),
    r"unable to (?:connect to server|discover remote git server)|HTTP request failed": (
        "A package could not be downloaded. Check the network, and the package's URL."
    ),
    r"(?:SIG|signal )(?:KILL|TERM|HUP|INT|QUIT|XCPU)|signal: (?:killed|terminated)": _KILLED,
    # A fault in a package's build script ends in a panic, and never directly in these signals.
    r"InvalidExe|/o/\w{32}/\w+: FileNotFound|command terminated with signal (?:SEGV|ILL)": _DAMAGED,
    r"failed to spawn .*: FileNotFound": "The build needs a program that is not on PATH.",
}
_DIAGNOSTIC = re.compile(r"^.*:\d+:\d+: error: (.*)", re.MULTILINE)
# Zig also gives a place in the source when it cannot read or fetch what that place names.
_FAILED_ACTION = re.compile(r"(?:unable to|failed to|HTTP request failed)\b")


def check_limits() -> None:
    """For use before a build."""
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if 0 <= address_space < _LEAST_ADDRESS_SPACE_BYTES:
        raise InputError(
            f"The limit on address space is {address_space // 2**20} MiB, and the compiler needs "
            "at least 1 GiB. Raise it with `ulimit -v`."
        )
    if (limit := thread_limit()).free < _LEAST_THREADS:
        raise InputError(
            f"This machine allows only {limit.free} more threads ({limit.source} is "
            f"{limit.maximum}), which is too few to build. Raise that limit, or end some processes."
        )


def check_failed_build(status: int, stderr: str) -> None:
    """Returns only if the code that was being built is to blame."""
    # An error in the source is certain, and the lines that it quotes may name any error.
    if status > 0 and not all(map(_FAILED_ACTION.match, _DIAGNOSTIC.findall(stderr))):
        return
    lines = _DIAGNOSTIC.findall(stderr) or without_commands_and_stacks(stderr).splitlines()
    for sign, cause in _CAUSES.items():
        if line := next((each for each in lines if re.search(rf"(?:{sign})\b", each)), None):
            raise _trouble(cause, f"The compiler said: {one_line(line, 400)}")
    check_cache()
    if status < 0:
        raise _trouble(_KILLED, f"It ended with signal {-status} ({signal.strsignal(-status)}).")
    if status - 128 in (signal.SIGKILL, signal.SIGTERM):  # From a script around the compiler.
        raise _trouble(_KILLED, f"It ended with status {status}.")


def check_program(path: Path) -> None:
    """Zig trusts its cache, even if a power cut or a cleaner has since damaged a program in it."""
    try:
        with path.open("rb") as file:
            is_whole = _length_by_header(file) <= path.stat().st_size
    except (FileNotFoundError, ValueError, struct.error):
        is_whole = False
    if not is_whole:
        raise _trouble(_DAMAGED, f"{path} is missing or incomplete.")


def _length_by_header(file: BinaryIO) -> int:
    """Where the segments of a 64-bit ELF file end. Of other formats, only the start is checked."""
    header = file.read(58)
    if not header.startswith(b"\x7fELF\x02\x01"):
        if not header.startswith((b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe")):
            raise ValueError
        return len(header)
    table, entry_bytes, count = struct.unpack("<32xQ14xHH", header)
    file.seek(table)
    entries = [file.read(entry_bytes) for _ in range(count)]
    return int(max(sum(struct.unpack_from("<8xQ16xQ", each)) for each in entries))


def _trouble(cause: str, evidence: str) -> InputError:
    lead = "The build failed because of a problem with this machine, not with the code."
    return InputError(f"{lead} {cause.format(cache=cache_dir())}\n{evidence}")
