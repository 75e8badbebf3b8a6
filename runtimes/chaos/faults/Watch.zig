//! The state of a run with faults. It decides where the fault goes, follows each task's cancel, and writes the
//! `Evidence`. Like the scheduler's state, it belongs to the task that has the turn.

const std = @import("std");
const AbandonedFrame = @import("AbandonedFrame.zig");
const Evidence = @import("Evidence.zig");
const Freed = @import("Freed.zig");
const Ledger = @import("Ledger.zig");
const Replacements = @import("Replacements.zig");
const Schedule = @import("../Schedule.zig");
const Scheduler = @import("../Scheduler.zig");
const Task = @import("../Task.zig");
const Path = Evidence.Path;
const Spot = Evidence.Spot;
const Watch = @This();

s: *Scheduler,
evidence: *Evidence,
aim: ?Aim,
arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator),
paths: Map(Path) = .empty,
/// By place, indices into `evidence.chances`.
chances: Map(u32) = .empty,
ledger: Ledger = .{},
replacements: Replacements = .{},
freed: Freed = .{},
abandoned: ?AbandonedFrame = null,
/// By the address of a future or a group, where its latest task was spawned.
handles: Map(Path) = .empty,
fault: ?Event = null,
/// Before the fault.
has_connected: bool = false,
is_concluded: bool = false,

/// Where a run that is not a replay is to have its fault.
pub const Aim = struct {
    place: u64,
    /// How often the run passes the place first.
    visit: u32 = 0,
    value: u32 = 1,
    /// At how many visits in a row.
    times: u32 = 1,
    /// Whether the trial's strategy begins only at the fault. Until then, its schedule is replayed.
    is_first: bool = true,

    fn valueAt(aim: Aim, place: u64, visit: u32) ?u32 {
        return if (aim.place == place and visit >= aim.visit and visit - aim.visit < aim.times) aim.value else null;
    }
};

/// The watch's part of a task.
pub const TaskState = struct {
    origin: Path = 0,
    group: usize = 0,
    function: *const Function = &.{},
    /// The function of the next task that this one spawns.
    announced: *const Function = &.{},
    /// The call that has returned `error.Canceled`, until the task waits again.
    canceled: ?struct { event: Event, was_blocking: bool } = null,

    pub fn takeAnnounced(state: *TaskState) *const Function {
        defer state.announced = &.{};
        return state.announced;
    }
};

pub const Function = struct {
    can_report_cancel: bool = true,
    has_failed: ?*const fn (result: *const anyopaque) bool = null,
};

pub const Event = struct {
    at: Spot,
    /// How many functions the task's thread had entered.
    calls: u64,
};

/// For keys that are addresses, small numbers or hashes.
pub fn Map(comptime Value: type) type {
    return std.HashMapUnmanaged(u64, Value, struct {
        pub fn hash(_: @This(), key: u64) u64 {
            return (key ^ key >> 29) *% 0x9e3779b97f4a7c15 ^ key >> 4;
        }

        pub fn eql(_: @This(), a: u64, b: u64) bool {
            return a == b;
        }
    }, 70);
}

pub fn put(watch: *Watch, map: anytype, key: u64, value: anytype) void {
    map.put(watch.arena.allocator(), key, value) catch @panic("chaos: out of memory");
}

pub fn isInTest(watch: *const Watch) bool {
    return watch.evidence.stage == .in_test;
}

pub fn pathOf(watch: *Watch, task: *const Task) Path {
    var stack: Evidence.Stack = .{ .hash = 0, .addresses = @splat(0) };
    var frames = task.frames(task.frame);
    for (&stack.addresses) |*address| {
        address.* = frames.next() orelse break;
        stack.hash = (stack.hash ^ stack.hash >> 32 ^ address.*) *% 0x9e3779b97f4a7c15;
    }
    if (watch.paths.get(stack.hash)) |known| return known;
    const path: Path = @intCast(watch.evidence.stacks.add(stack) orelse return 0);
    watch.put(&watch.paths, stack.hash, path);
    return path;
}

pub fn spotOf(watch: *Watch, task: *const Task) Spot {
    return .{ .task = task.id(), .path = watch.pathOf(task), .origin = task.faults.origin };
}

/// On the task's own thread, as are all functions here that take an `Event`.
pub fn now(watch: *Watch, task: *const Task) Event {
    return .{ .at = watch.spotOf(task), .calls = watch.s.hooks.?.calls() };
}

pub fn meeting(watch: *const Watch, earlier: Event, present: Spot) ?Evidence.Meeting {
    if (earlier.at.task != present.task) return null;
    return .{ .path = present.path, .address = watch.s.hooks.?.first_call_since(earlier.calls).return_address };
}

/// Keeps one of each.
pub fn report(watch: *Watch, incident: Evidence.Incident) void {
    if (!watch.isInTest()) return;
    for (watch.evidence.incidents.slice()) |known| if (std.meta.eql(known, incident)) return;
    _ = watch.evidence.incidents.add(incident);
}

