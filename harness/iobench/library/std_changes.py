"""What differs in the private copy of std.

Each change stays within its line or goes at the end of its file, so that stack traces give the
lines of the real files. Zig also builds its own support libraries from this std, and they have
other roots, so each change asks the root first.
"""

import re
from collections.abc import Callable
from pathlib import Path

from iobench.build.zig_lib import begin_function
from iobench_analysis.errors import InputError

_IO = re.compile(r"^pub const io\b", re.MULTILINE)
_OUR_IO = 'pub const io = @import("root").iobench_testing.io; const io_before_iobench'
_NOTE_INIT = (
    'if (@hasDecl(@import("root"), "iobench_testing") and !@inComptime())'
    ' @import("root").iobench_testing.noteThreaded();'
)

# runtimes/chaos/intercept.zig in a program whose schedules are searched, and otherwise `void`.
_INTERCEPT = (
    '\nconst intercept = if (@hasDecl(@import("root"), "iobench_intercept"))'
    ' @import("root").iobench_intercept else void;\n'
)
_IF = "if (intercept != void)"
_IF_RUNNING = "if (intercept != void and !@inComptime())"
_FAULTS = "intercept.faults"


def changed_files(read: Callable[[Path], str], version: str) -> dict[Path, str]:
    """If a Zig has moved one of the functions that `chaos` needs, only `chaos` does not build."""
    testing, count = _IO.subn(_OUR_IO, read(Path("std/testing.zig")), count=1)
    if not count:
        raise InputError(
            f"Zig {version} does not declare std.testing.io in the way that iobench "
            "knows, so iobench cannot replace it. Update iobench, or use an older Zig."
        )
    edits = {
        "std/Io.zig": _io,
        "std/Io/RwLock.zig": _rw_lock,
        "std/Io/Semaphore.zig": _semaphore,
        "std/Io/Threaded.zig": _threaded,
        "std/Thread.zig": _thread,
        "std/mem/Allocator.zig": _allocator,
        "std/os/linux.zig": _linux,
        "std/atomic.zig": _atomic,
        "std/posix.zig": _posix,
        "std/debug.zig": _debug,
    }
    changed = {Path(name): edit(read(Path(name))) + _INTERCEPT for name, edit in edits.items()}
    return {Path("std/testing.zig"): testing, **changed}


def _io(text: str) -> str:
    """What a run with faults must know of locks, tasks and cancels."""
    for name in ("lock", "lockUncancelable"):
        text = begin_function(text, _method(name, "m: *Mutex"), _on_success("hold(.mutex, m)"))
    was_free = (
        "const was_free = m.state.cmpxchgStrong(.unlocked, .locked_once, .acquire, .monotonic)"
    )
    tried = f"{was_free} == null; if (was_free) {_FAULTS}.hold(.mutex, m); return was_free;"
    announce = f"{_IF} {_FAULTS}.announce(@TypeOf(function));"
    for declaration, statement in (
        (_method("tryLock", "m: *Mutex"), f"{_IF_RUNNING} {{ {tried} }}"),
        (_method("unlock", "m: *Mutex"), f"{_IF} {_FAULTS}.release(.mutex, m);"),
        (
            _method("wait", "cond: *Condition"),
            f"const was_canceled = {_IF} {_FAULTS}.wasCanceled() else false;"
            + _on_success("restoreCancel(was_canceled)"),
        ),
        (_method("await", "f: *@This()"), f"{_IF} {_FAULTS}.awaiting(f, f.any_future);"),
        (
            _method("cancel", "f: *@This()"),
            f"{_IF} if (f.any_future == null) {_FAULTS}.canceling(f);",
        ),
        (_method("cancel", "g: *Group"), f"{_IF} {_FAULTS}.canceling(g);"),
        (_method("async", "g: *Group"), announce),
        (_method("concurrent", "g: *Group"), announce),
        ("pub fn async", announce),
        ("pub fn concurrent", announce),
    ):
        text = begin_function(text, declaration, statement)
    return text


