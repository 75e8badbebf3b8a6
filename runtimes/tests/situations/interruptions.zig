//! A signal reaches a call if the user canceled that call, and never otherwise.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const SlowDisk = @import("SlowDisk");
const Runtime = @import("Runtime.zig");

const cwd: Io.Dir = .cwd();

/// Tasks that wait on sockets, to which a foreign thread sends all the time.
const Traffic = struct {
    sockets: [16]Io.net.Socket = undefined,
    receivers: Io.Group = .init,
    received: Io.Event = .unset,
    stop: std.atomic.Value(bool) = .init(false),

    /// Calls the function in tasks, enough for each thread to get one, and then in the caller.
    fn during(io: Io, kind: Runtime.Kind, comptime function: fn (Io, usize) anyerror!void) !void {
        var traffic: Traffic = .{};
        defer traffic.receivers.cancel(io);
        for (&traffic.sockets) |*socket| {
            socket.* = try Runtime.loopback.bind(io, .{ .mode = .dgram });
            try traffic.receivers.concurrent(io, receive, .{ &traffic, io, socket.* });
        }
        const sender = try std.Thread.spawn(.{}, send, .{&traffic});
        defer sender.join();
        defer traffic.stop.store(true, .monotonic);
        try traffic.received.wait(io);
        var futures: [4]Io.Future(anyerror!void) = undefined;
        const tasks = futures[0..if (kind.isParallel()) futures.len else 1];
        for (tasks, 1..) |*task, number| task.* = try io.concurrent(function, .{ io, number });
        defer for (tasks) |*task| task.cancel(io) catch {};
        for (tasks) |*task| try task.await(io);
        try function(io, 0);
    }

    fn receive(traffic: *Traffic, io: Io, socket: Io.net.Socket) void {
        var buffer: [1]u8 = undefined;
        while (socket.receive(io, &buffer)) |_| traffic.received.set(io) else |_| {}
    }

    fn send(traffic: *Traffic) void {
        var plain: Io.Threaded = .init_single_threaded;
        while (!traffic.stop.load(.monotonic)) {
            for (traffic.sockets) |socket| {
                socket.send(plain.io(), &socket.address, "x") catch |err| std.debug.panic("{t}", .{err});
            }
            _ = linux.poll(undefined, 0, 2);
        }
    }
};

/// Quick calls lead a runtime to expect that the next one is quick too.
fn makeQuickCalls(io: Io) !void {
    try Runtime.nap(io, 1);
    for (0..300) |_| _ = try cwd.statFile(io, ".", .{});
}

