//! One of the ways in which a program can have an operation done.

const std = @import("std");
const Io = std.Io;
const Context = @import("iobench").conformance.Context;
const offer = @import("iobench").conformance.offer;
const Way = @This();

through: enum {
    operate,
    /// std makes this a batch with `awaitConcurrent`.
    operate_timeout,
    batch_async,
},
/// Of the way that takes a timeout.
limit: Io.Duration = .fromSeconds(5),
/// Whether a call may handle more than one message.
is_many: bool = false,

pub const plain = [_]Way{.{ .through = .operate }};
pub const timed = [_]Way{.{ .through = .operate_timeout }};
pub const untimed = plain ++ [_]Way{.{ .through = .batch_async }};
pub const all = untimed ++ timed;

/// Each of `ways` with several messages at a time.
pub fn many(comptime ways: []const Way) [ways.len]Way {
    var changed = ways[0..ways.len].*;
    for (&changed) |*way| way.is_many = true;
    return changed;
}

pub fn isTimed(way: Way) bool {
    return way.through == .operate_timeout;
}

pub fn isOffered(way: Way) bool {
    return !way.isTimed() or offer.has(.concurrency);
}

pub fn timeout(way: Way, t: *Context) Io.Timeout {
    return if (way.isTimed()) t.timeout(.awake_duration, way.limit) else .none;
}

pub fn perform(way: Way, t: *Context, operation: Io.Operation) anyerror!Io.Operation.Result {
    if (way.through == .operate) return t.io.operate(operation);
    if (way.through == .operate_timeout) return t.io.operateTimeout(operation, way.timeout(t));
    var storage: [1]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    defer batch.cancel(t.io);
    _ = batch.add(operation);
    try batch.awaitAsync(t.io);
    return (batch.next() orelse t.fail("awaiting a batch returned with nothing completed", .{})).result;
}
