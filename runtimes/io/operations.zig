//! `Io.operate` and `Io.Batch`.
//!
//! A batch hands the kernel no buffer. Awaiting it tries each operation, and sleeps on the
//! readiness of them all until one can be done. So nothing is in flight between two awaits:
//! any task may make the next one, and a timeout or a cancel cannot drop received bytes.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const Operation = Io.Operation;
const blocking = @import("blocking.zig");
const Deadline = @import("Deadline.zig");
const kernel = @import("kernel.zig");
const messages = @import("messages.zig");
const routes = @import("routes.zig");
const streams = @import("streams.zig");
const zig_version = @import("zig_version.zig");

pub fn operate(caller: anytype, requested: Operation) Io.Cancelable!Operation.Result {
    try caller.checkpoint();
    var operation = requested;
    while (true) {
        if (try step(caller, .wait, operation)) |result| return result;
        const interest = interestOf(&operation);
        if (routes.flagsOf(interest.fd).NONBLOCK) switch (operation) {
            .file_read_streaming => return .{ .file_read_streaming = error.WouldBlock },
            .file_write_streaming => return .{ .file_write_streaming = error.WouldBlock },
            else => unreachable, // The others have waited.
        };
        handleOf(&operation).* = try kernel.awaitReady(caller, interest);
    }
}

/// Returns null if the descriptor is not ready, as a streamed file's may be with any patience.
fn step(caller: anytype, patience: messages.Patience, operation: Operation) Io.Cancelable!?Operation.Result {
    switch (operation) {
        .device_io_control => |control| {
            const wait: blocking.Wait = if (isQuery(control.code)) .seldom else .party;
            return try blocking.callEntry(caller, wait, "operate", .{operation});
        },
        inline else => |request, tag| {
            const result = try switch (tag) {
                .file_read_streaming => streams.attemptRead(caller, patience, request),
                .file_write_streaming => streams.attemptWrite(caller, patience, request),
                .net_receive => messages.receive(caller, patience, request),
                else => @field(zig_version.operations, @tagName(tag))(caller, patience, request),
            };
            return @unionInit(Operation.Result, @tagName(tag), result orelse return null);
        },
    }
}

/// The common requests that wait for nothing. Any other may, for all we know.
fn isQuery(code: u32) bool {
    const T = std.os.linux.T;
    const queries = [_]u32{ T.FIONREAD, T.FIONBIO, T.CGETS, T.IOCGWINSZ, T.IOCGPGRP, T.IOCOUTQ };
    return std.mem.findScalar(u32, &queries, code) != null;
}

pub fn handleOf(operation: *Operation) *std.posix.fd_t {
    return switch (operation.*) {
        inline else => |*request| if (@hasField(@TypeOf(request.*), "file"))
            &request.file.handle
        else
            &request.socket_handle,
    };
}

pub fn interestOf(operation: *Operation) kernel.Interest {
    const writes = switch (operation.*) {
        inline else => |request| @hasField(@TypeOf(request), "splat") or @hasField(@TypeOf(request), "messages"),
    };
    return .{ .fd = handleOf(operation).*, .direction = if (writes) .write else .read };
}

pub fn batchAwaitAsync(caller: anytype, batch: *Io.Batch) Io.Cancelable!void {
    var backoff: kernel.Backoff = .{};
    while (true) return awaitBatch(caller, batch, .never) catch |err| switch (err) {
        error.Canceled => |e| e,
        error.Timeout => unreachable,
        // This call may not fail, so without memory to watch the descriptors it polls them.
        error.OutOfMemory => {
            try backoff.pause(caller);
            continue;
        },
    };
}

pub fn batchAwaitConcurrent(caller: anytype, batch: *Io.Batch, timeout: Io.Timeout) Io.Batch.AwaitConcurrentError!void {
    return awaitBatch(caller, batch, .from(timeout)) catch |err| switch (err) {
        error.OutOfMemory => error.ConcurrencyUnavailable,
        else => |e| e,
    };
}

/// std has already withdrawn what was submitted, and nothing is ever pending.
pub fn batchCancel(_: anytype, batch: *Io.Batch) void {
    assert(batch.pending.head == .none);
}

fn awaitBatch(caller: anytype, batch: *Io.Batch, deadline: Deadline) kernel.AwaitAnyError!void {
    try caller.checkpoint();
    var expired = false;
    while (true) {
        const unready_count = try attemptAll(caller, batch);
        if (unready_count == 0 or batch.completed.head != .none) return;
        if (expired) return error.Timeout;
        awaitSubmitted(caller, batch, unready_count, deadline) catch |err| if (err != error.Timeout) return err;
        expired = deadline.passed();
    }
}

/// Moves what can be done now to the completed list, and returns how many are left.
fn attemptAll(caller: anytype, batch: *Io.Batch) Io.Cancelable!usize {
    var unready_count: usize = 0;
    var previous: Operation.OptionalIndex = .none;
    var index = batch.submitted.head;
    while (index != .none) {
        const submission = batch.storage[index.toIndex()].submission;
        if (try step(caller, .attempt, submission.operation)) |result| {
            if (previous == .none) batch.submitted.head = submission.node.next else {
                batch.storage[previous.toIndex()].submission.node = submission.node;
            }
            if (submission.node.next == .none) batch.submitted.tail = previous;
            complete(batch, index, result);
        } else {
            unready_count += 1;
            previous = index;
        }
        index = submission.node.next;
    }
    assert(batch.submitted.tail == previous);
    return unready_count;
}

pub fn complete(batch: *Io.Batch, index: Operation.OptionalIndex, result: Operation.Result) void {
    assert((batch.completed.head == .none) == (batch.completed.tail == .none));
    batch.storage[index.toIndex()] = .{ .completion = .{ .node = .{ .next = .none }, .result = result } };
    if (batch.completed.tail == .none) batch.completed.head = index else {
        batch.storage[batch.completed.tail.toIndex()].completion.node.next = index;
    }
    batch.completed.tail = index;
}

fn awaitSubmitted(caller: anytype, batch: *Io.Batch, count: usize, deadline: Deadline) kernel.AwaitAnyError!void {
    var few: [kernel.interests_on_stack]kernel.Interest = undefined;
    const gpa = caller.services().gpa;
    const interests = if (count <= few.len) few[0..count] else try gpa.alloc(kernel.Interest, count);
    defer if (count > few.len) gpa.free(interests);
    var index = batch.submitted.head;
    for (interests) |*interest| {
        const submission = &batch.storage[index.toIndex()].submission;
        interest.* = interestOf(&submission.operation);
        interest.identity = .of(interest.fd);
        index = submission.node.next;
    }
    assert(index == .none); // `count` is the length of the list.
    index = batch.submitted.head;
    defer for (interests) |interest| {
        const submission = &batch.storage[index.toIndex()].submission;
        if (!interest.identity.isStill(interest.fd)) handleOf(&submission.operation).* = kernel.closed;
        index = submission.node.next;
    };
    return kernel.awaitAny(caller, interests, deadline);
}
