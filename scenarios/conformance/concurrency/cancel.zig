//! Cancel requests: where they are delivered, how often, and how protection holds them back.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const tasks = @import("tasks.zig");
const net = Io.net;
const sockets = @import("../fixtures/sockets.zig");
const scene = @import("../fixtures/scene.zig");
const kernel = @import("../fixtures/kernel.zig");
const Counter = tasks.Counter;

pub const cases = [_]Case{
    contract("cancel/sleep-is-interrupted", "Io.sleep", sleepIsInterrupted),
    contract("cancel/without-a-request-nothing-happens", "Io.checkCancel", noRequest),
    contract("cancel/check-cancel-ends-a-busy-task", "Io.checkCancel", endsBusyTask),
    contract("cancel/waits-for-the-task-to-end", "Io.Future.cancel", waitsForTheEnd),
    contract("cancel/returns-the-tasks-own-result", "Io.Future.cancel", ownResult),
    contract("cancel/is-delivered-once", "Io.Future.cancel", deliveredOnce),
    contract("cancel/reaches-a-task-that-has-not-begun", "Io.Future.cancel", notBegun),
    contract("cancel/reaches-a-task-about-to-block", "Io.Future.cancel", aboutToBlock),
    contract("cancel/reaches-an-async-task", "Io.Future.cancel", reachesAsync),
    contract("cancel/reaches-only-its-task", "Io.Future.cancel", onlyItsTask),
    contract("cancel/from-another-task", "Io.VTable.cancel", fromAnotherTask),
    contract("cancel/unused-request-dies-with-its-task", "Io.Future.cancel", diesWithTask),
    contract("cancel/request-is-not-inherited", "Io.Future.cancel", notInherited),
    contract("cancel/request-outlasts-calls-that-cannot-fail", "Io.Future.cancel", outlastsOtherCalls),
    contract("cancel/canceling-a-child-leaves-the-callers-request", "Io.Future.cancel", cancelingChild),
    customary("cancel/passes-through-await-to-the-child", "Io.Future.await", throughAwait),
    customary("cancel/passes-down-a-chain-of-awaits", "Io.Future.await", downAChain),
    contract("cancel/is-kept-when-the-awaited-child-ignores-it", "Io.Future.await", childIgnores),
    contract("cancel/is-kept-when-the-awaited-child-has-ended", "Io.Future.await", childHasEnded),
    contract("cancel/recancel-rearms-again-and-again", "Io.recancel", rearms),
    contract("cancel/recancel-waits-for-protection-to-end", "Io.recancel", recancelUnderProtection),
    contract("cancel/recancel-after-waiting", "Io.recancel", recancelAfterWaiting),
    customary("cancel/none-is-delivered-to-a-crashing-task", "Io.VTable.crashHandler", crashing),
    contract("protection/tasks-start-unblocked", "Io.CancelProtection.unblocked", startUnblocked),
    contract("protection/swap-returns-the-old-state", "Io.swapCancelProtection", swapInTask),
    contract("protection/is-a-state-and-not-a-count", "Io.swapCancelProtection", notACount),
    contract("protection/belongs-to-one-task", "Io.CancelProtection", belongsToOneTask),
    contract("protection/dies-with-its-task", "Io.CancelProtection.unblocked", protectionDiesWithTask),
    contract("protection/request-during-a-sleep-does-not-shorten-it", "Io.CancelProtection.blocked", fullSleep),
    contract("protection/await-does-not-cancel-the-child", "Io.CancelProtection.blocked", protectedAwait),
    contract("protection/does-not-stop-canceling-a-child", "Io.Future.cancel", protectedCancel),
    contract("cancel/is-not-lost-in-a-call-that-fails", "Io.Future.cancel", failingCalls).onlyOnPosix(),
    contract("cancel/is-not-lost-in-a-call-that-releases", "Io.Future.cancel", releasingCalls),
} ++ points(.{
    .{ "check-cancel", "Io.checkCancel", checkCancel },
    .{ "short-sleep", "Io.sleep", shortSleep },
    .{ "zero-sleep", "Io.sleep", zeroSleep },
    .{ "past-deadline", "Io.Clock.Timestamp.wait", pastDeadline },
    .{ "futex-wait-on-a-changed-value", "Io.futexWait", changedFutex },
    .{ "futex-wait-with-a-timeout", "Io.futexWaitTimeout", timedFutex },
    .{ "futex-wait-with-a-zero-timeout", "Io.futexWaitTimeout", expiredFutex },
    .{ "secure-random", "Io.randomSecure", secureRandom },
});

