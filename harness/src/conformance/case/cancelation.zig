//! The moments at which a cancel request can meet a call: before it, during it, under
//! protection, and racing with its completion. Each pattern runs `function(args)` in a task.
//!
//! `function` must report a cancelation as `error.Canceled`; wrap a reader or a writer so that
//! it returns its `err` field.

const std = @import("std");
const Io = std.Io;
const Context = @import("Context.zig");
const errorOf = @import("expectations.zig").errorOf;
const patience = @import("timing.zig").patience;

fn Args(function: anytype) type {
    return std.meta.ArgsTuple(@TypeOf(function));
}

fn Result(function: anytype) type {
    return @typeInfo(@TypeOf(function)).@"fn".return_type.?;
}

/// Starts a task that is expected to block, and gives it time to.
pub fn startBlocked(t: *Context, function: anytype, args: Args(function)) !Io.Future(Result(function)) {
    const future = try start(t, function, args);
    t.settle();
    return future;
}

/// Returns the result of a call made with a cancel request already pending.
pub fn withCancelPending(t: *Context, function: anytype, args: Args(function)) Io.ConcurrentError!Result(function) {
    var future = try t.io.concurrent(struct {
        fn task(context: *Context, arguments: Args(function)) Result(function) {
            awaitCancel(context, "a sleeping task was not canceled");
            context.io.recancel();
            return @call(.auto, function, arguments);
        }
    }.task, .{ t, args });
    return future.cancel(t.io);
}

/// With a request pending, the call returns `error.Canceled` and uses the request up.
pub fn expectCanceledBefore(t: *Context, function: anytype, args: Args(function)) Io.ConcurrentError!void {
    try withCancelPending(t, Canceled(function).task, .{ t, args });
}

/// The call blocks, returns `error.Canceled` when canceled, and uses the request up.
pub fn expectCanceledDuring(t: *Context, function: anytype, args: Args(function)) Io.ConcurrentError!void {
    var future = try startBlocked(t, Canceled(function).task, .{ t, args });
    future.cancel(t.io);
}

/// For a call that cannot fail: it leaves a pending request for the next cancelation point.
pub fn expectCancelKept(t: *Context, function: anytype, args: Args(function)) Io.ConcurrentError!void {
    try expectCanceledBefore(t, struct {
        fn task(io: Io, arguments: Args(function)) Io.Cancelable!void {
            @call(.auto, function, arguments);
            try io.checkCancel();
        }
    }.task, .{ t.io, args });
}

/// Returns the result of a call made with a request pending and protection on. The request must
/// still be there afterwards.
pub fn whileProtected(t: *Context, function: anytype, args: Args(function)) Io.ConcurrentError!Result(function) {
    return withCancelPending(t, struct {
        fn task(context: *Context, arguments: Args(function)) Result(function) {
            _ = context.io.swapCancelProtection(.blocked);
            const result = @call(.auto, function, arguments);
            context.expectEqual("protection after the call", .blocked, context.io.swapCancelProtection(.unblocked));
            context.io.checkCancel() catch return result;
            context.fail("a protected call used up the cancel request", .{});
        }
    }.task, .{ t, args });
}

/// One round of a race: `complete(complete_args)` makes the call able to finish, at about the
/// moment when it is canceled. Both have happened when this returns the call's result, and the
/// request has been delivered exactly once, by the call or after it. The caller checks that the
/// result agrees with what took place. `complete` must not wait for the call.
pub fn raceCancel(
    t: *Context,
    function: anytype,
    args: Args(function),
    complete: anytype,
    complete_args: Args(complete),
) anyerror!Result(function) {
    var future = try start(t, struct {
        fn task(context: *Context, arguments: Args(function)) Result(function) {
            const result = @call(.auto, function, arguments);
            if (errorOf(result)) |err| if (err == error.Canceled) {
                expectUsedUp(context);
                return result;
            };
            awaitCancel(context, "a cancel request that raced with completion was lost");
            return result;
        }
    }.task, .{ t, args });
    t.jitter();
    if (t.random.boolean()) {
        try @as(anyerror!void, @call(.auto, complete, complete_args));
        t.jitter();
        return future.cancel(t.io);
    }
    var completer = try t.io.concurrent(complete, complete_args);
    t.jitter();
    const result = future.cancel(t.io);
    try @as(anyerror!void, completer.await(t.io));
    return result;
}

/// Returns once the task has begun.
fn start(t: *Context, function: anytype, args: Args(function)) Io.ConcurrentError!Io.Future(Result(function)) {
    // In the arena, because `set` may still be waking it when this function has returned.
    const begun = t.arena.create(Io.Event) catch @panic("out of memory");
    begun.* = .unset;
    const future = try t.io.concurrent(struct {
        fn task(io: Io, event: *Io.Event, arguments: Args(function)) Result(function) {
            event.set(io);
            return @call(.auto, function, arguments);
        }
    }.task, .{ t.io, begun, args });
    begun.waitUncancelable(t.io);
    return future;
}

fn Canceled(function: anytype) type {
    return struct {
        fn task(t: *Context, args: Args(function)) void {
            t.expectError(error.Canceled, @call(.auto, function, args));
            expectUsedUp(t);
        }
    };
}

fn awaitCancel(t: *Context, comptime complaint: []const u8) void {
    t.io.sleep(patience, .awake) catch return;
    t.io.checkCancel() catch return; // The machine stalled for as long as the sleep.
    t.fail(complaint, .{});
}

fn expectUsedUp(t: *Context) void {
    t.io.checkCancel() catch t.fail("one cancel request was delivered twice", .{});
}