def _rw_lock(text: str) -> str:
    """A writer holds its mutex."""
    for name in ("lockShared", "lockSharedUncancelable"):
        text = begin_function(text, f"pub fn {name}", _on_success("hold(.shared_lock, rl)"))
    text = _replace(text, "tryLockShared", "faults.tryLockShared(rl, io)")
    return begin_function(
        text, "pub fn unlockShared", f"{_IF} {_FAULTS}.release(.shared_lock, rl);"
    )


def _semaphore(text: str) -> str:
    # Where there is a `waitTimeout`, `wait` calls it.
    for name in ("waitTimeout" if "pub fn waitTimeout" in text else "wait", "waitUncancelable"):
        text = begin_function(text, f"pub fn {name}", _on_success("hold(.permit, s)"))
    return begin_function(text, "pub fn post", f"{_IF} {_FAULTS}.release(.permit, s);")


def _method(name: str, first_parameter: str) -> str:
    return rf" +pub fn {name}(?=\({re.escape(first_parameter)})"


def _on_success(call: str) -> str:
    return (
        f"var has_succeeded = true; defer {_IF} if (has_succeeded) {_FAULTS}.{call};"
        " errdefer has_succeeded = false;"
    )


def _threaded(text: str) -> str:
    text = begin_function(text, "pub fn init", _NOTE_INIT)
    text = _replace(text, "io", "threaded.io(t)")
    return _replace(text, "deinit", "threaded.deinit(t)")


def _linux(text: str) -> str:
    ours = rf"pub const \1 = {_IF} intercept.system.\1 else \2; pub const uncontrolled_\1 = \2;"
    text = re.sub(r"(?m)^pub const (syscall[0-6]) = (\w+\.\1);", ours, text)
    # In place of the vDSO, which `intercept` would not hear of.
    call = "syscall2(.clock_gettime, @intFromEnum(clk_id), @intFromPtr(tp))"
    return begin_function(text, "pub fn clock_gettime", f"{_IF} return {call};")


def _thread(text: str) -> str:
    for name, arguments in (
        ("spawn", "config, function, args"),
        ("join", "self"),
        ("detach", "self"),
        ("getCpuCount", ""),
    ):
        text = _replace(text, name, f"thread.{name}({arguments})")
    return text + "\npub const uncontrolled_callFn = callFn;\n"


def _allocator(text: str) -> str:
    for name, arguments in (
        ("rawAlloc", "len, alignment"),
        ("rawResize", "memory, alignment, new_len"),
        ("rawRemap", "memory, alignment, new_len"),
        ("rawFree", "memory, alignment"),
    ):
        call = f"intercept.allocator.{name}(a, {arguments}, ret_addr)"
        text = begin_function(text, f"pub inline fn {name}", f"{_IF_RUNNING} return {call};")
    return text


def _atomic(text: str) -> str:
    """The sanitizer has no hook for these two operations."""
    for name in ("Min", "Max"):
        swap = f"self.cmpxchgWeak(old, @{name.lower()}(old, operand), order, .monotonic)"
        loop = f"var old = self.load(.monotonic); while ({swap}) |now| old = now; return old;"
        text = begin_function(text, f" +pub inline fn fetch{name}", f"{_IF} {{ {loop} }}")
    return text


def _posix(text: str) -> str:
    return begin_function(text, "pub fn munmap", f"{_IF} intercept.forget(memory);")


def _debug(text: str) -> str:
    return begin_function(
        text,
        "pub noinline fn captureCurrentStackTrace",
        f"{_IF} if (options.context == null)"
        " if (intercept.captureStack(options.first_address, addr_buf)) |found|"
        " return .{ .return_addresses = found, .skipped = .none };",
    )


def _replace(text: str, name: str, call: str) -> str:
    """Has the function return `call`, and adds a copy of the original for that to use."""
    original = re.search(rf"^pub fn {name}(\(.*?^\}}$)", text, re.MULTILINE | re.DOTALL)
    changed = begin_function(text, f"pub fn {name}", f"{_IF} return intercept.{call};")
    return f"{changed}\npub fn uncontrolled_{name}{original[1]}\n" if original else text
