//! Finds the cheapest way to read or write a descriptor that cannot leave the thread waiting for
//! another party, and takes it if that is here and now.
//!
//! The kernel is first asked not to wait (`RWF_NOWAIT`). That settles most pipes, sockets and
//! cached reads in one call. The descriptor's flags are never changed, since other processes may
//! share it.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const descriptors = @import("loop").descriptors;
const statx = @import("loop").statx;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const kernel = @import("kernel.zig");
const Patience = @import("messages.zig").Patience;
const signals = @import("signals.zig");
const storage = @import("storage.zig");
const vectors = @import("vectors.zig");
const Wait = blocking.Wait;

pub const Route = union(enum) {
    /// Done: what the system call returned.
    returned: usize,
    unready,
    /// Has to wait for storage, which no poll announces.
    disk,
    /// The same, on a file system that a ring may not serve: on FUSE, it repeats the bytes of a short read.
    server,
    /// Polls as ready, but cannot be asked not to block, as a serial line cannot.
    device,
};

/// In place of an offset: the file's own position.
pub const streaming = -1;

/// A transfer to or from the page cache takes some tens of microseconds up to this size.
pub const brief_bytes_max = 256 * 1024;

/// What the last transfer found out about a descriptor, which saves asking again.
const Hint = packed struct(u64) {
    fd: linux.fd_t,
    generation: u16,
    /// It has been found not to be on a file server.
    is_local: bool = false,
    kind: enum(u15) {
        unknown,
        /// Storage that refused `RWF_NOWAIT`, as ext4 does for writes and tmpfs for everything.
        refuses,
        /// A stream that is not open for direct I/O.
        buffered,
    },
};

/// One for each direction. They guard no data, so monotonic.
var hints: [2][256]std.atomic.Value(u64) = @splat(@splat(.init(0)));

/// `buffers` are `iovec`s for a read, and `iovec_const`s for a write. With `patience` to wait,
/// only a cancel needs to end the call.
pub fn take(caller: anytype, fd: linux.fd_t, buffers: anytype, offset: i64, patience: Patience) Io.Cancelable!Route {
    std.debug.assert(buffers.len != 0 and offset >= streaming);
    const writes = comptime isWrite(@TypeOf(buffers));
    const slot = &hints[@intFromBool(writes)][@as(u32, @bitCast(fd)) % hints[0].len];
    var hint: Hint = @bitCast(slot.load(.monotonic));
    const generation = descriptors.generation(fd);
    if (hint.fd != fd or hint.generation != generation)
        hint = .{ .fd = fd, .generation = generation, .kind = .unknown };
    if (writes and offset == streaming) signals.expectBrokenPipe();
    if (!hint.is_local and blocking.mustForesee(caller)) {
        if (caller.services().mounts.serves(fd) and Status.of(fd).isStorage()) {
            return .{ .returned = try transfer(caller, .party, fd, buffers, offset) };
        }
        hint.is_local = true;
        slot.store(@bitCast(hint), .monotonic);
    }
    if (hint.kind == .refuses) {
        // The number may have gone to a pipe behind our back. That takes no offset, and has no position.
        const may_block = offset != streaming or patience == .wait and blocking.isRelieved(caller) or hasPosition(fd);
        if (may_block) return throughCache(caller, fd, buffers, offset);
    }
    // Direct I/O waits for the disk even when told not to wait.
    if ((hint.kind != .buffered or offset != streaming) and !blocking.isAlone(caller)) {
        if (flagsOf(fd).DIRECT) {
            const status: Status = .of(fd);
            if (status.isStorage()) return status.slowRoute();
        }
        hint.kind = .buffered;
        slot.store(@bitCast(hint), .monotonic);
    }
    const returned = transferAtOnce(fd, buffers, offset);
    const done: Route = .{ .returned = returned };
    const refused = switch (linux.errno(returned)) {
        .SUCCESS => if (writes or !endsEarly(fd, buffers, offset, returned)) return done else false,
        .AGAIN, .INTR => false,
        // INVAL is how older kernels refuse the flag for a buffered write.
        .OPNOTSUPP, .INVAL, .NOSYS => true,
        else => return done,
    };
    const status: Status = .of(fd);
    if (!status.isStorage()) return if (refused) onDevice(fd, status, buffers, offset) else .unready;
    if (!writes and !refused) return .disk;
    if (!writes and status.size == 0) {
        // Some of the kernel's own files, such as /proc/kmsg, are streams.
        if (!kernel.isReady(.{ .fd = fd, .direction = .read })) return .device;
    } else if (flagsOf(fd).DIRECT) {
        return status.slowRoute();
    } else if (refused) {
        hint.kind = .refuses;
        slot.store(@bitCast(hint), .monotonic);
    }
    return throughCache(caller, fd, buffers, offset);
}

