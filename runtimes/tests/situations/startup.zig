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

/// Such a wake looks for an idle core, and most have no thread yet.
pub fn wakesFromOtherThreadsStartNoThread(kind: Runtime.Kind) !void {
    const Waker = struct {
        fn run(io: Io, events: []Io.Event, reached: *std.atomic.Value(usize)) void {
            for (events, 1..) |*event, count| {
                while (reached.load(.monotonic) != count) _ = linux.sched_yield();
                for (0..count % 64) |_| std.atomic.spinLoopHint();
                event.set(io);
            }
        }
    };
    if (kind != .default) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var events: [5000]Io.Event = @splat(.unset);
    var reached: std.atomic.Value(usize) = .init(0);
    const waker = try std.Thread.spawn(.{}, Waker.run, .{ rt.io, &events, &reached });
    for (&events, 1..) |*event, count| {
        reached.store(count, .monotonic);
        try event.wait(rt.io);
    }
    waker.join();
    // A thread that has been joined stays in the count for an instant.
    for (0..1000) |_| if (try census.threadCount() == 1) return else try Runtime.nap(rt.io, 1);
    return error.ThreadStarted;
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
