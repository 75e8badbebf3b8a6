//! Sequential calls that bind sockets, and send and receive datagrams.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const linux = std.os.linux;
const Digest = @import("Digest.zig");
const World = @import("World.zig");
const kernel = @import("kernel.zig");
const sockets = @import("sockets.zig");
const waiting = @import("waiting.zig");
const zig_version = @import("zig_version.zig");

pub fn bind(w: *World, a: struct { family: sockets.Family = .ip4, same_as: ?u8 = null, stream: bool = false, allow_broadcast: bool = false, name_protocol: bool = false }) !void {
    const address = try sockets.local(w, a.family, a.same_as, if (a.stream) &.{.port} else &.{.datagram});
    const protocol: net.Protocol = if (a.stream) .tcp else .udp;
    const socket = try address.bind(w.io, .{ .mode = if (a.stream) .stream else .dgram, .allow_broadcast = a.allow_broadcast, .protocol = if (a.name_protocol) protocol else null });
    if (a.same_as != null) return socket.close(w.io);
    _ = sockets.keep(w, socket, if (a.stream) .port else .datagram);
    kernel.enable(socket.handle, linux.IPPROTO.IP, linux.IP.RECVTTL);
}

/// Connects a new datagram socket to a bound one, writes one datagram, and closes it again.
pub fn sendConnected(w: *World, a: struct { to: u8 = 0, len: usize = 1 }) !void {
    const stream = try (try sockets.addressOf(try w.pick(a.to, &.{.datagram}))).connect(w.io, .{ .mode = .dgram });
    defer stream.close(w.io);
    w.note("{d} bytes", .{try zig_version.write(w.io, stream.socket.handle, "", &.{w.bytes(@max(1, @min(a.len, 9000)))}, 1)});
}

/// Sends a datagram of each size, `times` over. With `fan_out` they go to one socket after another.
pub fn send(w: *World, a: struct { handle: u8 = 0, to: u8 = 0, sizes: []const usize = &.{1}, times: u16 = 1, fan_out: bool = false, ttl: bool = false, confirm: bool = false, dont_route: bool = false }) !void {
    const from = try w.pick(a.handle, &.{.datagram});
    const Ttl = extern struct { header: linux.cmsghdr, hops: i32 };
    const ttl: Ttl = .{ .header = .{ .len = @sizeOf(linux.cmsghdr) + @sizeOf(i32), .level = linux.IPPROTO.IP, .type = linux.IP.TTL }, .hops = 7 };
    const messages = w.alloc(net.OutgoingMessage, @min(70, a.sizes.len * a.times));
    var to = try w.pick(a.to, &.{.datagram});
    for (messages, w.alloc(net.IpAddress, messages.len), 0..) |*message, *address, index| {
        address.* = try sockets.addressOf(to);
        // Across families, the kernel would take the address for another host's.
        if (std.meta.activeTag(address.*) != try sockets.addressOf(from)) address.* = try sockets.addressOf(from);
        const data = w.bytes(a.sizes[index % a.sizes.len]);
        message.* = .{ .address = address, .data_ptr = data.ptr, .data_len = data.len, .control = if (a.ttl) std.mem.asBytes(&ttl) else w.bytes(0) };
        if (a.fan_out) to = try w.pick(@intCast(w.positionOf(to) + 1), &.{.datagram});
    }
    var sent: usize = 0;
    defer w.note("{d} sent", .{sent});
    while (sent < messages.len) {
        const err, const count = zig_version.send(w.io, from.socket(), messages[sent..], .{ .confirm = a.confirm, .dont_route = a.dont_route });
        for (messages[sent..][0..count], sent..) |message, index| if (message.data_len != a.sizes[index % a.sizes.len]) w.note("wrong data_len", .{});
        sent += count;
        if (err) |failure| return failure;
        if (count == 0) return error.NoProgress;
    }
}

const Receive = struct {
    handle: u8 = 0,
    room: ?usize = null,
    count: u8 = 1,
    control_room: ?usize = null,
    peek: bool = false,
    trunc: bool = false,
    via: waiting.Via = .operate,
    when: waiting.When = .awake_duration,
    until: waiting.Until = .relief,
};

/// Receives up to `count` datagrams, or waits for one.
pub fn receive(w: *World, a: Receive) !void {
    const handle = try w.pick(a.handle, &.{.datagram});
    var wanted = if (a.peek) 1 else std.math.clamp(a.count, 1, 8);
    if (!kernel.isReady(handle.fd)) {
        const can_time_out = a.via == .with_timeout or a.via == .batch_concurrent;
        _ = try if (a.until == .timeout and can_time_out)
            receiveSome(w, handle.fd, a, 1, waiting.short_us)
        else
            waiting.call(w, a.until, .{ .send = .{ .from = handle.fd, .to = .of(handle.fd) } }, receiveSome, .{ w, handle.fd, a, wanted, waiting.hour_us });
    } else while (wanted > 0 and kernel.isReady(handle.fd)) {
        wanted -= try receiveSome(w, handle.fd, a, wanted, waiting.hour_us);
    }
}

fn receiveSome(w: *World, fd: kernel.Fd, a: Receive, most: u8, timeout_us: i64) anyerror!u8 {
    const mark = w.scratch.end_index;
    defer w.scratch.end_index = mark;
    const messages = w.alloc(net.IncomingMessage, most);
    for (messages) |*message| {
        message.* = .init;
        message.control = std.mem.sliceAsBytes(w.alloc(usize, 8))[0..@min(64, a.control_room orelse 0)];
        @memset(message.control, 0);
    }
    // Threaded loses datagrams that come after the buffer is full, and slices past it for `trunc`.
    const is_free = a.count <= 1 and !a.trunc;
    const buffer = w.alloc(u8, if (is_free and a.room != null) a.room.? else @as(usize, most) << 16);
    const operation: Io.Operation = .{ .net_receive = .{ .socket_handle = fd, .message_buffer = messages, .data_buffer = buffer, .flags = .{ .peek = a.peek, .trunc = a.trunc } } };
    const err, const count = (try waiting.operate(w.io, operation, a.via, a.when, timeout_us)).net_receive;
    for (messages[0..count]) |message| {
        w.note("{f} with flags {x}", .{ Digest.of(message.data), @as(u8, @bitCast(message.flags)) });
        if (message.control.len > 0) w.note("control {x}", .{message.control});
        for (&w.handles) |*slot| if (slot.*) |*other| {
            if (other.kind == .datagram and message.from.eql(&try sockets.addressOf(other))) w.note("from handle {d}", .{w.positionOf(other)});
        };
    }
    if (err) |failure| return failure;
    return if (count == 0) error.NoProgress else @intCast(count);
}
