//! A thread that runs only while it has the scheduler's turn: a task of the `Io`, a `std.Thread`, the thread
//! that started the runtime, or any other thread for the length of one call.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const interface = @import("sanitizer/interface.zig");
const Journal = @import("Journal.zig");
const Schedule = @import("Schedule.zig");
const Watch = @import("faults/Watch.zig");
const Task = @This();

watched: interface.Watched,
role: Role,
/// In `Scheduler.tasks`, and while it waits also in `Scheduler.waiting`.
listed: std.DoublyLinkedList.Node = .{},
queued: std.DoublyLinkedList.Node = .{},
/// In `Scheduler.arrivals`.
next_arrival: ?*Task = null,
own_turn: Turn = .{},
/// A worker's, in place of its own.
shared_turn: ?*Turn = null,
has_started: bool = false,
has_ended: bool = false,
wait: ?Wait = null,
woken_by: Waker = .event,
/// The deadline that woke it.
expired_at_ns: u64 = 0,
/// The descriptors of the call that it is in. See `descriptors.keepForWaiters`.
held: []linux.pollfd = &.{},

/// Whether its thread is running the scheduler's own code.
is_inside: bool = true,
/// Its entry in `Scheduler.ticket`, while it is not inside.
ticket: u64 = 0,
/// While not zero, no switch is forced on it and its accesses are not watched.
pauses: u32 = 0,
/// Those of the pauses that are calls of a trusted allocator, whose locks order nothing either.
allocations: u32 = 0,

cancel: Cancel = .none,
protection: Io.CancelProtection = .unblocked,
/// Whether the timeout of the call that it is in has expired before anything else could happen.
is_overdue: bool = false,
faults: Watch.TaskState = .{},

steps: u32 = 0,
/// How often each liberty and fault has been on offer to it.
chances: std.EnumArray(Schedule.Kind, u32) = .initFill(0),
/// Steps until it has to give way.
slice_left: u32 = 0,
/// Steps in a row that changed nothing.
idle_steps: u32 = 0,
cpu_ns: u64 = 0,
/// What its next step touches, or 0 for something other than memory.
address: usize = 0,
/// The strategy's.
priority: u64 = 0,

/// The frame from which it last entered the scheduler, and the frame that all its others lie below.
frame: usize = 0,
first_frame: usize = 0,
/// Where it was spawned.
origin: Journal.Stack = @splat(0),

pub const Role = enum { first, io, thread, visitor };

pub const Cancel = enum { none, requested, acknowledged };

pub const Waker = enum { event, deadline, cancel };

pub const Wait = struct {
    cause: Cause,
    /// With `cause`, what `Scheduler.wakeAll` is given.
    key: usize = 0,
    deadline_ns: ?u64 = null,
    is_cancelable: bool = false,
    /// What a futex held when the wait began.
    expected: u32 = 0,

    pub const Cause = enum(u8) {
        futex,
        sleep,
        /// `key` is the task.
        task,
        group,
        /// For the tasks of a `Threaded`, or of the runtime, to end.
        shutdown,
        /// `held` has them.
        descriptors,
        file_lock,
        /// For a call on a helper thread. `key` is its `std.atomic.Value(bool)`.
        helper,
        late,
    };
};

pub fn id(task: *const Task) u32 {
    return task.watched.id;
}

/// For the race detector. It is no variable's address, and unlike the task's own is never used again.
pub fn key(task: *const Task) usize {
    return ~(2 * @as(usize, task.id()) + 1);
}

pub fn isCanceled(task: *const Task) bool {
    return task.cancel == .requested and task.protection == .unblocked;
}

pub fn checkCancel(task: *Task) Io.Cancelable!void {
    if (!task.isCanceled()) return;
    task.cancel = .acknowledged;
    return error.Canceled;
}

pub fn turn(task: *Task) *Turn {
    return task.shared_turn orelse &task.own_turn;
}

/// What a thread waits at. Release and acquire hand all the scheduler's state over.
pub const Turn = struct {
    is_given: std.atomic.Value(u32) = .init(0),

    /// The thread may free this at once. A wake at an address that is gone does no harm.
    pub fn give(it: *Turn) void {
        it.is_given.store(1, .release);
        _ = linux.futex_3arg(&it.is_given, .{ .cmd = .WAKE, .private = true }, 1);
    }

    pub fn await(it: *Turn) void {
        while (it.is_given.swap(0, .acquire) == 0)
            _ = linux.futex_4arg(&it.is_given, .{ .cmd = .WAIT, .private = true }, 0, null);
    }
};

/// Follows the frame pointers from `frame`, and never leaves the task's stack.
pub const Frames = struct {
    frame: usize,
    end: usize,

    /// A signal handler's frames are on another stack, far from the task's.
    const stack_size_max = 1 << 30;

    pub inline fn next(walk: *Frames) ?usize {
        const frame = walk.frame;
        if (frame >= walk.end or walk.end - frame > stack_size_max or frame % @alignOf(usize) != 0) return null;
        const words: *const [2]usize = @ptrFromInt(frame);
        walk.frame = if (words[0] > frame) words[0] else walk.end;
        return words[1];
    }
};

pub inline fn frames(task: *const Task, frame: usize) Frames {
    return .{ .frame = frame, .end = if (frame == 0) 0 else task.first_frame };
}

pub fn stack(task: *const Task) Journal.Stack {
    var found: Journal.Stack = @splat(0);
    var walk = task.frames(task.frame);
    for (&found) |*address| address.* = walk.next() orelse break;
    return found;
}

/// A hash of the innermost calls that led to its present step.
pub fn place(task: *const Task) u64 {
    var hash: u64 = 0;
    var walk = task.frames(task.frame);
    for (0..12) |_| hash = (hash +% (walk.next() orelse break)) *% 0x9e3779b97f4a7c15;
    return hash >> 32;
}

pub fn position(task: *const Task) Journal.Position {
    return .{
        .task = task.id(),
        .has_started = task.has_started,
        .stack = if (task.has_started) task.stack() else task.origin,
    };
}
