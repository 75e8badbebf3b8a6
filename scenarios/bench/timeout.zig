//! Timeouts that are set, and then not needed.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Timeouts = @This();

pub const about: iobench.Scenario = .{
    .name = "timeout",
    .version = 1,
    .kind = .steady,
    .description = "Sets a timeout of an hour and cancels it: on a wait that is woken, or as a sleeping task.",
    .why = "A careful server sets a timeout on nearly everything, and nearly none of them expires.",
    .operation = "timeout",
    .params = &.{
        .{ .name = "form", .description = "futexWaitTimeout, or a task that sleeps" },
        .{ .name = "pending", .description = "other timers that are set meanwhile", .min = 0, .max = 1_000_000 },
    },
    .sweeps = .{
        .standard = &.{"form=wait,task"},
        .full = &.{"form=wait,task pending=0,100,3k"},
    },
};

pub const Params = struct {
    form: enum { wait, task } = .wait,
    pending: u32 = 0,
};

pub fn needs(params: Params) iobench.Scenario.Needs {
    const pending: u64 = params.pending;
    return .{ .time_ns = pending * 100 * std.time.ns_per_us, .memory_bytes = pending * 4096 };
}

const hour: Io.Timeout = .{ .duration = .{ .raw = .fromSeconds(3600), .clock = .awake } };

trial: *iobench.Trial,
params: Params,
sleepers: Io.Group = .init,

pub fn init(self: *Timeouts, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .params = params };
    errdefer self.deinit();
    // From half an hour on, so that ours falls among them.
    for (0..params.pending) |i| {
        const duration: Io.Duration = .fromMilliseconds(@intCast(1800_000 + 3600_000 * i / params.pending));
        try self.sleepers.concurrent(trial.io, Io.sleep, .{ trial.io, duration, .awake });
    }
}

pub fn run(self: *Timeouts, ops: u64) !u64 {
    return switch (self.params.form) {
        .wait => self.wakeWaits(ops),
        .task => self.cancelSleeps(ops),
    };
}

/// Two tasks take turns to raise a number, and each waits for its turn with a timeout.
fn wakeWaits(self: *Timeouts, ops: u64) !u64 {
    const io = self.trial.io;
    const turns: u32 = @intCast(ops + ops % 2);
    var turn: std.atomic.Value(u32) = .init(0);
    var partner = try io.concurrent(takeTurns, .{ io, &turn, 1, turns });
    defer partner.cancel(io) catch {};
    try takeTurns(io, &turn, 0, turns);
    try partner.await(io);
    const taken = turn.load(.monotonic);
    if (taken != turns) return self.trial.wrong("{d} turns counted to {d}", .{ turns, taken });
    return turns;
}

// The number carries no other data, so `.monotonic` is enough.
fn takeTurns(io: Io, turn: *std.atomic.Value(u32), first: u32, end: u32) Io.Cancelable!void {
    var mine = first;
    while (mine < end) : (mine += 2) {
        while (turn.load(.monotonic) < mine) try io.futexWaitTimeout(u32, &turn.raw, mine - 1, hour);
        _ = turn.fetchAdd(1, .monotonic);
        io.futexWake(u32, &turn.raw, 1);
    }
}

fn cancelSleeps(self: *Timeouts, ops: u64) !u64 {
    const io = self.trial.io;
    for (0..ops) |_| {
        var started: Io.Event = .unset;
        var timer = try io.concurrent(sleep, .{ io, &started });
        started.waitUncancelable(io);
        if (timer.cancel(io) != error.Canceled) return self.trial.wrong("a canceled sleep returned no error", .{});
    }
    return ops;
}

fn sleep(io: Io, started: *Io.Event) Io.Cancelable!void {
    started.set(io);
    try hour.sleep(io);
}

pub fn deinit(self: *Timeouts) void {
    self.sleepers.cancel(self.trial.io);
}
