//! Some tasks keep their threads until the others have finished, so a failure is a hang.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const SlowDisk = @import("SlowDisk");
const Bystanders = @import("Bystanders.zig");
const census = @import("census.zig");
const Runtime = @import("Runtime.zig");
const nap = Runtime.nap;

const Counter = std.atomic.Value(u32);

/// Tasks that each keep a thread until `end`.
const Keepers = struct {
    io: Io,
    tasks: Io.Group = .init,
    started_count: Counter = .init(0),
    stop: Counter = .init(0),

    fn start(keepers: *Keepers, count: u32, comptime keep: fn (*Keepers) void) !void {
        const wanted = keepers.started_count.load(.monotonic) + count;
        for (0..count) |_| try keepers.tasks.concurrent(keepers.io, keep, .{keepers});
        while (keepers.started_count.load(.monotonic) < wanted) try nap(keepers.io, 1);
    }

    fn spin(keepers: *Keepers) void {
        _ = keepers.started_count.fetchAdd(1, .monotonic);
        while (keepers.stop.load(.monotonic) == 0) {}
    }

    fn blockInKernel(keepers: *Keepers) void {
        _ = keepers.started_count.fetchAdd(1, .monotonic);
        while (keepers.stop.load(.monotonic) == 0) {
            _ = linux.futex_4arg(&keepers.stop, .{ .cmd = .WAIT, .private = true }, 0, null);
        }
    }

    fn statOnHungDisk(keepers: *Keepers) void {
        var buffer: SlowDisk.PathBuffer = undefined;
        const path = SlowDisk.path(&buffer, .lookup, .hung, keepers.started_count.fetchAdd(1, .monotonic));
        const found = Io.Dir.cwd().statFile(keepers.io, path, .{});
        testing.expectError(error.FileNotFound, found) catch @panic("wrong result");
    }

    fn end(keepers: *Keepers) !void {
        keepers.stop.store(1, .seq_cst);
        _ = linux.futex_3arg(&keepers.stop, .{ .cmd = .WAKE, .private = true }, std.math.maxInt(i32));
        try keepers.tasks.await(keepers.io);
    }
};

/// The bystanders began to wait before the keepers came, and a second set begins afterwards.
fn goOnBeside(io: Io, count: u32, comptime keep: fn (*Keepers) void, disk: ?SlowDisk) !void {
    var bystanders: Bystanders = undefined;
    try bystanders.start(io);
    var keepers: Keepers = .{ .io = io };
    try keepers.start(count, keep);
    if (disk) |slow| try Runtime.awaitHeld(io, slow, @min(count, 30));
    try bystanders.expectProgress();
    bystanders.cancel();
    try Runtime.inTask(io, Bystanders.exercise, .{io});
    if (disk) |slow| slow.release();
    try keepers.end();
}

pub fn othersGoOnBesideTwoSpinners(kind: Runtime.Kind) !void {
    if (!kind.isParallel()) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    for (0..2) |_| try goOnBeside(rt.io, 2, Keepers.spin, null);
}

pub fn othersGoOnBeside300SystemCalls(kind: Runtime.Kind) !void {
    if (!kind.isParallel()) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try goOnBeside(rt.io, 300, Keepers.blockInKernel, null);
}

pub fn othersGoOnBesideAHungFileCall(kind: Runtime.Kind) !void {
    try goOnBesideFileCalls(kind, &.{ 1, 2 });
}

pub fn othersGoOnBeside300HungFileCalls(kind: Runtime.Kind) !void {
    try goOnBesideFileCalls(kind, &.{300});
}

/// A single thread makes this promise only with `file_calls = .pool`.
fn goOnBesideFileCalls(kind: Runtime.Kind, counts: []const u32) !void {
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = if (kind.isParallel()) try .init(kind) else try .initPooled(kind);
    defer rt.deinit();
    for (counts) |count| {
        disk.hold();
        try goOnBeside(rt.io, count, Keepers.statOnHungDisk, disk);
    }
    try testing.expectEqual(0, disk.interruptCount(.{}));
}

