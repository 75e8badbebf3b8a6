//! Features that are granted, dropped, and demanded in vain.

const std = @import("std");
const testing = std.testing;
const linux = std.os.linux;
const direct = @import("../direct.zig");
const Rig = @import("Rig.zig");
const block = Rig.block;

test "a device with poll queues is polled, and on the ordinary ring's thread" {
    var rig: Rig = undefined;
    try rig.init(.{ .features = .{ .sqpoll = .on } });
    defer rig.deinit();
    const file = try rig.open("new", .{ .mode = .create });
    if (file.pollingRefusal() != null) return error.SkipZigTest;
    try testing.expect(file.uses(.iopoll) and file.uses(.fixedbufs));
    try rig.engine.submitWrite(file, 0, try rig.engine.acquire(), 0);
    try testing.expectEqual(1, rig.engine.rings.polled.?.in_flight);
    try (try rig.engine.next()).?.result.write;
    const rings = &rig.engine.rings;
    try testing.expectEqual(try pollerOf(rings.ordinary.uring.fd), try pollerOf(rings.polled.?.uring.fd));
}

test "what is refused is dropped with its reason, or is an error if it was demanded" {
    var lenient: Rig = undefined;
    try lenient.init(.{ .features = .{ .fixedfiles = .off } });
    defer lenient.deinit();
    const file = try lenient.open("new", .{ .mode = .create, .direct = false });
    try testing.expectEqual(direct.Status{ .refused = .not_direct }, file.features.get(.iopoll));
    try testing.expectEqual(.off, file.features.get(.fixedfiles));

    var strict: Rig = undefined;
    try strict.init(.{ .features = .{ .iopoll = .on } });
    defer strict.deinit();
    try testing.expectError(error.FeatureRefused, strict.open("new", .{ .mode = .create, .direct = false }));
    try strict.expectSaid("iopoll was demanded, and refused: only O_DIRECT transfers can be polled; bypass");
    try testing.expectError(error.FileNotFound, strict.open("new", .{}));
}

test "every buffer of a pool can be used, wherever its regions end" {
    var rig: Rig = undefined;
    try rig.init(.{});
    defer rig.deinit();
    var data: [block]u8 = undefined;
    try rig.prepare(&data);
    const shapes = [_]struct { u16, u32 }{ .{ 1, block }, .{ 129, block }, .{ 5, 600 << 10 }, .{ 2, 3 << 20 } };
    for (shapes) |shape| {
        const buffers, const bytes = shape;
        const options: direct.Options = .{ .buffers = buffers, .buffer_bytes = bytes, .slack_bytes = 0 };
        var engine: direct.Engine = try .init(testing.allocator, options);
        defer engine.deinit();
        const file = try engine.open(rig.tmp.dir, "data", .{ .direct = false });
        if (file.features.get(.fixedbufs) != .on) return error.SkipZigTest;
        // The kernel checks the whole of the buffer against its region, however short the file.
        for (0..buffers) |_| try testing.expectEqualSlices(u8, &data, (try engine.read(file, 0, bytes)).bytes);
    }
}

test "buffers beyond the memlock limit are used unregistered" {
    var rig: Rig = undefined;
    try rig.init(.{ .features = .{ .iopoll = .off } });
    defer rig.deinit();
    var data: [block]u8 = undefined;
    try rig.prepare(&data);
    // A ring notes at its birth whether its maker is exempt, so this needs a new one.
    const capabilities = Capabilities.get();
    var reduced = capabilities;
    reduced.sets[0].effective &= ~@as(u32, 1 << linux.CAP.IPC_LOCK);
    reduced.set();
    defer capabilities.set();
    var engine: direct.Engine = try .init(testing.allocator, .{ .buffers = 2, .features = .{ .iopoll = .off } });
    defer engine.deinit();
    const limit = try std.posix.getrlimit(.MEMLOCK);
    try std.posix.setrlimit(.MEMLOCK, .{ .cur = 4096, .max = limit.max });
    defer std.posix.setrlimit(.MEMLOCK, limit) catch {};

    const file = try engine.open(rig.tmp.dir, "data", .{ .direct = false });
    try testing.expectEqual(direct.Status{ .refused = .memlock }, file.features.get(.fixedbufs));
    try testing.expectEqualSlices(u8, &data, (try engine.read(file, 0, block)).bytes);
}

test "engines on several threads share one sqpoll thread" {
    var rig: Rig = undefined;
    try rig.init(.{ .features = .{ .sqpoll = .on } });
    defer rig.deinit();
    var data: [block]u8 = undefined;
    try rig.prepare(&data);
    _ = try rig.open("data", .{});
    var guests: [2]std.Io.Future(anyerror!i32) = undefined;
    for (&guests) |*guest| guest.* = try testing.io.concurrent(readAsGuest, .{ &rig, &data });
    const pollers = [_]anyerror!i32{ guests[0].await(testing.io), guests[1].await(testing.io) };
    for (pollers) |poller| try testing.expectEqual(try pollerOf(rig.engine.rings.ordinary.uring.fd), try poller);
}

fn readAsGuest(host: *const Rig, expected: []const u8) anyerror!i32 {
    const options: direct.Options = .{
        .buffers = 1,
        .buffer_bytes = block,
        .share_with = &host.engine,
        .features = .{ .sqpoll = .on },
    };
    var engine: direct.Engine = try .init(testing.allocator, options);
    defer engine.deinit();
    const buffer = try engine.read(try engine.open(host.tmp.dir, "data", .{}), 0, block);
    try testing.expectEqualSlices(u8, expected, buffer.bytes);
    return pollerOf(engine.rings.ordinary.uring.fd);
}

/// The id of the ring's `sqpoll` thread, as the kernel tells it.
fn pollerOf(ring: linux.fd_t) !i32 {
    var path: [40]u8 = undefined;
    var text: [4096]u8 = undefined;
    // Some kernels leave it out while the thread holds the ring's lock.
    for (0..1000) |_| {
        const name = try std.fmt.bufPrint(&path, "/proc/self/fdinfo/{d}", .{ring});
        const info = try std.Io.Dir.cwd().readFile(testing.io, name, &text);
        if (std.mem.cut(u8, info, "SqThread:\t")) |parts| {
            const id = try std.fmt.parseInt(i32, std.mem.sliceTo(parts[1], '\n'), 10);
            if (id > 0) return id;
        }
        try testing.io.sleep(.fromMilliseconds(1), .awake);
    }
    return error.NoPollerShown;
}

/// Those of the calling thread.
const Capabilities = struct {
    sets: [2]extern struct { effective: u32, permitted: u32, inheritable: u32 },

    const version_3 = 0x20080522;

    fn get() Capabilities {
        var header = [2]u32{ version_3, 0 };
        var result: Capabilities = undefined;
        _ = linux.syscall2(.capget, @intFromPtr(&header), @intFromPtr(&result.sets));
        return result;
    }

    fn set(capabilities: *const Capabilities) void {
        var header = [2]u32{ version_3, 0 };
        _ = linux.syscall2(.capset, @intFromPtr(&header), @intFromPtr(&capabilities.sets));
    }
};
