//! Several runtimes in one process.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const coro = @import("coro");
const Runtime = @import("Runtime.zig");
const nap = Runtime.nap;

const partners = [_]Runtime.Kind{ .evented_1, .evented_2, .coro };

pub fn madeByOneThread(kind: Runtime.Kind) !void {
    const a: Runtime = try .init(kind);
    defer a.deinit();
    for (partners) |partner| try mixWithNew(a.io, partner);
}

pub fn madeInsideTasks(kind: Runtime.Kind) !void {
    const a: Runtime = try .init(kind);
    defer a.deinit();
    var tasks: [partners.len]Io.Future(anyerror!void) = undefined;
    for (&tasks, partners) |*task, partner| task.* = try a.io.concurrent(mixWithNew, .{ a.io, partner });
    for (&tasks) |*task| try task.await(a.io);
}

pub fn madeByTwoThreads(kind: Runtime.Kind) !void {
    const Other = struct {
        fn run(a: Io, partner: Runtime.Kind, done: *Io.Event) void {
            mixWithNew(a, partner) catch |err| std.debug.panic("{t}", .{err});
            done.set(a);
        }
    };
    const a: Runtime = try .init(kind);
    defer a.deinit();
    for (partners) |partner| {
        var done: Io.Event = .unset;
        const thread = try std.Thread.spawn(.{}, Other.run, .{ a.io, partner, &done });
        try done.wait(a.io);
        thread.join();
    }
}

fn mixWithNew(a: Io, partner: Runtime.Kind) anyerror!void {
    const b: Runtime = try .init(partner);
    defer b.deinit();
    for ([_][2]Io{ .{ a, b.io }, .{ b.io, a } }) |pair| {
        inline for (.{ shareLock, converse, cancelAcross, shareStderr }) |mix| try mix(pair[0], pair[1]);
    }
}

/// One group has members in both runtimes, which lock through one `io` and unlock through the other.
fn shareLock(a: Io, b: Io) !void {
    const Shared = struct {
        mutex: Io.Mutex = .init,
        count: u32 = 0,

        fn add(shared: *@This(), first: Io, second: Io) Io.Cancelable!void {
            for (0..3) |_| {
                try shared.mutex.lock(first);
                defer shared.mutex.unlock(second);
                const before = shared.count;
                try second.sleep(.fromMicroseconds(100), .awake);
                shared.count = before + 1;
            }
        }
    };
    var shared: Shared = .{};
    var group: Io.Group = .init;
    for ([_]Io{ a, b }) |home| for ([_][2]Io{ .{ a, b }, .{ b, a } }) |pair| try group.concurrent(home, Shared.add, .{ &shared, pair[0], pair[1] });
    try group.await(a);
    try testing.expectEqual(12, shared.count);
}

/// A task of each runtime uses the other's sockets.
fn converse(a: Io, b: Io) !void {
    const Side = struct {
        fn run(io: Io, stream: Io.net.Stream, starts: bool) !void {
            defer stream.close(io);
            for (0..5) |i| {
                if (starts) try Runtime.sendByte(io, stream, @intCast(i));
                try testing.expectEqual(i, try Runtime.receiveByte(io, stream));
                if (!starts) try Runtime.sendByte(io, stream, @intCast(i));
            }
        }
    };
    const ends = try Runtime.socketPair();
    var answering = try b.concurrent(Side.run, .{ a, ends[0], false });
    try Runtime.inTask(a, Side.run, .{ b, ends[1], true });
    try answering.await(a);
}

/// A cancel passes from a task of `a` to the task of `b` that it awaits, which sleeps through `a`.
fn cancelAcross(a: Io, b: Io) !void {
    const Outer = struct {
        fn run(own: Io, other: Io) !void {
            try Runtime.inTask(other, Io.sleep, .{ own, .max, .awake });
        }
    };
    var outer = try a.concurrent(Outer.run, .{ a, b });
    try nap(b, 1);
    try testing.expectError(error.Canceled, outer.cancel(b));
}

fn shareStderr(a: Io, b: Io) !void {
    const Rival = struct {
        fn run(io: Io) !void {
            if (try io.vtable.tryLockStderr(io.userdata, .no_color) != null) return error.NotExclusive;
        }
    };
    _ = try a.lockStderr(&.{}, .no_color);
    defer a.unlockStderr();
    _ = try b.lockStderr(&.{}, .no_color);
    defer b.unlockStderr();
    try Runtime.inTask(b, Rival.run, .{a});
}

/// The coroutine waits for a task of the outer runtime, which must go on meanwhile.
pub fn coroutinesInsideATask(kind: Runtime.Kind) !void {
    const Nested = struct {
        fn run(outer: Io) !void {
            const rt = try coro.Runtime.init(Runtime.gpa, .{});
            defer rt.deinit();
            const thread = linux.gettid();
            for (0..10) |_| {
                try try rt.run(napInTask, .{outer}, .{});
                try nap(outer, 1);
                try testing.expectEqual(thread, linux.gettid());
            }
        }
    };
    const a: Runtime = try .init(kind);
    defer a.deinit();
    try Runtime.inTask(a.io, Nested.run, .{a.io});
}

fn napInTask(io: Io) !void {
    try Runtime.inTask(io, nap, .{ io, 1 });
}

/// The one that is left still has its signal handlers, and the last puts the earlier ones back.
pub fn endInEitherOrder(kind: Runtime.Kind) !void {
    for (partners) |partner| for (0..2) |first_to_end| {
        const both = [2]Runtime{ try .init(kind), try .init(partner) };
        both[first_to_end].deinit();
        try breakPipeAndInterrupt(both[1 - first_to_end].io);
        both[1 - first_to_end].deinit();
        var action: linux.Sigaction = undefined;
        _ = linux.sigaction(.PIPE, null, &action);
        try testing.expectEqual(linux.SIG.DFL, action.handler.handler);
    };
}

pub fn besideThreaded(kind: Runtime.Kind) !void {
    var older: Io.Threaded = .init(Runtime.gpa, .{});
    const ours: Runtime = try .init(kind);
    try Runtime.inTask(older.io(), nap, .{ ours.io, 1 });
    try Runtime.inTask(ours.io, napInTask, .{older.io()});
    older.deinit();
    try breakPipeAndInterrupt(ours.io);

    var newer: Io.Threaded = .init(Runtime.gpa, .{});
    defer newer.deinit();
    ours.deinit();
    try breakPipeAndInterrupt(newer.io());
}

fn breakPipeAndInterrupt(io: Io) !void {
    _ = linux.mknodat(linux.AT.FDCWD, "fifo", linux.S.IFIFO | 0o600, 0);
    var opening = try io.concurrent(Io.Dir.openFile, .{ .cwd(), io, "fifo", .{ .mode = .write_only } });
    try nap(io, 20);
    try testing.expectError(error.Canceled, opening.cancel(io));
    const ends = try Runtime.pipe();
    ends[0].close(io);
    defer ends[1].close(io);
    try testing.expectError(error.BrokenPipe, ends[1].writeStreamingAll(io, "x"));
}