pub fn noSignalReachesATasksOwnPoll(kind: Runtime.Kind) !void {
    const Poller = struct {
        fn run(io: Io, _: usize) !void {
            for (0..2) |_| {
                try makeQuickCalls(io);
                try testing.expectEqual(.SUCCESS, linux.errno(linux.poll(undefined, 0, 20)));
            }
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try Traffic.during(rt.io, kind, Poller.run);
}

pub fn noSignalReachesAWrite(kind: Runtime.Kind) !void {
    try saveBesideTraffic(kind, .write);
}

/// `close` cannot report that its flush was dropped, so only the disk knows.
pub fn noSignalReachesAFlush(kind: Runtime.Kind) !void {
    try saveBesideTraffic(kind, .flush);
}

fn saveBesideTraffic(kind: Runtime.Kind, comptime request: SlowDisk.Request) !void {
    const Saver = struct {
        fn run(io: Io, number: usize) !void {
            var buffer: SlowDisk.PathBuffer = undefined;
            const path = SlowDisk.path(&buffer, request, .slow, number);
            for ([_][]const u8{ "first", "second" }) |text| {
                try makeQuickCalls(io);
                try cwd.writeFile(io, .{ .sub_path = path, .data = text });
                try testing.expectEqual(text.len, (try cwd.statFile(io, path, .{})).size);
            }
        }
    };
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try Traffic.during(rt.io, kind, Saver.run);
    try testing.expectEqual(0, disk.interruptCount(.{}));
}

const Call = enum {
    stat,
    create,
    open,
    read,
    read_at,
    write,
    write_at,
    sync,

    fn request(call: Call) SlowDisk.Request {
        return switch (call) {
            .stat => .lookup,
            .create => .create,
            .open => .open,
            .read, .read_at => .read,
            .write, .write_at => .write,
            .sync => .fsync,
        };
    }

    fn make(call: Call, io: Io, path: []const u8, file: ?Io.File) anyerror!void {
        var buffer: [4]u8 = undefined;
        switch (call) {
            .stat => _ = try cwd.statFile(io, path, .{}),
            .create => _ = try cwd.createFile(io, path, .{}),
            .open => _ = try cwd.openFile(io, path, .{}),
            .read => _ = try file.?.readStreaming(io, &.{&buffer}),
            .read_at => _ = try file.?.readPositional(io, &.{&buffer}, 0),
            .write => try file.?.writeStreamingAll(io, "lost"),
            .write_at => try file.?.writePositionalAll(io, "lost", 0),
            .sync => try file.?.sync(io),
        }
    }
};

pub fn aCancelInterruptsAFileCall(kind: Runtime.Kind) !void {
    if (kind.isParallel()) try cancelEachCall(kind, Runtime.init);
}

pub fn aCancelInterruptsAFileCallInThePool(kind: Runtime.Kind) !void {
    try cancelEachCall(kind, Runtime.initPooled);
}

fn cancelEachCall(kind: Runtime.Kind, comptime init: anytype) !void {
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try init(kind);
    defer rt.deinit();
    const io = rt.io;
    disk.release();
    for (std.enums.values(Call)) |call| {
        errdefer std.debug.print("in the call {t}\n", .{call});
        var buffer: SlowDisk.PathBuffer = undefined;
        const path = SlowDisk.path(&buffer, call.request(), .held, @intFromEnum(call));
        const file = if (call == .create) null else try cwd.createFile(io, path, .{ .read = true });
        defer if (file) |opened| opened.close(io);
        if (file) |opened| try opened.writePositionalAll(io, "kept", 0);
        try makeQuickCalls(io);

        disk.hold();
        var task = try io.concurrent(Call.make, .{ call, io, path, file });
        try Runtime.awaitHeld(io, disk, 1);
        try testing.expectError(error.Canceled, task.cancel(io));
        try testing.expectEqual(0, disk.heldCount());

        disk.release();
        var text: [8]u8 = undefined;
        const found = cwd.readFile(io, path, &text);
        if (call == .create) {
            try testing.expectError(error.FileNotFound, found);
        } else try testing.expectEqualStrings("kept", try found);
    }
}

pub fn aCancelSparesTheFlushInClose(kind: Runtime.Kind) !void {
    if (kind.isParallel() or kind.isCoro()) try cancelClose(kind, Runtime.init);
}

pub fn aCancelSparesTheFlushInCloseInThePool(kind: Runtime.Kind) !void {
    try cancelClose(kind, Runtime.initPooled);
}

fn cancelClose(kind: Runtime.Kind, comptime init: anytype) !void {
    const Saver = struct {
        fn save(io: Io, path: []const u8) anyerror!void {
            try cwd.writeFile(io, .{ .sub_path = path, .data = "saved" });
        }

        fn releaseSoon(io: Io, disk: SlowDisk) !void {
            defer disk.release();
            try Runtime.nap(io, 30);
        }
    };
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try init(kind);
    defer rt.deinit();
    var buffer: SlowDisk.PathBuffer = undefined;
    var saver = try rt.io.concurrent(Saver.save, .{ rt.io, SlowDisk.path(&buffer, .flush, .held, 0) });
    try Runtime.awaitHeld(rt.io, disk, 1);
    var releaser = try rt.io.concurrent(Saver.releaseSoon, .{ rt.io, disk });
    const saved = saver.cancel(rt.io);
    const held_count = disk.heldCount();
    try releaser.await(rt.io);
    try saved;
    try testing.expectEqual(0, held_count);
    try testing.expectEqual(0, disk.interruptCount(.{}));
}
