//! Right result: a worker that stopped listening is reaped, and its pipe closed, before another takes its place.
//! On BrokenPipe the old child is taken for gone and just forgotten, which leaks the process and its pipe.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Feeds lines to a helper process, which is started on demand and again when it has died.
pub const Worker = struct {
    argv: []const []const u8,
    child: ?std.process.Child = null,
    delivered: usize = 0,

    pub fn stop(self: *Worker, io: Io) void {
        if (self.child) |*child| child.kill(io);
        self.child = null;
    }

    pub fn submit(self: *Worker, io: Io, line: []const u8) !void {
        self.deliver(io, line) catch |err| switch (err) {
            error.BrokenPipe => {
                // The helper has died, so the line goes to a new one.
                if (fixed) self.stop(io) else self.child = null;
                errdefer self.stop(io);
                try self.deliver(io, line);
            },
            else => {
                // The helper may have half a line, so it cannot be used again.
                self.stop(io);
                return err;
            },
        };
        self.delivered += 1;
    }

    fn deliver(self: *Worker, io: Io, line: []const u8) !void {
        if (self.child == null) {
            const child = try std.process.spawn(io, .{ .argv = self.argv, .stdin = .pipe });
            self.child = child;
        }
        try self.child.?.stdin.?.writeStreamingAll(io, line);
    }
};

test "lines reach the helper" {
    const io = std.testing.io;
    var worker: Worker = .{ .argv = &.{ "/bin/sh", "-c", "while read -r job; do :; done" } };
    defer worker.stop(io);
    for ([_][]const u8{ "resize a.png\n", "resize b.png\n", "resize c.png\n" }) |line| try worker.submit(io, line);
    try std.testing.expectEqual(3, worker.delivered);
}
