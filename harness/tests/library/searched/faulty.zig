//! A library for test_with_faults.py. The tests whose names begin with "excused" must give no finding.

const std = @import("std");
const Io = std.Io;
const testing = std.testing;

pub fn firstByte(io: Io, dir: Io.Dir, name: []const u8) !u8 {
    const file = try dir.openFile(io, name, .{});
    var byte: [1]u8 = undefined;
    _ = try file.readPositionalAll(io, &byte, 0);
    file.close(io);
    return byte[0];
}

pub fn napTwice(io: Io) Io.Cancelable!void {
    io.sleep(.fromMilliseconds(1), .awake) catch {};
    try io.sleep(.fromMilliseconds(1), .awake);
}

pub const Counter = struct {
    mutex: Io.Mutex = .init,
    readers: Io.RwLock = .init,
    slots: Io.Semaphore = .{ .permits = 1 },

    pub fn locked(counter: *Counter, io: Io) !void {
        try counter.mutex.lock(io);
        try io.checkCancel();
        counter.mutex.unlock(io);
    }

    pub fn shared(counter: *Counter, io: Io) !void {
        try counter.readers.lockShared(io);
        try io.checkCancel();
        counter.readers.unlockShared(io);
    }

    pub fn limited(counter: *Counter, io: Io) !void {
        try counter.slots.wait(io);
        try io.checkCancel();
        counter.slots.post(io);
    }
};

pub fn stamp(io: Io, file: Io.File) !void {
    try file.lock(io, .exclusive);
    try file.writePositionalAll(io, "stamp", 0);
    file.unlock(io);
}

pub fn startTwo(io: Io) !void {
    var first = try io.concurrent(Io.checkCancel, .{io});
    var second = try io.concurrent(Io.checkCancel, .{io});
    first.cancel(io) catch {};
    second.cancel(io) catch {};
}

pub fn swap(io: Io, dir: Io.Dir) !void {
    const file = try dir.createFile(io, "index.new", .{});
    defer file.close(io);
    try file.sync(io);
    try dir.deleteFile(io, "index");
    try dir.rename("index.new", dir, "index", io);
}

pub fn publish(io: Io, dir: Io.Dir) !void {
    const file = try dir.createFile(io, "page.tmp", .{});
    defer file.close(io);
    try dir.rename("page.tmp", dir, "page", io);
    try file.writeStreamingAll(io, "late");
}

/// This and the rest are sound.
pub const Log = struct {
    dir: Io.Dir,
    file: Io.File,
    line: []u8,

    pub fn open(io: Io, dir: Io.Dir) !Log {
        const line = try testing.allocator.dupe(u8, "line\n");
        errdefer testing.allocator.free(line);
        return .{ .dir = dir, .file = try dir.createFile(io, "current", .{}), .line = line };
    }

    pub fn append(log: *Log, io: Io) !void {
        try log.file.writeStreamingAll(io, log.line);
    }

    pub fn rotate(log: *Log, io: Io) !void {
        try log.dir.rename("current", log.dir, "previous", io);
        const next = try log.dir.createFile(io, "current", .{});
        log.file.close(io);
        log.file = next;
    }

    pub fn close(log: *Log, io: Io) void {
        log.file.close(io);
        testing.allocator.free(log.line);
    }
};

pub fn serveOne(io: Io, ready: *Io.Event) !void {
    var server = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
    defer server.deinit(io);
    ready.set(io);
}

pub fn awaitReady(io: Io, ready: *Io.Event) !void {
    try ready.wait(io);
}

pub fn backUp(io: Io, dir: Io.Dir) !void {
    try dir.copyFile("current", dir, "backup", io, .{});
}

pub fn load(io: Io, gpa: std.mem.Allocator, dir: Io.Dir) ![]u8 {
    const name = try gpa.dupe(u8, "index");
    defer gpa.free(name);
    return dir.readFileAlloc(io, name, gpa, .unlimited);
}

