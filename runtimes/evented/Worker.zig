//! One thread, and the cycle in which it runs the tasks of the `Core` that it holds.
//!
//! A task that waits switches straight to the next runnable one, and to the worker's own context
//! only when there is none or the loop is due. Whichever goes on then *settles* the task that
//! left: only there, off its stack, is it parked, so no other thread can run it too soon.
//!
//! A *pinned* task, such as the caller of `init`, cannot leave its thread, so that thread is
//! *reserved*: it runs no task that the pinned one would have to wait behind. The core goes to
//! where its next task may run: from a reserved thread to a spare, and back for the pinned task.

const std = @import("std");
const assert = std.debug.assert;
const fiber = @import("fiber");
const Fifo = @import("loop").Fifo;
const shared = @import("io");
const Task = shared.Task;
const Core = @import("Core.zig");
const Crew = @import("Crew.zig");
const Fiber = @import("Fiber.zig");
const idle = @import("idle.zig");
const Lease = @import("Lease.zig");
const Scheduler = @import("Scheduler.zig");
const Worker = @This();

// Other threads use these.
member: Crew.Member align(std.atomic.cache_line) = .{},
/// Pinned tasks that woke while this worker was at work.
inbox: shared.Inbox = .{ .asleep = .init(true) },
/// Stored before `inbox.asleep`, which publishes it.
slept_in: std.atomic.Value(?*Core) = .init(null),
/// Null until it first starts, and for the thread that called `init`.
thread: ?fiber.Thread = null,

scheduler: *Scheduler align(std.atomic.cache_line),
resident: shared.Resident,
/// While the worker is outside, the monitor may have taken it: see `enter`.
core: ?*Core = null,
lease: Lease,
context: fiber.Context = undefined,
running: ?*Fiber = null,
departure: Departure = .none,
/// Taken from the inbox.
pinned: Fifo(Task) = .{},
blocks: shared.BlockCache = shared.blockCache(Fiber),

/// What is left to do for the task that ran last.
const Departure = union(enum) {
    none,
    park: struct { task: *Task, awaited: Task.Events },
    yield: *Task,
    end: fiber.StackPool.Stack,
};

const hooks: shared.Resident.Hooks = .{ .turn = turn, .running = runningTask, .role = .host };

pub fn init(worker: *Worker, scheduler: *Scheduler) void {
    worker.* = .{
        .scheduler = scheduler,
        .lease = .{ .fence = scheduler.fence },
        .resident = .{ .services = &scheduler.services, .hooks = &hooks, .inbox = &worker.inbox },
    };
}

/// After its thread has been joined.
pub fn deinit(worker: *Worker) void {
    assert(worker.pinned.isEmpty() and worker.inbox.isEmpty()); // Every task has been awaited.
    assert(worker.departure == .none);
    worker.blocks.deinit(worker.scheduler.services.gpa);
    if (worker.thread) |*thread| thread.deinit();
}

/// The calling thread's worker.
pub inline fn here(scheduler: *const Scheduler) ?*Worker {
    const resident = shared.Resident.first() orelse return null;
    return if (resident.services == &scheduler.services) of(resident) else null;
}

pub fn of(resident: *shared.Resident) *Worker {
    return @alignCast(@fieldParentPtr("resident", resident));
}

/// Makes the calling thread this worker's, with `caller` as the task that runs there. That keeps
/// the thread's own stack, so the cycle gets `stack`.
pub fn adopt(worker: *Worker, caller: *Fiber, core: *Core, stack: []u8) void {
    const Cycle = struct {
        fn enter(argument: *anyopaque) callconv(.c) noreturn {
            @as(*Worker, @ptrCast(@alignCast(argument))).cycle();
            unreachable; // The runtime stops only while its caller is the running task.
        }
    };
    assert(caller.task.pins != 0 and core.holderNow() == null);
    worker.context = .init(stack, Cycle.enter, worker);
    worker.running = caller;
    caller.worker = worker;
    worker.core = core;
    core.give(worker);
    worker.moveIn();
    worker.leave();
}

