//! Right result: the stations take their turns in ring order until all rounds are done.
//! The turn is read again for the futex wait, so a station can go to sleep on the very value it was waiting for.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Ring = struct {
    stations: u32,
    turn: std.atomic.Value(u32) = .init(0),

    pub fn take(self: *Ring, io: Io, station: u32) Io.Cancelable!void {
        while (true) {
            const seen = self.turn.load(.acquire);
            if (seen % self.stations == station) return;
            try io.futexWait(u32, &self.turn.raw, if (fixed) seen else self.turn.load(.acquire));
        }
    }

    pub fn pass(self: *Ring, io: Io) void {
        _ = self.turn.fetchAdd(1, .release);
        io.futexWake(u32, &self.turn.raw, self.stations);
    }
};

const Transcript = struct {
    letters: [6]u8 = undefined,
    len: usize = 0,
};

fn speak(ring: *Ring, io: Io, station: u32, transcript: *Transcript) Io.Cancelable!void {
    for (0..2) |_| {
        try ring.take(io, station);
        defer ring.pass(io);
        transcript.letters[transcript.len] = "abc"[station];
        transcript.len += 1;
    }
}

test "three stations speak in order" {
    const io = std.testing.io;
    var ring: Ring = .{ .stations = 3 };
    var transcript: Transcript = .{};
    var group: Io.Group = .init;
    defer group.cancel(io);
    for ([_]u32{ 0, 1, 2 }) |station| try group.concurrent(io, speak, .{ &ring, io, station, &transcript });
    try group.await(io);
    try std.testing.expectEqualStrings("abcabc", &transcript.letters);
}
