//! An adapter for whichever built-in runtime `IOBENCH_RUNTIME` names. With it, a library's tests
//! or a user's program are compiled once for all of them.

const std = @import("std");
const iobench = @import("iobench");

const adapters = .{
    .{ "threaded", if (@import("builtin").is_test) testing_instance else @import("adapters/threaded.zig") },
    .{ "evented", @import("adapters/evented.zig") },
    .{ "evented-epoll", @import("adapters/evented-epoll.zig") },
    .{ "coro", @import("adapters/coro.zig") },
    .{ "inline-async", @import("adapters/inline-async.zig") },
};

pub fn run(job: iobench.Job) !void {
    return runNamed(job.environ.getPosix("IOBENCH_RUNTIME") orelse "", job);
}

/// For a program, whose environment must be the same on every runtime.
pub fn runNamed(name: []const u8, job: iobench.Job) !void {
    inline for (adapters) |adapter| if (std.mem.eql(u8, name, adapter[0])) return adapter[1].run(job);
    return error.UnknownRuntime;
}

/// Threaded as `zig test` has it, so that a test can change its settings.
const testing_instance = struct {
    fn run(job: iobench.Job) !void {
        std.testing.io_instance = .init(job.gpa, .{ .environ = job.environ });
        defer std.testing.io_instance.deinit();
        job.describe(.{ .backend = "threads" });
        try job.run(std.testing.io_instance.io());
    }
};
