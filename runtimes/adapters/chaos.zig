//! `std.Io.Threaded`, with seeded short reads and writes, spurious wakes and late starts.

const std = @import("std");
const iobench = @import("iobench");
const strict = @import("strict");

/// iobench shows the seed of a failure, and does not compare this runtime's times.
pub const is_seeded = true;

pub fn run(job: iobench.Job) !void {
    var threaded: std.Io.Threaded = .init(job.gpa, .{ .environ = job.environ, .disable_memory_mapping = true });
    defer threaded.deinit();
    var chaos: strict.Chaos = .{ .inner = threaded.io(), .seed = job.seed };
    job.describe(.{ .backend = "threads" });
    try job.run(chaos.io());
}
