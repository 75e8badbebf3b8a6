//! A timer among tasks that are never idle.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Trial = iobench.Trial;
const Partner = @import("task/Partner.zig");
const Lateness = @This();

pub const about: iobench.Scenario = .{
    .name = "lateness",
    .version = 1,
    .kind = .steady,
    .description = "One task sleeps again and again, while others work for 10 us between round trips over queues.",
    .why = "A runtime that looks at its timers only when it is idle misses every deadline under load.",
    .operation = "sleep",
    .headline = .lateness_p99_ns,
    .property = .{ .claim = "runs its timers among busy tasks", .delay_ns = patience_ns },
    .params = &.{
        .{ .name = "busy", .description = "tasks that work meanwhile", .min = 0, .max = 1000 },
        .{ .name = "period", .description = "the length of a sleep", .max = 100 * std.time.ns_per_ms },
    },
    .sweeps = .{ .full = &.{"busy=0,1,4,16,64"} },
    .gate = .{ .timed = false },
};

pub const Params = struct {
    busy: u16 = 4,
    period: Io.Duration = .fromMicroseconds(200),
};

const work_ns = 10 * std.time.ns_per_us;
/// The busy tasks stop when a sleep is this late, so that a starved timer is a figure and no hang.
const patience_ns = 100 * std.time.ns_per_ms;

pub fn needs(params: Params) iobench.Scenario.Needs {
    return .{ .slice_ns = @intCast(@max(15 * std.time.ns_per_ms, params.period.nanoseconds)) };
}

trial: *Trial,
period: Io.Duration,
partners: []Partner,
lateness: iobench.Histogram = .{},
/// It carries no other data, so `.monotonic` is enough.
busy_until_ns: std.atomic.Value(u64) = .init(0),

pub fn init(self: *Lateness, trial: *Trial, params: Params) !void {
    self.* = .{ .trial = trial, .period = params.period, .partners = try Partner.startMany(trial.gpa, trial.io, params.busy) };
}

fn keepBusy(self: *Lateness, partner: *Partner) void {
    while (Trial.now() < self.busy_until_ns.load(.monotonic)) {
        const done_ns = Trial.now() + work_ns;
        while (Trial.now() < done_ns) {}
        _ = partner.exchange(0) catch return;
    }
}

pub fn run(self: *Lateness, ops: u64) !u64 {
    self.lateness = .{};
    var done: u64 = 0;
    while (done < ops) done += try self.sleepAmongBusyTasks(ops - done);
    self.trial.histogram("lateness", &self.lateness);
    return done;
}

/// Returns how many sleeps there were: fewer than `count` if the busy tasks gave up.
fn sleepAmongBusyTasks(self: *Lateness, count: u64) !u64 {
    const io = self.trial.io;
    const period_ns: u64 = @intCast(self.period.nanoseconds);
    self.busy_until_ns.store(Trial.now() + period_ns + patience_ns, .monotonic);
    var group: Io.Group = .init;
    defer {
        self.busy_until_ns.store(0, .monotonic);
        group.await(io) catch {};
    }
    for (self.partners) |*partner| try group.concurrent(io, keepBusy, .{ self, partner });

    for (0..count) |done| {
        const due_ns = Trial.now() + period_ns;
        self.busy_until_ns.store(due_ns + patience_ns, .monotonic);
        try io.sleep(self.period, .awake);
        const woke_ns = Trial.now();
        if (woke_ns < due_ns) return self.trial.wrong("a sleep ended {d} ns early", .{due_ns - woke_ns});
        self.lateness.record(woke_ns - due_ns);
        if (woke_ns - due_ns >= patience_ns) return done + 1;
    }
    return count;
}

pub fn deinit(self: *Lateness) void {
    Partner.stopMany(self.trial.gpa, self.partners);
}
