//! Ctrl-C and SIGTERM end the search in good order, so that what was found is reported.

const std = @import("std");

// Only a flag, so monotonic.
var is_requested: std.atomic.Value(bool) = .init(false);

/// A second signal ends the process at once.
pub fn watch() void {
    const flags = std.posix.SA.RESETHAND | std.posix.SA.RESTART;
    for ([_]std.posix.SIG{ .INT, .TERM }) |signal|
        std.posix.sigaction(signal, &.{ .handler = .{ .handler = note }, .mask = std.posix.sigemptyset(), .flags = flags }, null);
}

fn note(_: std.posix.SIG) callconv(.c) void {
    is_requested.store(true, .monotonic);
}

pub fn isRequested() bool {
    return is_requested.load(.monotonic);
}
