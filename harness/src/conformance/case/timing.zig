//! Time, as cases may use it: lower bounds are exact, upper bounds are generous, and all are read
//! from a clock that the runtime under test does not supply.

const std = @import("std");
const Io = std.Io;
const Context = @import("Context.zig");
const offer = @import("offer.zig");
const posix = @import("posix.zig");

/// How long a case waits for something that should happen at once.
pub const patience: Io.Duration = .fromSeconds(4);

pub const Stopwatch = struct {
    t: *Context,
    started: Io.Timestamp,

    pub fn elapsed(watch: Stopwatch) Io.Duration {
        return watch.started.untilNow(watch.t.plain, .awake);
    }

    pub fn expectAtLeast(watch: Stopwatch, least: Io.Duration) void {
        const took = watch.elapsed();
        // The clocks are read one after another, and `real` may be slewed by 0.05%.
        const slack = @divTrunc(least.nanoseconds, 1000);
        if (took.nanoseconds < least.nanoseconds - slack)
            watch.t.fail("returned after {f}, before the {f} were over", .{ took, least });
    }
};

pub fn stopwatch(t: *Context) Stopwatch {
    return .{ .t = t, .started = .now(t.plain, .awake) };
}

/// The ways to say when: each call that takes an `Io.Timeout` must honour all of them.
pub const TimeoutKind = enum {
    awake_duration,
    awake_deadline,
    boot_duration,
    boot_deadline,
    real_duration,
    real_deadline,
};

/// A timeout that expires `after` from now, which may be negative. Start a stopwatch first.
pub fn timeout(t: *Context, kind: TimeoutKind, after: Io.Duration) Io.Timeout {
    const duration: Io.Clock.Duration = .{ .raw = after, .clock = switch (kind) {
        .awake_duration, .awake_deadline => .awake,
        .boot_duration, .boot_deadline => .boot,
        .real_duration, .real_deadline => .real,
    } };
    // A clock that moves in ticks, as FreeBSD's boot clock does, is behind the stopwatch until its next one.
    if (!posix.is_linux and offer.has(.real_time)) {
        const stale = duration.clock.now(t.plain).nanoseconds;
        while (duration.clock.now(t.plain).nanoseconds == stale) std.atomic.spinLoopHint();
    }
    return switch (kind) {
        .awake_duration, .boot_duration, .real_duration => .{ .duration = duration },
        else => .{ .deadline = .fromNow(t.plain, duration) },
    };
}

/// Gives other tasks time to reach the call in which they block. Nothing can observe that, so
/// a case must be right whether or not they got there: settling only makes it more searching.
pub fn settle(t: *Context) void {
    pause(t, .fromMilliseconds(10));
}

/// A seeded delay of up to about 100 microseconds: none, a spin, or a sleep that lets others run.
pub fn jitter(t: *Context) void {
    t.runner.races.* = true;
    switch (t.random.uintLessThan(u8, 4)) {
        0 => {},
        1 => pause(t, .fromMicroseconds(t.random.intRangeAtMost(u8, 1, 100))),
        else => for (0..t.random.uintLessThan(u16, 1000)) |_| std.atomic.spinLoopHint(),
    }
}

/// Waits until `condition(args)` is true; fails with "timed out before `what`" if it stays false.
pub fn eventually(t: *Context, what: []const u8, condition: anytype, args: std.meta.ArgsTuple(@TypeOf(condition))) void {
    const watch = stopwatch(t);
    while (true) {
        const late = watch.elapsed().nanoseconds > patience.nanoseconds;
        if (@call(.auto, condition, args)) return;
        if (late) t.fail("timed out before {s}", .{what});
        pause(t, .fromMilliseconds(1));
    }
}

pub const Rounds = struct {
    watch: Stopwatch,
    limit: usize,
    done: usize = 0,

    const budget: Io.Duration = .fromSeconds(1);

    pub fn next(r: *Rounds) ?usize {
        if (r.done == r.limit or r.watch.elapsed().nanoseconds > budget.nanoseconds) return null;
        defer r.done += 1;
        return r.done;
    }
};

/// Counts the rounds of a race up to `limit`, or for a second, so that a loaded machine makes the
/// case less searching and not late.
pub fn rounds(t: *Context, limit: usize) Rounds {
    t.runner.races.* = true;
    return .{ .watch = stopwatch(t), .limit = limit };
}

fn pause(t: *Context, duration: Io.Duration) void {
    t.io.sleep(duration, .awake) catch t.fail("a sleep that nobody canceled returned error.Canceled", .{});
}
