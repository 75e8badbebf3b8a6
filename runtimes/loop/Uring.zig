//! The io_uring backend. Needs Linux 5.13, and uses what 5.19 and 6.1 added where it can.

const std = @import("std");
const assert = std.debug.assert;
const linux = std.os.linux;
const clock = @import("clock.zig");
const Completion = @import("Completion.zig");
const Fifo = @import("fifo.zig").Fifo;
const Finished = Fifo(Completion);
const InitError = @import("Loop.zig").InitError;
const Uring = @This();

ring: linux.IoUring,
bell: linux.fd_t,
bell_watched: bool = false,
/// The bell rang outside a wait, so the next wait must not sleep.
woken: bool = false,
/// These enter the ring behind the rest of their batch. That gets sends out sooner, and gives
/// data longer to arrive: a receive that finds none costs the kernel a poll and a second try.
receives: Fifo(Completion) = .{},
/// Whether `deinit` waits for the kernel's last interrupt.
awaits_end: bool = true,

/// Values of `user_data` that are no completion's address.
const ignored = 0;
const bell_rang = 1;

/// NODROP: the kernel keeps what a full completion queue cannot take. EXT_ARG: a wait takes a
/// timeout. FAST_POLL: a socket that is not ready occupies no kernel thread. NATIVE_WORKERS:
/// the kernel threads that do file I/O act with this process's credentials and limits.
/// RSRC_TAGS: came with the poll that stays armed, which has no flag of its own.
const features_needed = linux.IORING_FEAT_NODROP | linux.IORING_FEAT_EXT_ARG |
    linux.IORING_FEAT_FAST_POLL | linux.IORING_FEAT_NATIVE_WORKERS | linux.IORING_FEAT_RSRC_TAGS;

/// Best first. With the first two the kernel finishes operations when we ask for results,
/// instead of interrupting a running task, and raises `SQ_TASKRUN` when it has some.
const setups = [_]u32{
    linux.IORING_SETUP_SINGLE_ISSUER | linux.IORING_SETUP_DEFER_TASKRUN | linux.IORING_SETUP_TASKRUN_FLAG,
    linux.IORING_SETUP_COOP_TASKRUN | linux.IORING_SETUP_TASKRUN_FLAG,
    0,
};

pub fn init(queue_len: u16, bell: linux.fd_t) InitError!Uring {
    for (setups) |flags| {
        var params = std.mem.zeroInit(linux.io_uring_params, .{ .flags = flags });
        var ring = linux.IoUring.init_params(queue_len, &params) catch |err| switch (err) {
            error.ArgumentsInvalid => continue,
            error.ProcessFdQuotaExceeded => |e| return e,
            error.SystemResources, error.SystemFdQuotaExceeded, error.OutOfMemory => return error.SystemResources,
            else => break,
        };
        // A sandbox may allow the set-up and forbid the use.
        const usable = linux.io_uring_enter(ring.fd, 0, 0, 0, null) == 0;
        if (usable and ring.features & features_needed == features_needed) return .{ .ring = ring, .bell = bell };
        ring.deinit();
        break;
    }
    return error.IoUringUnavailable;
}

/// The watch on the bell is still in the kernel, but points to no memory of ours.
///
/// Some milliseconds after a ring is closed, the kernel interrupts its thread, which can fail a
/// call on FUSE or drop the flush of a `close`. So this waits for that: the ring is given one end of
/// a pipe, which it holds until it is gone.
pub fn deinit(uring: *Uring) void {
    assert(uring.receives.isEmpty());
    var ends: [2]linux.fd_t = undefined;
    if (!uring.awaits_end or linux.pipe2(&ends, .{ .CLOEXEC = true }) != 0) return uring.ring.deinit();
    defer _ = linux.close(ends[0]);
    uring.ring.register_files(ends[1..]) catch {};
    _ = linux.close(ends[1]);
    uring.ring.deinit();
    var entry = [_]linux.pollfd{.{ .fd = ends[0], .events = 0, .revents = 0 }};
    // The child of a fork may still hold the ring.
    const limit_ms = 500;
    while (linux.errno(linux.poll(&entry, 1, limit_ms)) == .INTR) {}
}

pub fn submit(uring: *Uring, completion: *Completion, finished: *Finished) void {
    if (completion.operation == .receive) uring.receives.push(completion) else uring.enqueue(completion, finished);
}

fn enqueueReceives(uring: *Uring, finished: *Finished) void {
    while (uring.receives.pop()) |completion| uring.enqueue(completion, finished);
}

