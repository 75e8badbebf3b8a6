//! `Io.Batch`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const contract = conformance.contract;
const customary = conformance.customary;
const Datagrams = @import("../fixtures/Datagrams.zig");
const kernel = @import("../fixtures/kernel.zig");
const tasks = @import("tasks.zig");
const Pipe = @import("Pipe.zig");
const waiting = @import("../fixtures/waiting.zig");

pub const cases = tasks.forEachStart(&.{
    contract("batch/reports-index-and-result", "Io.Batch.next", reportsIndex),
    contract("batch/completes-each-operation-once", "Io.Batch.add", completesAll),
    contract("batch/error-is-one-operations-result", "Io.Batch.next", errorIsResult),
    contract("batch/slot-is-rearmed", "Io.Batch.addAt", rearmed),
    contract("batch/mixes-kinds-of-operation", "Io.Operation", mixesKinds).onlyOnLinux(),
    contract("batch/is-a-cancelation-point", "Io.Batch.awaitAsync", cancelPending),
    customary("batch/await-leaves-nothing-behind", "Io.Batch.cancel", leavesNothing),
}) ++ [_]Case{
    contract("batch/await-returns-with-the-one-that-is-ready", "Io.Batch.awaitConcurrent", oneReady),
    contract("batch/operations-depend-on-each-other", "Io.Batch.awaitConcurrent", dependent),
    contract("batch/holds-hundreds-of-operations", "Io.Batch.awaitConcurrent", hundreds),
    contract("batch/completions-keep-across-awaits", "Io.Batch.next", keptAcrossAwaits),
    contract("batch/takes-more-while-some-are-pending", "Io.Batch.add", takesMore),
    contract("batch/timeout-keeps-operations-pending", "Io.Batch.awaitConcurrent", timeoutKeeps),
    contract("batch/earlier-timeout-does-not-fire-later", "Io.Batch.awaitConcurrent", staleTimeout),
    customary("batch/ready-operation-beats-an-expired-timeout", "Io.Batch.awaitConcurrent", readyBeatsTimeout),
    contract("batch/two-reads-of-one-pipe-share-its-bytes", "Io.Batch.awaitConcurrent", twoReads),
    contract("batch/cancel-before-await-does-nothing", "Io.Batch.cancel", cancelBeforeAwait),
    contract("batch/canceled-reads-are-absent-and-take-nothing", "Io.Batch.cancel", canceledReads),
    contract("batch/canceled-receives-are-absent-and-take-nothing", "Io.Batch.cancel", canceledReceives).onlyOnPosix(),
    contract("batch/canceled-write-is-absent-and-writes-nothing", "Io.Batch.cancel", canceledWrite).onlyOnLinux(),
    contract("batch/cancel-keeps-completions", "Io.Batch.cancel", cancelKeeps),
    contract("batch/cancel-frees-every-slot", "Io.Batch.cancel", cancelFreesSlots),
    contract("batch/cancel-leaves-the-callers-request", "Io.Batch.cancel", cancelLeavesRequest),
    contract("batch/cancel-racing-data-loses-nothing", "Io.Batch.cancel", cancelRacesData),
    contract("batch/slots-of-every-number", "Io.Batch.addAt", highSlots),
} ++
    waiting.cases("batch/await-async", "Io.Batch.awaitAsync", contract, Batch, .{.async}) ++
    waiting.cases("batch/await-concurrent", "Io.Batch.awaitConcurrent", contract, Batch, .{.concurrent}) ++
    waiting.cases("batch/await-with-timeout", "Io.Batch.awaitConcurrent", contract, Batch, .{.timed});

