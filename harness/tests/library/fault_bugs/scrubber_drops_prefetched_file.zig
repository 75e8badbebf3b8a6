//! Right result: a canceled scrub closes the segment that it had opened ahead.
//! A cancel during the pause cancels the prefetch but discards its result, which is an open file if it had finished.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Checksums the segments of a table in the background, pausing so as to leave the disk to others.
pub const Scrubber = struct {
    dir: Io.Dir,
    pause: Io.Duration = .fromMilliseconds(3),

    pub fn checksum(self: Scrubber, io: Io, names: []const []const u8) !u32 {
        var crc: std.hash.Crc32 = .init();
        if (names.len == 0) return crc.final();
        var file = try self.open(io, names[0]);
        for (names[1..]) |name| {
            try consume(io, file, &crc);
            file = try self.openDuringPause(io, name);
        }
        try consume(io, file, &crc);
        return crc.final();
    }

    /// Opening can be slow, so it overlaps with the pause.
    fn openDuringPause(self: Scrubber, io: Io, name: []const u8) !Io.File {
        var ahead = try io.concurrent(open, .{ self, io, name });
        io.sleep(self.pause, .awake) catch |err| {
            if (fixed) {
                if (ahead.cancel(io)) |file| file.close(io) else |_| {}
            } else {
                _ = ahead.cancel(io) catch {};
            }
            return err;
        };
        return ahead.await(io);
    }

    fn open(self: Scrubber, io: Io, name: []const u8) Io.File.OpenError!Io.File {
        return self.dir.openFile(io, name, .{});
    }

    /// Reads the file to its end, and closes it in any case.
    fn consume(io: Io, file: Io.File, crc: *std.hash.Crc32) !void {
        defer file.close(io);
        var buffer: [512]u8 = undefined;
        var offset: u64 = 0;
        while (true) {
            const count = try file.readPositionalAll(io, &buffer, offset);
            crc.update(buffer[0..count]);
            if (count < buffer.len) return;
            offset += count;
        }
    }
};

test "the checksum covers all segments" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    const names: []const []const u8 = &.{ "red", "green", "blue" };
    for (names) |name| try tmp.dir.writeFile(io, .{ .sub_path = name, .data = name });
    const scrubber: Scrubber = .{ .dir = tmp.dir };
    var task = try io.concurrent(Scrubber.checksum, .{ scrubber, io, names });
    try std.testing.expectEqual(std.hash.Crc32.hash("redgreenblue"), try task.await(io));
}