pub fn othersGoOnWhileTheCallerKeepsItsThread(kind: Runtime.Kind) !void {
    if (!kind.isParallel()) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var bystanders: Bystanders = undefined;
    try bystanders.start(rt.io);
    defer bystanders.cancel();
    const before = bystanders.timerCounts();
    while (!bystanders.timersPassed(before)) {}
    for (bystanders.connections) |ends| {
        var byte = [1]u8{0};
        try testing.expectEqual(1, linux.write(ends[1].socket.handle, "x", 1));
        try testing.expectEqual(1, linux.read(ends[1].socket.handle, &byte, 1));
        try testing.expectEqual('x', byte[0]);
    }
}

/// Both the threads that stood in for kept ones and those of the blocking pool.
pub fn spareThreadsEndWhenIdle(kind: Runtime.Kind) !void {
    if (kind != .default and kind != .default_one_cpu and kind != .coro) return; // Each takes seconds.
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .initPooled(kind);
    defer rt.deinit();
    try Bystanders.exercise(rt.io);
    const margin = 4 + 2 * try std.Thread.getCpuCount();
    const threads_max = try census.threadCount() + margin;
    const descriptors_max = try census.descriptorCount() + 2 * margin;

    var keepers: Keepers = .{ .io = rt.io };
    try keepers.start(100, Keepers.statOnHungDisk);
    try Runtime.awaitHeld(rt.io, disk, 100);
    if (kind.isParallel()) try keepers.start(200, Keepers.blockInKernel);
    disk.release();
    try keepers.end();

    // A trickle of work must not keep them all alive.
    for (0..200) |_| {
        if (try census.threadCount() <= threads_max and try census.descriptorCount() <= descriptors_max) return;
        try Runtime.inTask(rt.io, nap, .{ rt.io, 50 });
        _ = try Io.Dir.cwd().statFile(rt.io, ".", .{});
    }
    const counts = .{ try census.threadCount(), try census.descriptorCount() };
    std.debug.print("after 10 s, {d} threads and {d} descriptors are left\n", counts);
    return error.SparesLeft;
}

pub fn tasksOfOneThreadNeverOverlap(kind: Runtime.Kind) !void {
    const Turns = struct {
        fn take(io: Io, inside_count: *Counter, name: []const u8) anyerror!void {
            const file = try Io.Dir.cwd().createFile(io, name, .{});
            defer file.close(io);
            for (0..20) |turn| {
                const others = inside_count.fetchAdd(1, .seq_cst);
                // Long enough for a runtime that relieves kept threads to do so.
                if (turn == 10) _ = linux.poll(undefined, 0, 25) else _ = linux.sched_yield();
                if (inside_count.fetchSub(1, .seq_cst) != 1 or others != 0) return error.TasksOverlap;
                if (turn == 5) try file.sync(io) else try io.sleep(.fromMicroseconds(50), .awake);
            }
        }
    };
    if (kind.isParallel()) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var inside_count: Counter = .init(0);
    var tasks: [2]Io.Future(anyerror!void) = undefined;
    for (&tasks, [_][]const u8{ "a", "b" }) |*task, name| {
        task.* = try rt.io.concurrent(Turns.take, .{ rt.io, &inside_count, name });
    }
    defer for (&tasks) |*task| task.cancel(rt.io) catch {};
    try Turns.take(rt.io, &inside_count, "caller");
    for (&tasks) |*task| try task.await(rt.io);
}