fn throughCache(caller: anytype, fd: linux.fd_t, buffers: anytype, offset: i64) Io.Cancelable!Route {
    const len = vectors.lengthOf(buffers);
    if (len > brief_bytes_max) return Status.of(fd).slowRoute();
    const must_know = !isWrite(@TypeOf(buffers)) and !blocking.isRelieved(caller) and !blocking.isAlone(caller);
    if (must_know and !storage.isCached(fd, offset, len)) return Status.of(fd).slowRoute();
    return .{ .returned = try transfer(caller, .seldom, fd, buffers, offset) };
}

/// The plain transfer, which may block. Returns what its system call did.
pub inline fn transfer(caller: anytype, wait: Wait, fd: linux.fd_t, buffers: anytype, offset: i64) Io.Cancelable!usize {
    return blocking.systemCall(caller, wait, transferPlainly, .{ fd, buffers, offset });
}

fn onDevice(fd: linux.fd_t, status: Status, buffers: anytype, offset: i64) Route {
    const writes = comptime isWrite(@TypeOf(buffers));
    const flags = flagsOf(fd);
    // Opening it again must not give access that the descriptor lacks.
    const is_refused = flags.ACCMODE == (if (writes) .RDONLY else .WRONLY);
    if (flags.NONBLOCK or is_refused) return outcomeOf(transferPlainly(fd, buffers, offset));
    if (status.kind == linux.S.IFIFO or status.is_pseudoterminal) {
        // Opening it again gives it flags that nobody shares.
        var buffer: [32]u8 = undefined;
        const path = std.fmt.bufPrintSentinel(&buffer, "/proc/self/fd/{d}", .{fd}, 0) catch unreachable;
        const access: std.posix.ACCMODE = if (writes) .WRONLY else .RDONLY;
        const own = linux.open(path, .{ .ACCMODE = access, .NONBLOCK = true, .NOCTTY = true, .CLOEXEC = true }, 0);
        if (linux.errno(own) == .SUCCESS) {
            defer _ = linux.close(@intCast(own));
            if (!flags.DIRECT) return outcomeOf(transferPlainly(@intCast(own), buffers, offset));
        }
    }
    return if (kernel.isReady(.{ .fd = fd, .direction = if (writes) .write else .read })) .device else .unready;
}

fn outcomeOf(returned: usize) Route {
    const code = linux.errno(returned);
    return if (code == .AGAIN or code == .INTR) .unready else .{ .returned = returned };
}

/// A read that must not wait stops at the first page that is not cached, and in Linux 5.9 and 5.10
/// it can give 0 there. A positional one can be repeated, and so is never left short.
fn endsEarly(fd: linux.fd_t, buffers: anytype, offset: i64, len: usize) bool {
    if (offset == streaming) return len == 0 and hasFalseEnds() and Status.of(fd).isStorage();
    const end = @as(u64, @intCast(offset)) + len;
    const is_suspect = if (len == 0) hasFalseEnds() else end % std.heap.page_size_min == 0;
    return len != vectors.lengthOf(buffers) and is_suspect and end < Status.of(fd).size;
}

fn hasFalseEnds() bool {
    const Known = struct {
        // Monotonic: every thread finds the same.
        var answer: std.atomic.Value(enum(u8) { unknown, no, yes }) = .init(.unknown);
    };
    if (Known.answer.load(.monotonic) == .unknown) {
        const release = std.posix.uname().release;
        const has_them = std.mem.startsWith(u8, &release, "5.9.") or std.mem.startsWith(u8, &release, "5.10.");
        Known.answer.store(if (has_them) .yes else .no, .monotonic);
    }
    return Known.answer.load(.monotonic) == .yes;
}