/// A batch with a pipe and a buffer for each slot.
const Rig = struct {
    t: *Context,
    batch: Io.Batch,
    pipes: []Pipe,
    buffers: [][8]u8,
    operations: []Io.Operation,

    fn init(t: *Context, slots: usize) !Rig {
        const pipes = try t.arena.alloc(Pipe, slots);
        for (pipes) |*pipe| pipe.* = .open(t);
        return .{
            .t = t,
            .batch = .init(try t.arena.alloc(Io.Operation.Storage, slots)),
            .pipes = pipes,
            .buffers = try t.arena.alloc([8]u8, slots),
            .operations = try t.arena.alloc(Io.Operation, slots),
        };
    }

    /// With a read waiting in every slot.
    fn reading(t: *Context, slots: usize) !Rig {
        var rig: Rig = try .init(t, slots);
        for (0..slots) |slot| rig.read(slot);
        return rig;
    }

    fn deinit(rig: *Rig) void {
        rig.batch.cancel(rig.t.io);
        for (rig.pipes) |pipe| pipe.close();
    }

    fn read(rig: *Rig, slot: usize) void {
        rig.put(slot, rig.pipes[slot].reading(&rig.buffers[slot]));
    }

    fn put(rig: *Rig, slot: usize, operation: Io.Operation) void {
        rig.operations[slot] = operation;
        rig.batch.addAt(@intCast(slot), operation);
    }

    fn await(rig: *Rig, how: tasks.Start) !void {
        try if (how == .async) rig.batch.awaitAsync(rig.t.io) else rig.batch.awaitConcurrent(rig.t.io, .none);
        rig.t.expect(rig.batch.completed.head != .none, "await returned with nothing completed", .{});
    }

    /// A read may bring no bytes, and is then made again.
    fn next(rig: *Rig, how: tasks.Start) !Io.Batch.Completion {
        for (0..100) |_| {
            if (rig.batch.completed.head == .none) try rig.await(how);
            const completion = rig.batch.next().?;
            if (completion.result != .file_read_streaming or (completion.result.file_read_streaming catch 1) > 0) return completion;
            rig.put(completion.index, rig.operations[completion.index]);
        }
        rig.t.fail("100 reads in a row brought no bytes and no error", .{});
    }

    fn expectRead(rig: *Rig, how: tasks.Start, slot: usize, bytes: []const u8) !void {
        const completion = try rig.next(how);
        rig.t.expectEqual("the slot that completed", slot, completion.index);
        try rig.pipes[slot].expectTaken(bytes, rig.buffers[slot][0..try completion.result.file_read_streaming]);
    }

    fn timeOut(rig: *Rig) void {
        rig.t.expectError(error.Timeout, rig.batch.awaitConcurrent(rig.t.io, rig.t.timeout(.awake_duration, .fromMilliseconds(3))));
    }

    fn cancelFindingNothing(rig: *Rig) void {
        rig.batch.cancel(rig.t.io);
        if (rig.batch.next()) |completion| rig.t.fail("canceled operation {d} was reported as completed", .{completion.index});
    }
};

fn reportsIndex(t: *Context, how: tasks.Start) !void {
    var rig: Rig = try .init(t, 4);
    defer rig.deinit();
    try rig.pipes[2].put("two");
    rig.read(2);
    try rig.expectRead(how, 2, "two");
    t.expect(rig.batch.next() == null, "one operation completed twice", .{});
}

fn expectEachOnce(rig: *Rig, how: tasks.Start) !void {
    for (rig.pipes, 0..) |pipe, slot| try pipe.put(std.mem.asBytes(&slot));
    const seen = try rig.t.arena.alloc(bool, rig.pipes.len);
    @memset(seen, false);
    for (rig.pipes) |_| {
        const completion = try rig.next(how);
        const slot: usize = completion.index;
        rig.t.expect(!seen[slot], "operation {d} completed twice", .{slot});
        seen[slot] = true;
        try rig.pipes[slot].expectTaken(std.mem.asBytes(&slot), rig.buffers[slot][0..try completion.result.file_read_streaming]);
    }
    rig.cancelFindingNothing();
}

fn completesAll(t: *Context, how: tasks.Start) !void {
    var rig: Rig = try .reading(t, 70);
    defer rig.deinit();
    try expectEachOnce(&rig, how);
}

