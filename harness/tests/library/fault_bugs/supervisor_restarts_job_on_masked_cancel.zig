//! Right result: a canceled job ends its supervisor with Canceled, and is not restarted.
//! A cancel during a read comes out of the job as ReadFailed, so the supervisor backs off and runs the job again.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Supervisor = struct {
    max_restarts: u32 = 3,
    first_backoff_ms: i64 = 10,
    restarts: u32 = 0,

    /// Runs the job until it succeeds, doubling the pause after each failure.
    pub fn run(self: *Supervisor, io: Io, job: *Tally) !void {
        var backoff_ms = self.first_backoff_ms;
        while (true) : (backoff_ms *= 2) {
            if (job.run(io)) |_| return else |err| {
                if (err == error.Canceled or self.restarts == self.max_restarts) return err;
            }
            self.restarts += 1;
            try io.sleep(.fromMilliseconds(backoff_ms), .awake);
        }
    }
};

/// Adds up a spool file that has a number on each line.
pub const Tally = struct {
    dir: Io.Dir,
    name: []const u8,
    total: u64 = 0,

    fn run(self: *Tally, io: Io) !void {
        const file = try self.dir.openFile(io, self.name, .{});
        defer file.close(io);
        var buffer: [64]u8 = undefined;
        var reader = file.reader(io, &buffer);
        self.total = sum(&reader.interface) catch |err| {
            if (fixed and err == error.ReadFailed) return reader.err.?;
            return err;
        };
    }

    fn sum(reader: *Io.Reader) !u64 {
        var total: u64 = 0;
        while (try reader.takeDelimiter('\n')) |line| total += try std.fmt.parseInt(u32, line, 10);
        return total;
    }
};

test "a supervised job runs to its end" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    try tmp.dir.writeFile(io, .{ .sub_path = "spool", .data = "10\n20\n12\n" });
    var job: Tally = .{ .dir = tmp.dir, .name = "spool" };
    var supervisor: Supervisor = .{};
    var task = try io.concurrent(Supervisor.run, .{ &supervisor, io, &job });
    defer task.cancel(io) catch {};
    try task.await(io);
    try std.testing.expectEqual(42, job.total);
}
