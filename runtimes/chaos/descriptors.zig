//! Asks the kernel what a descriptor is, and whether its other end is in this process. It keeps no table,
//! because a C library may open and close descriptors unseen.

const std = @import("std");
const linux = std.os.linux;
const Address = std.Io.Threaded.PosixAddress;
const Scheduler = @import("Scheduler.zig");
const Task = @import("Task.zig");

pub const Kind = enum { file, pipe, stream, datagrams, other };

pub fn kindOf(fd: linux.fd_t) Kind {
    var status: linux.Statx = undefined;
    if (linux.statx(fd, "", linux.AT.EMPTY_PATH | linux.AT.STATX_DONT_SYNC, .{ .TYPE = true }, &status) != 0) return .file;
    return switch (status.mode & linux.S.IFMT) {
        linux.S.IFREG, linux.S.IFDIR, linux.S.IFBLK => .file,
        linux.S.IFIFO => .pipe,
        linux.S.IFSOCK => if (isStream(fd)) .stream else .datagrams,
        else => .other,
    };
}

pub fn length(fd: linux.fd_t) u64 {
    var status: linux.Statx = undefined;
    return if (linux.statx(fd, "", linux.AT.EMPTY_PATH | linux.AT.STATX_DONT_SYNC, .{ .SIZE = true }, &status) == 0) status.size else 0;
}

pub fn isStream(socket: linux.fd_t) bool {
    return option(socket, linux.SO.TYPE) == linux.SOCK.STREAM;
}

pub fn isListening(socket: linux.fd_t) bool {
    return option(socket, linux.SO.ACCEPTCONN) == 1;
}

/// `SO_RCVTIMEO`, in nanoseconds.
pub fn receiveTimeout(socket: linux.fd_t) ?u64 {
    var time: linux.timeval = .{ .sec = 0, .usec = 0 };
    var len: linux.socklen_t = @sizeOf(linux.timeval);
    _ = linux.getsockopt(socket, linux.SOL.SOCKET, linux.SO.RCVTIMEO, std.mem.asBytes(&time), &len);
    const ns = std.math.lossyCast(u64, time.sec) *| std.time.ns_per_s +| std.math.lossyCast(u64, time.usec) * std.time.ns_per_us;
    return if (ns == 0) null else ns;
}

/// Of a Unix socket.
pub fn hasPeerHere(socket: linux.fd_t) bool {
    return option(socket, linux.SO.PEERCRED) == linux.getpid();
}

pub fn isPipeAt(dir: linux.fd_t, path: []const u8) bool {
    var status: linux.Statx = undefined;
    if (std.mem.findScalar(u8, path, 0) != null) return false;
    const terminated = std.posix.toPosixPath(path) catch return false;
    if (linux.statx(dir, &terminated, linux.AT.STATX_DONT_SYNC, .{ .TYPE = true }, &status) != 0) return false;
    return status.mode & linux.S.IFMT == linux.S.IFIFO;
}

/// Of an option that is longer, the first word.
fn option(socket: linux.fd_t, name: u32) ?i32 {
    var value: i32 = 0;
    var len: linux.socklen_t = @sizeOf(i32);
    return if (linux.getsockopt(socket, linux.SOL.SOCKET, name, std.mem.asBytes(&value), &len) == 0) value else null;
}

pub fn flagsOf(fd: linux.fd_t) linux.O {
    const flags = linux.fcntl(fd, linux.F.GETFL, 0);
    return @bitCast(@as(u32, if (linux.errno(flags) == .SUCCESS) @intCast(flags) else 0));
}

pub fn makeBlocking(fd: linux.fd_t) void {
    var flags = flagsOf(fd);
    flags.NONBLOCK = false;
    _ = linux.fcntl(fd, linux.F.SETFL, @as(u32, @bitCast(flags)));
}

/// How many bytes a read could give now.
pub fn readable(fd: linux.fd_t) usize {
    return count(fd, linux.T.FIONREAD);
}

fn unsent(socket: linux.fd_t) usize {
    const siocoutqnsd = 0x894b;
    return count(socket, siocoutqnsd);
}

fn count(fd: linux.fd_t, request: u32) usize {
    var bytes: c_int = 0;
    _ = linux.ioctl(fd, request, @intFromPtr(&bytes));
    return @max(0, bytes);
}

/// `POLLRDHUP`.
pub const peer_has_shut = 0x2000;

pub fn isReady(fd: linux.fd_t, events: i16) bool {
    var polled: [1]linux.pollfd = .{.{ .fd = fd, .events = events, .revents = 0 }};
    return fd < 0 or linux.poll(&polled, 1, 0) != 0;
}

