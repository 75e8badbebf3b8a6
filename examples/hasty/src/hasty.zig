//! A small library whose tests pass under `zig build test`, although most of its functions assume
//! something that `std.Io` does not promise. `iobench test examples/hasty` shows each assumption.

const std = @import("std");
const Io = std.Io;
const testing = std.testing;

/// Assumes that `async` runs beside its caller. It needs `concurrent`.
pub fn handshake(io: Io) !void {
    var hello: Io.Event = .unset;
    var server = io.async(Io.Event.wait, .{ &hello, io });
    hello.set(io);
    try server.await(io);
}

test "async runs beside its caller" {
    // With one core, even `Threaded` runs `async` at once.
    if (try std.Thread.getCpuCount() == 1) return error.SkipZigTest;
    try handshake(testing.io);
}

/// Assumes that one read fills the buffer. It needs `readPositionalAll`.
pub fn loadCounter(io: Io, file: Io.File) !u64 {
    var bytes: [8]u8 = undefined;
    if (try file.readPositional(io, &.{&bytes}, 0) != bytes.len) return error.Truncated;
    return std.mem.readInt(u64, &bytes, .little);
}

test "a read fills its buffer" {
    var scratch: Scratch = try .init();
    defer scratch.deinit();
    try scratch.file.setLength(testing.io, 8);
    try testing.expectEqual(0, try loadCounter(testing.io, scratch.file));
}

/// Assumes that one write takes all the bytes. It needs `writePositionalAll`.
pub fn storeCounter(io: Io, file: Io.File, counter: u64) !void {
    _ = try file.writePositional(io, &.{&std.mem.toBytes(std.mem.nativeToLittle(u64, counter))}, 0);
}

test "a write takes all its bytes" {
    var scratch: Scratch = try .init();
    defer scratch.deinit();
    try storeCounter(testing.io, scratch.file, 42);
    try testing.expectEqual(8, try scratch.file.length(testing.io));
}

/// Assumes that a futex wait ends only when it is woken. It needs a loop.
pub fn awaitFlag(io: Io, flag: *std.atomic.Value(u32)) !void {
    try io.futexWait(u32, &flag.raw, 0);
}

test "a futex wakes for a reason" {
    var flag: std.atomic.Value(u32) = .init(0);
    var raiser = try testing.io.concurrent(raiseAfter, .{ testing.io, &flag, 50 });
    defer raiser.cancel(testing.io) catch {};
    try awaitFlag(testing.io, &flag);
    try testing.expect(flag.load(.acquire) == 1);
}

/// Assumes that a task starts within a moment. It needs an `Event`.
pub fn startService(io: Io, group: *Io.Group, is_up: *std.atomic.Value(u32)) !void {
    try group.concurrent(io, raiseAfter, .{ io, is_up, 0 });
    try io.sleep(.fromMilliseconds(3), .awake);
}

test "a task starts soon" {
    var group: Io.Group = .init;
    var is_up: std.atomic.Value(u32) = .init(0);
    defer group.cancel(testing.io);
    try startService(testing.io, &group, &is_up);
    try testing.expect(is_up.load(.acquire) == 1);
}

/// Assumes that tasks start in the order of the calls. It needs to pass each its number.
pub fn takeTickets(io: Io, tickets: []u32) !void {
    var next: std.atomic.Value(u32) = .init(0);
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (tickets) |*ticket| {
        try group.concurrent(io, takeTicket, .{ &next, ticket });
        try io.sleep(.fromMilliseconds(2), .awake);
    }
    try group.await(io);
}

test "tasks start in order" {
    var tickets: [4]u32 = undefined;
    try takeTickets(testing.io, &tickets);
    try testing.expect(std.sort.isSorted(u32, &tickets, {}, std.sort.asc(u32)));
}

/// Assumes that other tasks run while this one spins. It needs to wait through the `Io`.
pub fn spinForFlag(flag: *std.atomic.Value(u32)) !void {
    for (0..20_000_000) |_| {
        if (flag.load(.acquire) == 1) return;
        std.atomic.spinLoopHint();
    }
    return error.Timeout;
}

test "other tasks run while one spins" {
    var flag: std.atomic.Value(u32) = .init(0);
    var raiser = try testing.io.concurrent(raiseAfter, .{ testing.io, &flag, 1 });
    defer raiser.cancel(testing.io) catch {};
    try spinForFlag(&flag);
}

pub fn storeText(io: Io, file: Io.File, text: []const u8) !void {
    try file.writePositionalAll(io, text, 0);
}

test "text is stored whole" {
    var scratch: Scratch = try .init();
    defer scratch.deinit();
    try storeText(testing.io, scratch.file, "whole");
    try testing.expectEqual(5, try scratch.file.length(testing.io));
}

fn takeTicket(next: *std.atomic.Value(u32), ticket: *u32) void {
    ticket.* = next.fetchAdd(1, .monotonic);
}

test "tickets count up" {
    var next: std.atomic.Value(u32) = .init(7);
    var ticket: u32 = undefined;
    takeTicket(&next, &ticket);
    try testing.expect(ticket == 7 and next.raw == 8);
}

fn raiseAfter(io: Io, flag: *std.atomic.Value(u32), delay_ms: u32) Io.Cancelable!void {
    if (delay_ms > 0) try io.sleep(.fromMilliseconds(delay_ms), .awake);
    flag.store(1, .release);
    io.futexWake(u32, &flag.raw, 1);
}

const Scratch = struct {
    folder: testing.TmpDir,
    file: Io.File,

    fn init() !Scratch {
        const folder = testing.tmpDir(.{});
        return .{ .folder = folder, .file = try folder.dir.createFile(testing.io, "file", .{ .read = true }) };
    }

    fn deinit(scratch: *Scratch) void {
        scratch.file.close(testing.io);
        scratch.folder.cleanup();
    }
};
