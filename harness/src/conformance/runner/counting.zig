//! A wrapper that notes which vtable entries, and which kinds of `Operation`, are called. It is
//! generated from `Io.VTable`, so a new Zig's new entry appears by itself.

const std = @import("std");
const Io = std.Io;
const forward = @import("iobench").forward;

const entries = std.meta.fieldNames(Io.VTable);
const operations = std.meta.fieldNames(Io.Operation);

/// The entries, then `operate(KIND)` and `batch(KIND)` for each kind of operation.
pub const names: [entries.len + 2 * operations.len][]const u8 = names: {
    var all: [entries.len + 2 * operations.len][]const u8 = undefined;
    for (entries, 0..) |entry, i| all[i] = entry;
    for (operations, entries.len..) |kind, i| {
        all[i] = "operate(" ++ kind ++ ")";
        all[i + operations.len] = "batch(" ++ kind ++ ")";
    }
    break :names all;
};

pub const Reached = [names.len]bool;

// Globals, so that `userdata` can stay the runtime's own.
var inner: *const Io.VTable = undefined;
var reached: *Reached = undefined;

/// For one `io` in a process.
pub fn wrap(io: Io, into: *Reached) Io {
    inner = io.vtable;
    reached = into;
    return .{ .userdata = io.userdata, .vtable = &vtable };
}

const vtable = forward.vtable(@This());

fn note(index: usize) void {
    // Read only after the process has ended.
    @atomicStore(bool, &reached[index], true, .monotonic);
}

fn noteOperation(first: usize, operation: Io.Operation) void {
    note(first + @intFromEnum(std.meta.activeTag(operation)));
}

fn noteSubmissions(batch: *Io.Batch) void {
    var index = batch.submitted.head;
    while (index != .none) {
        const submission = batch.storage[index.toIndex()].submission;
        noteOperation(entries.len + operations.len, submission.operation);
        index = submission.node.next;
    }
}

pub fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
    note(@intFromEnum(@field(std.meta.FieldEnum(Io.VTable), name)));
    if (comptime std.mem.eql(u8, name, "operate")) noteOperation(entries.len, arguments[0]);
    if (comptime std.mem.startsWith(u8, name, "batchAwait")) noteSubmissions(arguments[0]);
    return forward.to(.{ .userdata = userdata, .vtable = inner }, name, arguments);
}
