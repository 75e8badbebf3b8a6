//! Right result: every tick posted to the poller reaches its sink.
//! The thread is spawned before the sink is attached, and it picks up the sink as its first step.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Sink = struct { ticks: u32 = 0 };

/// Spins on a thread of its own, trading a core for low latency.
pub const Poller = struct {
    mutex: Io.Mutex = .init,
    sink: ?*Sink = null,
    pending: std.atomic.Value(u32) = .init(0),
    stopping: std.atomic.Value(bool) = .init(false),
    thread: std.Thread = undefined,

    pub fn start(self: *Poller, io: Io, sink: *Sink) !void {
        if (fixed) self.attach(io, sink);
        self.thread = try std.Thread.spawn(.{}, run, .{ self, io });
        if (!fixed) self.attach(io, sink);
    }

    pub fn post(self: *Poller, ticks: u32) void {
        _ = self.pending.fetchAdd(ticks, .release);
    }

    pub fn stop(self: *Poller) void {
        self.stopping.store(true, .release);
        self.thread.join();
    }

    pub fn currentSink(self: *Poller, io: Io) ?*Sink {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        return self.sink;
    }

    fn attach(self: *Poller, io: Io, sink: *Sink) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.sink = sink;
    }

    fn run(self: *Poller, io: Io) void {
        const sink = self.currentSink(io).?;
        while (true) {
            const last_round = self.stopping.load(.acquire);
            sink.ticks += self.pending.swap(0, .acquire);
            if (last_round) return;
            std.atomic.spinLoopHint();
        }
    }
};

test "all ticks are delivered before stop returns" {
    const io = std.testing.io;
    var sink: Sink = .{};
    var poller: Poller = .{};
    try poller.start(io, &sink);
    poller.post(2);
    poller.post(5);
    poller.stop();
    try std.testing.expectEqual(7, sink.ticks);
}