pub fn shift(io: Io, dir: Io.Dir) !void {
    for (0..2) |_| {
        try dir.writeFile(io, .{ .sub_path = "app.log", .data = "x" });
        try dir.rename("app.log", dir, "app.1.log", io);
    }
    const file = try dir.createFile(io, "state.tmp", .{});
    defer file.close(io);
    try file.writeStreamingAll(io, "x");
    try std.posix.fdatasync(file.handle);
    try dir.rename("state.tmp", dir, "state", io);
}

/// The library's `dir.writeFile` does not lead here.
fn writeFile(io: Io, dir: Io.Dir) void {
    dir.writeFile(io, .{ .sub_path = "index", .data = "x" }) catch unreachable;
}

fn withByte(dir: Io.Dir) !Io.Dir {
    try dir.writeFile(testing.io, .{ .sub_path = "index", .data = "x" });
    return dir;
}

test "faulty read" {
    var tmp = testing.tmpDir(.{});
    defer tmp.cleanup();
    // This has no `defer`, which must not hide the other leak.
    var log: Log = try .open(testing.io, tmp.dir);
    try testing.expectEqual('x', try firstByte(testing.io, try withByte(tmp.dir), "index"));
    log.close(testing.io);
}

test "faulty read again" {
    var tmp = testing.tmpDir(.{});
    defer tmp.cleanup();
    for (0..1000) |_| try testing.expectEqual('x', try firstByte(testing.io, try withByte(tmp.dir), "index"));
}

test "faulty nap" {
    try napTwice(testing.io);
}

test "faulty locks" {
    var counter: Counter = .{};
    try counter.locked(testing.io);
    try counter.shared(testing.io);
    try counter.limited(testing.io);
    try startTwo(testing.io);
}

test "faulty files" {
    var tmp = testing.tmpDir(.{});
    defer tmp.cleanup();
    try swap(testing.io, try withByte(tmp.dir));
    try publish(testing.io, tmp.dir);
    const file = try tmp.dir.createFile(testing.io, "stamped", .{});
    defer file.close(testing.io);
    try stamp(testing.io, file);
}

test "excused without a defer" {
    var tmp = testing.tmpDir(.{});
    defer tmp.cleanup();
    var log: Log = try .open(testing.io, tmp.dir);
    for (0..3) |_| {
        try log.append(testing.io);
        try log.rotate(testing.io);
    }
    try backUp(testing.io, tmp.dir);
    log.close(testing.io);
}

test "excused with a late defer" {
    var tmp = testing.tmpDir(.{});
    defer tmp.cleanup();
    var logs: [2]Log = undefined;
    for (&logs) |*log| log.* = try .open(testing.io, tmp.dir);
    defer for (&logs) |*log| log.close(testing.io);
    logs[0].append(testing.io) catch unreachable;
}

test "excused behind a server that could not listen" {
    var ready: Io.Event = .unset;
    var server = try testing.io.concurrent(serveOne, .{ testing.io, &ready });
    defer server.cancel(testing.io) catch {};
    try awaitReady(testing.io, &ready);
}

test "excused behind a function that async may run at once" {
    var ready: Io.Event = .unset;
    var server = testing.io.async(serveOne, .{ testing.io, &ready });
    defer server.cancel(testing.io) catch {};
    try awaitReady(testing.io, &ready);
}

test "excused when it opens again" {
    var tmp = testing.tmpDir(.{});
    defer tmp.cleanup();
    var log: Log = try .open(testing.io, tmp.dir);
    defer log.close(testing.io);
    log.close(testing.io);
    log = try .open(testing.io, tmp.dir);
}

test "excused with an arena, a helper and files that are put aside" {
    var tmp = testing.tmpDir(.{});
    defer tmp.cleanup();
    writeFile(testing.io, tmp.dir);
    var arena: std.heap.ArenaAllocator = .init(testing.allocator);
    const text = try load(testing.io, arena.allocator(), tmp.dir);
    try testing.expectEqualStrings("x", text);
    shift(testing.io, tmp.dir) catch return;
    arena.deinit();
}
