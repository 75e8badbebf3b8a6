//! The record of a runtime's tasks and of their calls, and the `Io` that keeps it.
//!
//! That `Io` wraps the runtime's own, so a runtime without diagnostics runs none of this.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const Alignment = std.mem.Alignment;
const forward = @import("forward");
const ThreadLock = @import("fiber").ThreadLock;
const clock = @import("loop").clock;
const Closure = @import("../Closure.zig");
const Resident = @import("../Resident.zig");
const Services = @import("../Services.zig");
const Task = @import("../Task.zig");
const Trace = @import("Trace.zig");
const Ledger = @This();

services: *Services,
/// Whoever holds it may read the stack of each call, since none of them can return.
lock: ThreadLock = .{},
entries: std.DoublyLinkedList = .{},
calls: std.DoublyLinkedList = .{},
started_count: u64 = 0,

/// A spawned task, until its function returns.
pub const Entry = struct {
    node: std.DoublyLinkedList.Node = .{},
    ledger: *Ledger,
    number: u64 = undefined,
    origin: Trace,
    spawner: *Task,
    /// Null until it starts.
    task: ?*Task = null,
    start: *const anyopaque,
    /// The entry, and then the arguments.
    memory: []u8,
    alignment: Alignment,
};

/// On the stack of its caller.
pub const Call = struct {
    node: std.DoublyLinkedList.Node = .{},
    task: *Task,
    name: []const u8,
    subject: Subject = .none,
    since_ns: u64,
    frame: usize,
};

pub const Subject = union(enum) { none, descriptor: std.posix.fd_t, futex: usize, task: *const Task };

/// Each frame costs a spawn one system call.
const origin_len = 8;

pub fn io(ledger: *Ledger) Io {
    return .{ .userdata = ledger, .vtable = &vtable };
}

const vtable = forward.vtable(struct {
    pub inline fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
        const ledger: *Ledger = @ptrCast(@alignCast(userdata));
        if (comptime isOneOf(name, .{ "async", "concurrent", "groupAsync", "groupConcurrent" }))
            return ledger.spawn(name, arguments);
        if (comptime isOneOf(name, .{ "crashHandler", "now", "futexWake", "recancel", "swapCancelProtection" })) {
            return forward.to(ledger.services.io, name, arguments);
        }
        const now_ns = clock.nowNs();
        var note: Call = .{ .task = ledger.caller(), .name = name, .since_ns = now_ns, .frame = @frameAddress() };
        if (arguments.len != 0) describe(&note, name, arguments[0]);
        ledger.link(&ledger.calls, &note.node);
        defer ledger.unlink(&ledger.calls, &note.node);
        return forward.to(ledger.services.io, name, arguments);
    }
});

fn isOneOf(name: []const u8, names: anytype) bool {
    @setEvalBranchQuota(100_000);
    inline for (names) |candidate| if (std.mem.eql(u8, name, candidate)) return true;
    return false;
}

fn describe(note: *Call, comptime name: []const u8, first: anytype) void {
    note.subject = switch (@TypeOf(first)) {
        Io.File => .{ .descriptor = first.handle },
        Io.net.Socket.Handle => .{ .descriptor = first },
        *const u32 => .{ .futex = @intFromPtr(first) },
        *Io.AnyFuture => .{ .task = @as(*Closure, @ptrCast(@alignCast(first))).task },
        Io.Operation => switch (first) {
            inline else => |request| .{
                .descriptor = if (@hasField(@TypeOf(request), "file")) request.file.handle else request.socket_handle,
            },
        },
        else => .none,
    };
    note.name = if (@TypeOf(first) == Io.Operation) @tagName(first) else name;
}

fn caller(ledger: *Ledger) *Task {
    const resident = Resident.serving(ledger.services) orelse return Task.foreign();
    return resident.hooks.running(resident) orelse Task.foreign();
}