/// A call that need not wait is a cancelation point all the same, unless it is protected.
fn points(comptime calls: anytype) [2 * calls.len]Case {
    var all: [2 * calls.len]Case = undefined;
    for (calls, 0..) |call, i| {
        all[2 * i] = contract("cancel/pending-at-" ++ call[0], call[1], pending).with(.{call[2]});
        all[2 * i + 1] = contract("protection/covers-" ++ call[0], call[1], protected).with(.{call[2]});
    }
    return all;
}

const Call = *const fn (Io) anyerror!void;

fn invoke(call: Call, io: Io) anyerror!void {
    return call(io);
}

fn pending(t: *Context, call: Call) !void {
    try t.expectCanceledBefore(invoke, .{ call, t.io });
}

fn protected(t: *Context, call: Call) !void {
    try try t.whileProtected(invoke, .{ call, t.io });
}

fn checkCancel(io: Io) anyerror!void {
    try io.checkCancel();
}

fn shortSleep(io: Io) anyerror!void {
    try io.sleep(.fromMicroseconds(1), .awake);
}

fn zeroSleep(io: Io) anyerror!void {
    try io.sleep(.zero, .awake);
}

fn pastDeadline(io: Io) anyerror!void {
    try Io.Clock.Timestamp.now(io, .awake).wait(io);
}

const word: u32 = 1;

fn changedFutex(io: Io) anyerror!void {
    try io.futexWait(u32, &word, 0);
}

fn timedFutex(io: Io) anyerror!void {
    try io.futexWaitTimeout(u32, &word, 1, .{ .duration = .{ .raw = .fromMilliseconds(2), .clock = .awake } });
}

fn expiredFutex(io: Io) anyerror!void {
    try io.futexWaitTimeout(u32, &word, 1, .{ .duration = .{ .raw = .zero, .clock = .awake } });
}

fn secureRandom(io: Io) anyerror!void {
    var bytes: [16]u8 = undefined;
    try tasks.drawSecurely(io, &bytes);
}

fn sleepIsInterrupted(t: *Context) !void {
    try t.expectCanceledDuring(tasks.sleepLong, .{t.io});
}

fn noRequest(t: *Context) !void {
    try t.io.checkCancel();
    try tasks.together(t, 4, Io.checkCancel, .{t.io});
}

fn endsBusyTask(t: *Context) !void {
    try t.expectCanceledDuring(struct {
        fn task(io: Io) Io.Cancelable!void {
            while (true) {
                try io.checkCancel();
                // Lets the canceler run on a runtime with one thread, without being a cancelation point.
                _ = io.swapCancelProtection(.blocked);
                tasks.nap(io) catch {};
                _ = io.swapCancelProtection(.unblocked);
            }
        }
    }.task, .{t.io});
}

fn waitsForTheEnd(t: *Context) !void {
    var done: Io.Event = .unset;
    var future = try t.startBlocked(struct {
        fn task(context: *Context, event: *Io.Event) void {
            tasks.sleepLong(context.io) catch tasks.setAfterSettling(context, event);
        }
    }.task, .{ t, &done });
    future.cancel(t.io);
    t.expect(done.isSet(), "cancel returned while the task was cleaning up", .{});
}

fn ownResult(t: *Context) !void {
    var future = try t.startBlocked(struct {
        fn task(io: Io) [5]u64 {
            tasks.sleepLong(io) catch return .{ 1, 2, 3, 4, 5 };
            return @splat(0);
        }
    }.task, .{t.io});
    for (0..2) |_| t.expectEqual("the result", [5]u64{ 1, 2, 3, 4, 5 }, future.cancel(t.io));
}

fn deliveredOnce(t: *Context) !void {
    var future = try t.startBlocked(struct {
        fn task(context: *Context) !void {
            context.expectError(error.Canceled, tasks.sleepLong(context.io));
            for ([_]Call{ checkCancel, shortSleep, timedFutex, secureRandom }) |call| try call(context.io);
            const watch = context.stopwatch();
            try context.io.sleep(.fromMilliseconds(20), .awake);
            watch.expectAtLeast(.fromMilliseconds(20));
        }
    }.task, .{t});
    try future.cancel(t.io);
}

