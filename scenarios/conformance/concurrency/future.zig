//! `async`, `concurrent` and `await`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const tasks = @import("tasks.zig");
const Pipe = @import("Pipe.zig");
const Counter = tasks.Counter;

pub const cases = tasks.forEachStart(&.{
    contract("future/returns-its-result", "Io.Future.await", returnsResult),
    contract("future/returns-its-error", "Io.Future.await", returnsError),
    contract("future/runs-exactly-once", "Io.Future.await", runsOnce),
    contract("future/await-is-idempotent", "Io.Future.await", awaitIsIdempotent),
    contract("future/await-waits-for-the-end", "Io.Future.await", awaitWaits),
    contract("future/arguments-are-copied", "Io.VTable.async", argumentsAreCopied),
    contract("future/values-of-every-size", "Io.VTable.async", everySize),
    contract("future/values-of-every-alignment", "Io.VTable.async", everyAlignment),
    contract("future/awaited-in-any-order", "Io.Future.await", anyOrder),
    contract("future/awaited-by-another-task", "Io.VTable.await", awaitedByAnother),
    contract("future/outlives-its-starter", "Io.VTable.await", outlivesStarter),
    contract("future/tree-of-tasks", "Io.Future.await", tree),
    contract("future/cancel-keeps-a-finished-result", "Io.Future.cancel", cancelKeepsResult),
    contract("future/canceled-task-still-runs", "Io.Future.cancel", canceledTaskRuns),
    contract("future/await-racing-the-end", "Io.Future.await", awaitRacesEnd),
}) ++ [_]Case{
    contract("future/concurrent-lets-the-caller-go-on", "Io.concurrent", callerGoesOn),
    contract("future/concurrent-runs-before-await", "Io.concurrent", runsBeforeAwait),
    contract("future/concurrent-tasks-all-run-at-once", "Io.concurrent", allAtOnce),
    contract("future/concurrent-after-many-async", "Io.concurrent", concurrentAfterAsync),
    contract("future/async-runs-before-await", "Io.async", asyncRunsBeforeAwait),
    contract("future/chain-of-awaits", "Io.Future.await", chain),
    customary("future/await-outlasts-signals", "Io.Future.await", awaitOutlastsSignals).onlyOnPosix(),
    customary("future/tens-of-thousands-in-turn", "Io.concurrent", tasks.repeated).with(.{spawnAndAwait}),
};

fn returnsResult(t: *Context, how: tasks.Start) !void {
    var future = try tasks.start(t, how, tasks.double, .{21});
    t.expectEqual("the result", 42, future.await(t.io));
}

fn returnsError(t: *Context, how: tasks.Start) !void {
    var future = try tasks.start(t, how, overflow, .{});
    t.expectError(error.Overflow, future.await(t.io));
}

fn overflow() error{Overflow}!u64 {
    return error.Overflow;
}

fn runsOnce(t: *Context, how: tasks.Start) !void {
    var runs: [64]Counter = @splat(.{});
    var futures: [runs.len]Io.Future(void) = undefined;
    for (&futures, &runs) |*future, *counter| future.* = try tasks.start(t, how, Counter.add, .{counter});
    for (&futures) |*future| future.await(t.io);
    t.settle();
    for (&runs) |*counter| t.expectEqual("runs of one task", 1, counter.get());
}

fn awaitIsIdempotent(t: *Context, how: tasks.Start) !void {
    var future = try tasks.start(t, how, tasks.double, .{4});
    for (0..2) |_| t.expectEqual("the result of await", 8, future.await(t.io));
    t.expectEqual("the result of a later cancel", 8, future.cancel(t.io));
}

fn awaitWaits(t: *Context, how: tasks.Start) !void {
    var done: Io.Event = .unset;
    var future = try tasks.start(t, how, tasks.setAfterSettling, .{ t, &done });
    future.await(t.io);
    t.expect(done.isSet(), "await returned before the task had ended", .{});
}

fn echo(comptime T: type) fn (Io, T) T {
    return struct {
        fn task(io: Io, value: T) T {
            tasks.nap(io) catch {};
            return value;
        }
    }.task;
}

fn argumentsAreCopied(t: *Context, how: tasks.Start) !void {
    // Every pass builds its arguments in the same place on the stack.
    var futures: [16]Io.Future([40]u8) = undefined;
    for (&futures, 0..) |*future, i| future.* = try tasks.start(t, how, echo([40]u8), .{ t.io, @splat(@intCast(i)) });
    for (&futures, 0..) |*future, i| t.expectBytes("the argument", &@as([40]u8, @splat(@intCast(i))), &future.await(t.io));
}