/// Starts a thread for a claimed worker.
pub fn start(worker: *Worker) error{SystemResources}!void {
    if (worker.thread == null) worker.thread = try .init();
    const shield: shared.signals.Shield = .raise();
    defer shield.lower();
    try worker.thread.?.start(runThread, worker);
}

fn runThread(argument: *anyopaque) void {
    const worker: *Worker = @ptrCast(@alignCast(argument));
    const scheduler = worker.scheduler;
    defer scheduler.crew.retire(worker);
    shared.signals.markOwnThread();
    if (scheduler.services.inspector != null) shared.sampling.allow();
    const signal_stack: fiber.overflow.SignalStack = .init();
    defer signal_stack.deinit();
    worker.moveIn();
    assert(scheduler.crew.wait(worker, null, false));
    worker.cycle();
    worker.inbox.asleep.store(true, .seq_cst);
    worker.blocks.deinit(scheduler.services.gpa);
}

fn moveIn(worker: *Worker) void {
    worker.resident.moveIn();
    worker.scheduler.crew.publishGate(worker);
    worker.inbox.asleep.store(false, .seq_cst);
}

/// For a task that needs the core, until `leave`. Null if the thread has none any more.
pub inline fn enter(worker: *Worker) ?*Core {
    if (!worker.lease.enter()) worker.core = null;
    return worker.core;
}

pub inline fn leave(worker: *Worker) void {
    worker.lease.leave();
}

/// `enter` for the running task, which moves to a thread with a core if its own has none.
pub inline fn reachCore(record: *Fiber) *Core {
    assert(record.worker.?.running == record);
    return record.worker.?.enter() orelse moveToCore(record);
}

pub noinline fn moveToCore(record: *Fiber) *Core {
    const saved: shared.Errno = .save();
    defer saved.restore();
    while (true) {
        record.worker.?.leave();
        yield(record);
        return record.worker.?.enter() orelse continue;
    }
}

/// Whether a task is pinned here that must not wait behind another. A `coro` runtime on the
/// thread means that one is.
pub inline fn isReserved(worker: *const Worker) bool {
    return (worker.thread == null or worker.resident.next != null) and worker.scheduler.hands_off;
}

/// The caller of `init` loses nothing if its thread runs a task whose end it is waiting for anyway.
inline fn mayRun(worker: *const Worker, task: *Task) bool {
    if (task.pins != 0) return Fiber.of(task).worker == worker;
    if (!worker.isReserved()) return true;
    const scheduler = worker.scheduler;
    const takes_guests = worker.resident.next == null and scheduler.caller_takes_guests;
    return takes_guests and task.closure.?.isJoinedBy(&scheduler.main.task);
}

/// For this worker's thread, in any phase.
pub inline fn enqueue(worker: *Worker, task: *Task) void {
    assert(task.owner == &worker.scheduler.services);
    task.assertOwned();
    if (worker.lease.phase.raw != .task) return worker.push(task);
    _ = worker.enter();
    worker.push(task);
    worker.leave();
    worker.scheduler.callSleeper();
}

/// Between two tasks no sleeper is called yet: this thread is about to take a task itself, which is
/// often the only one.
inline fn push(worker: *Worker, task: *Task) void {
    const core = worker.core orelse return worker.scheduler.readyWithoutCore(task);
    core.assertInside(worker);
    const is_prompt = worker.lease.phase.raw == .waking or task.delivered.cancel or
        task.pins != 0 and task.delivered.signal and worker.scheduler.hands_off;
    core.push(task, if (is_prompt) .prompt else .ordinary);
}

pub inline fn park(record: *Fiber, awaited: Task.Events) void {
    const worker = record.worker.?;
    assert(worker.running == record and worker.departure == .none);
    _ = worker.enter();
    worker.departure = .{ .park = .{ .task = &record.task, .awaited = awaited } };
    record.context.switchTo(worker.begin(worker.successor()));
    record.worker.?.arrive();
}

pub fn yield(record: *Fiber) void {
    const worker = record.worker.?;
    assert(worker.running == record and worker.departure == .none);
    _ = worker.enter();
    worker.departure = .{ .yield = &record.task };
    record.context.switchTo(worker.begin(null));
    record.worker.?.arrive();
}