fn errorIsResult(t: *Context, how: tasks.Start) !void {
    var rig: Rig = try .init(t, 3);
    defer rig.deinit();
    const empty = try t.dir.createFile(t.io, "empty", .{ .read = true });
    defer empty.close(t.io);
    try rig.pipes[2].put("fine");
    rig.put(0, .{ .file_read_streaming = .{ .file = empty, .data = &.{&rig.buffers[0]} } });
    rig.put(1, .{ .file_read_streaming = .{ .file = kernel.blockingFile(t.dir.handle), .data = &.{&rig.buffers[1]} } });
    rig.read(2);
    for (0..3) |_| {
        const completion = try rig.next(how);
        const result = completion.result.file_read_streaming;
        switch (completion.index) {
            0 => t.expectError(error.EndOfStream, result),
            1 => if (!kernel.readsDirectories(t)) t.expectError(error.IsDir, result),
            else => try rig.pipes[2].expectTaken("fine", rig.buffers[2][0..try result]),
        }
    }
}

fn rearmed(t: *Context, how: tasks.Start) !void {
    var rig: Rig = try .init(t, 2);
    defer rig.deinit();
    for (0..100) |round| {
        const slot = t.random.uintLessThan(usize, 2);
        rig.read(slot);
        try rig.pipes[slot].put(std.mem.asBytes(&round));
        try rig.expectRead(how, slot, std.mem.asBytes(&round));
    }
}

fn receiving(pair: Datagrams, message: *Io.net.IncomingMessage, buffer: []u8) Io.Operation {
    message.* = .init;
    return .{ .net_receive = .{ .socket_handle = pair.receiver.handle, .message_buffer = message[0..1], .data_buffer = buffer, .flags = .{} } };
}

fn mixesKinds(t: *Context, how: tasks.Start) !void {
    var rig: Rig = try .init(t, 4);
    defer rig.deinit();
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var message: Io.net.IncomingMessage = undefined;
    var available: c_int = 0;
    try pair.send("datagram");
    for ([_]usize{ 0, 3 }) |slot| try rig.pipes[slot].put("abc");
    rig.read(0);
    rig.put(1, .{ .file_write_streaming = .{ .file = rig.pipes[1].writer, .header = "<", .data = &.{ "a", "bc" }, .splat = 2 } });
    rig.put(2, receiving(pair, &message, &rig.buffers[2]));
    rig.put(3, .{ .device_io_control = .{ .file = rig.pipes[3].reader, .code = linux.T.FIONREAD, .arg = &available } });
    for (0..4) |_| switch ((try rig.next(how)).result) {
        .file_read_streaming => |result| try rig.pipes[0].expectTaken("abc", rig.buffers[0][0..try result]),
        .file_write_streaming => |result| {
            const written = rig.buffers[1][0..try rig.pipes[1].reader.readStreaming(t.plain, &.{&rig.buffers[1]})];
            t.expectBytes("the bytes written", "<abcbc"[0..try result], written);
        },
        .device_io_control => |result| t.expectEqual("the ioctl's result and answer", [2]c_int{ 0, 3 }, [2]c_int{ result, available }),
        else => |result| {
            t.expectEqual("the receive's result", 1, result.net_receive[1]);
            t.expectBytes("the datagram", "datagram", message.data);
            t.expectEqual("the sender's port", pair.sender.address.getPort(), message.from.getPort());
        },
    };
}

fn cancelPending(t: *Context, how: tasks.Start) !void {
    var rig: Rig = try .reading(t, 2);
    defer rig.deinit();
    try rig.pipes[0].put("ready");
    try t.expectCanceledBefore(struct {
        fn task(shared: *Rig, way: tasks.Start) !void {
            defer shared.batch.cancel(shared.t.io);
            try shared.await(way);
        }
    }.task, .{ &rig, how });
}

