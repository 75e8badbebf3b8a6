//! Right result: stopping returns once the latest edit has been applied.
//! Stop sends to the one-place mailbox while holding the lock that the worker needs before it can receive again.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Reloader = struct {
    mailbox: Io.Queue(Message),
    reload_queued: std.atomic.Value(bool) = .init(false),
    mutex: Io.Mutex = .init,
    accepting: bool = true,
    edited: u32 = 0,
    applied: u32 = 0,

    pub const Message = enum(u8) { reload, stop };

    /// A burst of edits shares one reload.
    pub fn edit(self: *Reloader, io: Io, value: u32) !void {
        {
            try self.mutex.lock(io);
            defer self.mutex.unlock(io);
            if (!self.accepting) return error.Stopped;
            self.edited = value;
        }
        if (!self.reload_queued.swap(true, .seq_cst)) try self.mailbox.putOne(io, .reload);
    }

    pub fn run(self: *Reloader, io: Io) void {
        while (true) {
            const message = self.mailbox.getOneUncancelable(io) catch return;
            if (message == .stop) return;
            self.reload_queued.store(false, .seq_cst);
            self.mutex.lockUncancelable(io);
            defer self.mutex.unlock(io);
            self.applied = self.edited;
        }
    }

    pub fn stop(self: *Reloader, io: Io) void {
        self.mutex.lockUncancelable(io);
        self.accepting = false;
        if (fixed) self.mutex.unlock(io);
        self.mailbox.putOneUncancelable(io, .stop) catch {};
        if (!fixed) self.mutex.unlock(io);
    }
};

test "the last edit wins" {
    const io = std.testing.io;
    var storage: [1]Reloader.Message = undefined;
    var reloader: Reloader = .{ .mailbox = .init(&storage) };
    {
        var worker = try io.concurrent(Reloader.run, .{ &reloader, io });
        defer worker.await(io);
        defer reloader.stop(io);
        for ([_]u32{ 10, 20, 30 }) |value| try reloader.edit(io, value);
    }
    try std.testing.expectEqual(30, reloader.applied);
}
