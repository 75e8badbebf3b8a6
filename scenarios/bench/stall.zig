//! One task keeps its thread, while others have timers and requests.

const std = @import("std");
const iobench = @import("iobench");
const echo = @import("echo.zig");
const shares = @import("task/shares.zig");
const Connection = @import("server/Connection.zig");
const Server = @import("server/Server.zig");
const Io = std.Io;
const Trial = iobench.Trial;
const Stall = @This();

pub const about: iobench.Scenario = .{
    .name = "stall",
    .version = 1,
    .kind = .cold,
    .group = .tasks,
    .description = "Tasks sleep for 2 ms at a time and make requests, while one task computes or waits in a system call of its own.",
    .why = "Programs call compressors and C libraries. A runtime that cannot work around such a task stops all the others.",
    .operation = "sleep",
    .headline = .reply_delay_ns,
    .property = .{ .claim = "keeps serving beside a blocked or busy task", .delay_param = "length" },
    .params = &.{
        .{ .name = "cause", .description = "what the task does without std.Io" },
        .{ .name = "length", .description = "how long it does that", .min = std.time.ns_per_ms, .max = 10 * std.time.ns_per_s },
    },
    .sweeps = .{
        .quick = &.{"cause=compute,syscall threads=1,2"},
        .standard = &.{"cause=compute,syscall length=300ms"},
        .full = &.{ "cause=compute,syscall length=10ms,50ms,300ms", "cause=compute,syscall threads=1,2,4,8,16" },
    },
    .metrics = &.{
        .{ .name = "reply_delay_ns", .label = "longest delay of a reply" },
        .{ .name = "timer_delay_ns", .label = "longest delay of a timer" },
    },
    .shown = &.{ "timer_delay_ns", "peak_threads" },
    .gate = .{ .sweep = "length=10ms", .timed = false },
};

pub const Params = struct {
    cause: enum { compute, syscall } = .compute,
    length: Io.Duration = .fromMilliseconds(50),
};

const load: iobench.Scenario.Load = .{ .protocol = .echo, .connections = 8, .bytes = 64 };
const period_ns = 2 * std.time.ns_per_ms;

pub fn needs(params: Params) iobench.Scenario.Needs {
    return .{ .time_ns = @intCast(params.length.nanoseconds + 10 * period_ns) };
}

const Count = std.atomic.Value(u64);

trial: *Trial,
params: Params,
connections: std.ArrayList(Connection),
// None of these orders other data, and they are reported after the tasks end: `.monotonic` is enough.
is_over: std.atomic.Value(bool) = .init(false),
sleeps: Count = .init(0),
timer_delay_ns: Count = .init(0),
reply_delay_ns: Count = .init(0),

/// The first task is like the others until it stalls, so it does that on a thread that has work.
fn tickUntilOver(self: *Stall, task: usize, _: u64) !void {
    for (0..3) |_| try self.tick(task);
    if (task == 0) {
        keepThread(self.params);
        self.is_over.store(true, .monotonic);
    }
    while (!self.is_over.load(.monotonic)) try self.tick(task);
}

/// Both delays count from when the sleep was due to end, as they would for a client elsewhere.
fn tick(self: *Stall, task: usize) !void {
    const due_ns = Trial.now() + period_ns;
    try self.trial.io.sleep(.fromNanoseconds(period_ns), .awake);
    const woke_ns = Trial.now();
    if (woke_ns < due_ns) return self.trial.wrong("a sleep ended {d} ns early", .{due_ns - woke_ns});
    _ = self.sleeps.fetchAdd(1, .monotonic);
    _ = self.timer_delay_ns.fetchMax(woke_ns - due_ns, .monotonic);
    if (task >= load.connections) return;
    try self.connections.items[task].exchange(self.trial);
    _ = self.reply_delay_ns.fetchMax(Trial.now() - due_ns, .monotonic);
}

/// It ends by the system's clock, so it needs nothing from a runtime that has stopped.
fn keepThread(params: Params) void {
    const end_ns = Trial.now() + params.length.nanoseconds;
    while (true) {
        const left_ns = end_ns - Trial.now();
        if (left_ns <= 0) return;
        if (params.cause == .syscall) _ = std.posix.system.nanosleep(&.{
            .sec = @intCast(@divTrunc(left_ns, std.time.ns_per_s)),
            .nsec = @intCast(@mod(left_ns, std.time.ns_per_s)),
        }, null);
    }
}

pub fn run(trial: *Trial, params: Params) !u64 {
    var arena: std.heap.ArenaAllocator = .init(trial.gpa);
    defer arena.deinit();
    var self: Stall = .{ .trial = trial, .params = params, .connections = try .initCapacity(arena.allocator(), load.connections) };
    defer for (self.connections.items) |connection| connection.stream.close(trial.io);
    var server: Server = undefined;
    try server.start(trial, echo.converse, load);
    defer server.stop();
    for (0..load.connections) |index| {
        var connection: Connection = try .init(arena.allocator(), load, index);
        try connection.connect(trial.io, server.listener.socket.address);
        self.connections.appendAssumeCapacity(connection);
        try self.connections.items[index].exchange(trial);
    }

    // Half have no connection, or the stall might find every task waiting for a reply and no timer set.
    const tasks = 2 * load.connections;
    _ = try shares.run(trial, tasks, tasks, &self, tickUntilOver);
    trial.metric("timer_delay_ns", self.timer_delay_ns.load(.monotonic));
    trial.metric("reply_delay_ns", self.reply_delay_ns.load(.monotonic));
    return self.sleeps.load(.monotonic);
}