fn leavesNothing(t: *Context, how: tasks.Start) !void {
    var rig: Rig = try .init(t, 70);
    defer rig.deinit();
    try t.expectNoLeak(struct {
        fn once(shared: *Rig, way: tasks.Start) !void {
            // `awaitAsync` may take them in turn, so there all must be ready.
            const slots: usize = if (way == .async) 2 else shared.pipes.len;
            for (0..slots) |slot| shared.read(slot);
            for (shared.pipes[0..2]) |pipe| try pipe.put("x");
            for (0..2) |_| _ = try shared.next(way);
            shared.cancelFindingNothing();
        }
    }.once, .{ &rig, how });
}

fn oneReady(t: *Context) !void {
    var rig: Rig = try .reading(t, 4);
    defer rig.deinit();
    for ([_]usize{ 3, 1, 0, 2 }) |slot| {
        try rig.pipes[slot].put("now");
        try rig.expectRead(.concurrent, slot, "now");
        t.expect(rig.batch.next() == null, "a read of an empty pipe completed", .{});
    }
}

fn dependent(t: *Context) !void {
    var rig: Rig = try .init(t, 2);
    defer rig.deinit();
    rig.read(0);
    rig.put(1, rig.pipes[0].writing("!"));
    for (0..2) |_| _ = try rig.next(.concurrent);
    t.expectBytes("what the batch's read got from its write", "!", rig.buffers[0][0..1]);
}

fn hundreds(t: *Context) !void {
    var rig: Rig = try .init(t, 300);
    defer rig.deinit();
    for (0..300) |slot| rig.read(slot);
    try rig.pipes[299].put("last");
    try rig.expectRead(.concurrent, 299, "last");
    rig.read(299);
    try expectEachOnce(&rig, .concurrent);
}

fn keptAcrossAwaits(t: *Context) !void {
    var rig: Rig = try .reading(t, 2);
    defer rig.deinit();
    try rig.pipes[1].put("one");
    try rig.await(.concurrent);
    // With a completion in hand, neither await has anything to wait for.
    try rig.batch.awaitConcurrent(t.io, t.timeout(.awake_duration, .fromSeconds(2)));
    try rig.await(.concurrent);
    try rig.expectRead(.concurrent, 1, "one");
    try rig.pipes[0].put("zero");
    try rig.expectRead(.concurrent, 0, "zero");
}

fn takesMore(t: *Context) !void {
    var rig: Rig = try .init(t, 3);
    defer rig.deinit();
    for (0..3) |slot| {
        rig.read(slot);
        rig.timeOut();
    }
    try expectEachOnce(&rig, .concurrent);
}

fn timeoutKeeps(t: *Context) !void {
    var rig: Rig = try .reading(t, 2);
    defer rig.deinit();
    for (0..3) |_| rig.timeOut();
    t.expect(rig.batch.next() == null, "a timeout completed an operation", .{});
    try expectEachOnce(&rig, .concurrent);
}

fn staleTimeout(t: *Context) !void {
    var rig: Rig = try .reading(t, 2);
    defer rig.deinit();
    var writer = try t.io.concurrent(Pipe.put, .{ rig.pipes[0], "soon" });
    rig.batch.awaitConcurrent(t.io, t.timeout(.awake_duration, .fromMilliseconds(20))) catch |err| t.expectError(error.Timeout, err);
    try rig.expectRead(.concurrent, 0, "soon");
    const watch = t.stopwatch();
    t.expectError(error.Timeout, rig.batch.awaitConcurrent(t.io, t.timeout(.awake_duration, .fromMilliseconds(51))));
    watch.expectAtLeast(.fromMilliseconds(50));
    try writer.await(t.io);
}

fn readyBeatsTimeout(t: *Context) !void {
    var rig: Rig = try .reading(t, 2);
    defer rig.deinit();
    try rig.pipes[1].put("here");
    try rig.batch.awaitConcurrent(t.io, t.timeout(.awake_duration, .zero));
    try rig.expectRead(.concurrent, 1, "here");
}

