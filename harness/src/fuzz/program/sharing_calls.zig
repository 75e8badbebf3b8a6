//! Concurrent calls in which tasks share a lock, a file or a stream of bytes.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Scene = @import("Scene.zig");
const Source = @import("Source.zig");
const Task = @import("Task.zig");
const kernel = @import("kernel.zig");
const watchdog = @import("watchdog.zig");
const broken = watchdog.broken;
const zig_version = @import("zig_version.zig");

/// Holds a lock for a moment.
pub fn hold(task: *Task, a: struct { lock: enum { mutex, rw_lock, file } = .mutex, shared: bool = false, uncancelable: bool = false, us: u16 = 100 }) !void {
    const io, const scene = .{ task.io, task.scene };
    const is_shared = a.shared and a.lock != .mutex;
    var file: Io.File = undefined;
    switch (a.lock) {
        .mutex => if (a.uncancelable) scene.mutex.lockUncancelable(io) else try scene.mutex.lock(io),
        .rw_lock => if (is_shared) {
            if (a.uncancelable) scene.rw_lock.lockSharedUncancelable(io) else try scene.rw_lock.lockShared(io);
        } else if (a.uncancelable or zig_version.condition_drops_cancels) scene.rw_lock.lockUncancelable(io) else try scene.rw_lock.lock(io),
        .file => {
            if (!scene.conditions.on_kernel) return error.Skipped;
            file = try Io.Dir.cwd().createFile(io, "lock", .{ .lock = if (is_shared) .shared else .exclusive });
        },
    }
    defer switch (a.lock) {
        .mutex => scene.mutex.unlock(io),
        .rw_lock => if (is_shared) scene.rw_lock.unlockShared(io) else scene.rw_lock.unlock(io),
        .file => file.close(io),
    };
    const alone = 1 << 16;
    const weight: u32 = if (is_shared) 1 else alone;
    const holders = &scene.holders[@intFromEnum(a.lock)];
    if (holders.fetchAdd(weight, .seq_cst) + weight > alone) broken("no-exclusion", "two tasks held the {t} at once", .{a.lock});
    defer _ = holders.fetchSub(weight, .seq_cst);
    try Scene.delay(io, @min(a.us, 200));
}

/// Lets `count` helpers wait for one flag, and then wakes them all.
pub fn release(task: *Task, a: struct { count: u8 = 2, us: u16 = 100, wake: enum { all, exactly, one_by_one } = .all }) !void {
    const io = task.io;
    var gate: Gate = .{};
    var helpers: Io.Group = .init;
    const before = task.protect(.blocked);
    defer _ = task.protect(before);
    var started: u32 = 0;
    defer {
        gate.flag.store(1, .seq_cst);
        for (0..if (a.wake == .one_by_one) started else 1) |_| io.futexWake(u32, &gate.flag.raw, switch (a.wake) {
            .all => std.math.maxInt(u32),
            .exactly => started,
            .one_by_one => 1,
        });
        helpers.await(io) catch |err| task.scene.tolerate(err);
        if (gate.passed.load(.seq_cst) != started) broken("task-not-finished", "Group.await returned before all its members had", .{});
    }
    while (started < a.count) : (started += 1) {
        _ = try task.scene.newTask();
        try helpers.concurrent(io, Gate.pass, .{ &gate, io, started % 2 == 0 });
    }
    try Scene.delay(io, a.us);
}

const Gate = struct {
    flag: std.atomic.Value(u32) = .init(0),
    passed: std.atomic.Value(u32) = .init(0),

    fn pass(gate: *Gate, io: Io, is_cancelable: bool) void {
        while (gate.flag.load(.seq_cst) == 0) {
            if (!is_cancelable) io.futexWaitUncancelable(u32, &gate.flag.raw, 0) else io.futexWait(u32, &gate.flag.raw, 0) catch
                broken("canceled-without-request", "a call returned error.Canceled in a task that nobody canceled", .{});
        }
        _ = gate.passed.fetchAdd(1, .seq_cst);
    }
};

/// Opens a file that all tasks use, writes to its own part, and reads that back.
pub fn useFile(task: *Task, a: struct { len: usize = 100, us: u16 = 0 }) !void {
    if (!task.scene.conditions.on_kernel) return error.Skipped;
    const io = task.io;
    const file = try Io.Dir.cwd().createFile(io, "shared", .{ .read = true, .truncate = false });
    defer file.close(io);
    var buffer: [5000]u8 = undefined;
    const offset = task.scene.indexOf(task) * buffer.len;
    const bytes = Stream.pattern[task.scene.steps_taken.load(.monotonic) % Stream.period ..][0..@min(a.len, buffer.len)];
    try file.writePositionalAll(io, bytes, offset);
    try Scene.delay(io, a.us);
    const len = try file.readPositionalAll(io, buffer[0..bytes.len], offset);
    if (!std.mem.eql(u8, bytes, buffer[0..len])) broken("wrong-data", "a task read other bytes from a file than it had written there", .{});
}