/// Before a long call. Returns false if there is no thread to take the core.
pub fn stepAside(worker: *Worker) bool {
    assert(worker.running != null);
    defer worker.leave();
    const core = worker.enter() orelse return true;
    const spare = worker.scheduler.crew.hire() orelse return false;
    worker.core = null;
    core.give(spare);
    Crew.serve(spare, core);
    return true;
}

/// The task that may run without a visit to `cycle`.
inline fn successor(worker: *Worker) ?*Fiber {
    const core = worker.core orelse return null;
    if (core.isPollDue()) return null;
    const task = core.next() orelse return null;
    if (worker.mayRun(task)) return Fiber.of(task);
    core.chosen = task;
    return null;
}

/// Makes `next` the running task, and returns where to switch to. Null is `cycle`.
inline fn begin(worker: *Worker, next: ?*Fiber) *const fiber.Context {
    assert(worker.lease.phase.raw == .scheduler);
    assert(next == null or next != worker.running);
    worker.running = next;
    const record = next orelse return &worker.context;
    assert(record.task.pins == 0 or record.worker == worker);
    assert(record.task.owner == &worker.scheduler.services);
    if (record.worker == null) {
        record.stack = worker.core.?.upkeep.stacks.start(record.stack.?);
        record.context = .init(record.stack.?.memory(), runTasks, record);
    }
    record.worker = worker;
    return &record.context;
}

/// The first act of a task that has got the thread, which it may then keep.
inline fn arrive(worker: *Worker) void {
    if (std.debug.runtime_safety) assert(here(worker.scheduler) == worker);
    worker.settle();
    worker.resident.countTurn();
    const has_more = if (worker.core) |core| core.queuedCount() != 0 else false;
    worker.leave();
    if (has_more) worker.scheduler.callSleeper();
}

inline fn settle(worker: *Worker) void {
    if (worker.departure != .park) return worker.settleOther();
    const parking = worker.departure.park;
    assert(worker.running != Fiber.of(parking.task)); // Nothing uses its stack any more.
    worker.departure = .none;
    if (!parking.task.park(parking.awaited)) worker.push(parking.task);
}

fn settleOther(worker: *Worker) void {
    switch (worker.departure) {
        .none => {},
        .park => unreachable,
        .yield => |task| {
            // First, so that whatever the loop wakes runs before this task does again.
            if (worker.core) |core| worker.poll(core);
            worker.push(task);
        },
        .end => |stack| worker.core.?.upkeep.release(stack),
    }
    worker.departure = .none;
}

/// A task that has not started takes over the stack of one that ends, with no switch at all.
fn runTasks(argument: *anyopaque) callconv(.c) noreturn {
    var record: *Fiber = @ptrCast(@alignCast(argument));
    const stack = record.stack.?;
    const scheduler = record.worker.?.scheduler;
    while (true) {
        record.worker.?.arrive();
        record.task.closure.?.run();
        scheduler.services.checkLineage(scheduler);
        const core = reachCore(record);
        const worker = record.worker.?;
        worker.running = null;
        // Whoever canceled the task is waiting for this.
        if (record.task.was_canceled) worker.lease.phase.store(.waking, .monotonic);
        scheduler.countEnd();
        shared.retire(scheduler, &record.task);
        worker.lease.phase.store(.scheduler, .monotonic);
        const next = worker.successor();
        if (next == null or next.?.worker != null) {
            worker.departure = .{ .end = stack };
            var ended: fiber.Context = undefined;
            ended.switchTo(worker.begin(next));
            unreachable;
        }
        record = next.?;
        core.upkeep.stacks.unreserve(record.stack.?);
        record.stack = stack;
        record.worker = worker;
        worker.running = record;
    }
}