/// The ports of an IP socket. `peer` is 0 if it is not connected.
pub const Ports = struct {
    own: u16,
    peer: u16,

    pub fn of(socket: linux.fd_t) ?Ports {
        return .{ .own = port(linux.getsockname, socket) orelse return null, .peer = port(linux.getpeername, socket) orelse 0 };
    }

    fn port(comptime ask: anytype, socket: linux.fd_t) ?u16 {
        var address: Address = undefined;
        var len: linux.socklen_t = @sizeOf(Address);
        if (ask(socket, &address.any, &len) != 0) return null;
        if (address.any.family != linux.AF.INET and address.any.family != linux.AF.INET6) return null;
        return std.Io.Threaded.addressFromPosix(&address).getPort();
    }
};

/// This process's IP sockets, listed when first needed after `forget`.
pub const Sockets = struct {
    by_ports: std.AutoArrayHashMapUnmanaged(Ports, linux.fd_t) = .empty,
    is_listed: bool = false,
    /// The descriptors that `isClosedCircuit` has found so. Whatever may change one of them clears this.
    closed_circuits: [256]bool = @splat(false),

    const gpa = std.heap.page_allocator;
    /// The list ends after so many numbers in a row that are not open.
    const gap_max = 32;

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
        var first: linux.fd_t = 0;
        while (true) : (first += gap_max) {
            var polled: [gap_max]linux.pollfd = undefined;
            for (&polled, 0..) |*each, index| each.* = .{ .fd = first + @as(linux.fd_t, @intCast(index)), .events = 0, .revents = 0 };
            _ = linux.poll(&polled, polled.len, 0);
            var is_gap = true;
            for (polled) |each| if (each.revents & linux.POLL.NVAL == 0) {
                is_gap = false;
                sockets.by_ports.put(gpa, Ports.of(each.fd) orelse continue, each.fd) catch {};
            };
            if (is_gap) return &sockets.by_ports;
        }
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
        const kind = kindOf(fd);
        if (kind == .pipe) return fd > 2 and !has_contacts;
        if (kind != .stream and kind != .datagrams) return sockets.isOwnEvent(fd, has_contacts);
        const is_passive = kind == .datagrams or isListening(fd);
        const ports = Ports.of(fd) orelse return if (is_passive) !has_contacts else hasPeerHere(fd);
        return if (ports.peer == 0) is_passive and !has_contacts else sockets.hasPort(ports.peer);
    }

    /// An eventfd is the process's own, and an epoll instance is what its members are.
    fn isOwnEvent(sockets: *Sockets, fd: linux.fd_t, has_contacts: bool) bool {
        var path: [40]u8 = undefined;
        const opened = linux.open(std.fmt.bufPrintSentinel(&path, "/proc/self/fdinfo/{d}", .{fd}, 0) catch unreachable, .{}, 0);
        if (linux.errno(opened) != .SUCCESS) return false;
        defer _ = linux.close(@intCast(opened));
        const file: std.Io.File = .{ .handle = @intCast(opened), .flags = .{ .nonblocking = false } };
        var buffer: [1024]u8 = undefined;
        var info = file.readerStreaming(std.Io.Threaded.global_single_threaded.io(), &buffer);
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
        for (sockets.list().keys(), sockets.list().values()) |ports, socket| if (ports.peer != 0 and unsent(socket) > 0) {
            if (sockets.peerOf(ports)) |reader| if (!isReady(reader, linux.POLL.IN)) return .due;
            found = .held;
        };
        return found;
    }
};

fn isEpoll(fd: linux.fd_t) bool {
    var path: [40]u8 = undefined;
    var target: [32]u8 = undefined;
    const len = linux.readlink(std.fmt.bufPrintSentinel(&path, "/proc/self/fd/{d}", .{fd}, 0) catch unreachable, &target, target.len);
    return linux.errno(len) == .SUCCESS and std.mem.eql(u8, target[0..len], "anon_inode:[eventpoll]");
}

/// As with blocking calls, a close does not end the waits of other tasks: they go on with a copy of the descriptor.
pub fn keepForWaiters(s: *Scheduler, closer: *const Task, fd: linux.fd_t) void {
    s.sockets.closed_circuits = @splat(false);
    var tasks = s.everyTask();
    while (tasks.next()) |task| if (task != closer) for (task.held) |*each| if (each.fd == fd) {
        const copy = linux.fcntl(fd, linux.F.DUPFD_CLOEXEC, 0);
        each.fd = if (linux.errno(copy) == .SUCCESS) @intCast(copy) else std.math.maxInt(linux.fd_t);
    };
}
