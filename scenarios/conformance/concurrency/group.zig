//! `Io.Group`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;

pub const cases = tasks.forEachStart(&.{
    contract("group/await-waits-for-all", "Io.Group.await", waitsForAll),
    contract("group/await-after-all-have-ended", "Io.Group.await", afterAllEnded),
    contract("group/reused-after-await", "Io.Group.await", reusedAfterAwait),
    contract("group/reused-after-cancel", "Io.Group.cancel", reusedAfterCancel),
    contract("group/member-adds-members", "Io.Group.await", memberAddsMembers),
    contract("group/members-added-by-several-tasks", "Io.VTable.groupAsync", addedBySeveral),
    contract("group/arguments-are-copied-and-aligned", "Io.VTable.groupAsync", arguments),
    contract("group/cancel-runs-every-member", "Io.Group.cancel", cancelRunsEveryMember),
    contract("group/canceled-from-a-member-goes-no-further", "Io.Group.async", boundary),
    contract("group/await-racing-the-last-member", "Io.Group.await", racesLastMember),
}) ++ [_]Case{
    contract("group/await-and-cancel-are-idempotent", "Io.Group.await", idempotent),
    contract("group/concurrent-members-all-run-at-once", "Io.Group.concurrent", allAtOnce),
    contract("group/cancel-reaches-all-and-waits", "Io.Group.cancel", cancelReachesAll),
    contract("group/cancel-asks-all-before-it-waits", "Io.Group.cancel", asksAllFirst),
    contract("group/cancel-spares-other-tasks", "Io.Group.cancel", sparesOthers),
    contract("group/cancel-reaches-members-added-meanwhile", "Io.Group.cancel", reachesLateMembers),
    contract("group/cancel-reaches-nested-groups", "Io.Group.await", nested),
    contract("group/cancel-respects-protection", "Io.Group.cancel", respectsProtection),
    contract("group/cancel-leaves-the-callers-request", "Io.Group.cancel", leavesCallersRequest),
    contract("group/canceled-await-cancels-members", "Io.Group.await", canceledAwait).with(.{.during}),
    contract("group/await-with-a-cancel-pending-cancels-members", "Io.Group.await", canceledAwait).with(.{.before}),
    contract("group/protected-await-cancels-nobody", "Io.Group.await", protectedAwait),
    contract("group/await-racing-cancel", "Io.Group.await", awaitRacesCancel),
    contract("group/long-lived-group-releases-members", "Io.Group", longLived),
    contract("group/empties-and-fills-before-await", "Io.Group", emptiesAndFills),
    contract("group/cancel-reaches-over-a-thousand", "Io.Group.cancel", largeGroup),
    contract("group/cancel-reaches-async-members", "Io.Group.cancel", asyncMembers).with(.{false}),
    contract("group/canceled-await-reaches-async-members", "Io.Group.await", asyncMembers).with(.{true}),
};

fn waitsForAll(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    var done: Counter = .{};
    var slow: Io.Event = .unset;
    for (0..50) |i| {
        if (i == 20) try tasks.startIn(t, &group, how, tasks.setAfterSettling, .{ t, &slow });
        try tasks.startIn(t, &group, how, tasks.napThenCount, .{ t.io, &done });
    }
    try group.await(t.io);
    t.expect(slow.isSet(), "await returned before the slowest member", .{});
    t.expectEqual("members that had finished", 50, done.get());
}

fn afterAllEnded(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    var done: Counter = .{};
    try tasks.startIn(t, &group, how, Counter.add, .{&done});
    t.settle();
    try group.await(t.io);
    t.expectEqual("runs", 1, done.get());
    t.expectEqual("the token", null, group.token.raw);
}

fn useOnce(t: *Context, group: *Io.Group, how: tasks.Start) !void {
    var done: Counter = .{};
    for (0..3) |_| try tasks.startIn(t, group, how, tasks.napThenCount, .{ t.io, &done });
    try group.await(t.io);
    t.expectEqual("members that ran to their end uncanceled", 3, done.get());
}

fn reusedAfterAwait(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    for (0..4) |_| try useOnce(t, &group, how);
}

