//! A scenario whose work is done by a file of the repository that it lies in.

const iobench = @import("iobench");
const mailbox = @import("src/mailbox.zig");
const Delivering = @This();

pub const about: iobench.Scenario = .{
    .name = "delivering",
    .version = 1,
    .kind = .steady,
    .description = "Calls the repository's own code.",
    .operation = "delivery",
};

pub const Params = struct {};

pub fn init(_: *Delivering, _: *iobench.Trial, _: Params) !void {}

pub fn run(_: *Delivering, ops: u64) !u64 {
    for (0..ops) |_| mailbox.deliver();
    return ops;
}

pub fn deinit(_: *Delivering) void {}