fn notBegun(t: *Context) !void {
    var rounds = t.rounds(200);
    while (rounds.next()) |_| {
        var future = try t.io.concurrent(tasks.sleepLong, .{t.io});
        t.expectError(error.Canceled, future.cancel(t.io));
    }
}

fn aboutToBlock(t: *Context) !void {
    var rounds = t.rounds(600);
    while (rounds.next()) |round| {
        var never: Io.Event = .unset;
        var future = try if (round % 2 == 0)
            t.io.concurrent(tasks.sleepLong, .{t.io})
        else
            t.io.concurrent(Io.Event.wait, .{ &never, t.io });
        t.jitter();
        t.expectError(error.Canceled, future.cancel(t.io));
    }
}

fn reachesAsync(t: *Context) !void {
    var returned: Counter = .{};
    var future = t.io.async(struct {
        /// A task that `async` runs at once cannot be canceled, so it gives up.
        fn task(context: *Context, async_returned: *Counter) Io.Cancelable!bool {
            try context.io.sleep(.fromMilliseconds(20), .awake);
            if (async_returned.get() == 0) return false;
            try tasks.sleepLong(context.io);
            return true;
        }
    }.task, .{ t, &returned });
    returned.add();
    t.expect(!(future.cancel(t.io) catch false), "a canceled sleep returned success", .{});
}

fn onlyItsTask(t: *Context) !void {
    var canceled: Counter = .{};
    var futures: [6]Io.Future(void) = undefined;
    for (&futures) |*future| future.* = try t.io.concurrent(tasks.countCancel, .{ t.io, &canceled });
    for ([_]usize{ 3, 0, 5, 1, 4, 2 }, 1..) |index, count| {
        futures[index].cancel(t.io);
        t.settle();
        t.expectEqual("tasks canceled", count, canceled.get());
    }
}

const Sleeper = Io.Future(Io.Cancelable!void);

fn fromAnotherTask(t: *Context) !void {
    var sleeper = try t.startBlocked(tasks.sleepLong, .{t.io});
    var canceler = try t.io.concurrent(Sleeper.cancel, .{ &sleeper, t.io });
    t.expectError(error.Canceled, canceler.await(t.io));
}

fn diesWithTask(t: *Context) !void {
    for (0..20) |_| {
        try t.withCancelPending(tasks.nothing, .{});
        var next = try t.io.concurrent(tasks.nap, .{t.io});
        try next.await(t.io);
        try tasks.together(t, 2, tasks.nap, .{t.io});
    }
}

fn notInherited(t: *Context) !void {
    var child = try try t.withCancelPending(struct {
        fn task(io: Io) !Sleeper {
            return io.concurrent(tasks.nap, .{io});
        }
    }.task, .{t.io});
    try child.await(t.io);
}

fn outlastsOtherCalls(t: *Context) !void {
    try t.expectCanceledBefore(struct {
        fn task(io: Io) !void {
            var bytes: [600]u8 = undefined;
            io.random(&bytes);
            _ = Io.Clock.now(.real, io);
            _ = try Io.Clock.resolution(.awake, io);
            io.futexWake(u32, &word, 1);
            io.futexWaitUncancelable(u32, &word, 0);
            try io.checkCancel();
        }
    }.task, .{t.io});
}

fn cancelingChild(t: *Context) !void {
    var canceled: Counter = .{};
    var child = try t.io.concurrent(tasks.countCancel, .{ t.io, &canceled });
    try t.expectCancelKept(Io.Future(void).cancel, .{ &child, t.io });
    t.expectEqual("children that were canceled and had finished", 1, canceled.get());
}

fn awaitChain(io: Io, links: u8) anyerror!void {
    if (links == 0) return io.sleep(.fromSeconds(4), .awake);
    var child = try io.concurrent(awaitChain, .{ io, links - 1 });
    return child.await(io);
}

fn throughAwait(t: *Context) !void {
    try t.expectCanceledDuring(awaitChain, .{ t.io, 1 });
    try t.expectCanceledBefore(awaitChain, .{ t.io, 1 });
}

