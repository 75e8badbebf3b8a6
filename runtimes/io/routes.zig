//! Finds the cheapest way to read or write a descriptor that cannot leave the thread waiting for
//! another party, and takes it if that is here and now.
//!
//! The kernel is first asked not to wait (`RWF_NOWAIT`). That settles most pipes, sockets and
//! cached reads in one call. The descriptor's flags are never changed, since other processes may
//! share it.

const std = @import("std");
const linux = std.os.linux;
const clock = @import("loop").clock;
const descriptors = @import("loop").descriptors;
const blocking = @import("blocking.zig");
const kernel = @import("kernel.zig");
const vectors = @import("vectors.zig");

pub const Route = union(enum) {
    /// Done: what the system call returned.
    returned: usize,
    unready,
    /// Has to wait for storage, which no poll announces.
    disk,
    /// Polls as ready, but cannot be asked not to block, as a serial line cannot.
    device,
};

/// In place of an offset: the file's own position.
pub const streaming = -1;

/// A transfer to or from the page cache takes some tens of microseconds up to this size.
pub const brief_bytes_max = 256 * 1024;

/// Files on storage that refused `RWF_NOWAIT`, as ext4 does for writes and tmpfs for everything.
/// An entry saves asking again, and is only a hint, so monotonic. One for each direction.
var refusers: [2][256]std.atomic.Value(u64) = @splat(@splat(.init(0)));

/// `buffers` are `iovec`s for a read, and `iovec_const`s for a write.
pub fn take(caller: anytype, fd: linux.fd_t, buffers: anytype, offset: i64) Route {
    const writes = comptime isWrite(@TypeOf(buffers));
    const hint = &refusers[@intFromBool(writes)][@as(u32, @bitCast(fd)) % refusers[0].len];
    const key = 1 << 48 | @as(u64, descriptors.generation(fd)) << 32 | @as(u32, @bitCast(fd));
    // The number may have gone to a pipe behind our back. That takes no offset, and has no position.
    if (hint.load(.monotonic) == key and (offset != streaming or hasPosition(fd))) return throughCache(caller, fd, buffers, offset);

    // Direct I/O waits for the disk even when told not to wait.
    const may_wait = blocking.runsInPlace(caller, .likely);
    if (!may_wait and flagsOf(fd).DIRECT and Status.of(fd).isStorage()) return .disk;
    const returned = transferAtOnce(fd, buffers, offset);
    const refused = switch (linux.errno(returned)) {
        .SUCCESS => if (writes or !endsEarly(fd, buffers, offset, returned)) return .{ .returned = returned } else false,
        .AGAIN, .INTR => false,
        // INVAL is how older kernels refuse the flag for a buffered write.
        .OPNOTSUPP, .INVAL, .NOSYS => true,
        else => return .{ .returned = returned },
    };
    const status: Status = .of(fd);
    if (!status.isStorage()) return if (refused) onDevice(fd, status, buffers, offset) else .unready;
    if (!writes and !refused) return if (may_wait) .{ .returned = transfer(fd, buffers, offset) } else .disk;
    if (!writes and status.size == 0) {
        // Some of the kernel's own files, such as /proc/kmsg, are streams.
        if (!kernel.isReady(.{ .fd = fd, .direction = .read })) return .device;
    } else if (refused and !(may_wait and flagsOf(fd).DIRECT)) hint.store(key, .monotonic);
    return throughCache(caller, fd, buffers, offset);
}

fn throughCache(caller: anytype, fd: linux.fd_t, buffers: anytype, offset: i64) Route {
    const wait: blocking.Wait = if (vectors.lengthOf(buffers) <= brief_bytes_max) .seldom else .likely;
    if (!blocking.runsInPlace(caller, wait)) return .disk;
    const start_ns = clock.nowNs();
    defer if (blocking.gaugeFor(caller, wait)) |gauge| gauge.note(start_ns);
    return .{ .returned = transfer(fd, buffers, offset) };
}

fn onDevice(fd: linux.fd_t, status: Status, buffers: anytype, offset: i64) Route {
    const writes = comptime isWrite(@TypeOf(buffers));
    const flags = flagsOf(fd);
    // Opening it again must not give access that the descriptor lacks.
    const is_refused = flags.ACCMODE == (if (writes) .RDONLY else .WRONLY);
    if (flags.NONBLOCK or is_refused) return outcomeOf(transfer(fd, buffers, offset));
    if (status.kind == linux.S.IFIFO or status.is_pseudoterminal) {
        // Opening it again gives it flags that nobody shares.
        var buffer: [32]u8 = undefined;
        const path = std.fmt.bufPrintSentinel(&buffer, "/proc/self/fd/{d}", .{fd}, 0) catch unreachable;
        const own = linux.open(path, .{ .ACCMODE = if (writes) .WRONLY else .RDONLY, .NONBLOCK = true, .NOCTTY = true, .CLOEXEC = true }, 0);
        if (linux.errno(own) == .SUCCESS) {
            defer _ = linux.close(@intCast(own));
            if (!flags.DIRECT) return outcomeOf(transfer(@intCast(own), buffers, offset));
        }
    }
    return if (kernel.isReady(.{ .fd = fd, .direction = if (writes) .write else .read })) .device else .unready;
}

