//! Many tasks append to one file.

const std = @import("std");
const iobench = @import("iobench");
const shares = @import("task/shares.zig");
const Io = std.Io;
const Log = @This();

pub const about: iobench.Scenario = .{
    .name = "log",
    .version = 1,
    .kind = .steady,
    .group = .files,
    .description = "Tasks append short records to one file under a mutex, and may wait until each is synced.",
    .why = "Every server logs. A database also waits for the disk, and one sync should serve many writers.",
    .operation = "record",
    .params = &.{
        .{ .name = "writers", .description = "how many tasks append", .max = 1000 },
        .{ .name = "sync", .description = "never, or once for each batch of records that wait" },
    },
    .sweeps = .{
        .quick = &.{"sync=never,batch"},
        .standard = &.{ "sync=never,batch", "threads=1,4" },
        .full = &.{ "writers=1,16,256 sync=never,batch", "threads=1,2,4,8,16" },
    },
    .gate = .{ .timed = false },
};

pub const Params = struct {
    writers: u16 = 16,
    sync: enum { never, batch } = .never,
};

pub fn needs(_: Params) iobench.Scenario.Needs {
    return .{ .folder = .{ .size_bytes = 16 << 20 } };
}

const Record = extern struct {
    writer: u64,
    /// How many records this writer made before.
    serial: u64,
    text: [32]u8 = "something happened, as expected\n".*,
};

trial: *iobench.Trial,
params: Params,
file: Io.File,
/// Each writer's next serial.
serials: []u64,
appending: Io.Mutex = .init,
/// Counts finished writes. A sync that starts after reading it must cover them: release and acquire.
appended: std.atomic.Value(u64) = .init(0),
syncing: Io.Mutex = .init,
synced: u64 = 0,

pub fn init(self: *Log, trial: *iobench.Trial, params: Params) !void {
    const folder = trial.folder orelse return error.Unsupported;
    const serials = try trial.gpa.alloc(u64, params.writers);
    errdefer trial.gpa.free(serials);
    @memset(serials, 0);
    const file = try folder.createFile(trial.io, "log", .{ .read = true });
    self.* = .{ .trial = trial, .params = params, .file = file, .serials = serials };
}

fn write(self: *Log, writer: usize, records: u64) !void {
    for (0..records) |_| {
        const count = try self.append(.{ .writer = writer, .serial = self.serials[writer] });
        self.serials[writer] += 1;
        if (self.params.sync == .batch) try self.syncUpTo(count);
    }
}

/// Returns how many records the file then holds.
fn append(self: *Log, record: Record) !u64 {
    try self.appending.lock(self.trial.io);
    defer self.appending.unlock(self.trial.io);
    try self.file.writeStreamingAll(self.trial.io, std.mem.asBytes(&record));
    return self.appended.fetchAdd(1, .release) + 1;
}

/// Group commit: the records that arrive during one sync share the next.
fn syncUpTo(self: *Log, count: u64) !void {
    try self.syncing.lock(self.trial.io);
    defer self.syncing.unlock(self.trial.io);
    if (self.synced >= count) return;
    self.synced = self.appended.load(.acquire);
    try self.file.sync(self.trial.io);
}

pub fn run(self: *Log, ops: u64) !u64 {
    return shares.run(self.trial, self.params.writers, ops, self, write);
}

/// Returns whether the file holds each writer's records, whole and in order. This is not timed.
fn readBack(self: *Log) !bool {
    var buffer: [16 * 1024]u8 = undefined;
    var reader = self.file.reader(self.trial.io, &buffer);
    const serials = self.serials;
    @memset(serials, 0);
    for (0..self.appended.load(.monotonic)) |_| {
        const record = std.mem.bytesToValue(Record, try reader.interface.takeArray(@sizeOf(Record)));
        if (record.writer >= serials.len) return false;
        if (!std.meta.eql(record, .{ .writer = record.writer, .serial = serials[record.writer] })) return false;
        serials[record.writer] += 1;
    }
    return try reader.interface.discardRemaining() == 0;
}

pub fn deinit(self: *Log) void {
    if (!(self.readBack() catch false)) self.trial.fail(error.Wrong, "a record was lost, changed or written twice", .{});
    self.file.close(self.trial.io);
    self.trial.gpa.free(self.serials);
}