fn downAChain(t: *Context) !void {
    try t.expectCanceledDuring(awaitChain, .{ t.io, 8 });
}

fn childIgnores(t: *Context) !void {
    var child = try t.startBlocked(struct {
        fn task(context: *Context) void {
            _ = context.io.swapCancelProtection(.blocked);
            for (0..3) |_| context.settle();
        }
    }.task, .{t});
    try t.expectCancelKept(Io.Future(void).await, .{ &child, t.io });
}

fn childHasEnded(t: *Context) !void {
    var child = try t.startBlocked(tasks.nothing, .{});
    try t.expectCancelKept(Io.Future(void).await, .{ &child, t.io });
}

fn rearms(t: *Context) !void {
    try t.expectCanceledBefore(struct {
        fn task(context: *Context) !void {
            for ([_]Call{ checkCancel, shortSleep, timedFutex, checkCancel }) |call| {
                context.expectError(error.Canceled, call(context.io));
                context.io.recancel();
            }
            try tasks.sleepLong(context.io);
        }
    }.task, .{t});
}

fn recancelUnderProtection(t: *Context) !void {
    try t.expectCanceledBefore(struct {
        fn task(context: *Context) !void {
            context.expectError(error.Canceled, context.io.checkCancel());
            _ = context.io.swapCancelProtection(.blocked);
            context.io.recancel();
            context.settle();
            _ = context.io.swapCancelProtection(.unblocked);
            try context.io.checkCancel();
        }
    }.task, .{t});
}

fn recancelAfterWaiting(t: *Context) !void {
    try t.expectCanceledBefore(struct {
        fn task(context: *Context) !void {
            context.expectError(error.Canceled, context.io.checkCancel());
            context.settle();
            context.io.recancel();
            try context.io.checkCancel();
        }
    }.task, .{t});
}

/// The panic handler takes the stderr lock next, and treats a cancelation there as unreachable.
fn crashing(t: *Context) !void {
    try t.withCancelPending(struct {
        fn task(context: *Context) void {
            context.io.vtable.crashHandler(context.io.userdata);
            context.io.checkCancel() catch context.fail("a cancel request was delivered after crashHandler", .{});
            // A runtime owes a crashing process nothing more.
            context.runner.conclude(.pass, "");
        }
    }.task, .{t});
}

fn expectProtection(t: *Context, expected: Io.CancelProtection, new: Io.CancelProtection) void {
    t.expectEqual("the old protection", expected, t.io.swapCancelProtection(new));
}

fn startUnblocked(t: *Context) !void {
    try tasks.together(t, 1, struct {
        fn task(context: *Context) !void {
            expectProtection(context, .unblocked, .blocked);
            var child = try context.io.concurrent(expectProtection, .{ context, .unblocked, .unblocked });
            child.await(context.io);
            try tasks.together(context, 2, expectProtection, .{ context, .unblocked, .unblocked });
        }
    }.task, .{t});
}

fn swapInTask(t: *Context) !void {
    try tasks.together(t, 1, struct {
        fn task(context: *Context) void {
            expectProtection(context, .unblocked, .unblocked);
            expectProtection(context, .unblocked, .blocked);
            expectProtection(context, .blocked, .blocked);
            expectProtection(context, .blocked, .unblocked);
            expectProtection(context, .unblocked, .unblocked);
        }
    }.task, .{t});
}

fn notACount(t: *Context) !void {
    try t.expectCanceledBefore(struct {
        fn task(context: *Context) !void {
            for (0..3) |_| _ = context.io.swapCancelProtection(.unblocked);
            for (0..3) |_| _ = context.io.swapCancelProtection(.blocked);
            context.io.checkCancel() catch context.fail("a protected task was canceled", .{});
            _ = context.io.swapCancelProtection(.unblocked);
            try context.io.checkCancel();
        }
    }.task, .{t});
}

fn belongsToOneTask(t: *Context) !void {
    var turn: Counter = .{};
    try tasks.together(t, 8, struct {
        fn task(context: *Context, counter: *Counter) !void {
            const own: Io.CancelProtection = if (counter.value.fetchAdd(1, .seq_cst) % 2 == 0) .blocked else .unblocked;
            expectProtection(context, .unblocked, own);
            for (0..20) |_| {
                try tasks.nap(context.io);
                expectProtection(context, own, own);
            }
        }
    }.task, .{ t, &turn });
}