/// Through the vtable, where sizes and alignments are values and not types.
const Raw = struct {
    /// The context is this header and then a payload; the result is a copy of the payload's bytes.
    const Header = extern struct { t: *Context, context_len: usize, result_len: usize, context_align: usize, result_align: usize };

    fn task(context: *const anyopaque, result: *anyopaque) void {
        const header: *align(1) const Header = @ptrCast(context);
        const t = header.t;
        t.expect(@intFromPtr(context) % header.context_align == 0, "arguments are not aligned to {d}", .{header.context_align});
        t.expect(header.result_len == 0 or @intFromPtr(result) % header.result_align == 0, "the result is not aligned to {d}", .{header.result_align});
        const out = @as([*]u8, @ptrCast(result))[0..header.result_len];
        for (out, 0..) |*byte, i| byte.* = @truncate(i *% 7 + 1);
        tasks.nap(t.io) catch {};
        const payload = @as([*]const u8, @ptrCast(context))[@sizeOf(Header)..header.context_len];
        for (payload, 0..) |byte, i| t.expect(byte == @as(u8, @truncate(i *% 13)), "byte {d} of {d} of the arguments changed", .{ i, payload.len });
    }

    fn check(t: *Context, how: tasks.Start, payload_len: usize, context_align: usize, result_len: usize, result_align: usize) !void {
        const io = t.io;
        const ca: std.mem.Alignment = .fromByteUnits(context_align);
        const ra: std.mem.Alignment = .fromByteUnits(result_align);
        const context = t.arena.rawAlloc(@sizeOf(Header) + payload_len, ca, 0).?[0 .. @sizeOf(Header) + payload_len];
        const header: Header = .{ .t = t, .context_len = context.len, .result_len = result_len, .context_align = context_align, .result_align = result_align };
        @memcpy(context[0..@sizeOf(Header)], std.mem.asBytes(&header));
        for (context[@sizeOf(Header)..], 0..) |*byte, i| byte.* = @truncate(i *% 13);
        const eager = t.arena.rawAlloc(result_len + 1, ra, 0).?[0..result_len];
        const future = switch (how) {
            .async => io.vtable.async(io.userdata, eager, ra, context, ca, task),
            .concurrent => io.vtable.concurrent(io.userdata, result_len, ra, context, ca, task) catch |err|
                return if (tasks.mayBeRefused(@max(context.len, result_len), @max(context_align, result_align))) {} else err,
        };
        @memset(context, 0);
        const room = t.arena.rawAlloc(result_len + 8, ra, 0).?[0 .. result_len + 8];
        @memset(room, '-');
        if (future) |any| {
            const finish = if (t.random.boolean()) io.vtable.await else io.vtable.cancel;
            finish(io.userdata, any, room[0..result_len], ra);
        } else @memcpy(room[0..result_len], eager);
        for (room[0..result_len], 0..) |byte, i| t.expect(byte == @as(u8, @truncate(i *% 7 + 1)), "byte {d} of a result of {d} is wrong", .{ i, result_len });
        t.expectBytes("the memory after the result", "--------", room[result_len..]);
    }
};

fn everySize(t: *Context, how: tasks.Start) !void {
    for ([_]usize{ 0, 1, 3, 8, 17, 63, 64, 65, 255, 257, 1000, 2049, 4096, 4097, 65_537, 300_000 }) |len| {
        try Raw.check(t, how, len, 1, 0, 1);
        try Raw.check(t, how, 0, 8, len, 1);
        try Raw.check(t, how, len, 1, len, 1);
    }
}

fn everyAlignment(t: *Context, how: tasks.Start) !void {
    for ([_]usize{ 2, 8, 16, 32, 64, 128, 256, 4096 }) |alignment| for (0..2) |_| {
        const payload_len = std.mem.alignForward(usize, @sizeOf(Raw.Header), alignment) - @sizeOf(Raw.Header);
        try Raw.check(t, how, payload_len, alignment, 3, 1);
        try Raw.check(t, how, 3, 1, alignment, alignment);
        try Raw.check(t, how, payload_len, alignment, alignment, alignment);
    };
}

fn anyOrder(t: *Context, how: tasks.Start) !void {
    var futures: [48]Io.Future(usize) = undefined;
    var order: [futures.len]usize = undefined;
    for (&futures, &order, 0..) |*future, *place, i| {
        future.* = try tasks.start(t, how, echo(usize), .{ t.io, i });
        place.* = i;
    }
    t.random.shuffle(usize, &order);
    for (order) |i| t.expectEqual("the result", i, futures[i].await(t.io));
}

fn awaitedByAnother(t: *Context, how: tasks.Start) !void {
    var inner = try tasks.start(t, how, echo(usize), .{ t.io, 7 });
    var outer = try t.io.concurrent(Io.Future(usize).await, .{ &inner, t.io });
    t.expectEqual("the result", 7, outer.await(t.io));
}

