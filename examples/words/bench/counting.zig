//! A scenario that imports the module of the package around it.

const std = @import("std");
const iobench = @import("iobench");
const words = @import("words");
const Counting = @This();

pub const about: iobench.Scenario = .{
    .name = "counting",
    .version = 1,
    .kind = .steady,
    .group = .files,
    .description = "Counts the words in a cached file of 1,000 words.",
    .operation = "file",
};

pub const Params = struct {};

trial: *iobench.Trial,

pub fn needs(_: Params) iobench.Scenario.Needs {
    return .{ .folder = .{ .size_bytes = 8192 } };
}

pub fn init(self: *Counting, trial: *iobench.Trial, _: Params) !void {
    self.* = .{ .trial = trial };
    const text: [1000][5]u8 = @splat("word ".*);
    try trial.folder.?.writeFile(trial.io, .{ .sub_path = "text", .data = std.mem.asBytes(&text) });
}

pub fn run(self: *Counting, ops: u64) !u64 {
    for (0..ops) |_| {
        const found = try words.countFile(self.trial.io, self.trial.folder.?, "text");
        if (found != 1000) return self.trial.wrong("counted {d} words, not 1,000", .{found});
    }
    return ops;
}

pub fn deinit(_: *Counting) void {}
