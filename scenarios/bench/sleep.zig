//! Many tasks that do nothing but sleep.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Trial = iobench.Trial;

pub const about: iobench.Scenario = .{
    .name = "sleep",
    .version = 1,
    .kind = .cold,
    .description = "Starts tasks with Group.concurrent that each sleep once, and awaits them.",
    .why = "A server's tasks mostly wait. This shows what a waiting task costs, and how many fit.",
    .operation = "task",
    .headline = .wall_ns,
    .paced = true,
    .growth = .{ .param = "tasks", .count = "peak_sleeping_tasks", .noun = "sleeping task" },
    .params = &.{
        .{ .name = "tasks", .description = "how many tasks", .max = 100_000_000 },
        .{ .name = "duration", .description = "how long each sleeps", .max = std.time.ns_per_hour },
    },
    .sweeps = .{
        .quick = &.{ "tasks=100,1k,3k duration=1s", "tasks=10k,50k duration=10s" },
        .standard = &.{ "tasks=100,1k,10k duration=1s", "tasks=10k,50k duration=10s threads=1" },
        .full = &.{
            "tasks=10,100,1k,3k,10k,30k,100k,1M duration=1s",
            "tasks=10k,50k duration=10s",
        },
    },
    .metrics = &.{.{ .name = "peak_sleeping_tasks", .label = "asleep at once" }},
    .shown = &.{ "cpu_ns", "peak_rss_bytes", "peak_threads", "peak_sleeping_tasks", "lateness_p99_ns" },
    .gate = .{ .sweep = "tasks=1k duration=20ms" },
    .published = true,
};

pub const Params = struct {
    tasks: u32 = 10_000,
    duration: Io.Duration = .fromSeconds(10),
};

pub fn needs(params: Params) iobench.Scenario.Needs {
    const tasks: u64 = params.tasks;
    return .{
        .time_ns = @intCast(params.duration.nanoseconds + tasks * 20 * std.time.ns_per_us),
        // A page of stack and a lateness for each task.
        .memory_bytes = tasks * (4096 + @sizeOf(i64)),
    };
}

const never_woke = std.math.minInt(i64);

const Sleepers = struct {
    trial: *Trial,
    duration: Io.Duration,
    // Only counts, which order nothing else, so `.monotonic` is enough.
    sleeping: std.atomic.Value(u32) = .init(0),
    peak_sleeping: std.atomic.Value(u32) = .init(0),
};

fn sleeper(sleepers: *Sleepers, lateness_ns: *i64) void {
    const sleeping = sleepers.sleeping.fetchAdd(1, .monotonic) + 1;
    _ = sleepers.peak_sleeping.fetchMax(sleeping, .monotonic);
    defer _ = sleepers.sleeping.fetchSub(1, .monotonic);

    const start_ns = Trial.now();
    sleepers.trial.io.sleep(sleepers.duration, .awake) catch return;
    lateness_ns.* = @intCast(Trial.now() - start_ns - sleepers.duration.nanoseconds);
}

pub fn run(trial: *Trial, params: Params) !u64 {
    const lateness_ns = try trial.gpa.alloc(i64, params.tasks);
    defer trial.gpa.free(lateness_ns);
    var sleepers: Sleepers = .{ .trial = trial, .duration = params.duration };

    var group: Io.Group = .init;
    defer group.cancel(trial.io);
    for (lateness_ns, 0..) |*lateness, started| {
        lateness.* = never_woke;
        group.concurrent(trial.io, sleeper, .{ &sleepers, lateness }) catch |err| {
            trial.fail(err, "the runtime refused a task after {d}", .{started});
            return err;
        };
    }
    try group.await(trial.io);
    trial.stop();

    std.mem.sortUnstable(i64, lateness_ns, {}, std.sort.asc(i64));
    if (lateness_ns[0] == never_woke) return trial.wrong("a task did not finish its sleep", .{});
    if (lateness_ns[0] < 0) return trial.wrong("a sleeper woke {d} ns early", .{-lateness_ns[0]});
    trial.metric("peak_sleeping_tasks", sleepers.peak_sleeping.load(.monotonic));
    trial.metric("lateness_p50_ns", percentile(lateness_ns, 50));
    trial.metric("lateness_p99_ns", percentile(lateness_ns, 99));
    trial.metric("lateness_max_ns", percentile(lateness_ns, 100));
    return params.tasks;
}

/// By nearest rank.
fn percentile(sorted: []const i64, percent: usize) u64 {
    return @intCast(sorted[(sorted.len * percent - 1) / 100]);
}
