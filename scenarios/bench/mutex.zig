//! Tasks that all want one mutex.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Partner = @import("task/Partner.zig");
const Contest = @This();

pub const about: iobench.Scenario = .{
    .name = "mutex",
    .version = 1,
    .kind = .steady,
    .description = "Tasks increment one counter under an Io.Mutex, by themselves or by asking another task.",
    .why = "A server's tasks share state, and while one waits with the mutex held, the others must wait too.",
    .operation = "turn",
    .params = &.{
        .{ .name = "contenders", .description = "how many tasks", .max = 1000 },
        .{ .name = "hold", .description = "what a task does with the mutex held; an exchange makes it wait" },
    },
    .sweeps = .{
        .full = &.{ "contenders=2,8,64 hold=exchange,increment", "threads=1,2,4,8,16 hold=exchange,increment" },
    },
};

pub const Params = struct {
    contenders: u16 = 8,
    /// On one thread, a mutex is only ever contended if its holder parks.
    hold: enum { increment, exchange } = .exchange,
};

trial: *iobench.Trial,
params: Params,
mutex: Io.Mutex = .init,
count: u64 = 0,
partner: Partner = undefined,

pub fn init(self: *Contest, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .params = params };
    try self.partner.start(trial.io);
}

fn contend(self: *Contest, turns: u64) Io.Cancelable!void {
    const io = self.trial.io;
    for (0..turns) |_| {
        try self.mutex.lock(io);
        defer self.mutex.unlock(io);
        self.count = switch (self.params.hold) {
            .increment => self.count + 1,
            .exchange => self.partner.exchange(self.count) catch return,
        };
    }
}

pub fn run(self: *Contest, ops: u64) !u64 {
    const io = self.trial.io;
    const share = try std.math.divCeil(u64, ops, self.params.contenders);
    self.count = 0;
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..self.params.contenders) |_| try group.concurrent(io, contend, .{ self, share });
    try group.await(io);

    const turns = share * self.params.contenders;
    if (self.count != turns) return self.trial.wrong("{d} turns counted to {d}", .{ turns, self.count });
    return turns;
}

pub fn deinit(self: *Contest) void {
    self.partner.stop();
}