fn protectionDiesWithTask(t: *Context) !void {
    for (0..10) |_| {
        var future = try t.io.concurrent(expectProtection, .{ t, .unblocked, .blocked });
        future.await(t.io);
        try tasks.together(t, 2, expectProtection, .{ t, .unblocked, .blocked });
    }
}

fn fullSleep(t: *Context) !void {
    try t.expectCanceledDuring(struct {
        fn task(context: *Context) !void {
            _ = context.io.swapCancelProtection(.blocked);
            const watch = context.stopwatch();
            context.io.sleep(.fromMilliseconds(50), .awake) catch context.fail("a protected sleep was canceled", .{});
            watch.expectAtLeast(.fromMilliseconds(50));
            _ = context.io.swapCancelProtection(.unblocked);
            try tasks.sleepLong(context.io);
        }
    }.task, .{t});
}

fn protectedAwait(t: *Context) !void {
    var child = try t.io.concurrent(Io.sleep, .{ t.io, .fromMilliseconds(30), .awake });
    try try t.whileProtected(Sleeper.await, .{ &child, t.io });
}

fn protectedCancel(t: *Context) !void {
    var child = try t.io.concurrent(tasks.sleepLong, .{t.io});
    t.expectError(error.Canceled, try t.whileProtected(Sleeper.cancel, .{ &child, t.io }));
}

const Failing =
    enum { open, create, open_dir, stat, delete, rename, read_link, read, write, connect, listen, connect_unix };

fn failingCalls(t: *Context) !void {
    const port = try sockets.refusingPort(t, .ip4);
    defer port.close(t.plain);
    for (std.enums.values(Failing)) |call| {
        if (call != .read or !kernel.readsDirectories(t)) try t.withCancelPending(failThenCheck, .{ t, call, port.address });
    }
}

/// The call may report either the request or its own error. In the second case the request stays.
fn failThenCheck(t: *Context, call: Failing, taken: net.IpAddress) void {
    makeFailingCall(t, call, taken) catch |err| {
        const is_pending = std.meta.isError(t.io.checkCancel());
        return t.expect(
            is_pending != (err == error.Canceled),
            "{t} gave error.{t}, and the request was lost or doubled",
            .{ call, err },
        );
    };
    t.fail("{t} succeeded", .{call});
}

fn makeFailingCall(t: *Context, call: Failing, taken: net.IpAddress) anyerror!void {
    var buffer: [16]u8 = undefined;
    const directory = kernel.blockingFile(t.dir.handle);
    switch (call) {
        .open => _ = try t.dir.openFile(t.io, "missing", .{}),
        .create => _ = try t.dir.createFile(t.io, "missing/file", .{}),
        .open_dir => _ = try t.dir.openDir(t.io, "missing", .{}),
        .stat => _ = try t.dir.statFile(t.io, "missing", .{}),
        .delete => try t.dir.deleteFile(t.io, "missing"),
        .rename => try t.dir.rename("missing", t.dir, "other", t.io),
        .read_link => _ = try t.dir.readLink(t.io, "missing", &buffer),
        .read => _ = try directory.readStreaming(t.io, &.{&buffer}),
        .write => try directory.writePositionalAll(t.io, "x", 0),
        .connect => _ = try sockets.connect(t, taken),
        .listen => _ = try taken.listen(t.io, .{}),
        .connect_unix => _ = try (try net.UnixAddress.init("missing")).connect(t.io),
    }
}

/// These run in `defer`s while a cancelation unwinds, and have no way to report a request.
fn releasingCalls(t: *Context) !void {
    try scene.put(t, "file", scene.digits);
    var map = try (try scene.openFile(t, .read_write)).createMemoryMap(t.io, .{ .len = 10 });
    var server = try sockets.listen(t, .ip4);
    try t.expectCancelKept(releaseAll, .{ t, &map, &server, try sockets.udp(t, .ip4) });
}

fn releaseAll(t: *Context, map: *Io.File.MemoryMap, server: *net.Server, socket: net.Socket) void {
    const file = map.file;
    map.destroy(t.io);
    file.close(t.io);
    server.deinit(t.io);
    socket.close(t.io);
}
