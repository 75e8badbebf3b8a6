"""On PYTHONPATH, this makes Python look like that of macOS: it lacks what only Linux offers."""

import errno
import fcntl
import os
import platform
import re
import resource
import select
import signal
import socket
import sys
import time

ONLY_LINUX = {
    os: r"sched_(?!yield|get_priority).*|SCHED_(BATCH|IDLE|RESET.*)|.*pidfd.*|P_PIDFD|.*xattr|"
    r"memfd_create|eventfd.*|unshare|setns|posix_f(advise|allocate)|fdatasync|pipe2|splice|waitid|"
    r"copy_file_range|[gs]etres[ug]id|getrandom|O_(DIRECT|PATH|TMPFILE|NOATIME|LARGEFILE)|"
    r"ST_(?!RDONLY|NOSUID).*",
    signal: r"pidfd_send_signal|SIGRTM..|SIGPWR|sigwaitinfo|sigtimedwait",
    select: r"epoll|EPOLL.*",
    resource: r"prlimit|RUSAGE_THREAD|RLIMIT_(MSGQUEUE|NICE|RTPRIO|RTTIME|SIGPENDING)",
    fcntl: r"F_[GS]ETPIPE_SZ|F_[GS]ETLEASE|F_SEAL.*",
    socket: r"AF_(NETLINK|PACKET)|SO_PEERCRED|SOCK_(CLOEXEC|NONBLOCK)",
    time: r"CLOCK_(BOOTTIME|TAI)|pthread_getcpuclockid",
}
for module, pattern in ONLY_LINUX.items():
    for name in [each for each in vars(module) if re.fullmatch(pattern, each)]:
        delattr(module, name)

platform.system = lambda: "Darwin"


def refuse(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and not isinstance(arguments[0], int | None):
        path = os.fsdecode(arguments[0])
        if re.match(r"/(proc|sys)(/|$)", path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    elif event == "ctypes.dlsym" and arguments[1] in ("prctl", "unshare", "personality", "syscall"):
        raise AttributeError(f"symbol not found: {arguments[1]}")


sys.addaudithook(refuse)