fn enqueue(uring: *Uring, completion: *Completion, finished: *Finished) void {
    assert(completion.state == .in_flight);
    const entry = uring.nextEntry(finished);
    const fd = completion.fd;
    switch (completion.operation) {
        .poll => |direction| entry.prep_poll_add(fd, direction.events()),
        .accept => |o| entry.prep_accept(fd, o.address, o.address_len, linux.SOCK.CLOEXEC),
        .receive => |o| if (o.plain()) |buffer| {
            entry.prep_recv(fd, buffer, o.flags);
        } else entry.prep_recvmsg(fd, o.message, o.flags),
        .send => |o| if (Completion.plainBuffer(o.message)) |buffer| {
            entry.prep_send(fd, buffer, o.flags);
        } else entry.prep_sendmsg(fd, o.message, o.flags),
        .read_at => |o| entry.prep_readv(fd, o.vectors, o.offset),
        .write_at => |o| entry.prep_writev(fd, o.vectors, o.offset),
    }
    entry.user_data = @intFromPtr(completion);
}

/// The target is named by its address, which a later operation may reuse. That is safe because
/// the kernel takes entries in order and searches for the target as it takes this one.
pub fn cancel(uring: *Uring, completion: *Completion, finished: *Finished) void {
    uring.enqueueReceives(finished);
    const entry = uring.nextEntry(finished);
    entry.prep_cancel(@intFromPtr(completion), 0);
    entry.user_data = ignored;
}

/// Null waits without a limit.
pub fn collect(uring: *Uring, wait_ns: ?u64, finished: *Finished) void {
    uring.enqueueReceives(finished);
    if (wait_ns != 0 and !uring.bell_watched) {
        const entry = uring.nextEntry(finished);
        entry.prep_poll_add(uring.bell, linux.POLL.IN);
        // Edge-triggered, so each write is an event and the counter is never read.
        entry.len = linux.IORING_POLL_ADD_MULTI;
        entry.user_data = bell_rang;
        uring.bell_watched = true;
    }
    // Making room for that entry may have produced results.
    const may_wait = finished.isEmpty() and !uring.woken;
    if (wait_ns != 0 or uring.kernelHasWork()) uring.enter(if (may_wait) wait_ns else 0);
    uring.reap(finished);
    uring.woken = false;
}

fn kernelHasWork(uring: *Uring) bool {
    // Monotonic: a flag that is missed now is seen on a later run, or makes a wait return.
    const flags = @atomicLoad(u32, uring.ring.sq.flags, .monotonic);
    return uring.ring.sq_ready() != 0 or flags & (linux.IORING_SQ_TASKRUN | linux.IORING_SQ_CQ_OVERFLOW) != 0;
}

/// A full submission queue is handed to the kernel. The kernel may refuse it until results are
/// taken, so those are moved to `finished`, where their callbacks wait for the next run.
fn nextEntry(uring: *Uring, finished: *Finished) *linux.io_uring_sqe {
    while (true) return uring.ring.get_sqe() catch {
        uring.enter(0);
        uring.reap(finished);
        continue;
    };
}

/// The kernel looks a descriptor up when it takes the entry, and holds the file from then on.
fn disarmClosed(uring: *Uring) void {
    const queue = &uring.ring.sq;
    for (0..queue.sqe_tail -% queue.sqe_head) |i| {
        const entry = &queue.sqes[(queue.sqe_head + i) & queue.mask];
        if (entry.user_data == ignored or entry.user_data == bell_rang) continue;
        if (@as(*const Completion, @ptrFromInt(entry.user_data)).wasClosed()) entry.fd = -1;
    }
}

fn enter(uring: *Uring, wait_ns: ?u64) void {
    uring.disarmClosed();
    const timeout = clock.timespec(wait_ns orelse 0);
    const extra = std.mem.zeroInit(linux.io_uring_getevents_arg, .{
        .ts = if (wait_ns == null or wait_ns == 0) 0 else @intFromPtr(&timeout),
    });
    const returned = linux.syscall6(
        .io_uring_enter,
        @intCast(uring.ring.fd),
        uring.ring.flush_sq(),
        @intFromBool(wait_ns != 0),
        linux.IORING_ENTER_GETEVENTS | linux.IORING_ENTER_EXT_ARG,
        @intFromPtr(&extra),
        @sizeOf(@TypeOf(extra)),
    );
    switch (linux.errno(returned)) {
        // Entries that the kernel did not take stay queued for the next call.
        .SUCCESS, .TIME, .INTR, .BUSY => {},
        .AGAIN, .NOMEM => _ = linux.sched_yield(),
        else => |code| std.debug.panic("io_uring_enter failed with {t}", .{code}),
    }
}

fn reap(uring: *Uring, finished: *Finished) void {
    const queue = &uring.ring.cq;
    const count = uring.ring.cq_ready();
    for (0..count) |i| {
        const entry = queue.cqes[(queue.head.* + i) & queue.mask];
        switch (entry.user_data) {
            ignored => {},
            bell_rang => {
                // A full completion queue ends the watch. The next one reports the bell at once.
                uring.bell_watched = entry.flags & linux.IORING_CQE_F_MORE != 0;
                uring.woken = true;
            },
            else => |address| {
                const completion: *Completion = @ptrFromInt(address);
                assert(completion.state == .in_flight); // One entry, one result.
                completion.result = entry.res;
                completion.state = .finished;
                finished.push(completion);
            },
        }
    }
    uring.ring.cq_advance(count);
}