fn outlivesStarter(t: *Context, how: tasks.Start) !void {
    var starter = try t.io.concurrent(struct {
        fn task(context: *Context, start: tasks.Start) !Io.Future(Io.Cancelable!void) {
            return tasks.start(context, start, Io.sleep, .{ context.io, .fromMilliseconds(10), .awake });
        }
    }.task, .{ t, how });
    var orphan = try starter.await(t.io);
    try orphan.await(t.io);
}

fn tree(t: *Context, how: tasks.Start) !void {
    t.expectEqual("leaves", 32, try leaves(t, how, 5));
}

fn leaves(t: *Context, how: tasks.Start, depth: u8) anyerror!u32 {
    if (depth == 0) return 1;
    var left = try tasks.start(t, how, leaves, .{ t, how, depth - 1 });
    var right = try tasks.start(t, how, leaves, .{ t, how, depth - 1 });
    return try left.await(t.io) + try right.await(t.io);
}

fn cancelKeepsResult(t: *Context, how: tasks.Start) !void {
    var future = try tasks.start(t, how, tasks.double, .{5});
    t.settle();
    t.expectEqual("the result", 10, future.cancel(t.io));
}

fn canceledTaskRuns(t: *Context, how: tasks.Start) !void {
    for (1..100) |i| {
        var future = try tasks.start(t, how, tasks.double, .{i});
        t.expectEqual("the result of a task canceled at once", 2 * i, future.cancel(t.io));
    }
}

fn awaitRacesEnd(t: *Context, how: tasks.Start) !void {
    var rounds = t.rounds(2000);
    while (rounds.next()) |i| {
        var future = try tasks.start(t, how, tasks.double, .{i});
        for (0..t.random.uintLessThan(u16, 300)) |_| std.atomic.spinLoopHint();
        t.expectEqual("the result", 2 * i, future.await(t.io));
    }
}

fn callerGoesOn(t: *Context) !void {
    var go: Io.Event = .unset;
    var future = try t.io.concurrent(Io.Event.wait, .{ &go, t.io });
    go.set(t.io);
    try future.await(t.io);
}

fn runsBeforeAwait(t: *Context) !void {
    var ran: Counter = .{};
    var future = try t.io.concurrent(Counter.add, .{&ran});
    ran.await(t, "the task ran while its starter slept", 1);
    future.await(t.io);
}

fn arriveAndWait(io: Io, arrived: *Counter, go: *Io.Event) void {
    arrived.add();
    go.waitUncancelable(io);
}

fn allAtOnce(t: *Context) !void {
    var arrived: Counter = .{};
    var go: Io.Event = .unset;
    var futures: [tasks.crowd]Io.Future(void) = undefined;
    for (&futures) |*future| future.* = try t.io.concurrent(arriveAndWait, .{ t.io, &arrived, &go });
    arrived.await(t, std.fmt.comptimePrint("all {d} tasks began", .{futures.len}), futures.len);
    go.set(t.io);
    for (&futures) |*future| future.await(t.io);
}

fn concurrentAfterAsync(t: *Context) !void {
    var sleepers: [16]Io.Future(Io.Cancelable!void) = undefined;
    for (&sleepers) |*future| future.* = t.io.async(Io.sleep, .{ t.io, .fromMilliseconds(2), .awake });
    try callerGoesOn(t);
    for (&sleepers) |*future| try future.await(t.io);
}

fn asyncRunsBeforeAwait(t: *Context) !void {
    var ran: Counter = .{};
    var futures: [16]Io.Future(void) = undefined;
    for (&futures) |*future| future.* = t.io.async(Counter.add, .{&ran});
    ran.await(t, "each task ran at once or got a unit of concurrency", futures.len);
    for (&futures) |*future| future.await(t.io);
}

fn chain(t: *Context) !void {
    t.expectEqual("links", 100, try link(t.io, 100));
}

fn link(io: Io, left: u32) Io.ConcurrentError!u32 {
    if (left == 0) return 0;
    var next = try io.concurrent(link, .{ io, left - 1 });
    return 1 + try next.await(io);
}

fn awaitOutlastsSignals(t: *Context) !void {
    var future = try t.io.concurrent(struct {
        fn task(context: *Context) !u8 {
            for (0..3) |_| {
                context.settle();
                try kernel.interruptThreads(context);
            }
            context.settle();
            return 9;
        }
    }.task, .{t});
    t.expectEqual("the result", 9, try future.await(t.io));
}

fn spawnAndAwait(pipe: Pipe, round: u32) anyerror!void {
    const t = pipe.t;
    var future = t.io.concurrent(tasks.double, .{round}) catch
        t.fail("after {d} tasks that had all ended, no more could start", .{round});
    t.expectEqual("the result", 2 * round, future.await(t.io));
}
