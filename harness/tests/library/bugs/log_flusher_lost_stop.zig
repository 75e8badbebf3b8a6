//! Right result: stopping the flusher returns, with every appended byte flushed.
//! The stop flag is set and signalled without the mutex, so the signal can land between the check and the wait.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Flusher = struct {
    mutex: Io.Mutex = .init,
    changed: Io.Condition = .init,
    stopping: std.atomic.Value(bool) = .init(false),
    buffered: usize = 0,
    flushed: usize = 0,

    pub fn append(self: *Flusher, io: Io, line: []const u8) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.buffered += line.len;
        self.changed.signal(io);
    }

    pub fn run(self: *Flusher, io: Io) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        while (true) {
            self.flushed += self.buffered;
            self.buffered = 0;
            if (self.stopping.load(.acquire)) return;
            self.changed.waitUncancelable(io, &self.mutex);
        }
    }

    pub fn stop(self: *Flusher, io: Io) void {
        if (fixed) self.mutex.lockUncancelable(io);
        defer if (fixed) self.mutex.unlock(io);
        self.stopping.store(true, .release);
        self.changed.signal(io);
    }
};

test "everything appended is flushed by the time it stops" {
    const io = std.testing.io;
    var flusher: Flusher = .{};
    var task = try io.concurrent(Flusher.run, .{ &flusher, io });
    flusher.append(io, "starting\n");
    flusher.append(io, "listening\n");
    flusher.stop(io);
    task.await(io);
    try std.testing.expectEqual(19, flusher.flushed);
}
