//! Sequential calls that make and end connections.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const linux = std.os.linux;
const World = @import("World.zig");
const kernel = @import("kernel.zig");
const sockets = @import("sockets.zig");
const waiting = @import("waiting.zig");

pub fn listen(w: *World, a: struct { family: sockets.Family = .ip4, same_as: ?u8 = null, kernel_backlog: u31 = 128, reuse_address: bool = false }) !void {
    const address = try sockets.local(w, a.family, a.same_as, &.{.listener});
    var server = try address.listen(w.io, .{ .kernel_backlog = a.kernel_backlog, .reuse_address = a.reuse_address });
    // The kernel would deal connections out between the two at random.
    if (a.same_as != null) return server.deinit(w.io);
    sockets.keep(w, server.socket, .listener).backlog = a.kernel_backlog;
}

pub fn listenUnix(w: *World, a: struct { path: []const u8 = "c", abstract: bool = false, longest: bool = false, kernel_backlog: u31 = 128 }) !void {
    const address = try unixAddress(w, if (a.longest) w.letters[0..net.UnixAddress.max_len] else a.path, a.abstract);
    const listener = sockets.keep(w, (try address.listen(w.io, .{ .kernel_backlog = a.kernel_backlog })).socket, .listener);
    listener.backlog = a.kernel_backlog;
    listener.name = nameOf(address);
}

fn unixAddress(w: *World, path: []const u8, abstract: bool) !net.UnixAddress {
    // An empty path would be an abstract name too, which other programs may have.
    if (path.len == 0 or std.mem.findScalar(u8, path, 0) != null) return error.Skipped;
    return .init(if (abstract) w.print("\x00{s}/{s}", .{ Io.Dir.path.basename(w.root_path), path }) else w.path(path));
}

fn nameOf(address: net.UnixAddress) u64 {
    if (address.isAbstract()) return std.hash.Wyhash.hash(0, address.path);
    return (kernel.statPath(linux.AT.FDCWD, address.path, true) orelse return 1).ino;
}

pub fn connect(w: *World, a: struct { handle: u8 = 0, name_protocol: bool = false }) !void {
    const target = try w.pick(a.handle, &.{ .listener, .port });
    const id = try admit(target);
    const stream = try (try sockets.addressOf(target)).connect(w.io, .{ .mode = .stream, .protocol = if (a.name_protocol) .tcp else null });
    if (stream.socket.address.getPort() != kernel.Address.of(stream.socket.handle).loopback().?.getPort()) w.note("wrong address", .{});
    enqueue(w, id, sockets.keep(w, stream.socket, .stream));
}

pub fn connectUnix(w: *World, a: struct { path: []const u8 = "c", abstract: bool = false, longest: bool = false }) !void {
    const address = try unixAddress(w, if (a.longest) w.letters[0..net.UnixAddress.max_len] else a.path, a.abstract);
    var id: u32 = 0;
    for (&w.handles) |*slot| if (slot.*) |*other| if (other.name == nameOf(address)) {
        id = try admit(other);
    };
    enqueue(w, id, sockets.keep(w, (try address.connect(w.io)).socket, .stream));
}

/// Skips a connect that would have to wait for room.
fn admit(target: *const World.Handle) !u32 {
    return if (target.client_count < @min(target.clients.len, @max(1, target.backlog))) target.id else error.Skipped;
}

fn enqueue(w: *World, listener_id: u32, client: *const World.Handle) void {
    const listener = w.find(listener_id) orelse return;
    listener.clients[listener.client_count] = client.id;
    listener.client_count += 1;
}

pub fn accept(w: *World, a: struct { handle: u8 = 0, until: waiting.Until = .relief }) !void {
    const listener = try w.pick(a.handle, &.{.listener});
    if (listener.client_count == 0) {
        const address: kernel.Address = .of(listener.fd);
        // A path may lead elsewhere by now.
        const until = if (address.loopback() == null) .cancel else a.until;
        _ = sockets.keep(w, try waiting.call(w, until, .{ .connect = address }, accepting, .{ w.io, listener.socket() }), .stream);
        return;
    }
    const socket = try accepting(w.io, listener.socket());
    const client_id = listener.clients[0];
    std.mem.rotate(u32, &listener.clients, 1);
    listener.client_count -= 1;
    const accepted = sockets.keep(w, socket, .stream);
    const client = w.find(client_id) orelse return;
    if (kernel.Address.of(client.fd).loopback()) |truth| if (!socket.address.eql(&truth)) w.note("wrong peer address", .{});
    accepted.peer = client.id;
    client.peer = accepted.id;
}

fn accepting(io: Io, socket: net.Socket) anyerror!net.Socket {
    var server: net.Server = .{ .socket = socket, .options = {} };
    return (try server.accept(io)).socket;
}

/// Both ends of a new connection. Most programs need one.
pub fn connection(w: *World, a: struct { over: enum { ip4, unix, ip6 } = .ip4 }) !void {
    const unix = try unixAddress(w, "connection", true);
    const ip = try sockets.local(w, if (a.over == .ip6) .ip6 else .ip4, null, &.{});
    var server = if (a.over == .unix) try unix.listen(w.io, .{}) else try ip.listen(w.io, .{});
    defer server.deinit(w.io);
    const own = kernel.Address.of(server.socket.handle).loopback();
    const client = sockets.keep(w, (if (own) |address| try address.connect(w.io, .{ .mode = .stream }) else try unix.connect(w.io)).socket, .stream);
    const accepted = sockets.keep(w, (try server.accept(w.io)).socket, .stream);
    accepted.peer = client.id;
    client.peer = accepted.id;
}

pub fn shutdown(w: *World, a: struct { handle: u8 = 0, how: net.ShutdownHow = .send }) !void {
    const stream: net.Stream = .{ .socket = (try w.pick(a.handle, &.{.stream})).socket() };
    try stream.shutdown(w.io, a.how);
}
