//! One io_uring, with the buffers and files that are registered on it.

const std = @import("std");
const assert = std.debug.assert;
const linux = std.os.linux;
const Pool = @import("Pool.zig");
const Refusal = @import("features.zig").Refusal;
const Ring = @This();

uring: linux.IoUring,
/// Entries whose completions have not been taken.
in_flight: u32 = 0,
has_buffers: bool = false,
has_file_table: bool = false,

pub const Setup = struct {
    /// The most entries in flight.
    depth: u16,
    iopoll: bool = false,
    sqpoll: ?struct { idle_ms: u32, attach_to: ?linux.fd_t } = null,
    /// An eventfd that each completion signals. Without one, only the creating thread may use the ring.
    bell: ?linux.fd_t,
};

pub const InitError = error{ IoUringUnavailable, ProcessFdQuotaExceeded, SystemResources };

pub fn init(setup: Setup) InitError!Ring {
    var params = std.mem.zeroInit(linux.io_uring_params, .{});
    if (setup.iopoll) params.flags |= linux.IORING_SETUP_IOPOLL;
    if (setup.sqpoll) |sqpoll| {
        params.flags |= linux.IORING_SETUP_SQPOLL;
        params.sq_thread_idle = sqpoll.idle_ms;
        if (sqpoll.attach_to) |other| {
            params.flags |= linux.IORING_SETUP_ATTACH_WQ;
            params.wq_fd = @intCast(other);
        }
    }
    // From Linux 6.1, completions can wait until they are asked for instead of interrupting.
    const deferred = linux.IORING_SETUP_SINGLE_ISSUER | linux.IORING_SETUP_DEFER_TASKRUN;
    const may_defer = setup.sqpoll == null and setup.bell == null;
    var uring = create(setup.depth, params, if (may_defer) deferred else 0) catch try create(setup.depth, params, 0);
    errdefer uring.deinit();
    // Linux 5.12: the kernel's threads belong to this process. A sandbox may forbid the use alone.
    if (uring.features & linux.IORING_FEAT_NATIVE_WORKERS == 0) return error.IoUringUnavailable;
    if (linux.io_uring_enter(uring.fd, 0, 0, 0, null) != 0) return error.IoUringUnavailable;
    if (setup.bell) |bell| uring.register_eventfd(bell) catch return error.SystemResources;
    // Each position names its own entry for good, which saves `push` a store to a shared line.
    for (uring.sq.array, 0..) |*position, i| position.* = @intCast(i);
    return .{ .uring = uring };
}

fn create(depth: u16, base: linux.io_uring_params, more_flags: u32) InitError!linux.IoUring {
    var params = base;
    params.flags |= more_flags;
    return linux.IoUring.init_params(std.math.ceilPowerOfTwoAssert(u16, depth), &params) catch |err| switch (err) {
        error.ProcessFdQuotaExceeded => |e| e,
        error.SystemResources, error.SystemFdQuotaExceeded, error.OutOfMemory => error.SystemResources,
        else => error.IoUringUnavailable,
    };
}

pub fn deinit(ring: *Ring) void {
    assert(ring.in_flight == 0);
    // A closed ring is torn down in the background, and would count against `ulimit -l` until then.
    if (ring.has_buffers) _ = linux.io_uring_register(ring.uring.fd, .UNREGISTER_BUFFERS, null, 0);
    ring.uring.deinit();
}

pub fn hasSqpoll(ring: *const Ring) bool {
    return ring.uring.flags & linux.IORING_SETUP_SQPOLL != 0;
}

/// Does nothing if they are registered already.
pub fn registerBuffers(ring: *Ring, gpa: std.mem.Allocator, pool: *const Pool) error{OutOfMemory}!?Refusal {
    if (ring.has_buffers) return null;
    const vectors = try gpa.alloc(std.posix.iovec, pool.regionCount());
    defer gpa.free(vectors);
    for (vectors, 0..) |*vector, i| vector.* = .{ .base = pool.region(i).ptr, .len = pool.region(i).len };
    const count: u32 = @intCast(vectors.len);
    const code = linux.errno(linux.io_uring_register(ring.uring.fd, .REGISTER_BUFFERS, vectors.ptr, count));
    if (code != .SUCCESS) return if (code == .NOMEM) .memlock else .kernel;
    ring.has_buffers = true;
    return null;
}

/// The table, of `table_len` places, is made on the first call.
pub fn registerFile(
    ring: *Ring,
    gpa: std.mem.Allocator,
    table_len: usize,
    index: u16,
    handle: linux.fd_t,
) error{OutOfMemory}!?Refusal {
    assert(index < table_len);
    if (!ring.has_file_table) {
        const empty = try gpa.alloc(linux.fd_t, table_len);
        defer gpa.free(empty);
        @memset(empty, -1);
        const count: u32 = @intCast(table_len);
        const code = linux.errno(linux.io_uring_register(ring.uring.fd, .REGISTER_FILES, empty.ptr, count));
        if (code != .SUCCESS) return if (code == .MFILE) .descriptors else .kernel;
        ring.has_file_table = true;
    }
    ring.uring.register_files_update(index, &.{handle}) catch return .kernel;
    return null;
}

