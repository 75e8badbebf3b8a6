//! A small program for cases to start as a child process. It is the runner's own executable
//! started again, so the suite needs nothing installed. See `Context.command`.

const std = @import("std");
const Context = @import("Context.zig");
const os = @import("os.zig");
const windows = @import("windows.zig");

/// Unique in the suite.
name: []const u8,
/// Returns the exit status. `t.dir` is the working directory that the child was given. An error
/// or a failed expectation is printed to stderr, and the status is then `failure_status`.
main: *const fn (t: *Context, args: []const [:0]const u8) anyerror!u8,
/// Whether `t.io` is the runtime under test. Otherwise it is a `std.Io.Threaded`.
on_runtime: bool = false,

pub const failure_status = 101;
/// The first argument that makes the runner a program.
pub const flag = "--as-program";
/// The same, with `std.Io.Threaded` in the place of the runtime under test.
pub const flag_on_threaded = "--as-program-on-threaded";

/// A faulty runtime may lose a child's arguments and environment, but not its limits. So a limit that
/// is too large to have any effect marks the processes that descend from a case. On Windows, the mark
/// is an event that is named after the case's process.
pub fn markDescendants() void {
    if (os.is_windows) {
        _ = windows.CreateEventW(null, 1, 0, &windows.objectName("case", os.processId()));
        return;
    }
    const limit = std.posix.getrlimit(.RSS) catch return;
    std.posix.setrlimit(.RSS, .{ .cur = mark(limit.max), .max = limit.max }) catch {};
}

fn mark(hard_limit: std.posix.rlim_t) std.posix.rlim_t {
    return @min(hard_limit, 1 << (@bitSizeOf(usize) - 2)) -| 0x10be;
}

fn isDescendant() bool {
    if (os.is_windows)
        return windows.OpenEventW(windows.synchronize, 0, &windows.objectName("case", windows.parentId())) != null;
    const limit = std.posix.getrlimit(.RSS) catch return false;
    return limit.cur == mark(limit.max) and limit.cur > 0;
}

/// Call this before running a case. A case's child that ran cases would start children without end.
pub fn exitIfDescendant() void {
    if (!isDescendant()) return;
    os.say(.stderr(), "this child of a case did not get the arguments that name its program\n");
    std.process.exit(failure_status);
}
