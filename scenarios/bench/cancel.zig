//! A large group of waiting tasks is canceled.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Trial = iobench.Trial;

pub const about: iobench.Scenario = .{
    .name = "cancel",
    .version = 1,
    .kind = .cold,
    .description = "Starts tasks that sleep for an hour, and times Group.cancel once all have started.",
    .why = "Shows how long a server with many connections takes to stop, or to drop a client's work.",
    .operation = "task",
    .headline = .cancel_ns,
    .params = &.{.{ .name = "members", .description = "tasks in the group", .max = 10_000_000 }},
    .sweeps = .{ .full = &.{"members=100,1k,10k,100k"} },
    .metrics = &.{.{ .name = "cancel_ns", .label = "time to cancel" }},
    .shown = &.{ "cpu_ns", "peak_rss_bytes", "peak_threads" },
    .gate = .{ .timed = false },
};

pub const Params = struct { members: u32 = 1000 };

pub fn needs(params: Params) iobench.Scenario.Needs {
    const members: u64 = params.members;
    return .{ .time_ns = members * 100 * std.time.ns_per_us, .memory_bytes = members * 4096 };
}

const Counts = struct {
    // Only counts, which order nothing else, so `.monotonic` is enough.
    not_started: std.atomic.Value(u32),
    canceled: std.atomic.Value(u32) = .init(0),
    all_started: Io.Event = .unset,
};

fn member(io: Io, counts: *Counts) Io.Cancelable!void {
    if (counts.not_started.fetchSub(1, .monotonic) == 1) counts.all_started.set(io);
    io.sleep(.fromSeconds(3600), .awake) catch |err| {
        _ = counts.canceled.fetchAdd(1, .monotonic);
        return err;
    };
}

pub fn run(trial: *Trial, params: Params) !u64 {
    const io = trial.io;
    var counts: Counts = .{ .not_started = .init(params.members) };
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..params.members) |started| {
        group.concurrent(io, member, .{ io, &counts }) catch |err| {
            trial.fail(err, "the runtime refused a task after {d}", .{started});
            return err;
        };
    }
    try counts.all_started.wait(io);

    const start_ns = Trial.now();
    group.cancel(io);
    trial.metric("cancel_ns", Trial.now() - start_ns);

    const canceled = counts.canceled.load(.monotonic);
    if (canceled != params.members) {
        return trial.wrong("{d} of {d} sleeps had ended with Canceled", .{ canceled, params.members });
    }
    return params.members;
}
