//! `std.Io.Threaded`, with every `async` run at once. It exposes code that needs `concurrent`.

const std = @import("std");
const iobench = @import("iobench");

pub fn run(job: iobench.Job) !void {
    var threaded: std.Io.Threaded = .init(job.gpa, .{ .environ = job.environ, .async_limit = .nothing });
    defer threaded.deinit();
    job.describe(.{ .backend = "threads" });
    try job.run(threaded.io());
}
