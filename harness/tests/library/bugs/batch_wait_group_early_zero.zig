//! Right result: waiting for a batch returns only after all of its parts are uploaded.
//! The submitter holds no count of its own, so the batch counts as finished if it drains between two submissions.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Fires once, when the count first falls to zero.
const WaitGroup = struct {
    count: std.atomic.Value(u32) = .init(0),
    finished: Io.Event = .unset,

    fn add(self: *WaitGroup) void {
        _ = self.count.fetchAdd(1, .monotonic);
    }

    fn done(self: *WaitGroup, io: Io) void {
        if (self.count.fetchSub(1, .acq_rel) == 1) self.finished.set(io);
    }
};

pub const Batch = struct {
    outstanding: WaitGroup = .{},
    uploaded: std.atomic.Value(usize) = .init(0),

    /// Runs the parts in `tasks`, which other batches may share, and returns the number of bytes uploaded.
    pub fn upload(self: *Batch, io: Io, tasks: *Io.Group, parts: []const []const u8) !usize {
        if (parts.len == 0) return 0;
        if (fixed) self.outstanding.add();
        for (parts) |part| {
            self.outstanding.add();
            try tasks.concurrent(io, uploadPart, .{ self, io, part });
        }
        if (fixed) self.outstanding.done(io);
        try self.outstanding.finished.wait(io);
        return self.uploaded.load(.monotonic);
    }

    fn uploadPart(self: *Batch, io: Io, part: []const u8) void {
        defer self.outstanding.done(io);
        _ = self.uploaded.fetchAdd(part.len, .monotonic);
    }
};

test "the total covers every part" {
    const io = std.testing.io;
    var batch: Batch = .{};
    var tasks: Io.Group = .init;
    defer tasks.cancel(io);
    try std.testing.expectEqual(11, try batch.upload(io, &tasks, &.{ "header", "body." }));
}
