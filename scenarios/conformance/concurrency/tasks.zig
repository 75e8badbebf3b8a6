//! The small tasks that cases about concurrency start.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const Pipe = @import("Pipe.zig");

/// Sequentially consistent, so that a case never fails for its own memory ordering.
pub const Counter = struct {
    value: std.atomic.Value(u32) = .init(0),

    pub fn add(counter: *Counter) void {
        _ = counter.value.fetchAdd(1, .seq_cst);
    }

    pub fn get(counter: *const Counter) u32 {
        return counter.value.load(.seq_cst);
    }

    pub fn reached(counter: *const Counter, count: usize) bool {
        return counter.get() >= count;
    }

    pub fn await(counter: *const Counter, t: *Context, what: []const u8, count: usize) void {
        t.eventually(what, reached, .{ counter, count });
    }
};

/// More than any pool of threads has. With 32 bits, the addresses run out at about 200 stacks of 16 MiB.
pub const crowd = if (@sizeOf(usize) == 4) 150 else 300;

pub const hour: Io.Duration = .fromSeconds(3600);

pub fn nothing() void {}

pub fn double(n: usize) usize {
    return 2 * n;
}

pub fn sleepLong(io: Io) Io.Cancelable!void {
    try io.sleep(hour, .awake);
}

/// Long enough to park the task, and so to let it move to another thread.
pub fn nap(io: Io) Io.Cancelable!void {
    try io.sleep(.fromMicroseconds(200), .awake);
}

/// For a case that is not about the bytes. std finds no source of them under Wine.
pub fn drawSecurely(io: Io, bytes: []u8) !void {
    io.randomSecure(bytes) catch |err| if (!conformance.os.is_windows or err != error.EntropyUnavailable) return err;
}

pub fn napThenCount(io: Io, done: *Counter) Io.Cancelable!void {
    try nap(io);
    done.add();
}

/// Sleeps until canceled, takes a moment to clean up, and then counts itself.
pub fn countCancel(io: Io, canceled: *Counter) void {
    sleepLong(io) catch {
        nap(io) catch return;
        canceled.add();
    };
}

pub fn setAfterSettling(t: *Context, event: *Io.Event) void {
    t.settle();
    event.set(t.io);
}

pub const Start = enum { async, concurrent };

pub fn start(t: *Context, how: Start, function: anytype, args: std.meta.ArgsTuple(@TypeOf(function))) !@TypeOf(t.io.async(function, args)) {
    return switch (how) {
        .async => t.io.async(function, args),
        .concurrent => t.io.concurrent(function, args),
    };
}

pub fn startIn(t: *Context, group: *Io.Group, how: Start, function: anytype, args: std.meta.ArgsTuple(@TypeOf(function))) !void {
    return switch (how) {
        .async => group.async(t.io, function, args),
        .concurrent => group.concurrent(t.io, function, args),
    };
}

/// `concurrent` may decline a task for want of room for its arguments or its result.
pub fn mayBeRefused(size: usize, alignment: usize) bool {
    return size > 1024 or alignment > 16;
}

/// A futex wait may end for no reason, but one that always ends at once makes its caller spin.
pub const Wakes = struct {
    watch: Context.Stopwatch,
    hasty: u8 = 0,

    pub fn init(t: *Context) Wakes {
        return .{ .watch = t.stopwatch() };
    }

    /// For each wait that ended although it could have gone on.
    pub fn noteSpurious(wakes: *Wakes) void {
        const t = wakes.watch.t;
        wakes.hasty = if (wakes.watch.elapsed().toMicroseconds() < 200) wakes.hasty + 1 else 0;
        t.expect(wakes.hasty < 60, "a wait that should block returned at once, 60 times running", .{});
        wakes.watch = t.stopwatch();
    }
};

/// Runs `count` copies of a task together and waits for them. An error from one fails the case.
pub fn together(t: *Context, count: usize, function: anytype, args: std.meta.ArgsTuple(@TypeOf(function))) !void {
    var group: Io.Group = .init;
    for (0..count) |_| try group.concurrent(t.io, struct {
        fn task(context: *Context, arguments: @TypeOf(args)) void {
            @as(anyerror!void, @call(.auto, function, arguments)) catch |err| context.endWith(err);
        }
    }.task, .{ t, args });
    try group.await(t.io);
}

/// A case for each way to give a timeout: `name-awake-duration` and so on.
pub fn forEachTimeoutKind(comptime case: Case) [std.enums.values(Context.TimeoutKind).len]Case {
    @setEvalBranchQuota(100_000);
    var cases: [std.enums.values(Context.TimeoutKind).len]Case = undefined;
    for (&cases, std.enums.values(Context.TimeoutKind)) |*each, kind| {
        const clock, const form = std.mem.cutScalar(u8, @tagName(kind), '_').?;
        each.* = case.with(case.Arguments.values ++ .{kind});
        each.name = case.name ++ "-" ++ clock ++ "-" ++ form;
    }
    return cases;
}

/// A case for each way to start a task: `name-async` and `name-concurrent`.
pub fn forEachStart(comptime cases: []const Case) [2 * cases.len]Case {
    @setEvalBranchQuota(100_000);
    var all: [2 * cases.len]Case = undefined;
    for (&all, 0..) |*each, i| {
        const how: Start = if (i % 2 == 0) .async else .concurrent;
        each.* = cases[i / 2].with(cases[i / 2].Arguments.values ++ .{how});
        each.name = cases[i / 2].name ++ "-" ++ @tagName(how);
    }
    return all;
}

/// Past 16 bits, or for two seconds: a slow machine makes the case less searching, and not late.
pub fn repeated(t: *Context, once: *const fn (Pipe, u32) anyerror!void) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    const watch = t.stopwatch();
    for (0..66_000) |round| {
        if (round % 1000 == 0 and watch.elapsed().toSeconds() >= 2) break;
        try once(pipe, @intCast(round));
    }
}
