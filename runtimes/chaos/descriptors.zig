//! Asks the kernel what a descriptor is. There is no table, because a C library may open and close them unseen.

const std = @import("std");
const linux = std.os.linux;
const Address = std.Io.Threaded.PosixAddress;
const Status = @import("io").system.Status;
const Scheduler = @import("Scheduler.zig");
const Task = @import("Task.zig");

pub const Kind = enum { file, pipe, stream, datagrams, other };

pub fn kindOf(fd: linux.fd_t) Kind {
    return switch (Status.of(fd).kind) {
        linux.S.IFREG, linux.S.IFDIR, linux.S.IFBLK => .file,
        linux.S.IFIFO => .pipe,
        linux.S.IFSOCK => if (isStream(fd)) .stream else .datagrams,
        else => .other,
    };
}

pub fn isStream(socket: linux.fd_t) bool {
    return option(socket, linux.SO.TYPE) == linux.SOCK.STREAM;
}

pub fn isListening(socket: linux.fd_t) bool {
    return option(socket, linux.SO.ACCEPTCONN) == 1;
}

/// Whether a TCP socket has sent its first packet and has had no answer.
pub fn isConnecting(socket: linux.fd_t) bool {
    const syn_sent = 2;
    var state: u8 = 0;
    var len: linux.socklen_t = @sizeOf(u8);
    _ = linux.getsockopt(socket, linux.IPPROTO.TCP, linux.TCP.INFO, std.mem.asBytes(&state), &len);
    return state == syn_sent;
}

/// `SO_RCVTIMEO`, in nanoseconds.
pub fn receiveTimeout(socket: linux.fd_t) ?u64 {
    var time: linux.timeval = .{ .sec = 0, .usec = 0 };
    var len: linux.socklen_t = @sizeOf(linux.timeval);
    _ = linux.getsockopt(socket, linux.SOL.SOCKET, linux.SO.RCVTIMEO, std.mem.asBytes(&time), &len);
    const ns = std.math.lossyCast(u64, time.sec) *| std.time.ns_per_s +|
        std.math.lossyCast(u64, time.usec) * std.time.ns_per_us;
    return if (ns == 0) null else ns;
}

/// Of a Unix socket.
pub fn hasPeerHere(socket: linux.fd_t) bool {
    return option(socket, linux.SO.PEERCRED) == linux.getpid();
}

pub fn isPipeAt(dir: linux.fd_t, path: []const u8) bool {
    if (std.mem.findScalar(u8, path, 0) != null) return false;
    const terminated = std.posix.toPosixPath(path) catch return false;
    return Status.at(dir, &terminated).kind == linux.S.IFIFO;
}

/// Of an option that is longer, the first word.
fn option(socket: linux.fd_t, name: u32) ?i32 {
    var value: i32 = 0;
    var len: linux.socklen_t = @sizeOf(i32);
    return if (linux.getsockopt(socket, linux.SOL.SOCKET, name, std.mem.asBytes(&value), &len) == 0) value else null;
}

/// How many bytes a read could give now.
pub fn readable(fd: linux.fd_t) usize {
    return count(fd, linux.T.FIONREAD);
}

pub fn unsent(socket: linux.fd_t) usize {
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
        var address: Address = undefined;
        var len: linux.socklen_t = @sizeOf(Address);
        if (linux.getsockname(socket, &address.any, &len) != 0) return null;
        if (address.any.family != linux.AF.INET and address.any.family != linux.AF.INET6) return null;
        const own = std.Io.Threaded.addressFromPosix(&address).getPort();
        // Unlike `getpeername`, this still answers once both ends have shut down.
        if (linux.getsockopt(socket, linux.SOL.SOCKET, linux.SO.PEERNAME, std.mem.asBytes(&address), &len) != 0)
            return .{ .own = own, .peer = 0 };
        return .{ .own = own, .peer = std.Io.Threaded.addressFromPosix(&address).getPort() };
    }
};

/// As with blocking calls, a close does not end the waits of other tasks: they go on with a copy of the descriptor.
pub fn keepForWaiters(s: *Scheduler, closer: *const Task, fd: linux.fd_t) void {
    s.sockets.closed_circuits = @splat(false);
    var tasks = s.everyTask();
    while (tasks.next()) |task| if (task != closer) for (task.held) |*each| if (each.fd == fd) {
        const copy = linux.fcntl(fd, linux.F.DUPFD_CLOEXEC, 0);
        each.fd = if (linux.errno(copy) == .SUCCESS) @intCast(copy) else std.math.maxInt(linux.fd_t);
    };
}

/// After a wait for `original`, closes the copy that `keepForWaiters` may have put in its place.
pub fn closeCopy(held: linux.pollfd, original: linux.fd_t) void {
    if (held.fd != original) _ = linux.close(held.fd);
}
