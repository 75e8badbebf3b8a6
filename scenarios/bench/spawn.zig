//! Starts tasks that end at once, and awaits them.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Spawn = @This();

pub const about: iobench.Scenario = .{
    .name = "spawn",
    .version = 1,
    .kind = .steady,
    .description = "Starts a batch of tiny tasks with io.concurrent, then awaits each.",
    .why = "The fixed cost of a task decides how small a piece of work is worth one.",
    .operation = "task",
    .params = &.{
        .{
            .name = "batch",
            .description = "tasks started before they are awaited",
            .max = 1_000_000,
        },
    },
    .sweeps = .{
        .quick = &.{"batch=1,1k"},
        .standard = &.{"batch=1,30,1k"},
        .full = &.{"batch=1,10,100,1k,10k"},
    },
    .gate = .{ .sweep = "batch=1,1k" },
};

pub const Params = struct { batch: u32 = 1 };

pub fn needs(params: Params) iobench.Scenario.Needs {
    return .{ .time_ns = @as(u64, params.batch) * 20 * std.time.ns_per_us };
}

trial: *iobench.Trial,
futures: []Io.Future(u64),

pub fn init(self: *Spawn, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .futures = try trial.gpa.alloc(Io.Future(u64), params.batch) };
}

fn complement(number: u64) u64 {
    return ~number;
}

pub fn run(self: *Spawn, ops: u64) !u64 {
    const io = self.trial.io;
    var done: u64 = 0;
    while (done < ops) : (done += self.futures.len) {
        for (self.futures, 0..) |*future, started| {
            future.* = io.concurrent(complement, .{done + started}) catch |err| {
                self.trial.fail(err, "the runtime refused a task after {d}", .{started});
                for (self.futures[0..started]) |*earlier| _ = earlier.await(io);
                return err;
            };
        }
        var mistakes: u64 = 0;
        for (self.futures, done..) |*future, number| {
            mistakes += @intFromBool(future.await(io) != complement(number));
        }
        if (mistakes > 0) {
            return self.trial.wrong("{d} of a batch gave a wrong result", .{mistakes});
        }
    }
    return done;
}

pub fn deinit(self: *Spawn) void {
    self.trial.gpa.free(self.futures);
}
