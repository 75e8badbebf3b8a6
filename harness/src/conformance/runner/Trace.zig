//! What a case asked of the `Io` under test, and what it answered. A wrapper fills it in, in memory
//! that the keeper reads after the case has ended or hung.
//!
//! Tasks write it without a lock, so as not to order the calls that they race. A lost or mixed-up
//! line is harmless, so every atomic access is monotonic, and the reader trusts no index.

const std = @import("std");
const Io = std.Io;
const iobench = @import("iobench");
const forward = iobench.forward;
const offer = iobench.conformance.offer;
const Text = @import("text.zig").Text;
const entries = @import("entries.zig");
const waiting_tasks = @import("waiting_tasks.zig");
const Trace = @This();

reached: [entries.names.len]bool = @splat(false),
/// Calls that have begun and not returned.
unfinished: [entries.names.len]i32 = @splat(0),
/// The last error of each entry.
errors: [entries.names.len]Text(32) = @splat(.{}),
returns: usize = 0,
latest: [8]Call = @splat(.{}),

const Call = struct {
    entry: usize = 0,
    path: Text(32) = .{},
    failure: Text(32) = .{},
    number: ?i64 = null,
    /// A loop that polls would push out all the other calls.
    repeats: usize = 0,

    fn isLike(a: Call, b: Call) bool {
        return a.entry == b.entry and std.meta.eql(a.number, b.number) and
            std.mem.eql(u8, a.path.get(), b.path.get()) and std.mem.eql(u8, a.failure.get(), b.failure.get());
    }

    fn setResult(made: *Call, result: anytype) void {
        switch (@typeInfo(@TypeOf(result))) {
            .error_set => made.failure.set(@errorName(result)),
            .error_union => if (result) |value| made.setResult(value) else |err| made.setResult(err),
            .optional => if (result) |value| made.setResult(value),
            .int => made.number = std.math.lossyCast(i64, result),
            .@"struct" => |info| if (info.is_tuple) inline for (result) |value| made.setResult(value),
            .@"union" => if (@TypeOf(result) == Io.Operation.Result) switch (result) {
                inline else => |value| made.setResult(value),
            },
            else => {},
        }
    }
};

// Globals, so that `userdata` can stay the runtime's own.
var inner: *const Io.VTable = undefined;
var current: *Trace = undefined;
/// For each entry that the `Io` leaves out, the name under which it does so.
pub var left_out: [entries.names.len]?[]const u8 = @splat(null);

const vtable = forward.vtable(Wrapper);

/// For one `io` in a process.
pub fn wrap(trace: *Trace, io: Io) Io {
    inner = io.vtable;
    current = trace;
    return .{ .userdata = io.userdata, .vtable = &vtable };
}

const Wrapper = struct {
    pub fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
        var made: Call = .{ .entry = comptime entries.ofField(name) };
        current.reach(made.entry);
        if (comptime std.mem.eql(u8, name, "operate")) made.entry = entries.ofOperation(arguments[0], .operate);
        if (comptime std.mem.startsWith(u8, name, "batchAwait")) current.reachSubmissions(arguments[0]);
        if (comptime std.mem.startsWith(u8, name, "dir") and arguments.len > 1 and @TypeOf(arguments[1]) == []const u8) made.path.set(arguments[1]);
        current.begin(&made);
        // A task that runs inside one of these two has its own calls.
        const may_run_task = comptime std.mem.eql(u8, name, "async") or std.mem.eql(u8, name, "groupAsync");
        const slot = if (may_run_task) null else waiting_tasks.enter(@frameAddress());
        defer waiting_tasks.leave(slot);
        const result = forward.to(.{ .userdata = userdata, .vtable = inner }, name, arguments);
        made.setResult(result);
        current.end(&made);
        return result;
    }
};

fn reach(trace: *Trace, entry: usize) void {
    if (left_out[entry]) |name| offer.on_missing(name);
    @atomicStore(bool, &trace.reached[entry], true, .monotonic);
}

fn reachSubmissions(trace: *Trace, batch: *Io.Batch) void {
    var index = batch.submitted.head;
    while (index != .none) {
        const submission = batch.storage[index.toIndex()].submission;
        trace.reach(entries.ofOperation(submission.operation, .batch));
        index = submission.node.next;
    }
}

fn begin(trace: *Trace, made: *const Call) void {
    trace.reach(made.entry);
    for ([_][]const u8{ "/dev/", "/proc/", "\\\\.\\" }) |hosts|
        if (std.mem.startsWith(u8, made.path.get(), hosts)) offer.require(.real_handles);
    _ = @atomicRmw(i32, &trace.unfinished[made.entry], .Add, 1, .monotonic);
}

fn end(trace: *Trace, made: *const Call) void {
    _ = @atomicRmw(i32, &trace.unfinished[made.entry], .Sub, 1, .monotonic);
    if (made.failure.len > 0) trace.errors[made.entry] = made.failure;
    const count = @atomicLoad(usize, &trace.returns, .monotonic);
    const last = &trace.latest[(count -% 1) % trace.latest.len];
    if (count > 0 and last.isLike(made.*)) {
        last.repeats +%= 1;
    } else trace.latest[@atomicRmw(usize, &trace.returns, .Add, 1, .monotonic) % trace.latest.len] = made.*;
}

/// The trace as it travels from the keeper to the runner.
pub const Evidence = struct {
    reached: []const []const u8 = &.{},
    errors: []const struct { entry: []const u8, name: []const u8 } = &.{},
    /// Such as `futexWait (3 calls)`.
    unfinished: []const []const u8 = &.{},
    /// Such as `dirOpenFile "file" -> error.IsDir`, oldest first.
    latest: []const []const u8 = &.{},
};

pub fn evidence(trace: *const Trace, arena: std.mem.Allocator) !Evidence {
    var reached: std.ArrayList([]const u8) = .empty;
    var errors: std.ArrayList(std.meta.Child(@FieldType(Evidence, "errors"))) = .empty;
    var unfinished: std.ArrayList([]const u8) = .empty;
    var latest: std.ArrayList([]const u8) = .empty;
    for (entries.names, trace.reached, &trace.errors, trace.unfinished) |name, was_reached, *failure, count| {
        if (was_reached) try reached.append(arena, name);
        if (failure.len > 0) try errors.append(arena, .{ .entry = name, .name = try failure.printable(arena) });
        if (count > 0) try unfinished.append(arena, if (count == 1) name else try std.fmt.allocPrint(arena, "{s} ({d} calls)", .{ name, count }));
    }
    const returns = trace.returns;
    for (returns -| trace.latest.len..returns) |number| {
        const made = trace.latest[number % trace.latest.len];
        var line: Io.Writer.Allocating = .init(arena);
        const w = &line.writer;
        try w.writeAll(entries.names[made.entry % entries.names.len]);
        if (made.path.len > 0) try w.print(" \"{f}\"", .{std.zig.fmtString(made.path.get())});
        if (made.failure.len > 0) {
            try w.print(" -> error.{s}", .{try made.failure.printable(arena)});
        } else if (made.number) |value| try w.print(" -> {d}", .{value}) else try w.writeAll(" -> ok");
        if (made.repeats > 0) try w.print(" ({d} times)", .{made.repeats +| 1});
        try latest.append(arena, line.written());
    }
    return .{ .reached = reached.items, .errors = errors.items, .unfinished = unfinished.items, .latest = latest.items };
}
