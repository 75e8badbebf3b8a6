//! Files on FUSE that bypass the page cache.

const std = @import("std");
const Io = std.Io;
const testing = std.testing;
const SlowDisk = @import("SlowDisk");
const Bystanders = @import("Bystanders.zig");
const Runtime = @import("Runtime.zig");

/// io_uring can repeat a short read of such a file, at the same offset, until the buffer is full.
pub fn aReadStopsAtTheEndOfTheFile(kind: Runtime.Kind) !void {
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    // Other tasks make a runtime send the read away from its thread.
    var bystanders: Bystanders = undefined;
    try bystanders.start(rt.io);
    defer bystanders.cancel();
    var path_buffer: SlowDisk.PathBuffer = undefined;
    const path = SlowDisk.path(&path_buffer, .read, .brief, 0);
    try Io.Dir.cwd().writeFile(rt.io, .{ .sub_path = path, .data = "hello" });
    for (0..3) |_| try Runtime.inTask(rt.io, expectHello, .{ rt.io, path });
    try expectHello(rt.io, path);
}

fn expectHello(io: Io, path: []const u8) !void {
    var buffer: [12]u8 = undefined;
    try testing.expectEqualStrings("hello", try Io.Dir.cwd().readFile(io, path, &buffer));
}
