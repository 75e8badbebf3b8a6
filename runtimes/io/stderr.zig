//! The lock on standard error. It is recursive, and belongs to a task rather than to a thread,
//! since a task may park or move while it holds it.

const std = @import("std");
const Io = std.Io;
const interface = @import("vtable.zig").interface;
const Resident = @import("Resident.zig");
const Task = @import("Task.zig");

/// One for all runtimes of the process.
var stderr: struct {
    mutex: Io.Mutex = .init,
    /// Monotonic: a task only asks whether it is the owner itself.
    owner: std.atomic.Value(?*Task) = .init(null),
    depth: usize = 0,
    writer: Io.File.Writer = undefined,
} = .{};

/// A thread that reports a crash does not wait for this lock, since the task that holds it may
/// be one that only this thread could run.
threadlocal var crashing = false;

/// From here on the thread is a foreign one, so it switches to no other task.
pub fn crashHandler(_: anytype) void {
    Resident.evictAll();
    crashing = true;
}

pub fn lockStderr(caller: anytype, mode: ?Io.Terminal.Mode) Io.Cancelable!Io.LockedStderr {
    caller.spend();
    if (stderr.owner.load(.monotonic) == caller.task) return enter(caller, mode);
    if (!isCrashing()) try stderr.mutex.lock(interface(caller.scheduler)) else if (!stderr.mutex.tryLock()) {
        // Taken over for good: one level is never unlocked.
        stderr.depth = 0;
        _ = enter(caller, mode);
    }
    return enter(caller, mode);
}

pub fn tryLockStderr(caller: anytype, mode: ?Io.Terminal.Mode) Io.Cancelable!?Io.LockedStderr {
    caller.spend();
    if (stderr.owner.load(.monotonic) != caller.task and !stderr.mutex.tryLock()) return null;
    return enter(caller, mode);
}

pub fn unlockStderr(caller: anytype) void {
    std.debug.assert(stderr.owner.load(.monotonic) == caller.task or isCrashing());
    const writer = &stderr.writer;
    // A cancel that a write took is put back, since this call cannot return it.
    const canceled = if (writer.err) |err| err == error.Canceled else false;
    if (writer.err == null) {
        const protection = caller.task.protection;
        caller.task.protection = .blocked;
        writer.interface.flush() catch {};
        caller.task.protection = protection;
    }
    if (canceled) caller.task.recancel();
    writer.err = null;
    writer.interface.buffer = &.{};
    writer.interface.end = 0;
    stderr.depth -= 1;
    if (stderr.depth != 0) return;
    stderr.owner.store(null, .monotonic);
    stderr.mutex.unlock(interface(caller.scheduler));
}

/// Not inlined, so that no caller keeps a thread-local's address across a park.
noinline fn isCrashing() bool {
    return crashing;
}

fn enter(caller: anytype, mode: ?Io.Terminal.Mode) Io.LockedStderr {
    if (stderr.depth == 0) {
        stderr.owner.store(caller.task, .monotonic);
        stderr.writer = Io.File.stderr().writerStreaming(interface(caller.scheduler), &.{});
    }
    stderr.depth += 1;
    const services = caller.services();
    if (mode == null and services.terminal_mode == null) services.terminal_mode = detectMode(services);
    return .{ .file_writer = &stderr.writer, .terminal_mode = mode orelse services.terminal_mode.? };
}

fn detectMode(services: anytype) Io.Terminal.Mode {
    const no_color = services.environ.getPosix("NO_COLOR") orelse "";
    const force_color = services.environ.getPosix("CLICOLOR_FORCE") orelse "";
    return Io.Terminal.Mode.detect(services.threaded.io(), .stderr(), no_color.len != 0, force_color.len != 0) catch .no_color;
}
