//! `evented`, but one write to a socket in twenty first keeps its thread for 100 us. For Zig 0.16.

const std = @import("std");
const evented = @import("evented");
const iobench = @import("iobench");
const Io = std.Io;

var inner: *const Io.VTable = undefined;
/// Only a count, so `.monotonic` is enough.
var writes: std.atomic.Value(u64) = .init(0);

fn netWrite(
    userdata: ?*anyopaque,
    socket: Io.net.Socket.Handle,
    header: []const u8,
    data: []const []const u8,
    splat: usize,
) Io.net.Stream.Writer.Error!usize {
    if (writes.fetchAdd(1, .monotonic) % 20 == 0) {
        const until_ns = iobench.Trial.now() + 100 * std.time.ns_per_us;
        while (iobench.Trial.now() < until_ns) {}
    }
    return inner.netWrite(userdata, socket, header, data, splat);
}

pub fn run(job: iobench.Job) !void {
    const rt = try evented.Runtime.init(job.gpa, .{
        .environ = job.environ,
        .threads = job.threads,
        .spare_threads = evented.Runtime.spare_threads_default,
    });
    defer rt.deinit();
    inner = rt.io().vtable;
    var vtable = inner.*;
    vtable.netWrite = netWrite;
    job.describe(.{ .threads = rt.threads() });
    try job.run(.{ .userdata = rt.io().userdata, .vtable = &vtable });
}
