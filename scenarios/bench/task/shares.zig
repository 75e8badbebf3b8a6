//! Divides a slice's operations among tasks.

const std = @import("std");
const Trial = @import("iobench").Trial;

/// It is read after the group is awaited, which orders it, so `.monotonic` is enough.
const Count = std.atomic.Value(usize);

/// Calls `work(context, index, share)` in `tasks` tasks at once, with equal shares of at least
/// `ops` in all, and returns their sum. An error from `work` fails the trial.
pub fn run(trial: *Trial, tasks: usize, ops: u64, context: anytype, comptime work: anytype) !u64 {
    const task = struct {
        fn run(own_trial: *Trial, own_context: @TypeOf(context), index: usize, share: u64, done: *Count) void {
            work(own_context, index, share) catch |err| return own_trial.fail(err, "task {d} failed", .{index});
            _ = done.fetchAdd(1, .monotonic);
        }
    };
    const share = try std.math.divCeil(u64, ops, tasks);
    var done: Count = .init(0);
    var group: std.Io.Group = .init;
    defer group.cancel(trial.io);
    for (0..tasks) |index| group.concurrent(trial.io, task.run, .{ trial, context, index, share, &done }) catch |err| {
        trial.fail(err, "the runtime refused a task after {d}", .{index});
        return err;
    };
    try group.await(trial.io);
    try trial.check();
    if (done.load(.monotonic) != tasks) return trial.wrong("a task did not run", .{});
    return share * tasks;
}