/// Returns when the thread is to end.
fn cycle(worker: *Worker) void {
    const scheduler = worker.scheduler;
    while (true) {
        assert(worker.running == null);
        // A pinned task that yields for a core gets it only if its worker rests by then.
        const wants_core = worker.core == null and worker.departure == .yield and worker.departure.yield.pins != 0;
        const rests = wants_core and worker.isReserved() and scheduler.crew.rest(worker);
        worker.settle();
        if (rests) assert(worker.awaitCore(null, true));
        const task = worker.awaitTask() orelse return;
        if (worker.core) |core| {
            scheduler.idlers.stopSearch(&core.seat);
            // Work may have come, uncalled for, while the core was searching.
            if (!scheduler.queue.isEmpty()) scheduler.callSleeper();
            scheduler.monitor.alert();
        }
        worker.context.switchTo(worker.begin(Fiber.of(task)));
    }
}

fn awaitTask(worker: *Worker) ?*Task {
    const scheduler = worker.scheduler;
    while (!scheduler.isStopping()) {
        const limit_ns = worker.shareThread();
        if (worker.pinned.isEmpty()) worker.pinned = worker.inbox.take();
        if (worker.pinned.pop()) |task| return task;
        const core = worker.core orelse {
            if (scheduler.crew.rest(worker) and !worker.awaitCore(limit_ns, false)) return null;
            continue;
        };
        if (core.isPollDue()) worker.poll(core);
        const task = core.next() orelse idle.findTask(worker, core, limit_ns) orelse continue;
        if (worker.mayRun(task)) return task;
        const heir = if (task.pins != 0) Fiber.of(task).worker.? else scheduler.crew.hire() orelse {
            // Running it here may hold up the pinned task, but so would waiting for good.
            if (!scheduler.crew.isBrieflyRefused()) return task;
            core.push(task, .ordinary);
            worker.sleep(core, std.time.ns_per_ms);
            continue;
        };
        if (task.pins != 0 and !scheduler.crew.claimFor(heir, task)) continue;
        assert(heir != worker and scheduler.hands_off);
        core.chosen = task;
        core.give(heir);
        worker.core = null;
        // Before the heir runs, since it may want to pass the core straight back.
        const rests = scheduler.crew.rest(worker);
        Crew.serve(heir, core);
        if (rests and !worker.awaitCore(limit_ns, true)) return null;
    }
    return null;
}

fn awaitCore(worker: *Worker, limit_ns: ?u64, is_expected: bool) bool {
    worker.inbox.asleep.store(true, .seq_cst);
    defer worker.inbox.asleep.store(false, .seq_cst);
    return worker.scheduler.crew.wait(worker, limit_ns, is_expected);
}

pub fn poll(worker: *Worker, core: *Core) void {
    assert(worker.running == null and worker.lease.phase.raw == .scheduler);
    core.assertInside(worker);
    worker.lease.phase.store(.waking, .monotonic);
    core.run(0);
    worker.lease.phase.store(.scheduler, .monotonic);
}

pub fn sleep(worker: *Worker, core: *Core, limit_ns: ?u64) void {
    assert(worker.running == null and worker.lease.phase.raw == .scheduler);
    core.assertInside(worker);
    worker.slept_in.store(core, .release);
    worker.lease.phase.store(.waking, .monotonic);
    worker.inbox.sleep(core, limit_ns);
    worker.lease.phase.store(.scheduler, .monotonic);
}

/// For whoever has put a task in the inbox.
pub fn wakeFromCore(worker: *Worker) void {
    if (worker.slept_in.load(.acquire)) |core| core.station.loop.wake();
}

/// Lets any `coro` runtimes on this thread work, outside the core. Returns how long it may sleep.
fn shareThread(worker: *Worker) ?u64 {
    if (worker.resident.next == null) return null;
    worker.leave();
    worker.scheduler.monitor.alert();
    defer _ = worker.enter();
    return worker.resident.shareThread();
}

/// For a task of this worker that waits in a `coro` runtime.
fn turn(resident: *shared.Resident) bool {
    assert(resident.next != null);
    const worker = of(resident);
    const record = worker.running orelse return false;
    record.task.pins += 1;
    defer record.task.pins -= 1;
    yield(record);
    return !worker.inbox.isEmpty() or !worker.pinned.isEmpty() or
        if (worker.core) |core| core.queuedCount() != 0 else false;
}

fn runningTask(resident: *shared.Resident) ?*Task {
    return &(of(resident).running orelse return null).task;
}
