//! A steady scenario with a metric for each way of combining slices. It has a built-in's name.

const std = @import("std");
const iobench = @import("iobench");

pub const about: iobench.Scenario = .{
    .name = "mutex",
    .version = 1,
    .kind = .steady,
    .description = "Counts its slices, and leaves a file in its folder.",
    .operation = "block",
    .headline = .bytes_per_s,
    .metrics = &.{
        .{ .name = "total", .slices = .sum, .label = "all together" },
        .{ .name = "least", .slices = .min },
        .{ .name = "most", .slices = .max },
        .{ .name = "usual", .slices = .mean },
        .{ .name = "final", .slices = .last },
    },
};

pub const Params = struct {};

trial: *iobench.Trial,
slices: u64 = 0,

pub fn needs(_: Params) iobench.Scenario.Needs {
    return .{ .slice_ops = 10, .folder = .{} };
}

pub fn init(self: *@This(), trial: *iobench.Trial, _: Params) !void {
    self.* = .{ .trial = trial };
    const file = try trial.folder.?.createFile(trial.io, "left", .{ .exclusive = true });
    file.close(trial.io);
    trial.metric("constant", 5);
    trial.metric("cpus", try std.Thread.getCpuCount());
}

pub fn run(self: *@This(), ops: u64) !u64 {
    self.slices += 1;
    self.trial.metric("bytes", ops * 4096);
    // After six slices of warm-up, the twelve that count give 24, 22, ... 2.
    inline for (.{ "total", "least", "most", "usual", "final", "peak_level", "undeclared" }) |name| {
        self.trial.metric(name, 2 * (19 - self.slices));
    }
    return ops;
}

pub fn deinit(_: *@This()) void {}
