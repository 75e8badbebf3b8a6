"""A program that tries what some conformance cases need of the kernel: `probes.py fuse|seccomp`.

What it tries cannot be undone, so it has a process of its own. It prints nothing if all works, and
otherwise the step that failed and its errno. It imports nothing of iobench, so that it starts
quickly.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID, _MS_NODEV, _MS_REC, _MS_PRIVATE = 0x2, 0x4, 0x4000, 0x40000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_SECCOMP_SET_MODE_FILTER, _SECCOMP_FILTER_FLAG_NEW_LISTENER = 1, 0x8
_BPF_RETURN, _SECCOMP_RET_ALLOW = 0x06, 0x7FFF0000
# Most newer architectures share one table of system calls.
_SYS_SECCOMP = 317 if platform.machine() == "x86_64" else 277

_libc = ctypes.CDLL(None, use_errno=True)


def main(subject: str) -> None:
    try:
        {"fuse": _try_fuse, "seccomp": _try_seccomp}[subject]()
    except OSError as error:
        print(error.filename, error.errno)


def _try_fuse() -> None:
    user, group = os.geteuid(), os.getegid()
    if _libc.unshare(_CLONE_NEWNS) != 0:
        _check("namespace", _libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS))
        maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
        for name, text in maps.items():
            handle = _check("namespace", _libc.open(f"/proc/self/{name}".encode(), os.O_WRONLY))
            _check("namespace", _libc.write(handle, text.encode(), len(text)))
    _check("namespace", _libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None))
    device = _check("device", _libc.open(b"/dev/fuse", os.O_RDWR))
    options = f"fd={device},rootmode=40000,user_id={os.geteuid()},group_id={os.getegid()}"
    # Only this process sees the mount, and it needs /dev no more.
    flags = _MS_NOSUID | _MS_NODEV
    _check("mount", _libc.mount(b"probe", b"/dev", b"fuse", flags, options.encode()))


def _try_seccomp() -> None:
    allow_all = ctypes.create_string_buffer(
        struct.pack("HBBI", _BPF_RETURN, 0, 0, _SECCOMP_RET_ALLOW)
    )
    program = struct.pack("HP", 1, ctypes.addressof(allow_all))
    _check("filter", _libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _check("filter", _libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), program))
    arguments = (_SYS_SECCOMP, _SECCOMP_SET_MODE_FILTER, _SECCOMP_FILTER_FLAG_NEW_LISTENER)
    _check("listener", _libc.syscall(*map(ctypes.c_long, arguments), program))


def _check(step: str, result: int) -> int:
    if result < 0:
        code = ctypes.get_errno() or errno.EIO
        raise OSError(code, os.strerror(code), step)
    return result


if __name__ == "__main__":
    main(sys.argv[1])
