//! Our asymmetric coroutines over a callback loop. Always one thread.

/// Public, so that the scenarios of its own API can reach it.
pub const coro = @import("coro");
const iobench = @import("iobench");

pub fn run(job: iobench.Job) !void {
    const options: coro.Runtime.Options = .{ .environ = job.environ };
    const rt = try coro.Runtime.init(job.gpa, options);
    defer rt.deinit();
    job.describe(.{ .backend = @tagName(rt.backend()), .threads = 1, .stack_bytes = options.stacks.size });
    try job.run(rt.io());
}
