//! Right result: a reader sees only records that have been written in full.
//! A later append moves the committed mark past an earlier record that has its place but is not in the file yet.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const record_len = 8;

pub const Journal = struct {
    file: Io.File,
    append_mutex: Io.Mutex = .init,
    reserved: u64 = 0,
    committed: std.atomic.Value(u64) = .init(0),

    pub fn append(self: *Journal, io: Io, record: [record_len]u8) !void {
        try self.append_mutex.lock(io);
        const offset = self.reserved;
        self.reserved += record_len;
        if (!fixed) self.append_mutex.unlock(io);
        defer if (fixed) self.append_mutex.unlock(io);
        try self.file.writePositionalAll(io, &record, offset);
        _ = self.committed.fetchMax(offset + record_len, .acq_rel);
    }

    pub fn snapshot(self: *Journal, io: Io, buffer: []u8) ![]u8 {
        const len: usize = @intCast(@min(buffer.len, self.committed.load(.acquire)));
        return buffer[0..try self.file.readPositionalAll(io, buffer[0..len], 0)];
    }
};

fn countRecords(journal: *Journal, io: Io) !usize {
    var buffer: [4 * record_len]u8 = undefined;
    const bytes = try journal.snapshot(io, &buffer);
    const count = bytes.len / record_len;
    for (0..count) |index| try std.testing.expectEqualStrings("put ", bytes[index * record_len ..][0..4]);
    return count;
}

test "a snapshot taken during appends holds whole records" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    var journal: Journal = .{ .file = try tmp.dir.createFile(io, "journal", .{ .read = true }) };
    defer journal.file.close(io);
    try journal.append(io, "put a=1\n".*);
    var first = try io.concurrent(Journal.append, .{ &journal, io, "put b=2\n".* });
    defer first.cancel(io) catch {};
    var second = try io.concurrent(Journal.append, .{ &journal, io, "put c=3\n".* });
    defer second.cancel(io) catch {};
    try std.testing.expect(try countRecords(&journal, io) >= 1);
    try first.await(io);
    try second.await(io);
    try std.testing.expectEqual(3, try countRecords(&journal, io));
}