fn reusedAfterCancel(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    try group.concurrent(t.io, tasks.sleepLong, .{t.io});
    group.cancel(t.io);
    try useOnce(t, &group, how);
    // And after a cancel that found nothing left to cancel.
    try group.concurrent(t.io, tasks.nothing, .{});
    t.settle();
    group.cancel(t.io);
    try useOnce(t, &group, how);
}

fn memberAddsMembers(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    var done: Counter = .{};
    try tasks.startIn(t, &group, how, branch, .{ t, &group, how, &done, 4 });
    try group.await(t.io);
    t.expectEqual("members that had finished", 31, done.get());
}

fn branch(t: *Context, group: *Io.Group, how: tasks.Start, done: *Counter, depth: u8) Io.Cancelable!void {
    try tasks.nap(t.io);
    if (depth > 0) for (0..2) |_| {
        tasks.startIn(t, group, how, branch, .{ t, group, how, done, depth - 1 }) catch t.fail("a member could not add a member", .{});
    };
    done.add();
}

fn addedBySeveral(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    var done: Counter = .{};
    try tasks.together(t, 4, struct {
        fn task(context: *Context, shared: *Io.Group, start: tasks.Start, counter: *Counter) !void {
            for (0..50) |_| try tasks.startIn(context, shared, start, Counter.add, .{counter});
        }
    }.task, .{ t, &group, how, &done });
    try group.await(t.io);
    t.expectEqual("members that ran", 200, done.get());
}

fn arguments(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    inline for (.{ .{ 1, 8 }, .{ 100, 32 }, .{ 300, 64 }, .{ 5000, 256 }, .{ 70_000, 4096 } }) |shape| {
        const Arguments = struct {
            t: *Context,
            fill: u8,
            payload: [shape[0]]u8 align(shape[1]),

            fn start(context: *const anyopaque) void {
                const copy: *align(1) const @This() = @ptrCast(context);
                copy.t.expect(@intFromPtr(context) % shape[1] == 0, "arguments are not aligned to {d}", .{shape[1]});
                tasks.nap(copy.t.io) catch {};
                copy.t.expect(copy.fill != 0 and std.mem.allEqual(u8, &copy.payload, copy.fill), "{d} bytes of arguments changed", .{shape[0]});
            }
        };
        const original = try t.arena.create(Arguments);
        for (1..4) |fill| {
            original.t = t;
            original.fill = @intCast(fill);
            @memset(&original.payload, original.fill);
            switch (how) {
                .async => t.io.vtable.groupAsync(t.io.userdata, &group, std.mem.asBytes(original), .of(Arguments), Arguments.start),
                .concurrent => t.io.vtable.groupConcurrent(t.io.userdata, &group, std.mem.asBytes(original), .of(Arguments), Arguments.start) catch |err|
                    if (!tasks.mayBeRefused(@sizeOf(Arguments), shape[1])) return err,
            }
            original.fill = 0;
        }
    }
    try group.await(t.io);
}

fn cancelRunsEveryMember(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    var ran: Counter = .{};
    for (0..50) |_| try tasks.startIn(t, &group, how, Counter.add, .{&ran});
    group.cancel(t.io);
    t.expectEqual("members that ran", 50, ran.get());
}

fn boundary(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    var sibling: Io.Event = .unset;
    try group.concurrent(t.io, tasks.setAfterSettling, .{ t, &sibling });
    try tasks.startIn(t, &group, how, claimCanceled, .{});
    try group.await(t.io);
    t.expect(sibling.isSet(), "the other member did not finish", .{});
}

fn claimCanceled() Io.Cancelable!void {
    return error.Canceled;
}

fn racesLastMember(t: *Context, how: tasks.Start) !void {
    var rounds = t.rounds(1500);
    while (rounds.next()) |round| {
        var group: Io.Group = .init;
        var done: Counter = .{};
        for (0..2) |_| try tasks.startIn(t, &group, how, Counter.add, .{&done});
        for (0..t.random.uintLessThan(u16, 300)) |_| std.atomic.spinLoopHint();
        if (round % 2 == 0) try group.await(t.io) else group.cancel(t.io);
        t.expectEqual("members that had finished", 2, done.get());
        // The group's memory is the caller's again; a member that still used it would now go wrong.
        @memset(std.mem.asBytes(&group), 0xff);
        std.mem.doNotOptimizeAway(&group);
    }
}

