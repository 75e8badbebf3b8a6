//! One of the ways in which a program can have an operation done.

const std = @import("std");
const Io = std.Io;
const Context = @import("iobench").conformance.Context;
const offer = @import("iobench").conformance.offer;
const Route = @import("../../fixtures/route.zig").Route;
const Way = @This();

through: Route,
/// Of the way that takes a timeout.
limit: Io.Duration = .fromSeconds(5),
/// Whether a call may handle more than one message.
is_many: bool = false,

pub const plain = [_]Way{.{ .through = .direct }};
pub const timed = [_]Way{.{ .through = .timed }};
pub const untimed = plain ++ [_]Way{.{ .through = .batched }};
pub const all = untimed ++ timed;

/// Each of `ways` with several messages at a time.
pub fn many(comptime ways: []const Way) [ways.len]Way {
    var changed = ways[0..ways.len].*;
    for (&changed) |*way| way.is_many = true;
    return changed;
}

pub fn isTimed(way: Way) bool {
    return way.through == .timed;
}

pub fn isOffered(way: Way) bool {
    return !way.isTimed() or offer.has(.concurrency);
}

pub fn timeout(way: Way, t: *Context) Io.Timeout {
    return if (way.isTimed()) t.timeout(.awake_duration, way.limit) else .none;
}

pub fn perform(way: Way, t: *Context, operation: Io.Operation) anyerror!Io.Operation.Result {
    return way.through.performWithin(t, operation, way.limit);
}