/// The last three parameters of each such entry are the arguments, their alignment and the function.
inline fn spawn(ledger: *Ledger, comptime name: []const u8, given: anytype) forward.Result(name) {
    const at = given.len - 3;
    const Start = @TypeOf(given[at + 2]);
    // With no memory for its entry, the task is only missing from the record.
    const entry = ledger.add(given[at], given[at + 1], @ptrCast(given[at + 2]), @frameAddress()) orelse
        return forward.to(ledger.services.io, name, given);
    var wrapped = given;
    wrapped[at] = std.mem.asBytes(&entry);
    wrapped[at + 1] = .of(*Entry);
    wrapped[at + 2] = if (Start == MemberStart) runMember else runFuture;
    const result = forward.to(ledger.services.io, name, wrapped);
    if (@typeInfo(@TypeOf(result)) == .error_union) _ = result catch ledger.remove(entry);
    return result;
}

const FutureStart = @FieldType(Closure.Future, "start");
const MemberStart = @FieldType(Closure.Member, "start");

fn runFuture(wrapped: *const anyopaque, result: *anyopaque) void {
    run(FutureStart, wrapped, .{result});
}

fn runMember(wrapped: *const anyopaque) void {
    run(MemberStart, wrapped, .{});
}

inline fn run(comptime Start: type, wrapped: *const anyopaque, rest: anytype) void {
    const entry = @as(*const *Entry, @ptrCast(@alignCast(wrapped))).*;
    const ledger = entry.ledger;
    const task = ledger.caller();
    ledger.lock.acquire();
    assert(entry.task == null); // A function starts once.
    entry.task = task;
    ledger.lock.release();
    defer ledger.remove(entry);
    const arguments: *const anyopaque = entry.memory.ptr + entry.alignment.forward(@sizeOf(Entry));
    @call(.auto, @as(Start, @ptrCast(@alignCast(entry.start))), .{arguments} ++ rest);
}

fn add(ledger: *Ledger, arguments: []const u8, wanted: Alignment, start: *const anyopaque, frame: usize) ?*Entry {
    const alignment = wanted.max(.of(Entry));
    const arguments_at = alignment.forward(@sizeOf(Entry));
    const size = arguments_at + arguments.len;
    const memory = (ledger.services.gpa.rawAlloc(size, alignment, @returnAddress()) orelse return null)[0..size];
    @memcpy(memory[arguments_at..], arguments);
    const entry: *Entry = @ptrCast(@alignCast(memory.ptr));
    entry.* = .{
        .ledger = ledger,
        .origin = .ofFrame(frame, origin_len),
        .spawner = ledger.caller(),
        .start = start,
        .memory = memory,
        .alignment = alignment,
    };
    ledger.lock.acquire();
    defer ledger.lock.release();
    ledger.started_count += 1;
    entry.number = ledger.started_count;
    ledger.entries.append(&entry.node);
    return entry;
}

fn remove(ledger: *Ledger, entry: *Entry) void {
    ledger.unlink(&ledger.entries, &entry.node);
    ledger.services.gpa.rawFree(entry.memory, entry.alignment, @returnAddress());
}

fn link(ledger: *Ledger, list: *std.DoublyLinkedList, node: *std.DoublyLinkedList.Node) void {
    ledger.lock.acquire();
    defer ledger.lock.release();
    list.append(node);
}

fn unlink(ledger: *Ledger, list: *std.DoublyLinkedList, node: *std.DoublyLinkedList.Node) void {
    ledger.lock.acquire();
    defer ledger.lock.release();
    list.remove(node);
}

/// The oldest entry of a task is its own; later ones are calls of `async` that ran at once.
pub fn entryOf(ledger: *const Ledger, task: *const Task) ?*const Entry {
    assert(ledger.lock.isHeld());
    var next = ledger.entries.first;
    while (next) |node| : (next = node.next) {
        const entry: *const Entry = @fieldParentPtr("node", node);
        if (entry.task == task and entry.spawner != task) return entry;
    }
    return null;
}

/// Empty unless the task is in a call.
pub fn stackOfCall(ledger: *const Ledger, task: *const Task) Trace {
    assert(ledger.lock.isHeld());
    var next = ledger.calls.first;
    while (next) |node| : (next = node.next) {
        const call: *const Call = @fieldParentPtr("node", node);
        if (call.task == task) return .ofFrame(call.frame, Trace.len_max);
    }
    return .{};
}
