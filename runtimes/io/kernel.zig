//! Waiting for the kernel: through the loop for a task, and in `ppoll` for a foreign thread.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const loops = @import("loop");
const Completion = loops.Completion;
const Identity = loops.descriptors.Identity;
const Deadline = @import("Deadline.zig");
const Flight = @import("Flight.zig");
const vectors = @import("vectors.zig");

pub const Interest = struct {
    fd: linux.fd_t,
    direction: Completion.Direction,
    /// For the use of whoever waits.
    identity: Identity = undefined,
};

/// Does the operation, and returns what its system call would. After a cancel this still waits
/// for the callback, since the kernel holds the caller's buffers until then. If the operation
/// had taken effect, that is the result, and the cancel stays pending.
pub fn perform(caller: anytype, fd: linux.fd_t, operation: Completion.Operation) Io.Cancelable!usize {
    std.debug.assert(operation == .accept or operation == .receive or operation == .send);
    var legs = [1]Flight.Leg{.{ .completion = .{ .fd = fd, .operation = operation } }};
    const completion = &legs[0].completion;
    // A scheduler can relieve a thread that blocks in a task, but not one that blocks in its loop.
    completion.owner_retries = !@TypeOf(caller.scheduler.*).batches_sockets and operation != .accept;
    var was_woken = false;
    while (true) {
        completion.was_tried = caller.task.isForeign() or isWorthTrying(caller, operation);
        const done = completion.was_tried and (completion.attempt() or was_woken and completion.endIfShutDown());
        if (done and operation == .send and completion.result > 0)
            caller.task.charge(@as(u32, @intCast(completion.result)) / bytes_per_call);
        caller.task.is_draining = operation == .receive;
        if (!done and !caller.task.isForeign()) _ = Flight.run(caller, .readiness, &legs, .never);
        switch (completion.errno()) {
            .CANCELED, .INTR => {
                try caller.task.checkCancel();
                was_woken = !done and !caller.task.isForeign();
                if (was_woken and completion.wasClosed()) completion.fd = closed;
            },
            // From a descriptor that its owner made non-blocking, or on a foreign thread.
            .AGAIN => {
                if (completion.endIfShutDown()) return returned(completion);
                completion.fd = try awaitReady(caller, .{ .fd = completion.fd, .direction = completion.awaits() });
            },
            else => return returned(completion),
        }
    }
}

/// `perform` at an offset, where the scheduler `transfersFiles`.
pub fn transferFile(caller: anytype, fd: linux.fd_t, operation: Completion.Operation) Io.Cancelable!usize {
    std.debug.assert(operation == .read_at or operation == .write_at);
    var legs = [1]Flight.Leg{.{ .completion = .{ .fd = fd, .operation = operation } }};
    while (true) {
        _ = Flight.run(caller, .disk, &legs, .never);
        const code = legs[0].completion.errno();
        if (code != .CANCELED and code != .INTR) return returned(&legs[0].completion);
        try caller.task.checkCancel();
    }
}

/// A task gives way sooner after a large send, so that a reader nearby finds the bytes in the CPU's cache.
const bytes_per_call = 2048;
/// Beside the copy of this many bytes, a batch saves nothing.
const large_bytes_min = 16 * 1024;

/// In a ring's queue an operation waits for other tasks' turns, which only a batch is worth. But
/// a receive that follows a send mostly finds nothing yet.
fn isWorthTrying(caller: anytype, operation: Completion.Operation) bool {
    if (!@TypeOf(caller.scheduler.*).batches_sockets) return true;
    return switch (operation) {
        .receive => caller.task.is_draining,
        .send => |send| !caller.scheduler.isSaturated() or
            vectors.lengthOf(send.message.iov[0..send.message.iovlen]) >= large_bytes_min,
        else => false,
    };
}

/// `perform`, but gives null rather than wait.
pub fn attempt(fd: linux.fd_t, operation: Completion.Operation) ?usize {
    var completion: Completion = .{ .fd = fd, .operation = operation };
    return if (completion.attempt() or completion.endIfShutDown()) returned(&completion) else null;
}

