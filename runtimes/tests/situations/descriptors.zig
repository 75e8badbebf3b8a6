//! A descriptor is closed while a call waits on it, and its number goes to another file.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Runtime = @import("Runtime.zig");

const Closing = enum { through_io, close, dup_over };
const Reading = enum { socket, nonblocking_socket, file, batch };

/// With `copy`, the old file lives on under another number, and becomes ready.
const Way = struct { closing: Closing, reading: Reading, copy: bool, second_reader: bool };

pub fn aReaderGetsNothingFromTheNextFile(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    for (std.enums.values(Closing)) |closing| for (std.enums.values(Reading)) |reading| for (0..4) |bits| {
        const way: Way = .{
            .closing = closing,
            .reading = reading,
            .copy = bits & 1 != 0,
            .second_reader = bits & 2 != 0,
        };
        errdefer std.debug.print("{any}\n", .{way});
        try reuse(rt.io, way);
    };
}

fn reuse(io: Io, way: Way) !void {
    const old = try Runtime.socketPair();
    const new = try Runtime.socketPair();
    const number = old[0].socket.handle;
    const nonblocking: u32 = @bitCast(linux.O{ .NONBLOCK = true });
    if (way.reading == .nonblocking_socket) _ = linux.fcntl(number, linux.F.SETFL, nonblocking);
    var stale = try io.concurrent(read, .{ io, way.reading, number });
    try Runtime.settle(io);

    const copy: ?linux.fd_t = if (way.copy) @intCast(linux.dup(number)) else null;
    switch (way.closing) {
        .through_io => if (way.reading == .socket) old[0].close(io) else Runtime.fileOf(number).close(io),
        .close => _ = linux.close(number),
        .dup_over => {},
    }
    _ = linux.dup3(new[0].socket.handle, number, 0);
    var fresh = if (way.second_reader) try io.concurrent(read, .{ io, way.reading, number }) else null;
    try Runtime.nap(io, 1);
    _ = linux.write(new[1].socket.handle, "n", 1);
    _ = linux.write(old[1].socket.handle, "o", 1);
    try Runtime.nap(io, 2);

    if (stale.cancel(io)) |byte| try testing.expectEqual('o', byte) else |_| {}
    try testing.expectEqual('n', try if (fresh) |*reader| reader.await(io) else read(io, way.reading, number));
    for ([_]?linux.fd_t{ number, copy, old[1].socket.handle, new[0].socket.handle, new[1].socket.handle }) |fd| {
        _ = linux.close(fd orelse continue);
    }
}

const long_timeout: Io.Timeout = .{ .duration = .{ .raw = .fromSeconds(100), .clock = .awake } };

fn read(io: Io, reading: Reading, fd: linux.fd_t) !u8 {
    var byte: [1]u8 = undefined;
    const operation: Io.Operation = .{ .file_read_streaming = .{ .file = Runtime.fileOf(fd), .data = &.{&byte} } };
    _ = switch (reading) {
        .socket, .nonblocking_socket => return Runtime.receiveByte(io, Runtime.streamOf(fd)),
        .file => try (try io.operate(operation)).file_read_streaming,
        .batch => try (try io.operateTimeout(operation, long_timeout)).file_read_streaming,
    };
    return byte[0];
}

/// The ring gets the receive only after the closer has had its turn.
pub fn aQueuedReceiveGetsNothingFromTheNextFile(kind: Runtime.Kind) !void {
    const Closer = struct {
        fn run(io: Io, old: Io.net.Stream, new: [2]Io.net.Stream) !void {
            old.close(io);
            _ = linux.dup3(new[0].socket.handle, old.socket.handle, 0);
            _ = linux.write(new[1].socket.handle, "n", 1);
            try Runtime.nap(io, 2);
        }
    };
    if (kind.isParallel()) return; // The closer could be first.
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const old = try Runtime.socketPair();
    var stale = try rt.io.concurrent(Runtime.receiveByte, .{ rt.io, old[0] });
    try Runtime.inTask(rt.io, Closer.run, .{ rt.io, old[0], try Runtime.socketPair() });
    try testing.expectError(error.ReadFailed, stale.cancel(rt.io));
}

pub fn aWaiterDoesNotLockTheNextFile(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const io = rt.io;
    _ = try Io.Dir.cwd().createFile(io, "old", .{ .lock = .exclusive });
    const old = try Io.Dir.cwd().openFile(io, "old", .{});
    const new = try Io.Dir.cwd().createFile(io, "new", .{});
    var stale = try io.concurrent(Io.File.lock, .{ old, io, .exclusive });
    try Runtime.settle(io);
    _ = linux.dup3(new.handle, old.handle, 0);
    try Runtime.nap(io, 30);
    stale.cancel(io) catch {};
    try testing.expect(try (try Io.Dir.cwd().openFile(io, "new", .{})).tryLock(io, .exclusive));
}
