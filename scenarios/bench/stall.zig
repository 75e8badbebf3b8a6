//! One task keeps its thread, while others have timers and requests.

const std = @import("std");
const iobench = @import("iobench");
const echo = @import("echo.zig");
const Connection = @import("server/Connection.zig");
const Server = @import("server/Server.zig");
const Io = std.Io;
const Trial = iobench.Trial;

pub const about: iobench.Scenario = .{
    .name = "stall",
    .version = 1,
    .kind = .cold,
    .group = .tasks,
    .description = "Tasks sleep for 2 ms at a time and make requests, while one task computes or waits in a system call of its own.",
    .why = "Programs call compressors and C libraries. A runtime that cannot work around such a task stops all the others.",
    .operation = "sleep",
    .headline = .reply_delay_ns,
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

/// Sleeps, makes a request if it has a connection, and repeats.
const Ticker = struct {
    connection: ?Connection = null,
    ticks: u64 = 0,
    timer_delay_ns: u64 = 0,
    reply_delay_ns: u64 = 0,

    fn run(ticker: *Ticker, trial: *Trial, is_over: *const std.atomic.Value(bool)) void {
        // The flag carries no other data, so `.monotonic` is enough.
        while (ticker.ticks == 0 or !is_over.load(.monotonic)) {
            ticker.tick(trial) catch |err| return trial.fail(err, "making a request", .{});
        }
    }

    /// Both delays count from when the sleep was due to end, as they would for a client elsewhere.
    fn tick(ticker: *Ticker, trial: *Trial) !void {
        const due_ns = Trial.now() + period_ns;
        try trial.io.sleep(.fromNanoseconds(period_ns), .awake);
        const woke_ns = Trial.now();
        if (woke_ns < due_ns) return trial.wrong("a sleep ended {d} ns early", .{due_ns - woke_ns});
        ticker.timer_delay_ns = @max(ticker.timer_delay_ns, woke_ns - due_ns);
        if (ticker.connection) |*connection| {
            try connection.exchange(trial);
            ticker.reply_delay_ns = @max(ticker.reply_delay_ns, Trial.now() - due_ns);
        }
        ticker.ticks += 1;
    }
};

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

/// The stalling task is a client like the others until then, so it runs on a thread that has work.
fn stall(ticker: *Ticker, trial: *Trial, params: Params) !void {
    for (0..3) |_| try ticker.tick(trial);
    keepThread(params);
}

pub fn run(trial: *Trial, params: Params) !u64 {
    const io = trial.io;
    var arena: std.heap.ArenaAllocator = .init(trial.gpa);
    defer arena.deinit();
    // Half have no connection, or the stall might find every task waiting for a reply and no timer set.
    var tickers: [2 * load.connections]Ticker = @splat(.{});
    defer for (tickers) |ticker| if (ticker.connection) |connection| connection.stream.close(io);
    var server: Server = undefined;
    try server.start(trial, echo.converse, load);
    defer server.stop();
    for (tickers[0..load.connections], 0..) |*ticker, index| {
        var connection: Connection = try .init(arena.allocator(), load, index);
        try connection.connect(io, server.listener.socket.address);
        ticker.connection = connection;
        try ticker.connection.?.exchange(trial);
    }

    var is_over: std.atomic.Value(bool) = .init(false);
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (tickers[1..]) |*ticker| try group.concurrent(io, Ticker.run, .{ ticker, trial, &is_over });
    var stalling = try io.concurrent(stall, .{ &tickers[0], trial, params });
    try stalling.await(io);
    is_over.store(true, .monotonic);
    try group.await(io);

    var all: Ticker = .{};
    for (tickers) |ticker| {
        if (ticker.ticks == 0) return trial.wrong("a task did not run", .{});
        all.ticks += ticker.ticks;
        all.timer_delay_ns = @max(all.timer_delay_ns, ticker.timer_delay_ns);
        all.reply_delay_ns = @max(all.reply_delay_ns, ticker.reply_delay_ns);
    }
    trial.metric("timer_delay_ns", all.timer_delay_ns);
    trial.metric("reply_delay_ns", all.reply_delay_ns);
    return all.ticks;
}