fn returned(completion: *const Completion) usize {
    return @bitCast(@as(isize, completion.result));
}

/// Takes the place of a descriptor that was closed during a wait, so that the next try fails.
pub const closed: linux.fd_t = -1;

/// May return early, as `awaitAny` may. Returns the descriptor to go on with: the same, or `closed`.
pub fn awaitReady(caller: anytype, interest: Interest) Io.Cancelable!linux.fd_t {
    const identity: Identity = .of(interest.fd);
    awaitAny(caller, &.{interest}, .never) catch |err| switch (err) {
        error.Canceled => |e| return e,
        error.Timeout, error.OutOfMemory => unreachable, // There is no deadline, and one fits the stack.
    };
    return if (identity.isStill(interest.fd)) interest.fd else closed;
}

/// `awaitAny` allocates for more than this.
pub const interests_on_stack = 8;

pub const AwaitAnyError = error{OutOfMemory} || Io.Timeout.Error || Io.Cancelable;

/// Waits until one of the descriptors may be ready: the caller finds out by trying. Nothing is
/// transferred, so a timeout or a cancel has nothing to lose.
pub fn awaitAny(caller: anytype, interests: []const Interest, deadline: Deadline) AwaitAnyError!void {
    const Slot = union { leg: Flight.Leg, entry: linux.pollfd };
    var few: [interests_on_stack]Slot = undefined;
    const gpa = caller.services().gpa;
    const slots = if (interests.len <= few.len) &few else try gpa.alloc(Slot, interests.len);
    defer if (interests.len > few.len) gpa.free(slots);

    if (caller.task.isForeign()) {
        return blockThread(@as([*]linux.pollfd, @ptrCast(slots.ptr))[0..interests.len], interests, deadline);
    }
    const legs = @as([*]Flight.Leg, @ptrCast(slots.ptr))[0..interests.len];
    for (legs, interests) |*leg, interest|
        leg.* = .{ .completion = .{ .fd = interest.fd, .operation = .{ .poll = interest.direction } } };
    if (Flight.run(caller, .readiness, legs, deadline) == .expired) return error.Timeout;
    try caller.task.checkCancel();
    // That state lasts, so without a pause the caller would spin.
    for (legs) |*leg| if (isFalseAlarm(&leg.completion)) return caller.sleep(.after(.awake, std.time.ns_per_ms));
}

/// io_uring also ends a poll for writing when the peer has only stopped sending.
fn isFalseAlarm(poll: *const Completion) bool {
    const telling = @as(i32, poll.awaits().events()) | linux.POLL.ERR | linux.POLL.HUP;
    return poll.result > 0 and poll.result & telling == 0;
}

fn blockThread(entries: []linux.pollfd, interests: []const Interest, deadline: Deadline) Io.Timeout.Error!void {
    for (entries, interests) |*entry, interest| entry.* = pollEntry(interest);
    while (true) {
        var left = loops.clock.timespec((deadline.nextLookNs() orelse 0) -| loops.clock.nowNs());
        if (linux.ppoll(entries.ptr, entries.len, if (deadline.isNever()) null else &left, null) != 0) return;
        if (deadline.passed()) return error.Timeout;
    }
}

pub fn isReady(interest: Interest) bool {
    var entry = [_]linux.pollfd{pollEntry(interest)};
    return linux.poll(&entry, 1, 0) == 1;
}

fn pollEntry(interest: Interest) linux.pollfd {
    return .{ .fd = interest.fd, .events = interest.direction.events(), .revents = 0 };
}

/// The pause before the next try at something that the kernel cannot announce.
pub const Backoff = struct {
    pause_ns: u32 = 50 * std.time.ns_per_us,
    pause_max_ns: u32 = 10 * std.time.ns_per_ms,

    pub fn pause(backoff: *Backoff, caller: anytype) Io.Cancelable!void {
        try caller.sleep(.after(.awake, backoff.pause_ns));
        backoff.pause_ns = @min(2 * backoff.pause_ns, backoff.pause_max_ns);
    }
};