pub fn random(task: *Task, a: struct { secure: bool = false, len: usize = 8 }) !void {
    var buffer: [300]u8 = @splat(0);
    const bytes = buffer[0..std.math.clamp(a.len, 8, buffer.len)];
    if (a.secure) try task.io.randomSecure(bytes) else task.io.random(bytes);
    const last = std.mem.readInt(u64, bytes[bytes.len - 8 ..][0..8], .little);
    if (task.scene.draws[last % task.scene.draws.len].swap(last, .monotonic) == last) broken("not-random", "eight random bytes were zeroes, or came twice", .{});
}

/// Reads what a helper writes to a new channel, in order. With `gives_up`, it cancels the helper
/// after the first read. Either way, the bytes that arrive must be those that the writes reported.
pub fn relay(task: *Task, a: struct { over: enum { pipe, unix, tcp } = .pipe, len: usize = 100, chunk_len: usize = 4096, us: u16 = 0, gives_up: bool = false }) !void {
    if (!task.scene.conditions.on_kernel) return error.Skipped;
    const io = task.io;
    var stream: Stream = .{ .is_pipe = a.over == .pipe, .len = 4 * a.len, .chunk_len = @max(a.chunk_len, a.len / 4, 1) };
    stream.ends = if (stream.is_pipe) try kernel.pipe() else try Source.connection(io, a.over == .unix, &stream);
    defer for (stream.ends) |fd| if (stream.is_pipe) Source.file(fd).close(io) else Source.socket(fd).close(io);
    // A small buffer, so that writes have to wait.
    if (a.over == .unix) kernel.enable(stream.ends[1], linux.SOL.SOCKET, linux.SO.SNDBUF);
    if (a.over == .pipe) _ = linux.fcntl(stream.ends[1], linux.F.SETPIPE_SZ, 4096);
    var helper = try io.concurrent(Stream.write, .{ &stream, io, task.scene });
    defer {
        helper.cancel(io) catch |err| if (err != error.Canceled) task.scene.tolerate(err);
        stream.finish();
    }
    var buffer: [8192]u8 = undefined;
    while (stream.received < stream.len and !(a.gives_up and stream.received > 0)) {
        var vector: [1][]u8 = .{&buffer};
        const len = if (stream.is_pipe) try Source.file(stream.ends[0]).readStreaming(io, &vector) else try zig_version.read(io, stream.ends[0], &vector);
        if (len == 0 and !stream.is_pipe) return error.EndOfStream;
        stream.check(buffer[0..len]);
        if (stream.received == len) try Scene.delay(io, a.us);
    }
}

const Stream = struct {
    ends: [2]kernel.Fd = undefined,
    is_pipe: bool,
    len: usize,
    chunk_len: usize,
    sent: usize = 0,
    received: usize = 0,

    const period = 251;
    const pattern: [20_000]u8 = pattern: {
        @setEvalBranchQuota(100_000);
        var bytes: [20_000]u8 = undefined;
        for (&bytes, 0..) |*byte, index| byte.* = index % period;
        break :pattern bytes;
    };

    fn write(stream: *Stream, io: Io, scene: *Scene) anyerror!void {
        while (stream.sent < stream.len) {
            const chunk = pattern[stream.sent % period ..][0..@min(stream.chunk_len, stream.len - stream.sent, pattern.len - period)];
            const written: anyerror!usize = if (stream.is_pipe) Source.file(stream.ends[1]).writeStreaming(io, "", &.{chunk}, 1) else zig_version.write(io, stream.ends[1], "", &.{chunk}, 1);
            stream.sent += written catch |err| {
                if (err == error.Canceled) return err;
                scene.tolerate(err);
                // The reader waits for these bytes, so memory must come back.
                watchdog.allowance.store(std.math.maxInt(usize), .seq_cst);
                continue;
            };
        }
    }

    fn check(stream: *Stream, bytes: []const u8) void {
        if (!std.mem.eql(u8, bytes, pattern[stream.received % period ..][0..bytes.len])) broken("wrong-data", "a read gave other bytes than the next ones of the stream", .{});
        stream.received += bytes.len;
        watchdog.beat();
    }

    /// Reads the rest without the runtime.
    fn finish(stream: *Stream) void {
        var buffer: [8192]u8 = undefined;
        _ = linux.shutdown(stream.ends[1], linux.SHUT.WR);
        while (kernel.poll(stream.ends[0], linux.POLL.IN, if (stream.is_pipe) 0 else 1000) != 0) {
            const bytes = kernel.read(stream.ends[0], &buffer);
            if (bytes.len == 0) break;
            stream.check(bytes);
        }
        if (stream.received < stream.sent) broken("lost-data", "the writes reported more bytes than arrived", .{});
        if (stream.received > stream.sent) broken("hidden-write", "more bytes arrived than the writes reported", .{});
    }
};
