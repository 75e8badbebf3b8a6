//! `Io.operate` and `Io.Batch`. Nothing is in flight between two awaits of a batch.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Operation = Io.Operation;
const system = @import("io").system;
const Call = @import("Call.zig");
const descriptors = @import("../descriptors.zig");
const inject = @import("../faults/inject.zig");
const transfers = @import("transfers.zig");

pub fn operate(call: Call, operation: Operation) Io.Cancelable!Operation.Result {
    const interest = interestOf(operation);
    return call.persist(interest.fd, interest.events, transfers.attempt, .{operation});
}

fn interestOf(operation: Operation) linux.pollfd {
    var copy = operation;
    const interest = system.interestOf(&copy);
    return .{
        .fd = interest.fd,
        .events = if (interest.direction == .read) linux.POLL.IN else linux.POLL.OUT,
        .revents = 0,
    };
}

pub fn batchAwaitAsync(call: Call, batch: *Io.Batch) Io.Cancelable!void {
    const first = batch.submitted.head;
    if (first == .none or batch.completed.head != .none) return call.task.checkCancel();
    if (call.strictLiberty(.single, @intFromBool(first != batch.submitted.tail)) == null) {
        const waited = batchAwaitConcurrent(call, batch, .none);
        if (waited) return else |err| if (err == error.Canceled) return error.Canceled;
    }
    // As a runtime without concurrency would.
    complete(batch, .none, first, try operate(call, batch.storage[first.toIndex()].submission.operation));
}

pub fn batchAwaitConcurrent(call: Call, batch: *Io.Batch, timeout: Io.Timeout) Io.Batch.AwaitConcurrentError!void {
    try call.task.checkCancel();
    const deadline_ns = call.deadline(timeout);
    var count: usize = 0;
    var index = batch.submitted.head;
    while (index != .none) : (index = batch.storage[index.toIndex()].submission.node.next) count += 1;
    if (count == 0) return;
    if (call.task.is_overdue) return error.Timeout;

    var few: [32]linux.pollfd = undefined;
    const gpa = call.runtime.gpa;
    const both = if (2 * count <= few.len) few[0 .. 2 * count] else gpa.alloc(linux.pollfd, 2 * count) catch
        return error.ConcurrencyUnavailable;
    defer if (both.len > few.len) gpa.free(both);
    const held, const original = .{ both[0..count], both[count..] };
    index = batch.submitted.head;
    for (original) |*each| {
        const submission = batch.storage[index.toIndex()].submission;
        each.* = interestOf(submission.operation);
        index = submission.node.next;
    }
    @memcpy(held, original);
    call.task.held = held;
    defer call.task.held = &.{};
    defer for (held, original) |now, before| descriptors.closeCopy(now, before.fd);

    var has_expired = false;
    while (true) {
        attemptAll(call, batch, held);
        if (batch.completed.head != .none) return;
        if (has_expired) return error.Timeout;
        has_expired = !try call.wait(.{ .cause = .descriptors, .deadline_ns = deadline_ns });
    }
}

/// `held` has the descriptor of each submission.
fn attemptAll(call: Call, batch: *Io.Batch, held: []const linux.pollfd) void {
    var batched = call;
    batched.is_batched = true;
    var previous: Operation.OptionalIndex = .none;
    var index = batch.submitted.head;
    for (held) |each| {
        const submission = batch.storage[index.toIndex()].submission;
        const failure = if (call.s.watch) |watch| inject.atOperation(watch, call, submission.operation) else null;
        if (failure orelse transfers.attempt(batched, each.fd, submission.operation)) |result| {
            complete(batch, previous, index, result);
            if (call.strictLiberty(.single, @intFromBool(submission.node.next != .none)) != null) return;
        } else previous = index;
        index = submission.node.next;
    }
}

fn complete(
    batch: *Io.Batch,
    previous: Operation.OptionalIndex,
    index: Operation.OptionalIndex,
    result: Operation.Result,
) void {
    const next = batch.storage[index.toIndex()].submission.node.next;
    if (previous == .none) batch.submitted.head = next else {
        batch.storage[previous.toIndex()].submission.node.next = next;
    }
    if (next == .none) batch.submitted.tail = previous;
    system.complete(batch, index, result);
}

/// std has already withdrawn what was submitted.
pub fn batchCancel(_: Call, _: *Io.Batch) void {}
