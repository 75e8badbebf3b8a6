//! Right result: the setting is parsed once, and every caller gets it.
//! The caller that parses wakes only one waiter, so a second waiter sleeps for ever.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Setting = struct {
    text: []const u8,
    mutex: Io.Mutex = .init,
    ready: Io.Condition = .init,
    state: enum { untouched, parsing, parsed } = .untouched,
    value: ?u32 = null,
    parses: u32 = 0,

    /// Returns null when the text is not a number.
    pub fn get(self: *Setting, io: Io) ?u32 {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        while (self.state == .parsing) self.ready.waitUncancelable(io, &self.mutex);
        if (self.state == .parsed) return self.value;

        self.state = .parsing;
        self.mutex.unlock(io);
        const value = std.fmt.parseInt(u32, self.text, 10) catch null;
        self.mutex.lockUncancelable(io);

        self.value = value;
        self.parses += 1;
        self.state = .parsed;
        if (fixed) self.ready.broadcast(io) else self.ready.signal(io);
        return value;
    }
};

test "three readers cause one parse" {
    const io = std.testing.io;
    var setting: Setting = .{ .text = "4096" };
    var first = try io.concurrent(Setting.get, .{ &setting, io });
    defer _ = first.await(io);
    var second = try io.concurrent(Setting.get, .{ &setting, io });
    defer _ = second.await(io);
    try std.testing.expectEqual(4096, setting.get(io));
    try std.testing.expectEqual(4096, first.await(io));
    try std.testing.expectEqual(4096, second.await(io));
    try std.testing.expectEqual(1, setting.parses);
}
