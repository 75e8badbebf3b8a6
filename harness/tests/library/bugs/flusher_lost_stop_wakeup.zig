//! Right result: stopping the flusher writes out all dirty pages and ends its task.
//! The stop flag is set and signalled without the mutex, so it can slip between the check and the wait.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Flusher = struct {
    mutex: Io.Mutex = .init,
    changed: Io.Condition = .init,
    stopping: std.atomic.Value(bool) = .init(false),
    dirty: u32 = 0,
    written: u32 = 0,

    pub fn markDirty(self: *Flusher, io: Io, pages: u32) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.dirty += pages;
        self.changed.signal(io);
    }

    pub fn stop(self: *Flusher, io: Io) void {
        if (fixed) self.mutex.lockUncancelable(io);
        defer if (fixed) self.mutex.unlock(io);
        self.stopping.store(true, .seq_cst);
        self.changed.signal(io);
    }

    pub fn run(self: *Flusher, io: Io) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        while (true) {
            self.written += self.dirty;
            self.dirty = 0;
            if (self.stopping.load(.seq_cst)) return;
            self.changed.waitUncancelable(io, &self.mutex);
        }
    }
};

test "nothing is left dirty after a stop" {
    const io = std.testing.io;
    var flusher: Flusher = .{};
    var task = try io.concurrent(Flusher.run, .{ &flusher, io });
    flusher.markDirty(io, 2);
    flusher.markDirty(io, 3);
    flusher.stop(io);
    task.await(io);
    try std.testing.expectEqual(5, flusher.written);
    try std.testing.expectEqual(0, flusher.dirty);
}