fn twoReads(t: *Context) !void {
    var rig: Rig = try .init(t, 2);
    defer rig.deinit();
    for (rig.buffers, 0..) |*buffer, slot| rig.put(slot, rig.pipes[0].reading(buffer[0..1]));
    rig.timeOut();
    try rig.pipes[0].put("ab");
    for (0..2) |_| t.expectEqual("bytes read", 1, try (try rig.next(.concurrent)).result.file_read_streaming);
    t.expect(rig.buffers[0][0] != rig.buffers[1][0], "both reads got the same bytes", .{});
}

fn cancelBeforeAwait(t: *Context) !void {
    var rig: Rig = try .init(t, 2);
    defer rig.deinit();
    rig.cancelFindingNothing();
    _ = rig.batch.add(rig.pipes[0].writing("never"));
    for (0..2) |_| rig.cancelFindingNothing();
    t.expectEqual("bytes written", 0, try rig.pipes[0].drain());
}

fn canceledReads(t: *Context) !void {
    var rig: Rig = try .reading(t, 3);
    defer rig.deinit();
    rig.timeOut();
    rig.cancelFindingNothing();
    for (rig.pipes) |pipe| try pipe.put("late");
    t.settle();
    for (rig.pipes) |pipe| t.expectEqual("bytes still in the pipe", 4, try pipe.drain());
}

fn canceledReceives(t: *Context) !void {
    var rig: Rig = try .init(t, 2);
    defer rig.deinit();
    const pairs: [2]Datagrams = .{ try .open(t, .ip4), try .open(t, .ip4) };
    defer for (pairs) |pair| pair.close();
    var messages: [2]Io.net.IncomingMessage = undefined;
    for (pairs, &messages, rig.buffers) |pair, *message, *buffer| _ = rig.batch.add(receiving(pair, message, buffer));
    rig.timeOut();
    rig.cancelFindingNothing();
    for (pairs) |pair| try pair.send("late");
    t.settle();
    // macOS delivers on a thread of its own, so a datagram may still be on its way.
    if (!conformance.posix.is_linux)
        for (pairs) |pair| t.eventually("a canceled receive left the datagram", kernel.isReadable, .{pair.receiver.handle});
    for (pairs) |pair| t.expect(kernel.isReadable(pair.receiver.handle), "a canceled receive took a datagram", .{});
}

fn canceledWrite(t: *Context) !void {
    var rig: Rig = try .init(t, 1);
    defer rig.deinit();
    try rig.pipes[0].fill();
    _ = rig.batch.add(rig.pipes[0].writing("extra"));
    rig.timeOut();
    rig.cancelFindingNothing();
    const first = try rig.pipes[0].drain();
    t.settle();
    t.expectEqual("bytes in the pipe", Pipe.capacity, first + try rig.pipes[0].drain());
}

fn cancelKeeps(t: *Context) !void {
    var rig: Rig = try .reading(t, 3);
    defer rig.deinit();
    try rig.pipes[1].put("kept");
    try rig.await(.concurrent);
    rig.batch.cancel(t.io);
    t.expect(rig.batch.completed.head != .none, "cancel dropped a completion", .{});
    try rig.expectRead(.concurrent, 1, "kept");
    rig.cancelFindingNothing();
}

fn cancelFreesSlots(t: *Context) !void {
    var rig: Rig = try .reading(t, 5);
    defer rig.deinit();
    for (0..2) |_| {
        rig.timeOut();
        rig.cancelFindingNothing();
        for ([_]usize{ 2, 4, 0, 3, 1 }) |slot| rig.read(slot);
        t.expectEqual("the first free slot of a full batch", .none, rig.batch.unused.head);
    }
    try expectEachOnce(&rig, .concurrent);
}