fn idempotent(t: *Context) !void {
    var group: Io.Group = .init;
    try useOnce(t, &group, .concurrent);
    try group.await(t.io);
    group.cancel(t.io);
    t.expectEqual("the token", null, group.token.raw);
}

fn allAtOnce(t: *Context) !void {
    var arrived: Counter = .{};
    try tasks.together(t, 100, struct {
        fn task(context: *Context, counter: *Counter) void {
            counter.add();
            counter.await(context, "all 100 members began", 100);
        }
    }.task, .{ t, &arrived });
}

fn addSleepers(t: *Context, group: *Io.Group, count: usize, canceled: *Counter) !void {
    for (0..count) |_| try group.concurrent(t.io, tasks.countCancel, .{ t.io, canceled });
}

fn cancelReachesAll(t: *Context) !void {
    var group: Io.Group = .init;
    var canceled: Counter = .{};
    try addSleepers(t, &group, 70, &canceled);
    t.settle();
    try addSleepers(t, &group, 70, &canceled);
    group.cancel(t.io);
    t.expectEqual("members that were canceled once and had finished", 140, canceled.get());
}

fn asksAllFirst(t: *Context) !void {
    var group: Io.Group = .init;
    var canceled: Counter = .{};
    for (0..5) |_| try group.concurrent(t.io, struct {
        fn task(context: *Context, counter: *Counter) void {
            tasks.countCancel(context.io, counter);
            counter.await(context, "every member was asked while the first still ran", 5);
        }
    }.task, .{ t, &canceled });
    t.settle();
    group.cancel(t.io);
}

fn sparesOthers(t: *Context) !void {
    var doomed: Io.Group = .init;
    var spared: Io.Group = .init;
    var canceled: Counter = .{};
    try addSleepers(t, &spared, 2, &canceled);
    try doomed.concurrent(t.io, tasks.sleepLong, .{t.io});
    var lone = try t.startBlocked(tasks.countCancel, .{ t.io, &canceled });
    doomed.cancel(t.io);
    t.settle();
    t.expectEqual("other tasks that were canceled", 0, canceled.get());
    spared.cancel(t.io);
    lone.cancel(t.io);
}

fn reachesLateMembers(t: *Context) !void {
    var group: Io.Group = .init;
    var canceled: Counter = .{};
    try group.concurrent(t.io, struct {
        fn task(context: *Context, own: *Io.Group, counter: *Counter) void {
            tasks.sleepLong(context.io) catch {};
            // Refusing is within the contract; starting a member that nobody cancels is not.
            addSleepers(context, own, 1, counter) catch counter.add();
        }
    }.task, .{ t, &group, &canceled });
    group.cancel(t.io);
    t.expectEqual("late members that were canceled", 1, canceled.get());
}

fn nested(t: *Context) !void {
    var outer: Io.Group = .init;
    var canceled: Counter = .{};
    for (0..3) |_| try outer.concurrent(t.io, struct {
        fn task(context: *Context, counter: *Counter) void {
            var inner: Io.Group = .init;
            addSleepers(context, &inner, 3, counter) catch context.fail("a member could not start a group", .{});
            context.expectError(error.Canceled, inner.await(context.io));
        }
    }.task, .{ t, &canceled });
    t.settle();
    outer.cancel(t.io);
    t.expectEqual("inner members that were canceled", 9, canceled.get());
}

fn respectsProtection(t: *Context) !void {
    var group: Io.Group = .init;
    var canceled: Counter = .{};
    try group.concurrent(t.io, struct {
        fn task(context: *Context, counter: *Counter) void {
            _ = context.io.swapCancelProtection(.blocked);
            for (0..3) |_| context.settle();
            _ = context.io.swapCancelProtection(.unblocked);
            tasks.countCancel(context.io, counter);
        }
    }.task, .{ t, &canceled });
    t.settle();
    group.cancel(t.io);
    t.expectEqual("requests delivered once protection ended", 1, canceled.get());
}

