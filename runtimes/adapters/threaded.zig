//! `std.Io.Threaded`: a thread for each concurrent task, so it has no fixed thread count.

const std = @import("std");
const iobench = @import("iobench");

/// A user's program that makes its own `Threaded` keeps it, with its settings.
pub const keeps_own_threaded = true;

pub fn run(job: iobench.Job) !void {
    var threaded: std.Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    job.describe(.{ .backend = "threads", .stack_bytes = threaded.stack_size });
    try job.run(threaded.io());
}
