//! File calls that wait for another party, and those that must not leave their thread.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Runtime = @import("Runtime.zig");

const cwd: Io.Dir = .cwd();

fn makeFifo() void {
    _ = linux.mknodat(linux.AT.FDCWD, "fifo", linux.S.IFIFO | 0o600, 0);
}

fn openAndClose(io: Io, mode: Io.Dir.OpenFileOptions.Mode) void {
    (cwd.openFile(io, "fifo", .{ .mode = mode }) catch |err| std.debug.panic("{t}", .{err})).close(io);
}

/// There are more of them than the pool has places.
pub fn manyWaitForTheOtherEndOfAPipe(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    makeFifo();
    for ([_][2]Io.Dir.OpenFileOptions.Mode{ .{ .read_only, .write_only }, .{ .write_only, .read_only } }) |modes| {
        var waiters: Io.Group = .init;
        for (0..130) |_| try waiters.concurrent(rt.io, openAndClose, .{ rt.io, modes[0] });
        try Runtime.settle(rt.io);
        try testing.expect(waiters.token.load(.monotonic) != null);
        const other_end = try cwd.openFile(rt.io, "fifo", .{ .mode = modes[1] });
        defer other_end.close(rt.io);
        try waiters.await(rt.io);
    }
}

pub fn aPipeKeepsWhatABriefWriterLeft(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    makeFifo();
    for (0..20) |_| {
        var writer = try rt.io.concurrent(Io.Dir.writeFile, .{ cwd, rt.io, .{ .sub_path = "fifo", .data = "brief" } });
        var buffer: [8]u8 = undefined;
        try testing.expectEqualStrings("brief", try cwd.readFile(rt.io, "fifo", &buffer));
        try writer.await(rt.io);
    }
}

pub fn aNamedPipeTakesMoreThanAPage(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    makeFifo();
    const pipe = try cwd.openFile(rt.io, "fifo", .{ .mode = .read_write });
    var bytes: [1 << 20]u8 = @splat('x');
    const len = try pipe.writeStreaming(rt.io, &.{}, &.{&bytes}, 1);
    try testing.expect(len > 4096 and len < bytes.len);
    try testing.expectEqual(len, try pipe.readStreaming(rt.io, &.{&bytes}));
    const flags: linux.O = @bitCast(@as(u32, @intCast(linux.fcntl(pipe.handle, linux.F.GETFL, 0))));
    try testing.expect(!flags.NONBLOCK);
}

pub fn aTerminalIsWrittenInPlaceUntilItIsFull(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const io = rt.io;
    const master = cwd.openFile(io, "/dev/ptmx", .{ .mode = .read_write }) catch return; // Not in every container.
    var number: c_int = 0;
    _ = linux.ioctl(master.handle, linux.T.IOCSPTLCK, @intFromPtr(&number));
    _ = linux.ioctl(master.handle, linux.T.IOCGPTN, @intFromPtr(&number));
    var buffer: [32]u8 = undefined;
    const path = try std.fmt.bufPrint(&buffer, "/dev/pts/{d}", .{number});
    const terminal = try cwd.openFile(io, path, .{ .mode = .write_only });
    const before = Runtime.usage().nvcsw;
    for (0..200) |_| {
        try terminal.writeStreamingAll(io, "x");
        var size: std.posix.winsize = undefined;
        _ = try io.operate(.{ .device_io_control = .{ .file = terminal, .code = linux.T.IOCGWINSZ, .arg = &size } });
    }
    try testing.expect(Runtime.usage().nvcsw - before < 200);
    try testing.expectError(error.NotOpenForReading, terminal.readStreaming(io, &.{&buffer}));
    var writer = try io.concurrent(Io.File.writeStreamingAll, .{ terminal, io, &@as([200_000]u8, @splat('x')) });
    try Runtime.settle(io);
    try testing.expectError(error.Canceled, writer.cancel(io));
}

pub fn anOpenWaitsForALease(kind: Runtime.Kind) !void {
    const set_lease = 1024;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const holder = try cwd.createFile(rt.io, "leased", .{});
    if (linux.fcntl(holder.handle, set_lease, linux.F.WRLCK) != 0) return; // This file system has none.
    var canceled = try rt.io.concurrent(Io.Dir.openFile, .{ cwd, rt.io, "leased", .{} });
    var patient = try rt.io.concurrent(Io.Dir.openFile, .{ cwd, rt.io, "leased", .{} });
    try Runtime.settle(rt.io);
    try testing.expectError(error.Canceled, canceled.cancel(rt.io));
    holder.close(rt.io);
    _ = try patient.await(rt.io);
}

fn lockAndClose(io: Io, begun: *std.atomic.Value(u32)) void {
    _ = begun.fetchAdd(1, .monotonic); // Only a count.
    (cwd.openFile(io, "locked", .{ .lock = .exclusive }) catch |err| std.debug.panic("{t}", .{err})).close(io);
}

pub fn theWaitersOfALockSleep(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const holder = try cwd.createFile(rt.io, "locked", .{ .lock = .exclusive });
    var waiters: Io.Group = .init;
    var begun: std.atomic.Value(u32) = .init(0);
    for (0..20) |_| try waiters.concurrent(rt.io, lockAndClose, .{ rt.io, &begun });
    // Every thread can sleep while tasks still wait for the monitor to pass their core on.
    while (begun.load(.monotonic) < 20) try Runtime.nap(rt.io, 1);
    try Runtime.settle(rt.io);
    try testing.expect(try Runtime.sleepsDuring(Runtime.nap, .{rt.io}) < 20);
    holder.close(rt.io);
    try waiters.await(rt.io);
}

pub fn cachedCallsStayOnTheirThread(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const before = Runtime.usage().nvcsw;
    for (0..200) |_| {
        var buffer: [8]u8 = undefined;
        _ = try cwd.readFile(rt.io, "/proc/self/comm", &buffer);
        _ = try cwd.statFile(rt.io, ".", .{});
        const dir = try cwd.openDir(rt.io, ".", .{ .iterate = true });
        defer dir.close(rt.io);
        var entries = dir.iterate();
        while (try entries.next(rt.io)) |_| {}
    }
    try testing.expect(Runtime.usage().nvcsw - before < 200);
}

/// The runtime remembers that the number was a file's, on which a write cannot wait for long.
pub fn aPipeTakesTheNumberOfAFile(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const file = try cwd.createFile(rt.io, "log", .{});
    for (0..2) |_| try file.writeStreamingAll(rt.io, "line");
    _ = linux.dup3((try Runtime.pipe())[1].handle, file.handle, 0);
    var writer = try rt.io.concurrent(Io.File.writeStreamingAll, .{ file, rt.io, &@as([200_000]u8, @splat('x')) });
    try Runtime.settle(rt.io);
    try testing.expectError(error.Canceled, writer.cancel(rt.io));
}

pub fn aPartlyCachedReadIsWhole(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const file = try cwd.createFile(rt.io, "half", .{ .read = true });
    var bytes: [64 * 1024]u8 = @splat('x');
    for (0..bytes.len / 4096) |page| try file.writePositionalAll(rt.io, bytes[0..4096], page * 4096);
    try file.sync(rt.io);
    _ = linux.fadvise(file.handle, bytes.len / 2, bytes.len / 2, linux.POSIX_FADV.DONTNEED);
    try testing.expectEqual(bytes.len, try file.readPositional(rt.io, &.{&bytes}, 0));
}
