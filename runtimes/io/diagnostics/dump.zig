//! The dump of all tasks. Those with the same stack and the same origin are listed together.

const std = @import("std");
const Writer = std.Io.Writer;
const clock = @import("loop").clock;
const Ledger = @import("Ledger.zig");
const Sample = @import("sampling.zig").Sample;
const Trace = @import("Trace.zig");

pub const Error = Writer.Error || error{OutOfMemory};

/// How many tasks of one kind get a line each.
const lines_max = 8;

const Row = struct {
    /// Null for the caller of `init`, a coroutine that `std.Io` did not start, and another thread.
    number: ?u64 = null,
    state: enum { unstarted, ready, running, waiting } = .ready,
    thread: std.os.linux.pid_t = 0,
    call: ?Ledger.Call = null,
    is_canceled: bool = false,
    kind: Kind = .{},
};

const Kind = struct { stack: Trace = .{}, origin: Trace = .{} };

/// The key is the task's address, or its entry's before it starts.
const Rows = std.AutoArrayHashMapUnmanaged(*const anyopaque, Row);

/// `samples` tell what each thread runs. `writer` must not wait, since it is used under std's locks.
pub fn write(arena: std.mem.Allocator, ledger: *Ledger, samples: []const Sample, writer: *Writer) Error!void {
    const rows = try collect(arena, ledger, samples);
    const now_ns = clock.nowNs();
    var kinds: std.AutoArrayHashMapUnmanaged(Kind, std.ArrayList(*const Row)) = .empty;
    for (rows.values()) |*row| try (try kinds.getOrPutValue(arena, row.kind, .empty)).value_ptr.append(arena, row);

    try writer.print("task dump: {d} in all\n", .{rows.count()});
    for (kinds.keys(), kinds.values()) |kind, alike| {
        try writer.writeByte('\n');
        for (alike.items[0..@min(alike.items.len, lines_max)]) |row| try writeRow(writer, row, &rows, now_ns);
        if (alike.items.len > lines_max)
            try writer.print("and {d} more with the same stack\n", .{alike.items.len - lines_max});
        try kind.stack.write(writer, "stack");
        try kind.origin.write(writer, "started at");
    }
}

fn collect(arena: std.mem.Allocator, ledger: *Ledger, samples: []const Sample) error{OutOfMemory}!Rows {
    var rows: Rows = .empty;
    ledger.lock.acquire();
    defer ledger.lock.release();
    var next = ledger.entries.first;
    while (next) |node| : (next = node.next) {
        const entry: *const Ledger.Entry = @fieldParentPtr("node", node);
        if (entry.task == entry.spawner) continue; // `async` made the call at once.
        var row: Row = .{ .number = entry.number, .kind = .{ .origin = entry.origin } };
        if (entry.task == null) row.state = .unstarted;
        try rows.put(arena, if (entry.task) |task| task else entry, row);
    }
    for (samples) |sample| {
        const row = (try rows.getOrPutValue(arena, sample.task orelse continue, .{})).value_ptr;
        row.state = .running;
        row.thread = sample.thread;
        row.kind.stack = sample.stack;
    }
    next = ledger.calls.first;
    while (next) |node| : (next = node.next) {
        const call: *const Ledger.Call = @fieldParentPtr("node", node);
        const row = (try rows.getOrPutValue(arena, call.task, .{})).value_ptr;
        row.call = call.*;
        row.is_canceled = call.task.cancelPending();
        if (call.task.isParked() or call.task.isForeign()) row.state = .waiting;
        if (row.state != .running or row.kind.stack.isEmpty()) row.kind.stack = .ofFrame(call.frame, Trace.len_max);
    }
    return rows;
}

pub fn writeName(writer: *Writer, number: ?u64) Writer.Error!void {
    const known = number orelse return writer.writeAll("a caller that io did not start");
    try writer.print("task {d}", .{known});
}

fn writeRow(writer: *Writer, row: *const Row, rows: *const Rows, now_ns: u64) Writer.Error!void {
    try writeName(writer, row.number);
    switch (row.state) {
        .unstarted => try writer.writeAll(": not started"),
        .ready => try writer.writeAll(": ready to run"),
        .running => try writer.print(": running on thread {d}", .{row.thread}),
        .waiting => try writer.writeAll(": waiting"),
    }
    if (row.call) |call| {
        try writer.print(", in {s}", .{call.name});
        switch (call.subject) {
            .none => {},
            .descriptor => |fd| try writer.print(" on descriptor {d}", .{fd}),
            .futex => |address| try writer.print(" on 0x{x}", .{address}),
            .task => |task| if (rows.getPtr(task)) |awaited| if (awaited.number) |number|
                try writer.print(" on task {d}", .{number}),
        }
        try writer.print(" for {d} ms", .{(now_ns -| call.since_ns) / std.time.ns_per_ms});
    }
    try writer.writeAll(if (row.is_canceled) ", with a cancel pending\n" else "\n");
}
