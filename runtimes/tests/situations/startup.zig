//! What a program does between `init` and its first task.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const census = @import("census.zig");
const Runtime = @import("Runtime.zig");

const cwd: Io.Dir = .cwd();

pub fn initStartsNoThread(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try testing.expectEqual(1, try census.threadCount());
}

/// As when a daemon reads its settings and saves its process id before it drops root.
pub fn theCallersOwnCallsStartNoThread(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try Runtime.nap(rt.io, 1);
    const file = try cwd.createFile(rt.io, "settings", .{ .lock = .exclusive });
    try file.writeStreamingAll(rt.io, "text");
    try file.sync(rt.io);
    file.close(rt.io);
    var buffer: [8]u8 = undefined;
    try testing.expectEqualStrings("text", try cwd.readFile(rt.io, "settings", &buffer));
    var server = try Runtime.loopback.listen(rt.io, .{});
    server.deinit(rt.io);
    try testing.expectEqual(1, try census.threadCount());
}

pub fn tasksLoseRootWithTheCaller(kind: Runtime.Kind) !void {
    try dropRoot(try .init(kind));
}

pub fn thePoolLosesRootWithTheCaller(kind: Runtime.Kind) !void {
    try dropRoot(try .initPooled(kind));
}

/// Without libc, `setuid` changes only the calling thread.
fn dropRoot(rt: Runtime) !void {
    const nobody = 65534;
    const Unprivileged = struct {
        fn run(io: Io) anyerror!void {
            for (0..5) |_| {
                try testing.expectEqual(nobody, linux.geteuid());
                try testing.expectError(error.AccessDenied, cwd.openFile(io, "private", .{}));
                try Runtime.nap(io, 1);
            }
        }
    };
    defer rt.deinit();
    try cwd.writeFile(rt.io, .{ .sub_path = "private", .data = "x", .flags = .{ .permissions = .fromMode(0o600) } });
    if (linux.geteuid() != 0 or linux.setuid(nobody) != 0) return error.SkipZigTest;
    var tasks: [8]Io.Future(anyerror!void) = undefined;
    for (&tasks) |*task| task.* = try rt.io.concurrent(Unprivileged.run, .{rt.io});
    defer for (&tasks) |*task| task.cancel(rt.io) catch {};
    for (&tasks) |*task| try task.await(rt.io);
}
