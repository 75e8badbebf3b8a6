//! An adapter for whichever built-in runtime `IOBENCH_RUNTIME` names. With it, `iobench test`
//! compiles a library once for all of them.

const std = @import("std");
const iobench = @import("iobench");

const adapters = .{
    .{ "threaded", @import("adapters/threaded.zig") },
    .{ "evented", @import("adapters/evented.zig") },
    .{ "evented-epoll", @import("adapters/evented-epoll.zig") },
    .{ "coro", @import("adapters/coro.zig") },
    .{ "inline-async", @import("adapters/inline-async.zig") },
    .{ "chaos", @import("adapters/chaos.zig") },
};

pub fn run(job: iobench.Job) !void {
    const name = job.environ.getPosix("IOBENCH_RUNTIME") orelse "";
    inline for (adapters) |adapter| if (std.mem.eql(u8, name, adapter[0])) return adapter[1].run(job);
    return error.UnknownRuntime;
}
