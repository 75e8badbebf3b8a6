//! Calls that a runtime must expect to be long, even when it looks idle. Each ends only after another
//! task has run, so a failure is a hang.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const SlowDisk = @import("SlowDisk");
const Bystanders = @import("Bystanders.zig");
const Runtime = @import("Runtime.zig");

pub fn othersGoOnBesideTheCloseOfAWrittenFile(kind: Runtime.Kind) !void {
    if (!kind.isParallel() and !kind.isCoro()) return;
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var buffer: SlowDisk.PathBuffer = undefined;
    const path = SlowDisk.path(&buffer, .flush, .held, 0);
    var saver = try rt.io.concurrent(Io.Dir.writeFile, .{ .cwd(), rt.io, .{ .sub_path = path, .data = "saved" } });
    try Runtime.awaitHeld(rt.io, disk, 1);
    try Bystanders.exercise(rt.io);
    const held_count = disk.heldCount();
    disk.release();
    try saver.await(rt.io);
    try testing.expectEqual(1, held_count);
}

/// Like overlayfs, this file system refuses `RWF_NOWAIT`, so a try cannot tell that the read is cold.
pub fn othersGoOnBesideAColdRead(kind: Runtime.Kind) !void {
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var path_buffer: SlowDisk.PathBuffer = undefined;
    const path = SlowDisk.path(&path_buffer, .read, .held, 0);
    try Io.Dir.cwd().writeFile(rt.io, .{ .sub_path = path, .data = "cold" });
    var buffer: [8]u8 = undefined;
    var reader = try rt.io.concurrent(Io.Dir.readFile, .{ .cwd(), rt.io, path, &buffer });
    try Runtime.awaitHeld(rt.io, disk, 1);
    try Bystanders.exercise(rt.io);
    disk.release();
    try testing.expectEqualStrings("cold", try reader.await(rt.io));
}

/// No timer and no descriptor shows that the other task is about to be needed.
pub fn aForeignThreadWakesATaskBesideASync(kind: Runtime.Kind) !void {
    const Parts = struct {
        fn setOnceHeld(io: Io, disk: SlowDisk, event: *Io.Event) void {
            while (disk.heldCount() == 0) _ = linux.poll(undefined, 0, 1);
            event.set(io);
        }

        fn releaseOnceSet(io: Io, disk: SlowDisk, event: *Io.Event) !void {
            try event.wait(io);
            defer disk.release();
            try testing.expectEqual(1, disk.heldCount());
        }
    };
    if (!kind.isParallel() and !kind.isCoro()) return;
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const io = rt.io;
    var buffer: SlowDisk.PathBuffer = undefined;
    const file = try Io.Dir.cwd().createFile(io, SlowDisk.path(&buffer, .fsync, .held, 0), .{});
    defer file.close(io);
    for ([_]bool{ false, true }) |syncs_in_task| {
        disk.hold();
        var event: Io.Event = .unset;
        const setter = try std.Thread.spawn(.{}, Parts.setOnceHeld, .{ io, disk, &event });
        defer setter.join();
        var releaser = try io.concurrent(Parts.releaseOnceSet, .{ io, disk, &event });
        try Runtime.nap(io, 2);
        if (syncs_in_task) try Runtime.inTask(io, Io.File.sync, .{ file, io }) else try file.sync(io);
        try releaser.await(io);
    }
}

/// The close waits until the peer has taken the bytes, and the peer is the caller.
pub fn othersGoOnBesideALingeringClose(kind: Runtime.Kind) !void {
    const Closer = struct {
        fn run(io: Io, stream: Io.net.Stream, closing: *Io.Event) void {
            closing.set(io);
            stream.close(io);
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const io = rt.io;
    var server = try Runtime.loopback.listen(io, .{});
    defer server.deinit(io);
    const near = try server.socket.address.connect(io, .{ .mode = .stream });
    const far = try server.accept(io);
    defer far.close(io);
    const sent_len = Runtime.fill(near.socket.handle);
    const linger_on_and_seconds = [2]c_int{ 1, 600 };
    const option: [*]const u8 = @ptrCast(&linger_on_and_seconds);
    try testing.expectEqual(0, linux.setsockopt(near.socket.handle, linux.SOL.SOCKET, linux.SO.LINGER, option, 8));

    var closing: Io.Event = .unset;
    var closer = try io.concurrent(Closer.run, .{ io, near, &closing });
    defer closer.await(io);
    try closing.wait(io);
    try Bystanders.exercise(io);
    var buffer: [16 * 1024]u8 = undefined;
    var reader = far.reader(io, &buffer);
    try testing.expectEqual(sent_len, try reader.interface.discardRemaining());
}