fn outcomeOf(returned: usize) Route {
    return if (linux.errno(returned) == .AGAIN or linux.errno(returned) == .INTR) .unready else .{ .returned = returned };
}

/// A read that must not wait stops at the first page that is not cached, and in Linux 5.9 and 5.10
/// it can give 0 there. A positional one can be repeated, and so is never left short.
fn endsEarly(fd: linux.fd_t, buffers: anytype, offset: i64, len: usize) bool {
    if (offset == streaming) return len == 0 and hasFalseEnds() and Status.of(fd).isStorage();
    const end = @as(u64, @intCast(offset)) + len;
    if (len == vectors.lengthOf(buffers) or (if (len == 0) !hasFalseEnds() else end % std.heap.page_size_min != 0)) return false;
    return end < Status.of(fd).size;
}

fn hasFalseEnds() bool {
    const Known = struct {
        // Monotonic: every thread finds the same.
        var answer: std.atomic.Value(enum(u8) { unknown, no, yes }) = .init(.unknown);
    };
    if (Known.answer.load(.monotonic) == .unknown) {
        const release = std.posix.uname().release;
        Known.answer.store(if (std.mem.startsWith(u8, &release, "5.9.") or std.mem.startsWith(u8, &release, "5.10.")) .yes else .no, .monotonic);
    }
    return Known.answer.load(.monotonic) == .yes;
}

inline fn transferAtOnce(fd: linux.fd_t, buffers: anytype, offset: i64) usize {
    const call = if (comptime isWrite(@TypeOf(buffers))) linux.pwritev2 else linux.preadv2;
    return call(fd, buffers.ptr, buffers.len, offset, linux.RWF.NOWAIT);
}

/// With the older calls, because some emulators and sandboxes lack `preadv2` and `pwritev2`.
inline fn transfer(fd: linux.fd_t, buffers: anytype, offset: i64) usize {
    const writes = comptime isWrite(@TypeOf(buffers));
    while (true) {
        const returned = if (offset == streaming)
            (if (writes) linux.writev else linux.readv)(fd, buffers.ptr, buffers.len)
        else
            (if (writes) linux.pwritev else linux.preadv)(fd, buffers.ptr, buffers.len, offset);
        if (linux.errno(returned) != .INTR) return returned;
    }
}

fn isWrite(comptime Buffers: type) bool {
    return std.meta.Child(Buffers) == std.posix.iovec_const;
}

/// Devices that accept a seek and ignore it stay at 0.
fn hasPosition(fd: linux.fd_t) bool {
    return @as(isize, @bitCast(linux.lseek(fd, 0, linux.SEEK.CUR))) > 0;
}

/// Cheaper than `Status.of`.
pub fn isPipe(fd: linux.fd_t) bool {
    const get_pipe_size = 1032;
    return linux.errno(linux.fcntl(fd, get_pipe_size, 0)) == .SUCCESS;
}

/// All false for a bad descriptor, whose error the transfer then reports.
pub fn flagsOf(fd: linux.fd_t) linux.O {
    const flags = linux.fcntl(fd, linux.F.GETFL, 0);
    return if (linux.errno(flags) == .SUCCESS) @bitCast(@as(u32, @truncate(flags))) else .{};
}

/// What the kernel knows without asking a server. Where it does not tell, an empty regular file.
pub const Status = struct {
    kind: u32,
    size: u64,
    /// The end that a program has. Opening the other end again would make a new terminal.
    is_pseudoterminal: bool = false,

    const pseudoterminal_major = 136;

    pub fn of(fd: linux.fd_t) Status {
        return at(fd, "");
    }

    pub fn at(dir: linux.fd_t, path: [*:0]const u8) Status {
        var status: linux.Statx = undefined;
        const flags = linux.AT.EMPTY_PATH | linux.AT.STATX_DONT_SYNC;
        if (linux.statx(dir, path, flags, .{ .TYPE = true, .SIZE = true }, &status) != 0) return .{ .kind = linux.S.IFREG, .size = 0 };
        const kind = status.mode & linux.S.IFMT;
        return .{ .kind = kind, .size = status.size, .is_pseudoterminal = kind == linux.S.IFCHR and status.rdev_major == pseudoterminal_major };
    }

    pub fn isStorage(status: Status) bool {
        return status.kind == linux.S.IFREG or status.kind == linux.S.IFDIR or status.kind == linux.S.IFBLK;
    }
};
