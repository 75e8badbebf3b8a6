//! The file calls that every program makes, one at a time.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const FileCalls = @This();

pub const about: iobench.Scenario = .{
    .name = "file-calls",
    .version = 1,
    .kind = .steady,
    .group = .files,
    .description = "One task repeats one everyday file call, with everything in the kernel's caches.",
    .why = "These calls take about a microsecond, so handing them to another thread costs far more than the call.",
    .operation = "call",
    .params = &.{.{ .name = "call", .description = "the call that is repeated" }},
    .sweeps = .{ .quick = &.{every_call}, .standard = &.{every_call ++ " threads=1,4"} },
    .gate = .{ .sweep = "call=stat" },
};

pub const Params = struct { call: Call = .stat };

const Call = enum { open, stat, @"read-file", pread, pwrite, rename, list, pipe };
const every_call = "call=open,stat,read-file,pread,pwrite,rename,list,pipe";

/// Calls take turns among this many files, or blocks of one file, so that a stale answer is wrong.
const variety = digits.len;
const block_bytes = 4096;
const digits = iobench.Dialogue.digits;

pub fn needs(_: Params) iobench.Scenario.Needs {
    return .{ .folder = .{ .size_bytes = 2 * variety * block_bytes } };
}

trial: *iobench.Trial,
call: Call,
/// Holds a small file for each digit, and nothing else.
dir: Io.Dir,
/// The large file. It holds `blocks`.
file: Io.File,
pipe: [2]Io.File,
blocks: *[variety][block_bytes]u8,
/// How many calls there have been.
serial: u64 = 0,

pub fn init(self: *FileCalls, trial: *iobench.Trial, params: Params) !void {
    const io = trial.io;
    const folder = trial.folder orelse return error.Unsupported;
    const blocks = try trial.gpa.create([variety][block_bytes]u8);
    errdefer trial.gpa.destroy(blocks);
    iobench.Dialogue.fill(std.mem.asBytes(blocks));

    const dir = try folder.createDirPathOpen(io, "small", .{});
    errdefer dir.close(io);
    const file = try folder.createFile(io, "0", .{ .read = true });
    errdefer file.close(io);
    try file.writePositionalAll(io, std.mem.asBytes(blocks), 0);
    self.* = .{ .trial = trial, .call = params.call, .dir = dir, .file = file, .pipe = undefined, .blocks = blocks };
    for (0..variety) |i| try dir.writeFile(io, .{ .sub_path = digits[i..][0..1], .data = self.smallFile(i) });

    // `std.Io` can use a pipe, but it has no call that makes one.
    var ends: [2]Io.File.Handle = undefined;
    if (std.posix.errno(std.posix.system.pipe(&ends)) != .SUCCESS) return error.SystemResources;
    for (&self.pipe, ends) |*end, handle| end.* = .{ .handle = handle, .flags = .{ .nonblocking = false } };
}

fn smallFile(self: *const FileCalls, i: usize) []const u8 {
    return self.blocks[i][0 .. 1000 + i];
}

pub fn run(self: *FileCalls, ops: u64) !u64 {
    for (0..ops) |_| {
        if (!try self.callOnce()) return self.trial.wrong("{t} gave a wrong answer", .{self.call});
        self.serial += 1;
    }
    return ops;
}

/// Returns whether the answer was right. What has no answer is left to `checkEffects`.
fn callOnce(self: *FileCalls) !bool {
    const io = self.trial.io;
    const i = self.serial % variety;
    const name = digits[i..][0..1];
    var buffer: [block_bytes]u8 = undefined;
    switch (self.call) {
        .open => (try self.dir.openFile(io, name, .{})).close(io),
        .stat => return (try self.dir.statFile(io, name, .{})).size == self.smallFile(i).len,
        .@"read-file" => return std.mem.eql(u8, try self.dir.readFile(io, name, &buffer), self.smallFile(i)),
        .pread => return self.holdsBlock(i),
        .pwrite => {
            self.blocks[i][0..8].* = @bitCast(self.serial);
            try self.file.writePositionalAll(io, &self.blocks[i], i * block_bytes);
        },
        .rename => {
            const folder = self.trial.folder.?;
            const old = try std.fmt.bufPrint(buffer[0..20], "{d}", .{self.serial});
            try folder.rename(old, folder, try std.fmt.bufPrint(buffer[20..], "{d}", .{self.serial + 1}), io);
        },
        .list => {
            const dir = try self.trial.folder.?.openDir(io, "small", .{ .iterate = true });
            defer dir.close(io);
            var entries = dir.iterateAssumeFirstIteration();
            var sum: usize = 0;
            while (try entries.next(io)) |entry| {
                sum += @as(usize, 1) << @intCast(std.mem.find(u8, digits, entry.name) orelse return false);
            }
            return sum == (1 << variety) - 1;
        },
        .pipe => {
            const message = self.blocks[i][0..64];
            try self.pipe[1].writeStreamingAll(io, message);
            return std.mem.eql(u8, buffer[0..try self.pipe[0].readStreaming(io, &.{&buffer})], message);
        },
    }
    return true;
}

fn holdsBlock(self: *FileCalls, i: usize) !bool {
    var buffer: [block_bytes]u8 = undefined;
    const len = try self.file.readPositionalAll(self.trial.io, &buffer, i * block_bytes);
    return std.mem.eql(u8, buffer[0..len], &self.blocks[i]);
}

/// Returns whether the calls did what they should. This is not timed.
fn checkEffects(self: *FileCalls) !bool {
    const io = self.trial.io;
    var buffer: [block_bytes]u8 = undefined;
    switch (self.call) {
        .open => for (0..variety) |i| {
            if (!std.mem.eql(u8, try self.dir.readFile(io, digits[i..][0..1], &buffer), self.smallFile(i))) return false;
        },
        .pwrite => for (0..variety) |i| if (!try self.holdsBlock(i)) return false,
        .rename => try self.trial.folder.?.access(io, try std.fmt.bufPrint(&buffer, "{d}", .{self.serial}), .{}),
        else => {},
    }
    return true;
}

pub fn deinit(self: *FileCalls) void {
    const io = self.trial.io;
    if (!(self.checkEffects() catch false)) self.trial.fail(error.Wrong, "{t} did not have its effect", .{self.call});
    Io.File.closeMany(io, &.{ self.file, self.pipe[0], self.pipe[1] });
    self.dir.close(io);
    self.trial.gpa.destroy(self.blocks);
}