/// What `probeFlags` found. Monotonic: every runtime finds the same, before it makes a transfer.
var heeds_flags: std.atomic.Value(bool) = .init(true);

/// gVisor ignores the flags of a transfer on a stream, and so waits despite `RWF_NOWAIT`. It gives
/// itself away by accepting a flag that does not exist.
pub fn probeFlags() void {
    const opened = linux.eventfd(1, linux.EFD.CLOEXEC);
    if (linux.errno(opened) != .SUCCESS) return;
    defer _ = linux.close(@intCast(opened));
    var count: [8]u8 = undefined;
    const no_such_flag = 1 << 30;
    const vector = [1]std.posix.iovec{.{ .base = &count, .len = count.len }};
    const returned = linux.preadv2(@intCast(opened), &vector, 1, streaming, no_such_flag);
    if (returned == count.len) heeds_flags.store(false, .monotonic);
}

inline fn transferAtOnce(fd: linux.fd_t, buffers: anytype, offset: i64) usize {
    if (!heeds_flags.load(.monotonic)) return errors.failure(.OPNOTSUPP);
    const call = if (comptime isWrite(@TypeOf(buffers))) linux.pwritev2 else linux.preadv2;
    return call(fd, buffers.ptr, buffers.len, offset, linux.RWF.NOWAIT);
}

/// With the older calls, because some emulators and sandboxes lack `preadv2` and `pwritev2`.
/// The kernel is faster with a bare buffer.
inline fn transferPlainly(fd: linux.fd_t, buffers: anytype, offset: i64) usize {
    const writes = comptime isWrite(@TypeOf(buffers));
    if (buffers.len == 1) {
        const base, const len = .{ buffers[0].base, buffers[0].len };
        if (offset == streaming) return (if (writes) linux.write else linux.read)(fd, base, len);
        return (if (writes) linux.pwrite else linux.pread)(fd, base, len, offset);
    }
    if (offset == streaming) return (if (writes) linux.writev else linux.readv)(fd, buffers.ptr, buffers.len);
    return (if (writes) linux.pwritev else linux.preadv)(fd, buffers.ptr, buffers.len, offset);
}

pub fn isWrite(comptime Buffers: type) bool {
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
    is_deleted: bool = false,
    /// Whether its file system lies on one block device.
    has_device: bool = true,
    /// Of its file system.
    device: u64 = 0,
    inode: u64 = 0,

    const pseudoterminal_major = 136;

    pub fn of(fd: linux.fd_t) Status {
        return at(fd, "");
    }

    pub fn at(dir: linux.fd_t, path: [*:0]const u8) Status {
        var status: linux.Statx = undefined;
        const flags = linux.AT.EMPTY_PATH | linux.AT.STATX_DONT_SYNC;
        if (statx(dir, path, flags, .{ .TYPE = true, .SIZE = true, .NLINK = true, .INO = true }, &status) != 0)
            return .{ .kind = linux.S.IFREG, .size = 0 };
        const kind = status.mode & linux.S.IFMT;
        return .{
            .kind = kind,
            .size = status.size,
            .is_pseudoterminal = kind == linux.S.IFCHR and status.rdev_major == pseudoterminal_major,
            .is_deleted = status.nlink == 0,
            .has_device = status.dev_major != 0,
            .device = deviceOf(status.dev_major, status.dev_minor),
            .inode = status.ino,
        };
    }

    pub fn deviceOf(major: u32, minor: u32) u64 {
        return @as(u64, major) << 32 | minor;
    }

    fn slowRoute(status: Status) Route {
        return if (status.has_device or status.kind == linux.S.IFBLK) .disk else .server;
    }

    pub fn isStorage(status: Status) bool {
        return status.kind == linux.S.IFREG or status.kind == linux.S.IFDIR or status.kind == linux.S.IFBLK;
    }
};
