//! Code that keeps its thread without a call to the `Io`, until it is released.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const kernel = @import("../../fixtures/kernel.zig");
const tasks = @import("../../concurrency/tasks.zig");
const Keepers = @This();

t: *Context,
way: Way,
/// A futex word. It publishes nothing, so monotonic.
released: std.atomic.Value(u32) = .init(0),
/// The release closes its writing end.
pipe: [2]Io.File,
begun: tasks.Counter = .{},
/// Calls that ended with EINTR.
interruptions: tasks.Counter = .{},
group: Io.Group = .init,

pub const Way = enum {
    computing,
    poll,
    read,
    nanosleep,
    futex,
    join,

    /// Follows "that", as in "a task that computes".
    pub fn phrase(comptime way: Way) []const u8 {
        return if (way == .computing) "computes" else "is blocked in its own " ++ @tagName(way);
    }
};

pub fn init(t: *Context, way: Way) Keepers {
    return .{ .t = t, .way = way, .pipe = kernel.pipe(t, .{ .nonblocking = false }) };
}

/// Starts tasks that call `keep`.
pub fn start(keepers: *Keepers, count: usize) !void {
    for (0..count) |_| try keepers.group.concurrent(keepers.t.io, keep, .{keepers});
}

/// From any thread, once.
pub fn release(keepers: *Keepers) void {
    keepers.released.store(1, .monotonic);
    _ = linux.futex_3arg(&keepers.released, .{ .cmd = .WAKE, .private = true }, std.math.maxInt(i32));
    _ = linux.close(keepers.pipe[1].handle);
}

/// Waits for the tasks, which someone must release.
pub fn finish(keepers: *Keepers) !void {
    try keepers.group.await(keepers.t.io);
    _ = linux.close(keepers.pipe[0].handle);
}

pub fn keep(keepers: *Keepers) void {
    keepers.begun.add();
    keepers.keepBy(keepers.way);
}

fn keepBy(keepers: *Keepers, way: Way) void {
    const handle = keepers.pipe[0].handle;
    var polled = [_]linux.pollfd{.{ .fd = handle, .events = linux.POLL.IN, .revents = 0 }};
    var byte: [1]u8 = undefined;
    while (keepers.released.load(.monotonic) == 0) {
        const result = switch (way) {
            .computing => continue,
            .poll => linux.poll(&polled, 1, -1),
            .read => linux.read(handle, &byte, 1),
            .nanosleep => linux.nanosleep(&.{ .sec = 0, .nsec = 20 * std.time.ns_per_ms }, null),
            // With a timeout, since a handler with SA_RESTART would hide the interruption of a wait without one.
            .futex => linux.futex_4arg(&keepers.released, .{ .cmd = .WAIT, .private = true }, 0, &minute),
            .join => {
                const thread = keepers.t.startThread(keepBy, .{ keepers, Way.poll }) catch |err| keepers.t.endWith(err);
                return thread.join();
            },
        };
        if (linux.errno(result) == .INTR) keepers.interruptions.add();
    }
}

const minute: linux.timespec = .{ .sec = 60, .nsec = 0 };
