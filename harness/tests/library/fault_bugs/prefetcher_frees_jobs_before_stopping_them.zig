//! Right result: a canceled prefetch stops its tasks before it frees what they work on.
//! The defers run in the wrong order, so a cancel between two starts frees the jobs under the running tasks.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Options = struct {
    /// The pause between the starts of two packages.
    stagger: Io.Duration = .fromMilliseconds(1),
    /// The pause after each block, which limits the load on the store.
    throttle: Io.Duration = .fromMilliseconds(3),
};

const Job = struct {
    name: []const u8,
    bytes: *std.atomic.Value(u64),
    result: anyerror!void = {},

    fn run(self: *Job, io: Io, store: Io.Dir, throttle: Io.Duration) Io.Cancelable!void {
        var bytes: u64 = 0;
        const result = readThrough(io, store, self.name, throttle, &bytes);
        _ = self.bytes.fetchAdd(bytes, .monotonic);
        self.result = result;
        result catch |err| if (err == error.Canceled) return error.Canceled;
    }
};

fn readThrough(io: Io, store: Io.Dir, name: []const u8, throttle: Io.Duration, bytes: *u64) !void {
    const file = try store.openFile(io, name, .{});
    defer file.close(io);
    var block: [4096]u8 = undefined;
    while (true) {
        const len = try file.readPositional(io, &.{&block}, bytes.*);
        if (len == 0) return;
        bytes.* += len;
        try io.sleep(throttle, .awake);
    }
}

/// Reads packages ahead of an install, so that they are in the page cache. Returns their total size.
pub fn prefetch(gpa: std.mem.Allocator, io: Io, store: Io.Dir, names: []const []const u8, options: Options) !u64 {
    var bytes: std.atomic.Value(u64) = .init(0);
    var group: Io.Group = .init;
    defer if (!fixed) group.cancel(io);
    const jobs = try gpa.alloc(Job, names.len);
    defer gpa.free(jobs);
    defer if (fixed) group.cancel(io);
    for (jobs, names, 0..) |*job, name, started| {
        if (started > 0) try io.sleep(options.stagger, .awake);
        job.* = .{ .name = name, .bytes = &bytes };
        const args = .{ job, io, store, options.throttle };
        group.concurrent(io, Job.run, args) catch try job.run(io, store, options.throttle);
    }
    try group.await(io);
    for (jobs) |job| try job.result;
    return bytes.load(.monotonic);
}

test "all packages are read" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    const names = [_][]const u8{ "zlib.pkg", "curl.pkg", "make.pkg" };
    for (names) |name| try tmp.dir.writeFile(io, .{ .sub_path = name, .data = "contents" });
    try std.testing.expectEqual(24, try prefetch(std.testing.allocator, io, tmp.dir, &names, .{}));
}