/// An optimised build may keep the address of std's thread-local across the calls to `io`.
pub fn theThreadIdStaysRightAcrossMoves(kind: Runtime.Kind) !void {
    const Traveller = struct {
        fn run(io: Io, number: usize) anyerror!void {
            for (0..100) |turn| {
                if (std.Thread.getCurrentId() != linux.gettid()) return error.WrongThreadId;
                // A kept thread drives the other tasks away.
                if (number < 3 and turn == 20 * (number + 1)) _ = linux.poll(undefined, 0, 15);
                try io.sleep(.fromMicroseconds(20), .awake);
            }
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var tasks: [16]Io.Future(anyerror!void) = undefined;
    for (&tasks, 0..) |*task, number| task.* = try rt.io.concurrent(Traveller.run, .{ rt.io, number });
    defer for (&tasks) |*task| task.cancel(rt.io) catch {};
    for (&tasks) |*task| try task.await(rt.io);
}

/// `MSG_DONTWAIT` does not keep a send from waiting for the pages of its buffer.
pub fn othersGoOnBesideASendFromAHungMap(kind: Runtime.Kind) !void {
    const Sender = struct {
        fn run(io: Io, stream: Io.net.Stream, bytes: []const u8) anyerror!void {
            var writer = stream.writer(io, &.{});
            try writer.interface.writeAll(bytes);
        }
    };
    if (!kind.isParallel()) return;
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var path_buffer: SlowDisk.PathBuffer = undefined;
    var block: [4096]u8 = @splat(1);
    const path = SlowDisk.path(&path_buffer, .read, .hung, 0);
    try Io.Dir.cwd().writeFile(rt.io, .{ .sub_path = path, .data = &block });
    const file = try Io.Dir.cwd().openFile(rt.io, path, .{});
    defer file.close(rt.io);
    const map = try std.posix.mmap(null, block.len, .{ .READ = true }, .{ .TYPE = .PRIVATE }, file.handle, 0);
    defer std.posix.munmap(map);

    const ends = try Runtime.socketPair();
    _ = Runtime.fill(ends[0].socket.handle);
    var sender = try rt.io.concurrent(Sender.run, .{ rt.io, ends[0], map });
    try Runtime.settle(rt.io);
    var bystanders: Bystanders = undefined;
    try bystanders.start(rt.io);
    while (disk.heldCount() == 0) : (try nap(rt.io, 1)) {
        _ = linux.recvfrom(ends[1].socket.handle, &block, block.len, linux.MSG.DONTWAIT, null, null);
    }
    try bystanders.expectProgress();
    bystanders.cancel();
    disk.release();
    try sender.await(rt.io);
}

/// A child can ask to be killed when the thread that started it ends.
pub fn aThreadOutlastsItsChildren(kind: Runtime.Kind) !void {
    const Parent = struct {
        fn forkAndBlock(keepers: *Keepers) void {
            if (linux.fork() == 0) {
                _ = linux.prctl(@intFromEnum(linux.PR.SET_PDEATHSIG), @intFromEnum(linux.SIG.KILL), 0, 0, 0);
                _ = linux.poll(undefined, 0, 2000);
                linux.exit_group(0);
            }
            keepers.blockInKernel();
        }
    };
    if (kind != .default) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var keepers: Keepers = .{ .io = rt.io };
    const count = 6;
    try keepers.start(count, Parent.forkAndBlock);
    try keepers.end();
    for (0..count) |_| {
        var status: u32 = undefined;
        const returned = linux.syscall4(.wait4, std.math.maxInt(usize), @intFromPtr(&status), 0, 0);
        try testing.expectEqual(.SUCCESS, linux.errno(returned));
        try testing.expectEqual(0, status);
    }
}

/// In a program that links libc.
pub fn errnoStaysRightAcrossMoves(kind: Runtime.Kind) !void {
    const Traveller = struct {
        fn run(io: Io, number: c_int) anyerror!void {
            const ends = try Runtime.socketPair();
            for (0..4) |turn| {
                var answer = try io.concurrent(answerSoon, .{ io, ends[1] });
                if (turn % 2 == 0) _ = linux.poll(undefined, 0, 10);
                std.c._errno().* = number;
                _ = try Runtime.receiveByte(io, ends[0]);
                try testing.expectEqual(number, std.c._errno().*);
                try answer.await(io);
                try testing.expectEqual(number, std.c._errno().*);
            }
        }

        fn answerSoon(io: Io, stream: Io.net.Stream) anyerror!void {
            try nap(io, 15);
            std.c._errno().* = 0;
            try Runtime.sendByte(io, stream, 1);
        }
    };
    if (!@import("builtin").link_libc) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var tasks: [4]Io.Future(anyerror!void) = undefined;
    for (&tasks, 1000..) |*task, number| task.* = try rt.io.concurrent(Traveller.run, .{ rt.io, @intCast(number) });
    defer for (&tasks) |*task| task.cancel(rt.io) catch {};
    for (&tasks) |*task| try task.await(rt.io);
}
