//! A FUSE file system at `./slow`, on which a file's name says which request waits, and how:
//! `slow/REQUEST-WAIT-ANYTHING`, such as `slow/write-held-7`. Files with other names are fast.
//!
//! Only this process and its children see the mount. The server is a child process, so it adds no
//! thread and no descriptor to the program under test, and it ends when that program does.

const std = @import("std");
const linux = std.os.linux;
const Server = @import("Server.zig");
const SlowDisk = @This();

shared: *Shared,
server: linux.pid_t,

pub const Request = enum { lookup, create, open, read, write, flush, fsync, any };

pub const Wait = enum {
    /// Until `release`, or until a signal interrupts the caller.
    held,
    /// Until `release`, whatever signals come.
    hung,
    /// For 20 ms, or until a signal.
    slow,
    /// For up to 3 ms, or until a signal.
    brief,
    /// The same, and counted apart: for calls that nobody cancels.
    undisturbed,
};

/// Memory that the test and the server both map. All accesses are sequentially consistent.
pub const Shared = struct {
    holding: std.atomic.Value(bool) = .init(true),
    held_count: Counter = .init(0),
    interrupts: std.EnumArray(Request, std.EnumArray(Wait, Counter)) = .initFill(.initFill(.init(0))),

    const Counter = std.atomic.Value(u32);
};

pub const file_size_max = 32 * 1024;

const mount_point = "slow";

/// Call this before the process has a second thread. Skips where FUSE or namespaces are denied.
pub fn mount() !SlowDisk {
    if (!enterNamespace()) return error.SkipZigTest;
    const opened = linux.open("/dev/fuse", .{ .ACCMODE = .RDWR, .NONBLOCK = true }, 0);
    if (linux.errno(opened) != .SUCCESS) return error.SkipZigTest;
    const device: linux.fd_t = @intCast(opened);
    // Once only the server has the device, its end fails every request that still waits.
    defer _ = linux.close(device);

    var buffer: [96]u8 = undefined;
    const format = "fd={d},rootmode=40000,user_id={d},group_id={d}";
    const options = try std.fmt.bufPrintSentinel(&buffer, format, .{ device, linux.geteuid(), linux.getegid() }, 0);
    _ = linux.mkdir(mount_point, 0o700);
    errdefer _ = linux.rmdir(mount_point);
    const mount_flags = linux.MS.NOSUID | linux.MS.NODEV;
    if (linux.mount("slow", mount_point, "fuse", mount_flags, @intFromPtr(options.ptr)) != 0) return error.SkipZigTest;

    const map_flags: linux.MAP = .{ .TYPE = .SHARED, .ANONYMOUS = true };
    const memory = try std.posix.mmap(null, @sizeOf(Shared), .{ .READ = true, .WRITE = true }, map_flags, -1, 0);
    const shared: *Shared = @ptrCast(memory.ptr);
    shared.* = .{};
    const parent = linux.getpid();
    const forked = linux.fork();
    if (linux.errno(forked) != .SUCCESS) return error.ForkFailed;
    if (forked == 0) Server.run(device, shared, parent);
    return .{ .shared = shared, .server = @intCast(forked) };
}

pub fn unmount(disk: SlowDisk) void {
    _ = linux.kill(disk.server, .KILL);
    _ = linux.syscall4(.wait4, @intCast(disk.server), 0, 0, 0);
    _ = linux.umount2(mount_point, linux.MNT.DETACH);
    _ = linux.rmdir(mount_point);
}

fn enterNamespace() bool {
    if (linux.unshare(linux.CLONE.NEWNS) != 0) {
        const user = linux.geteuid();
        const group = linux.getegid();
        if (linux.unshare(linux.CLONE.NEWUSER | linux.CLONE.NEWNS) != 0) return false;
        if (!configure("/proc/self/setgroups", "deny", .{})) return false;
        if (!configure("/proc/self/uid_map", "{d} {d} 1", .{ user, user })) return false;
        if (!configure("/proc/self/gid_map", "{d} {d} 1", .{ group, group })) return false;
    }
    return linux.mount("none", "/", null, linux.MS.REC | linux.MS.PRIVATE, 0) == 0;
}

fn configure(file: [*:0]const u8, comptime format: []const u8, arguments: anytype) bool {
    var buffer: [32]u8 = undefined;
    const text = std.fmt.bufPrint(&buffer, format, arguments) catch unreachable;
    const opened = linux.open(file, .{ .ACCMODE = .WRONLY }, 0);
    if (linux.errno(opened) != .SUCCESS) return false;
    defer _ = linux.close(@intCast(opened));
    return linux.write(@intCast(opened), text.ptr, text.len) == text.len;
}

pub const PathBuffer = [48]u8;

pub fn path(buffer: *PathBuffer, request: Request, wait: Wait, number: u64) []const u8 {
    return std.fmt.bufPrint(buffer, mount_point ++ "/{t}-{t}-{x}", .{ request, wait, number }) catch unreachable;
}

/// Ends the `held` and `hung` waits, and lets later ones pass until `hold`.
pub fn release(disk: SlowDisk) void {
    disk.shared.holding.store(false, .seq_cst);
}

pub fn hold(disk: SlowDisk) void {
    disk.shared.holding.store(true, .seq_cst);
}

/// The number of requests that wait now. A request has left it by the time its call returns.
pub fn heldCount(disk: SlowDisk) u32 {
    return disk.shared.held_count.load(.seq_cst);
}

/// How often the kernel has reported a signal to the caller of a waiting request. Null matches all.
pub fn interruptCount(disk: SlowDisk, of: struct { request: ?Request = null, wait: ?Wait = null }) u32 {
    var count: u32 = 0;
    for (std.enums.values(Request)) |request| for (std.enums.values(Wait)) |wait| {
        if (request != (of.request orelse request) or wait != (of.wait orelse wait)) continue;
        count += disk.shared.interrupts.getPtr(request).getPtr(wait).load(.seq_cst);
    };
    return count;
}