fn leavesCallersRequest(t: *Context) !void {
    var group: Io.Group = .init;
    var canceled: Counter = .{};
    try addSleepers(t, &group, 3, &canceled);
    try t.expectCanceledBefore(struct {
        fn task(context: *Context, members: *Io.Group, counter: *Counter) !void {
            members.cancel(context.io);
            context.expectEqual("members that had finished", 3, counter.get());
            try context.io.checkCancel();
        }
    }.task, .{ t, &group, &canceled });
}

fn canceledAwait(t: *Context, when: enum { before, during }) !void {
    var group: Io.Group = .init;
    var canceled: Counter = .{};
    try addSleepers(t, &group, 5, &canceled);
    switch (when) {
        .before => try t.expectCanceledBefore(Io.Group.await, .{ &group, t.io }),
        .during => try t.expectCanceledDuring(Io.Group.await, .{ &group, t.io }),
    }
    t.expectEqual("members that were canceled and had finished", 5, canceled.get());
    t.expectEqual("the token", null, group.token.raw);
    try useOnce(t, &group, .concurrent);
}

fn protectedAwait(t: *Context) !void {
    var group: Io.Group = .init;
    var done: Io.Event = .unset;
    try group.concurrent(t.io, tasks.setAfterSettling, .{ t, &done });
    try try t.whileProtected(Io.Group.await, .{ &group, t.io });
    t.expect(done.isSet(), "await returned before the member", .{});
}

fn awaitRacesCancel(t: *Context) !void {
    var rounds = t.rounds(300);
    while (rounds.next()) |_| {
        var group: Io.Group = .init;
        var go: Io.Event = .unset;
        try group.concurrent(t.io, Io.Event.wait, .{ &go, t.io });
        (try t.raceCancel(Io.Group.await, .{ &group, t.io }, Io.Event.set, .{ &go, t.io })) catch {};
        t.expectEqual("the token", null, group.token.raw);
    }
}

fn addAndOutwait(t: *Context, group: *Io.Group, done: *Io.Semaphore) !void {
    try group.concurrent(t.io, Io.Semaphore.post, .{ done, t.io });
    try done.wait(t.io);
}

fn longLived(t: *Context) !void {
    var group: Io.Group = .init;
    var done: Io.Semaphore = .{};
    try group.concurrent(t.io, tasks.sleepLong, .{t.io});
    try t.expectNoLeak(addAndOutwait, .{ t, &group, &done });
    group.cancel(t.io);
}

fn emptiesAndFills(t: *Context) !void {
    var group: Io.Group = .init;
    var done: Io.Semaphore = .{};
    var rounds = t.rounds(300);
    while (rounds.next()) |_| {
        try addAndOutwait(t, &group, &done);
        t.jitter();
    }
    try useOnce(t, &group, .concurrent);
}

/// A runtime may refuse more members, but must cancel all that it took.
fn largeGroup(t: *Context) !void {
    var group: Io.Group = .init;
    var canceled: tasks.Counter = .{};
    const members = for (0..1030) |count| {
        group.concurrent(t.io, tasks.countCancel, .{ t.io, &canceled }) catch break count;
    } else 1030;
    t.settle();
    group.cancel(t.io);
    t.expectEqual("members that were canceled", members, canceled.get());
    if (members < 1030) t.skip("only {d} tasks could start", .{members});
}

fn asyncMembers(t: *Context, through_await: bool) !void {
    var group: Io.Group = .init;
    var returned: [3]tasks.Counter = @splat(.{});
    for (&returned) |*counter| {
        group.async(t.io, sleepUnlessInline, .{ t, counter });
        counter.add();
    }
    if (!through_await) return group.cancel(t.io);
    // With every member gone already, the await has nothing to wait for and may succeed.
    (try t.withCancelPending(Io.Group.await, .{ &group, t.io })) catch {};
}

/// A member that `async` runs at once cannot be canceled, so it gives up.
fn sleepUnlessInline(t: *Context, async_returned: *tasks.Counter) Io.Cancelable!void {
    try t.io.sleep(.fromMilliseconds(20), .awake);
    if (!async_returned.reached(1)) return;
    try t.io.sleep(.fromSeconds(4), .awake);
    try t.io.checkCancel();
    t.fail("a member that was started with async was not canceled", .{});
}