pub fn unregisterFile(ring: *Ring, index: u16) void {
    assert(ring.has_file_table);
    // If this fails, the kernel keeps the file until the place is reused or the ring ends.
    ring.uring.register_files_update(index, &.{-1}) catch {};
}

/// Queues an entry. What it points to is the kernel's until `pop` has given its completion.
pub fn push(ring: *Ring, entry: linux.io_uring_sqe) void {
    const queue = &ring.uring.sq;
    assert(ring.in_flight < queue.sqes.len); // So the completion queue cannot overflow.
    // The `sqpoll` thread posts a batch's completions just before it gives back the batch's entries.
    // `sqe_head` remembers the kernel's head, so that its cache line is seldom read.
    while (queue.sqe_tail -% queue.sqe_head == queue.sqes.len) {
        queue.sqe_head = @atomicLoad(u32, queue.head, .acquire);
        if (queue.sqe_tail -% queue.sqe_head == queue.sqes.len) _ = linux.sched_yield();
    }
    queue.sqes[queue.sqe_tail & queue.mask] = entry;
    queue.sqe_tail +%= 1;
    // Release: whoever sees the new tail sees the entry, and the bytes to be written.
    @atomicStore(u32, queue.tail, queue.sqe_tail, .release);
    ring.in_flight += 1;
}

pub fn pop(ring: *Ring) ?linux.io_uring_cqe {
    if (!ring.hasCompletion()) return null;
    const queue = &ring.uring.cq;
    const entry = queue.cqes[queue.head.* & queue.mask];
    // Release: the entry has been copied before the kernel may overwrite it.
    @atomicStore(u32, queue.head, queue.head.* +% 1, .release);
    ring.in_flight -= 1;
    return entry;
}

pub fn hasCompletion(ring: *const Ring) bool {
    // Acquire: pairs with the kernel's release of the entry, and of the bytes that were read.
    return @atomicLoad(u32, ring.uring.cq.tail, .acquire) != ring.uring.cq.head.*;
}

/// Starts what is queued, and has the kernel post what is finished. Does not wait.
pub fn flush(ring: *Ring) void {
    if (ring.in_flight == 0) return;
    if (!ring.hasSqpoll()) return ring.enter(0, linux.IORING_ENTER_GETEVENTS, null);
    // Before it sleeps, the thread sets the flag and then looks at the tail. Sequential consistency
    // keeps our store and load in order too, so at least one side sees the other's store.
    @atomicStore(u32, ring.uring.sq.tail, ring.uring.sq.sqe_tail, .seq_cst);
    if (@atomicLoad(u32, ring.uring.sq.flags, .seq_cst) & linux.IORING_SQ_NEED_WAKEUP != 0) {
        ring.enter(0, linux.IORING_ENTER_SQ_WAKEUP, null);
    }
}

/// Starts what is queued, and blocks until there is a completion or a signal, or `limit_ns` is up.
pub fn wait(ring: *Ring, spin_ns: u32, limit_ns: ?u32) void {
    if (ring.hasSqpoll()) {
        ring.flush();
        if (ring.spin(spin_ns)) return;
    }
    ring.enter(1, linux.IORING_ENTER_GETEVENTS, limit_ns);
}

fn spin(ring: *const Ring, spin_ns: u32) bool {
    const deadline_ns = now() + spin_ns;
    while (now() < deadline_ns) {
        if (ring.hasCompletion()) return true;
        std.atomic.spinLoopHint();
    }
    return false;
}

fn enter(ring: *Ring, wanted: u32, flags: u32, limit_ns: ?u32) void {
    const limit: linux.kernel_timespec = .{ .sec = 0, .nsec = limit_ns orelse 0 };
    const limit_address = if (limit_ns == null) 0 else @intFromPtr(&limit);
    const extra = std.mem.zeroInit(linux.io_uring_getevents_arg, .{ .ts = limit_address });
    const all_flags = flags | linux.IORING_ENTER_EXT_ARG;
    const fd: usize = @intCast(ring.uring.fd);
    const queued = ring.uring.sq_ready();
    const size = @sizeOf(@TypeOf(extra));
    switch (linux.errno(linux.syscall6(.io_uring_enter, fd, queued, wanted, all_flags, @intFromPtr(&extra), size))) {
        // Entries that the kernel did not take stay queued for the next call.
        .SUCCESS, .TIME, .INTR, .BUSY => {},
        .AGAIN, .NOMEM => _ = linux.sched_yield(),
        .EXIST => @panic("a direct.Engine without `io` was used from a second thread"),
        else => |code| std.debug.panic("io_uring_enter failed with {t}", .{code}),
    }
}

pub fn now() u64 {
    var time: linux.timespec = undefined;
    _ = linux.clock_gettime(.MONOTONIC, &time);
    return @intCast(time.sec * std.time.ns_per_s + time.nsec);
}
