//! Right result: every event gets its own place in the trail.
//! Changing the level appends to the trail while holding only the settings lock, so an entry can be overwritten.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Kind = enum { login, logout, level_changed };
pub const Entry = struct { kind: Kind, at: Io.Timestamp };

pub const Trail = struct {
    settings_mutex: Io.Mutex = .init,
    level: u8 = 0,
    entries_mutex: Io.Mutex = .init,
    entries: [16]Entry = undefined,
    written: usize = 0,

    pub fn record(self: *Trail, io: Io, kind: Kind) void {
        self.entries_mutex.lockUncancelable(io);
        defer self.entries_mutex.unlock(io);
        self.appendLocked(io, kind);
    }

    pub fn setLevel(self: *Trail, io: Io, level: u8) void {
        self.settings_mutex.lockUncancelable(io);
        defer self.settings_mutex.unlock(io);
        if (self.level == level) return;
        self.level = level;
        if (fixed) self.record(io, .level_changed) else self.appendLocked(io, .level_changed);
    }

    pub fn count(self: *Trail, io: Io, kind: Kind) usize {
        self.entries_mutex.lockUncancelable(io);
        defer self.entries_mutex.unlock(io);
        var matches: usize = 0;
        for (self.entries[0..@min(self.written, self.entries.len)]) |entry| {
            if (entry.kind == kind) matches += 1;
        }
        return matches;
    }

    /// The caller holds the lock. The oldest entry makes way when the trail is full.
    fn appendLocked(self: *Trail, io: Io, kind: Kind) void {
        const position = self.written;
        const now = Io.Clock.real.now(io);
        self.entries[position % self.entries.len] = .{ .kind = kind, .at = now };
        self.written = position + 1;
    }
};

test "a change of level is recorded next to other events" {
    const io = std.testing.io;
    var trail: Trail = .{};
    var admin = try io.concurrent(Trail.setLevel, .{ &trail, io, 2 });
    trail.record(io, .login);
    trail.record(io, .logout);
    admin.await(io);
    try std.testing.expectEqual(1, trail.count(io, .login));
    try std.testing.expectEqual(1, trail.count(io, .logout));
    try std.testing.expectEqual(1, trail.count(io, .level_changed));
}
