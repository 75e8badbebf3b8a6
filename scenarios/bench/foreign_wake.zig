//! A thread that the runtime does not know hands results to a task.

const std = @import("std");
const iobench = @import("iobench");
const linux = std.os.linux;
const Io = std.Io;
const ForeignWake = @This();

pub const about: iobench.Scenario = .{
    .name = "foreign-wake",
    .version = 1,
    .kind = .steady,
    .description = "A task asks a plain std.Thread for a number, and waits until that thread wakes it with Io.Event.set.",
    .why = "Callbacks of C libraries and a program's own thread pool return their results in this way.",
    .operation = "round trip",
    .shown = &.{"cpu_ns_per_op"},
    .gate = .{ .timed = false },
};

pub const Params = struct {};

const State = enum(u32) { idle, asked, closed };

trial: *iobench.Trial,
thread: std.Thread,
/// The thread waits for this in the kernel, as a C library's would, which costs every runtime the same.
/// Release and acquire: the thread must see that `answered` has been reset.
state: std.atomic.Value(State) = .init(.idle),
/// Orders `answer`.
answered: Io.Event = .unset,
answer: u64 = 0,
questions: u64 = 0,

pub fn init(self: *ForeignWake, trial: *iobench.Trial, _: Params) !void {
    self.* = .{ .trial = trial, .thread = undefined };
    self.thread = try std.Thread.spawn(.{}, serve, .{self});
}

fn serve(self: *ForeignWake) void {
    while (true) switch (self.state.swap(.idle, .acquire)) {
        .idle => _ = linux.futex_4arg(&self.state, .{ .cmd = .WAIT, .private = true }, 0, null),
        .asked => {
            self.answer += 1;
            self.answered.set(self.trial.io);
        },
        .closed => return,
    };
}

fn tell(self: *ForeignWake, state: State) void {
    self.state.store(state, .release);
    _ = linux.futex_3arg(&self.state, .{ .cmd = .WAKE, .private = true }, 1);
}

pub fn run(self: *ForeignWake, ops: u64) !u64 {
    for (0..ops) |_| {
        self.questions += 1;
        self.answered.reset();
        self.tell(.asked);
        try self.answered.wait(self.trial.io);
        if (self.answer != self.questions) return self.trial.wrong("the task woke before its answer", .{});
    }
    return ops;
}

pub fn deinit(self: *ForeignWake) void {
    self.tell(.closed);
    self.thread.join();
}