/// Offers a fault, and returns its value if the run is to have it. That is 1, or for `fail` the number of one of
/// the `failures`, from 1.
pub fn offer(watch: *Watch, task: *Task, kind: Schedule.Kind, failures: []const anyerror) ?u32 {
    if (!watch.isInTest() or task.pauses > 0 or task.role == .visitor) return null;
    const most: u32 = @intCast(@max(1, failures.len));
    const at = watch.spotOf(task);
    const place = watch.evidence.stacks.items[at.path].hash +% most *% 64 +% @intFromEnum(kind);
    const visit = watch.countVisit(.{
        .at = at,
        .kind = kind,
        .place = place,
        .most = most,
        .visits = 0,
        .can_report_cancel = task.faults.function.can_report_cancel,
    });
    const aimed = if (watch.aim) |aim| aim.valueAt(place, visit) else null;
    const choices = &watch.s.choices;
    const value = choices.fault(task, kind, most, aimed) orelse return null;
    const failure: ?anyerror = if (failures.len > 0) failures[value - 1] else null;
    if (choices.lastScene()) |scene| scene.failure = failure;
    if (watch.fault == null) {
        watch.evidence.injected = .{ .at = at, .kind = kind, .failure = failure };
        watch.fault = watch.now(task);
        watch.ledger.noteFault(watch, at);
        choices.beginStrategy();
    }
    return value;
}

/// Returns the number of earlier visits.
fn countVisit(watch: *Watch, chance: Evidence.Chance) u32 {
    const index = watch.chances.get(chance.place) orelse new: {
        const added = watch.evidence.chances.add(chance) orelse return std.math.maxInt(u32);
        watch.put(&watch.chances, chance.place, added);
        break :new added;
    };
    const visits = &watch.evidence.chances.items[index].visits;
    defer visits.* +|= 1;
    return visits.*;
}

/// `group` is the address of the child's, or 0.
pub fn noteSpawn(watch: *Watch, parent: *Task, child: *Task, group: usize) void {
    child.faults = .{ .origin = watch.pathOf(parent), .group = group, .function = parent.faults.takeAnnounced() };
    if (group != 0) watch.put(&watch.handles, group, child.faults.origin);
    watch.ledger.hold(watch, parent, .task, child.id());
}

/// `result` is a future's.
pub fn noteEnd(watch: *Watch, task: *const Task, result: ?*const anyopaque) void {
    if (task.faults.group != 0) watch.ledger.forget(.task, task.id());
    watch.addEnded(task, task.faults.origin, task.faults.function, result);
}

/// The same for a function that `async` has run at once.
pub fn noteEagerEnd(watch: *Watch, task: *const Task, function: *const Function, result: ?*const anyopaque) void {
    watch.addEnded(task, watch.pathOf(task), function, result);
}

fn addEnded(watch: *Watch, task: *const Task, origin: Path, function: *const Function, result: ?*const anyopaque) void {
    if (watch.fault == null or !watch.isInTest()) return;
    const has_failed = if (function.has_failed) |check| result != null and check(result.?) else false;
    _ = watch.evidence.ended.add(.{ .task = task.id(), .origin = origin, .has_failed = has_failed });
}

/// Somebody calls `cancel` for a task that was spawned at `origin`, even if that has ended.
pub fn noteCancelable(watch: *Watch, origin: Path) void {
    const list = &watch.evidence.canceled;
    if (std.mem.findScalar(Path, list.slice(), origin) == null) _ = list.add(origin);
}

/// At the end of a call to the `Io`. Only a cancel that the call itself has returned is followed.
pub fn followCancel(watch: *Watch, task: *Task, before: Task.Cancel, call: CallKind) void {
    if (task.cancel == before) return;
    const is_told = task.cancel == .acknowledged and call != .passes_on;
    task.faults.canceled = if (is_told) .{ .event = watch.now(task), .was_blocking = call == .blocking } else null;
}

pub const CallKind = enum {
    /// One that programs wait in.
    blocking,
    /// An `await`, or an `async` that runs its function at once. That function gets the cancel.
    passes_on,
    other,
};

/// The task is about to wait at a cancelation point.
pub fn noteWait(watch: *Watch, task: *Task, wait: Task.Wait) void {
    const canceled = task.faults.canceled orelse return;
    if (task.protection == .blocked or wait.deadline_ns == watch.s.clock.now_ns) return;
    // Cleaning up may take a lock, or wait for the tasks that it has told to end.
    if (wait.cause == .group or wait.cause == .futex and watch.ledger.find(.mutex, wait.key) != null) return;
    task.faults.canceled = null;
    watch.report(.{ .waited = .{
        .canceled = canceled.event.at,
        .meeting = watch.meeting(canceled.event, watch.spotOf(task)).?,
        .cause = wait.cause,
        .was_blocking = canceled.was_blocking,
        .can_report_cancel = task.faults.function.can_report_cancel,
    } });
}

/// Writes down what is held and who waits. Only the first call counts: that at the test's end, or at the run's.
pub fn conclude(watch: *Watch) void {
    if (watch.is_concluded or !watch.isInTest()) return;
    watch.is_concluded = true;
    watch.ledger.list(watch.evidence);
    var tasks = watch.s.everyTask();
    while (tasks.next()) |task| {
        const wait = task.wait orelse Task.Wait{ .cause = .late };
        const mutex = if (wait.cause == .futex) watch.ledger.find(.mutex, wait.key) else null;
        // The frames of a task that runs, or is away, have changed since its last step.
        const path = if (task.is_inside) watch.pathOf(task) else 0;
        _ = watch.evidence.tasks.add(.{
            .at = .{ .task = task.id(), .path = path, .origin = task.faults.origin },
            .cause = if (wait.cause == .late) null else wait.cause,
            .wait_left_ns = if (wait.deadline_ns) |ns| ns -| watch.s.clock.now_ns else null,
            .awaited = if (wait.cause == .task) @as(*Task, @ptrFromInt(wait.key)).id() else wait.key,
            .group = task.faults.group,
            .mutex = if (mutex) |held| held.left() else null,
        });
    }
}
