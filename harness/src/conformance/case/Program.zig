//! A small program for cases to start as a child process. It is the runner's own executable
//! started again, so the suite needs nothing installed. See `Context.command`.

const std = @import("std");
const Context = @import("Context.zig");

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

/// A faulty runtime may lose a child's arguments and environment, but not its limits. So a limit
/// that is too large to have any effect marks the processes that descend from a case.
const descendant_rss_bytes = (1 << 62) + 0x10be;

pub fn markDescendants() void {
    const limit = std.posix.getrlimit(.RSS) catch return;
    std.posix.setrlimit(.RSS, .{ .cur = descendant_rss_bytes, .max = limit.max }) catch {};
}

/// Call this before running a case. A case's child that ran cases would start children without end.
pub fn exitIfDescendant() void {
    const limit = std.posix.getrlimit(.RSS) catch return;
    if (limit.cur != descendant_rss_bytes) return;
    const message = "this child of a case did not get the arguments that name its program\n";
    _ = std.posix.system.write(2, message, message.len);
    std.process.exit(failure_status);
}
