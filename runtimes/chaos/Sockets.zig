//! Finds out whether the other end of a descriptor is in this process. It lists the process's IP sockets when it
//! first needs them after `forget`.

const std = @import("std");
const linux = std.os.linux;
const descriptors = @import("descriptors.zig");
const Ports = descriptors.Ports;
const Sockets = @This();

by_ports: std.AutoArrayHashMapUnmanaged(Ports, linux.fd_t) = .empty,
is_listed: bool = false,
/// The descriptors that `isClosedCircuit` has found so. Whatever may change one of them clears this.
closed_circuits: [256]bool = @splat(false),

const gpa = std.heap.page_allocator;
/// Inside the scheduler, its calls go straight to the kernel.
const plain = std.Io.Threaded.global_single_threaded;

pub fn deinit(sockets: *Sockets) void {
    sockets.by_ports.deinit(gpa);
}

pub fn forget(sockets: *Sockets) *Sockets {
    sockets.is_listed = false;
    return sockets;
}

fn list(sockets: *Sockets) *std.AutoArrayHashMapUnmanaged(Ports, linux.fd_t) {
    if (sockets.is_listed) return &sockets.by_ports;
    sockets.is_listed = true;
    sockets.by_ports.clearRetainingCapacity();
    const io = plain.io();
    const dir = std.Io.Dir.openDirAbsolute(io, "/proc/self/fd", .{ .iterate = true }) catch return &sockets.by_ports;
    defer dir.close(io);
    var entries = dir.iterateAssumeFirstIteration();
    while (entries.next(io) catch null) |entry| {
        const fd = std.fmt.parseInt(linux.fd_t, entry.name, 10) catch continue;
        sockets.by_ports.put(gpa, Ports.of(fd) orelse continue, fd) catch {};
    }
    return &sockets.by_ports;
}

/// Whether a socket of this process listens on `port`, or is bound to it.
pub fn hasPort(sockets: *Sockets, port: u16) bool {
    for (sockets.list().keys()) |ports| if (ports.own == port) return true;
    return false;
}

pub fn peerOf(sockets: *Sockets, ports: Ports) ?linux.fd_t {
    return sockets.list().get(.{ .own = ports.peer, .peer = ports.own });
}

/// Whether only this process can make `fd` ready, given that it has no children.
pub fn isClosedCircuit(sockets: *Sockets, fd: linux.fd_t, has_contacts: bool) bool {
    const index = std.math.cast(usize, fd) orelse return true;
    if (index >= sockets.closed_circuits.len or has_contacts) return sockets.examine(fd, has_contacts);
    if (!sockets.closed_circuits[index]) sockets.closed_circuits[index] = sockets.examine(fd, false);
    return sockets.closed_circuits[index];
}

fn examine(sockets: *Sockets, fd: linux.fd_t, has_contacts: bool) bool {
    const kind = descriptors.kindOf(fd);
    if (kind == .pipe) return fd > 2 and !has_contacts;
    if (kind != .stream and kind != .datagrams) return sockets.isOwnEvent(fd, has_contacts);
    // The kernel's timers try it again, and give it up.
    if (descriptors.isConnecting(fd)) return false;
    const is_passive = kind == .datagrams or descriptors.isListening(fd);
    const ports = Ports.of(fd) orelse return if (is_passive) !has_contacts else descriptors.hasPeerHere(fd);
    return if (ports.peer == 0) is_passive and !has_contacts else sockets.hasPort(ports.peer);
}

/// An eventfd is the process's own, and an epoll instance is what its members are.
fn isOwnEvent(sockets: *Sockets, fd: linux.fd_t, has_contacts: bool) bool {
    var path: [40]u8 = undefined;
    const opened =
        linux.open(std.fmt.bufPrintSentinel(&path, "/proc/self/fdinfo/{d}", .{fd}, 0) catch unreachable, .{}, 0);
    if (linux.errno(opened) != .SUCCESS) return false;
    defer _ = linux.close(@intCast(opened));
    const file: std.Io.File = .{ .handle = @intCast(opened), .flags = .{ .nonblocking = false } };
    var buffer: [1024]u8 = undefined;
    var info = file.readerStreaming(plain.io(), &buffer);
    while (info.interface.takeDelimiter('\n') catch return false) |line| {
        var words = std.mem.tokenizeScalar(u8, line, ' ');
        const key = words.next() orelse continue;
        if (std.mem.eql(u8, key, "eventfd-count:")) return true;
        if (!std.mem.eql(u8, key, "tfd:")) continue;
        const member = std.fmt.parseInt(linux.fd_t, words.next() orelse "", 10) catch return false;
        if (!sockets.isClosedCircuit(member, has_contacts)) return false;
    }
    return isEpoll(fd);
}

pub const Backlog = enum {
    none,
    /// Its reader has bytes to take first.
    held,
    /// Its reader has taken all, so the kernel is about to send more.
    due,
};

/// Bytes that were written to a connection within this process, and that the kernel has yet to send.
pub fn backlog(sockets: *Sockets) Backlog {
    var found: Backlog = .none;
    const listed = sockets.list();
    for (listed.keys(), listed.values()) |ports, socket| if (ports.peer != 0 and descriptors.unsent(socket) > 0) {
        if (sockets.peerOf(ports)) |reader| if (!descriptors.isReady(reader, linux.POLL.IN)) return .due;
        found = .held;
    };
    return found;
}

fn isEpoll(fd: linux.fd_t) bool {
    var path: [40]u8 = undefined;
    var target: [32]u8 = undefined;
    const link = std.fmt.bufPrintSentinel(&path, "/proc/self/fd/{d}", .{fd}, 0) catch unreachable;
    const len = linux.readlink(link, &target, target.len);
    return linux.errno(len) == .SUCCESS and std.mem.eql(u8, target[0..len], "anon_inode:[eventpoll]");
}