fn cancelLeavesRequest(t: *Context) !void {
    try t.expectCanceledBefore(struct {
        fn task(context: *Context) !void {
            _ = context.io.swapCancelProtection(.blocked);
            var rig: Rig = try .reading(context, 2);
            defer rig.deinit();
            rig.timeOut();
            _ = context.io.swapCancelProtection(.unblocked);
            rig.cancelFindingNothing();
            try context.io.checkCancel();
        }
    }.task, .{t});
}

fn cancelRacesData(t: *Context) !void {
    var rig: Rig = try .init(t, 2);
    defer rig.deinit();
    var rounds = t.rounds(200);
    while (rounds.next()) |_| {
        for (0..2) |slot| rig.read(slot);
        t.expectError(error.Timeout, rig.batch.awaitConcurrent(t.io, t.timeout(.awake_duration, .fromMicroseconds(20))));
        try rig.pipes[0].put("x");
        var writer = try t.io.concurrent(Pipe.put, .{ rig.pipes[1], "x" });
        t.jitter();
        rig.batch.cancel(t.io);
        try writer.await(t.io);
        var total: usize = 0;
        while (rig.batch.next()) |completion| total += try completion.result.file_read_streaming;
        for (rig.pipes) |pipe| total += try pipe.drain();
        t.expectEqual("bytes reported plus bytes left", 2, total);
    }
}

fn highSlots(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var batch: Io.Batch = .init(try t.arena.alloc(Io.Operation.Storage, 66_000));
    defer batch.cancel(t.io);
    var byte: [1]u8 = undefined;
    for ([_]u32{ 255, 256, 1024, 4097, 32_768, 65_535, 65_999 }) |slot| for ([_]tasks.Start{ .async, .concurrent }) |how| {
        batch.addAt(slot, pipe.reading(&byte));
        try pipe.put("x");
        try if (how == .async) batch.awaitAsync(t.io) else batch.awaitConcurrent(t.io, .none);
        const completion = batch.next() orelse t.fail("await returned with nothing completed", .{});
        t.expectEqual("the slot that completed", slot, completion.index);
    };
}

/// A canceled await keeps its batch, so the second call must find whatever the first had begun.
const Batch = struct {
    pipe: Pipe,
    batch: Io.Batch,
    buffer: []u8,
    how: How,

    const How = enum { async, concurrent, timed };

    pub fn init(t: *Context, how: How) !Batch {
        var b: Batch = .{
            .pipe = .open(t),
            .batch = .init(try t.arena.alloc(Io.Operation.Storage, 2)),
            .buffer = try t.arena.alloc(u8, 8),
            .how = how,
        };
        b.batch.addAt(1, b.pipe.reading(b.buffer));
        return b;
    }
    pub fn call(b: *Batch, t: *Context) !void {
        // Only the task that awaits a batch cancels it, and what completed meanwhile is kept.
        errdefer b.cancelAndRearm(t);
        var count: usize = 0;
        while (count == 0) {
            count = try b.next(t);
            if (count == 0) b.batch.addAt(1, b.pipe.reading(b.buffer));
        }
        try b.pipe.expectTaken("data", b.buffer[0..count]);
        b.batch.cancel(t.io);
    }
    fn next(b: *Batch, t: *Context) !usize {
        if (b.batch.completed.head == .none) switch (b.how) {
            .async => try b.batch.awaitAsync(t.io),
            .concurrent => try b.batch.awaitConcurrent(t.io, .none),
            .timed => try b.batch.awaitConcurrent(t.io, t.timeout(.awake_duration, tasks.hour)),
        };
        const completion = b.batch.next() orelse t.fail("await returned with nothing completed", .{});
        return completion.result.file_read_streaming;
    }
    fn cancelAndRearm(b: *Batch, t: *Context) void {
        b.batch.cancel(t.io);
        if (b.batch.completed.head == .none) b.batch.addAt(1, b.pipe.reading(b.buffer));
    }
    pub fn release(b: *Batch, _: *Context) !void {
        try b.pipe.put("data");
    }
    pub fn finish(b: *Batch, _: *Context) !void {
        b.pipe.close();
    }
};
