//! What a process inherits, and what belongs to its threads.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Runtime = @import("Runtime.zig");

pub fn childrenWhereSigchldIsIgnored(kind: Runtime.Kind) !void {
    _ = linux.sigaction(.CHLD, &.{ .handler = .{ .handler = linux.SIG.IGN }, .mask = linux.sigemptyset(), .flags = 0 }, null);
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var awaited = try std.process.spawn(rt.io, .{ .argv = &.{"true"}, .stdout = .pipe });
    try testing.expectError(error.Unexpected, awaited.wait(rt.io));
    try testing.expect(awaited.id == null and awaited.stdout == null);

    var ended = try std.process.spawn(rt.io, .{ .argv = &.{"true"} });
    while (linux.kill(ended.id.?, .CONT) == 0) try Runtime.nap(rt.io, 1);
    ended.kill(rt.io);
    var running = try std.process.spawn(rt.io, .{ .argv = &.{ "sleep", "100" } });
    running.kill(rt.io);
    try testing.expect(ended.id == null and running.id == null);
    try testing.expectError(error.FileNotFound, std.process.spawn(rt.io, .{ .argv = &.{"./missing"} }));
}

/// After a fork, each page that the parent writes to is a fault.
pub fn startingAChildCopiesNoMemory(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const page_count = 1000;
    const memory = try std.heap.page_allocator.alloc(u8, page_count * std.heap.pageSize());
    _ = linux.madvise(memory.ptr, memory.len, linux.MADV.NOHUGEPAGE);
    @memset(memory, 1);
    var child = try std.process.spawn(rt.io, .{ .argv = &.{"true"} });
    _ = try child.wait(rt.io);
    const before = Runtime.usage().minflt;
    @memset(memory, 2);
    std.mem.doNotOptimizeAway(memory.ptr);
    try testing.expect(Runtime.usage().minflt - before < page_count / 2);
}

threadlocal var own_thread: linux.pid_t = 0;

/// The way that the manual gives to reach a thread-local.
noinline fn ownThread() *linux.pid_t {
    return &own_thread;
}

pub fn threadLocalsFollowTheThread(kind: Runtime.Kind) !void {
    const Visitor = struct {
        fn run(io: Io) !void {
            for (0..200) |_| {
                const found = ownThread();
                if (found.* == 0) found.* = linux.gettid();
                try testing.expectEqual(linux.gettid(), found.*);
                try io.sleep(.fromMicroseconds(20), .awake);
            }
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var tasks: [16]Io.Future(@typeInfo(@TypeOf(Visitor.run)).@"fn".return_type.?) = undefined;
    for (&tasks) |*task| task.* = try rt.io.concurrent(Visitor.run, .{rt.io});
    for (&tasks) |*task| try task.await(rt.io);
}
