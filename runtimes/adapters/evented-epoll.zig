//! Our multi-threaded runtime without a ring for disks, as in a container that forbids io_uring.

const evented = @import("evented");
const iobench = @import("iobench");

pub fn run(job: iobench.Job) !void {
    const options: evented.Runtime.Options = .{
        .environ = job.environ,
        .threads = job.threads,
        // As by default on a machine with that many cores. A bare `threads = 1` would have none.
        .spare_threads = evented.Runtime.spare_threads_default,
        .backend = .epoll,
    };
    const rt = try evented.Runtime.init(job.gpa, options);
    defer rt.deinit();
    job.describe(.{
        .backend = @tagName(rt.backend()),
        .threads = rt.threads(),
        .stack_bytes = options.stacks.size,
        .settings = "sockets wait in epoll; a spare thread stands in for one that a task blocks",
    });
    try job.run(rt.io());
}
