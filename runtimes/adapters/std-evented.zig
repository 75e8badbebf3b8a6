//! `std.Io.Evented`, as Zig ships it.

const std = @import("std");
const iobench = @import("iobench");

/// It is run to show how Zig's own event loop stands, so a failed build is no fault of the run.
pub const may_not_build = true;

pub fn run(job: iobench.Job) !void {
    var evented: std.Io.Evented = undefined;
    // Its limit does not count the calling thread.
    try evented.init(job.gpa, .{ .environ = job.environ, .thread_limit = job.threads - 1 });
    defer evented.deinit();
    job.describe(.{ .backend = "io_uring", .threads = job.threads });
    try job.run(evented.io());
}
