//! Asks and tells Linux directly. This is a second opinion that owes nothing to any `Io`, and it
//! works in a task whose cancel request is pending.

const std = @import("std");
const linux = std.os.linux;

pub const Fd = linux.fd_t;

/// Makes a system call again if a signal interrupts it. Null means that it failed.
pub fn call(comptime function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) ?usize {
    while (true) {
        const result = @call(.auto, function, arguments);
        switch (linux.errno(result)) {
            .SUCCESS => return result,
            .INTR => {},
            else => return null,
        }
    }
}

pub fn open(dir: Fd, path: []const u8, flags: linux.O) ?Fd {
    const name = std.posix.toPosixPath(path[0 .. std.mem.findScalar(u8, path, 0) orelse path.len]) catch return null;
    return @intCast(call(linux.openat, .{ dir, &name, flags, 0o666 }) orelse return null);
}

pub fn close(fd: Fd) void {
    _ = linux.close(fd);
}

pub fn pipe() error{ProcessFdQuotaExceeded}![2]Fd {
    var ends: [2]Fd = undefined;
    _ = call(linux.pipe2, .{ &ends, .{ .CLOEXEC = true } }) orelse return error.ProcessFdQuotaExceeded;
    return ends;
}

pub fn read(fd: Fd, buffer: []u8) []u8 {
    return buffer[0 .. call(linux.read, .{ fd, buffer.ptr, buffer.len }) orelse 0];
}

pub fn write(fd: Fd, bytes: []const u8) void {
    _ = call(linux.write, .{ fd, bytes.ptr, bytes.len });
}

pub fn readFile(dir: Fd, path: []const u8, buffer: []u8) []u8 {
    const fd = open(dir, path, .{}) orelse return &.{};
    defer close(fd);
    return read(fd, buffer);
}

pub fn stat(fd: Fd) linux.Statx {
    var result = std.mem.zeroes(linux.Statx);
    _ = call(linux.statx, .{ fd, "", linux.AT.EMPTY_PATH, .BASIC_STATS, &result });
    return result;
}

pub fn statPath(dir: Fd, path: []const u8, follow: bool) ?linux.Statx {
    const name = std.posix.toPosixPath(path[0 .. std.mem.findScalar(u8, path, 0) orelse path.len]) catch return null;
    var result: linux.Statx = undefined;
    _ = call(linux.statx, .{ dir, &name, if (follow) 0 else linux.AT.SYMLINK_NOFOLLOW, .BASIC_STATS, &result }) orelse return null;
    return result;
}

pub fn position(fd: Fd) ?usize {
    return call(linux.lseek, .{ fd, 0, linux.SEEK.CUR });
}

/// The peer will send no more.
pub const poll_ended = 0x2000;

/// Which of `wanted` hold within `ms`, with errors and hang-ups.
pub fn poll(fd: Fd, wanted: i16, ms: i32) i16 {
    var one: [1]linux.pollfd = .{.{ .fd = fd, .events = wanted, .revents = 0 }};
    _ = call(linux.poll, .{ &one, 1, ms });
    return one[0].revents;
}

/// Whether a read or an accept would return at once.
pub fn isReady(fd: Fd) bool {
    return poll(fd, linux.POLL.IN, 0) != 0;
}

/// The bytes that wait in a pipe or a stream, or the size of the next datagram.
pub fn unread(fd: Fd) usize {
    var count: u32 = 0;
    _ = linux.ioctl(fd, linux.T.FIONREAD, @intFromPtr(&count));
    return count;
}

pub fn option(comptime T: type, fd: Fd, level: i32, name: u32) T {
    var value = std.mem.zeroes(T);
    var len: linux.socklen_t = @sizeOf(T);
    _ = linux.getsockopt(fd, level, name, std.mem.asBytes(&value), &len);
    return value;
}

pub fn enable(fd: Fd, level: i32, name: u32) void {
    _ = linux.setsockopt(fd, level, name, std.mem.asBytes(&@as(i32, 1)), @sizeOf(i32));
}

/// Where a socket is bound.
pub const Address = struct {
    storage: linux.sockaddr.storage,
    len: linux.socklen_t,

    pub fn of(fd: Fd) Address {
        var address: Address = .{ .storage = std.mem.zeroes(linux.sockaddr.storage), .len = @sizeOf(linux.sockaddr.storage) };
        _ = linux.getsockname(fd, @ptrCast(&address.storage), &address.len);
        return address;
    }

    /// Always on loopback, whatever address the runtime bound. Null for a Unix socket.
    pub fn loopback(address: Address) ?std.Io.net.IpAddress {
        const port = std.mem.readInt(u16, std.mem.asBytes(&address.storage)[2..4], .big);
        return switch (address.storage.family) {
            linux.AF.INET => .{ .ip4 = .loopback(port) },
            linux.AF.INET6 => .{ .ip6 = .loopback(port) },
            else => null,
        };
    }
};

/// Connects, writes, and closes.
pub fn visit(address: Address, bytes: []const u8) void {
    const fd: Fd = @intCast(call(linux.socket, .{ address.storage.family, linux.SOCK.STREAM, 0 }) orelse return);
    defer close(fd);
    _ = linux.connect(fd, &address.storage, address.len);
    write(fd, bytes);
}

pub fn now(clock: std.Io.Clock) i96 {
    var time: linux.timespec = undefined;
    _ = linux.clock_gettime(switch (clock) {
        .real => .REALTIME,
        .awake => .MONOTONIC,
        .boot => .BOOTTIME,
        .cpu_process => .PROCESS_CPUTIME_ID,
        .cpu_thread => .THREAD_CPUTIME_ID,
    }, &time);
    return nanoseconds(time);
}

pub fn nanoseconds(time: anytype) i96 {
    return @as(i96, time.sec) * std.time.ns_per_s + time.nsec;
}

pub fn pause(us: u32) void {
    var left: linux.timespec = .{ .sec = us / std.time.us_per_s, .nsec = us % std.time.us_per_s * std.time.ns_per_us };
    _ = call(linux.nanosleep, .{ &left, &left });
}

/// The names in a directory, without `.` and `..`.
pub const Names = struct {
    fd: Fd,
    buffer: [2048]u8 align(@alignOf(linux.dirent64)) = undefined,
    at: usize = 0,
    end: usize = 0,

    pub fn next(names: *Names) ?[:0]const u8 {
        while (true) {
            if (names.at == names.end) {
                names.at = 0;
                names.end = call(linux.getdents64, .{ names.fd, &names.buffer, names.buffer.len }) orelse 0;
                if (names.end == 0) return null;
            }
            const entry: *const linux.dirent64 = @ptrCast(@alignCast(&names.buffer[names.at]));
            const name = std.mem.span(@as([*:0]const u8, @ptrCast(&names.buffer[names.at + @offsetOf(linux.dirent64, "name")])));
            names.at += entry.reclen;
            if (!std.mem.eql(u8, name, ".") and !std.mem.eql(u8, name, "..")) return name;
        }
    }
};

/// Drops all others, for the calling thread and those that it starts.
pub fn keepCapabilities(mask: u32) void {
    var version_3_this_thread = [2]u32{ 0x20080522, 0 };
    var sets: [6]u32 = @splat(0);
    _ = linux.syscall2(.capget, @intFromPtr(&version_3_this_thread), @intFromPtr(&sets));
    sets = .{ sets[0] & mask, sets[1] & mask, 0, 0, 0, 0 };
    _ = linux.syscall2(.capset, @intFromPtr(&version_3_this_thread), @intFromPtr(&sets));
}
