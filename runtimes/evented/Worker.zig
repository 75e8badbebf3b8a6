//! One thread: its loop, its queues, and the cycle that runs tasks from them.
//!
//! A task that waits switches straight to the next runnable one, and to the worker's own context
//! only when there is none or the loop is due. Whichever goes on then *settles* the task that
//! left: only there, off its stack, is it parked, so no other thread can run it too soon.

const std = @import("std");
const assert = std.debug.assert;
const fiber = @import("fiber");
const loops = @import("loop");
const shared = @import("io");
const Task = shared.Task;
const Fiber = @import("Fiber.zig");
const idle = @import("idle.zig");
const Idlers = @import("Idlers.zig");
const Roster = @import("Roster.zig");
const RunQueue = @import("RunQueue.zig");
const Runtime = @import("Runtime.zig");
const Scheduler = @import("Scheduler.zig");
const SharedQueue = @import("SharedQueue.zig");
const Station = @import("Station.zig");
const Worker = @This();

// Other threads use these, and `station`.
queue: RunQueue align(std.atomic.cache_line) = .{},
/// Tasks that the station woke. They go first, so that under a backlog timers are punctual, and a
/// conversation goes on while its memory is still in the CPU's cache.
prompt: RunQueue align(std.atomic.cache_line) = .{},
/// Pinned tasks that another thread woke.
inbox: shared.Inbox = .{},
seat: Idlers.Seat = .{},
scheduler: *Scheduler,
index: usize,
/// The monitor's.
is_kept: bool = false,

station: Station align(std.atomic.cache_line) = undefined,
/// Set by the monitor, and cleared with each look at the station.
overdue: std.atomic.Value(bool) = .init(false),
/// Whether the runtime has other workers.
has_peers: bool,
/// What the roster said last.
on_duty: bool,
pace: Roster.Pace = .{},
/// Runnable tasks that may not be stolen.
pinned: loops.Fifo(Task) = .{},
stacks: shared.ThreadStacks(loops.Loop),
blocks: shared.BlockCache = shared.blockCache(Fiber),
context: fiber.Context = undefined,
running: ?*Fiber = null,
/// The task that ran last, if it left to wait. Apart from `departure` because it is the hot case.
parking: ?*Task = null,
parking_for: Task.Events = .{},
/// What is left to do for the task that ran last, if it left for another reason.
departure: Departure = .none,
runs_until_poll: u8 = runs_per_poll,
is_in_station: bool = false,
/// False if the prompt queues were empty at the last look.
may_have_prompt: bool = false,
prompt_streak: u8 = 0,
/// Tasks were queued between two runs, and no sleeper has been called for them.
unannounced: bool = false,
resident: shared.Resident,
home: union(enum) {
    thread: std.Thread,
    /// The caller's thread keeps its stack for the caller, so the cycle gets one from the pool.
    borrowed: struct { stack: fiber.StackPool.Stack, signal_stack: fiber.overflow.SignalStack },
} = undefined,

const Departure = union(enum) {
    none,
    yield: *Task,
    end: fiber.StackPool.Stack,
};

/// Busy workers still look at timers and I/O this often.
const runs_per_poll = 61;
/// After this many prompt tasks in a row, another task gets a turn.
const prompt_streak_max = 15;

const hooks: shared.Resident.Hooks = .{ .turn = turn, .exchange = exchange, .running = runningTask, .role = .host };

var overflow_detector: fiber.overflow.Detector = .{
    .overflowedSize = overflowedSize,
    .remedy = "raise `stacks.size` in evented.Runtime.Options",
};

pub fn init(worker: *Worker, scheduler: *Scheduler, index: usize) void {
    worker.* = .{
        .scheduler = scheduler,
        .index = index,
        .has_peers = scheduler.roster.threads > 1,
        .on_duty = scheduler.roster.isOnDuty(index),
        .stacks = .init(&scheduler.stacks, &worker.station.loop),
        .resident = .{ .services = &scheduler.services, .hooks = &hooks, .inbox = &worker.inbox },
    };
}

/// On the thread that made the runtime, after `joinThread`.
pub fn deinit(worker: *Worker) void {
    if (worker.home == .borrowed) {
        worker.resident.moveOut();
        worker.home.borrowed.signal_stack.deinit();
        worker.scheduler.stacks.release(worker.home.borrowed.stack);
    }
    assert(worker.queuedCount() == 0 and worker.pinned.isEmpty()); // Every task has been awaited.
    worker.stacks.deinit();
    worker.blocks.deinit(worker.scheduler.services.gpa);
    worker.station.loop.deinit();
}

/// The calling thread's worker.
pub inline fn here(scheduler: *const Scheduler) ?*Worker {
    const resident = shared.Resident.first() orelse return null;
    return if (resident.services == &scheduler.services) of(resident) else null;
}

pub fn of(resident: *shared.Resident) *Worker {
    return @alignCast(@fieldParentPtr("resident", resident));
}

pub fn adoptCaller(worker: *Worker, backend: loops.Loop.Options.Choice) Runtime.InitError!void {
    try worker.makeLoop(backend);
    errdefer worker.station.loop.deinit();
    const stack = try worker.scheduler.stacks.acquire();
    worker.home = .{ .borrowed = .{ .stack = stack, .signal_stack = .init() } };
    worker.context = .init(stack.memory(), enterBorrowed, worker);
    worker.running = &worker.scheduler.main;
    worker.scheduler.main.worker = worker;
    worker.resident.moveIn();
    worker.scheduler.publish(worker);
}

fn enterBorrowed(argument: *anyopaque) callconv(.c) noreturn {
    const worker: *Worker = @ptrCast(@alignCast(argument));
    worker.cycle();
    unreachable; // The runtime stops only while its caller is the running task.
}

/// Returns once the thread has its loop, which io_uring wants made by the thread that uses it.
pub fn startThread(worker: *Worker, backend: loops.Loop.Options.Choice) Runtime.InitError!void {
    const Start = struct {
        outcome: loops.Loop.InitError!void = {},
        reported: std.Io.Event = .unset,

        fn settleIn(start: *@This(), self: *Worker, choice: loops.Loop.Options.Choice) bool {
            defer start.reported.set(self.scheduler.services.threaded.io());
            start.outcome = self.makeLoop(choice);
            start.outcome catch return false;
            self.resident.moveIn();
            self.scheduler.publish(self);
            return true;
        }

        fn run(start: *@This(), self: *Worker, choice: loops.Loop.Options.Choice) void {
            if (!start.settleIn(self, choice)) return;
            shared.Resident.allowInterrupts();
            const signal_stack: fiber.overflow.SignalStack = .init();
            defer signal_stack.deinit();
            self.cycle();
        }
    };
    var start: Start = .{};
    const thread = std.Thread.spawn(.{}, Start.run, .{ &start, worker, backend }) catch return error.SystemResources;
    start.reported.waitUncancelable(worker.scheduler.services.threaded.io());
    errdefer thread.join();
    try start.outcome;
    worker.home = .{ .thread = thread };
}

pub fn joinThread(worker: *Worker) void {
    if (worker.home != .thread) return;
    worker.station.loop.wake();
    worker.home.thread.join();
}

fn makeLoop(worker: *Worker, backend: loops.Loop.Options.Choice) loops.Loop.InitError!void {
    worker.station = .{ .loop = try .init(worker.scheduler.services.gpa, .{ .backend = backend }) };
    overflow_detector.install();
}

/// For this worker's thread.
pub fn enqueue(worker: *Worker, task: *Task) void {
    const scheduler = worker.scheduler;
    assert(task.owner == &scheduler.services);
    task.assertOwned();
    if (task.pins != 0) {
        const owner = Fiber.of(task).worker.?;
        return if (owner == worker) worker.enqueuePinned(task) else owner.send(task);
    }
    if (worker.is_in_station) {
        worker.may_have_prompt = true;
        worker.push(&worker.prompt, &scheduler.prompt, task);
    } else worker.push(&worker.queue, &scheduler.queue, task);
    if (!worker.has_peers) return;
    // Between two runs this thread is about to take one itself, which is often the only one.
    if (worker.running == null) worker.unannounced = true else scheduler.callSleeper();
}

/// While tasks wait in the shared queue, new ones line up behind them.
inline fn push(worker: *Worker, own: *RunQueue, overflow: *SharedQueue, task: *Task) void {
    const pushed = overflow.isEmpty() and if (worker.has_peers) own.push(task, .seq_cst) else own.push(task, .release);
    if (!pushed) overflow.push(task);
}

inline fn pop(worker: *Worker, own: *RunQueue, overflow: *SharedQueue) ?*Task {
    if (if (worker.has_peers) own.pop() else own.popUnshared()) |task| return task;
    while (overflow.share(own, worker.scheduler.roster.threads)) if (own.pop()) |task| return task;
    return null;
}

/// From any thread. Pinned tasks do not count.
pub fn queuedCount(worker: *const Worker) usize {
    return @as(usize, worker.queue.len()) + worker.prompt.len();
}

/// Before the next task runs, since it may keep the thread.
inline fn announce(worker: *Worker) void {
    worker.resident.countTurn();
    const monitor = &worker.scheduler.monitor;
    if (monitor.isAsleep() and !worker.station.isEmpty()) monitor.alert();
    if (!worker.unannounced) return;
    worker.unannounced = false;
    if (worker.scheduler.hasLooseWork()) worker.scheduler.callSleeper();
}

/// For other threads, with a task that is pinned here.
pub fn send(worker: *Worker, task: *Task) void {
    if (worker.inbox.push(task)) worker.station.loop.wake();
}

fn enqueuePinned(worker: *Worker, task: *Task) void {
    Fiber.of(task).turn = worker.queue.tail.load(.monotonic);
    worker.pinned.push(task);
}

/// For the running task.
pub inline fn park(record: *Fiber, awaited: Task.Events) void {
    const worker = record.worker.?;
    assert(worker.running == record and worker.parking == null);
    worker.pace.waits +%= @intFromBool(record.stack == null);
    worker.parking = &record.task;
    worker.parking_for = awaited;
    record.context.switchTo(worker.enter(worker.successor()));
    record.worker.?.settle();
}

/// For the running task.
pub fn yield(record: *Fiber) void {
    const worker = record.worker.?;
    assert(worker.running == record and worker.departure == .none);
    worker.departure = .{ .yield = &record.task };
    record.context.switchTo(worker.enter(null));
    record.worker.?.settle();
}

fn cycle(worker: *Worker) void {
    while (true) {
        worker.settle();
        if (worker.isPollDue()) worker.poll();
        const task = worker.nextTask() orelse idle.findTask(worker) orelse return;
        worker.runs_until_poll -= 1;
        worker.context.switchTo(worker.enter(Fiber.of(task)));
    }
}

/// The task that may run without a visit to `cycle`.
inline fn successor(worker: *Worker) ?*Fiber {
    if (worker.isPollDue()) return null;
    const task = worker.nextTask() orelse return null;
    worker.runs_until_poll -= 1;
    return Fiber.of(task);
}

inline fn isPollDue(worker: *const Worker) bool {
    return worker.runs_until_poll == 0 or worker.overdue.load(.monotonic);
}

pub fn poll(worker: *Worker) void {
    worker.runs_until_poll = runs_per_poll;
    worker.is_in_station = true;
    worker.station.run(0);
    worker.is_in_station = false;
    worker.may_have_prompt = worker.may_have_prompt or !worker.scheduler.prompt.isEmpty();
    _ = worker.shareThread();
    worker.overdue.store(false, .monotonic);
    worker.reviewDuty();
}

pub fn sleep(worker: *Worker, limit_ns: ?u64) void {
    worker.is_in_station = true;
    worker.inbox.sleep(&worker.station, limit_ns);
    worker.is_in_station = false;
    worker.overdue.store(false, .monotonic);
    worker.reviewDuty();
}

pub fn reviewDuty(worker: *Worker) void {
    if (!worker.has_peers) return;
    const scheduler = worker.scheduler;
    if (worker.index == 0 and scheduler.main.worker != null) {
        const reserved = worker.pace.review();
        if (reserved == worker.on_duty) {
            scheduler.roster.reserved.store(reserved, .monotonic);
            if (reserved) scheduler.wakeSpares();
        }
    }
    worker.on_duty = scheduler.roster.isOnDuty(worker.index);
}

/// From any thread. A busy worker steals nothing, but does take its share of the shared queue.
pub fn passTasksOn(worker: *Worker) void {
    const scheduler = worker.scheduler;
    if (worker.queuedCount() == 0) return;
    for (0..worker.prompt.len()) |_| scheduler.prompt.push(worker.prompt.pop() orelse break);
    for (0..worker.queue.len()) |_| scheduler.queue.push(worker.queue.pop() orelse break);
    scheduler.callSleeper();
}

fn exchange(resident: *shared.Resident) void {
    of(resident).station.exchangeInHandler();
}

/// Between two runs: lets any `coro` runtimes on this thread work. Returns how long it may sleep.
pub fn shareThread(worker: *Worker) ?u64 {
    return if (worker.resident.next == null) null else worker.resident.shareThread();
}

/// For a task of this worker that waits in a `coro` runtime.
fn turn(resident: *shared.Resident) bool {
    const worker = of(resident);
    const record = worker.running orelse return false;
    record.task.pins += 1;
    defer record.task.pins -= 1;
    yield(record);
    return worker.queuedCount() != 0 or !worker.pinned.isEmpty();
}

fn runningTask(resident: *shared.Resident) ?*Task {
    return &(of(resident).running orelse return null).task;
}

/// Pinned tasks take their turn among the others.
pub fn nextTask(worker: *Worker) ?*Task {
    var arrivals = worker.inbox.take();
    while (arrivals.pop()) |task| worker.enqueuePinned(task);
    const scheduler = worker.scheduler;
    if (!worker.on_duty) {
        worker.passTasksOn();
        return worker.pinned.pop();
    }
    if (worker.may_have_prompt) {
        worker.prompt_streak = (worker.prompt_streak + 1) % (prompt_streak_max + 1);
        if (worker.prompt_streak != 0) if (worker.nextPrompt()) |task| return task;
    }
    if (worker.pinned.head) |task| {
        const ahead: i32 = @bitCast(Fiber.of(task).turn -% worker.queue.head.load(.monotonic));
        if (ahead <= 0) {
            // Else pinned tasks that wake each other would keep the shared queue waiting.
            if (worker.queue.len() == 0) _ = scheduler.queue.share(&worker.queue, scheduler.roster.threads);
            return worker.pinned.pop();
        }
    }
    return worker.pop(&worker.queue, &scheduler.queue) orelse worker.pinned.pop() orelse worker.nextPrompt();
}

noinline fn nextPrompt(worker: *Worker) ?*Task {
    const task = worker.pop(&worker.prompt, &worker.scheduler.prompt);
    worker.may_have_prompt = task != null;
    return task;
}

/// Makes `next` the running task, and returns where to switch to. Null is `cycle`.
inline fn enter(worker: *Worker, next: ?*Fiber) *const fiber.Context {
    worker.running = next;
    const record = next orelse return &worker.context;
    assert(record.task.pins == 0 or record.worker == worker);
    worker.announce();
    if (record.worker == null) worker.launch(record);
    record.worker = worker;
    return &record.context;
}

fn launch(worker: *Worker, record: *Fiber) void {
    record.stack = worker.stacks.cache.start(record.stack.?);
    record.context = .init(record.stack.?.memory(), runTasks, record);
}

/// A task that has not started takes over the stack of one that ends, with no switch at all.
fn runTasks(argument: *anyopaque) callconv(.c) noreturn {
    var record: *Fiber = @ptrCast(@alignCast(argument));
    const stack = record.stack.?;
    record.worker.?.settle();
    while (true) {
        record.task.closure.?.run();
        const worker = record.worker.?;
        worker.running = null;
        shared.retire(worker.scheduler, &record.task);
        const next = worker.successor();
        if (next == null or next.?.worker != null) {
            worker.departure = .{ .end = stack };
            var ended: fiber.Context = undefined;
            ended.switchTo(worker.enter(next));
            unreachable;
        }
        record = next.?;
        worker.announce();
        worker.stacks.cache.unreserve(record.stack.?);
        record.stack = stack;
        record.worker = worker;
        worker.running = record;
    }
}

inline fn settle(worker: *Worker) void {
    const task = worker.parking orelse return worker.settleDeparture();
    assert(worker.running != Fiber.of(task)); // Nothing uses its stack any more.
    worker.parking = null;
    if (!task.park(worker.parking_for)) worker.enqueue(task);
}

fn settleDeparture(worker: *Worker) void {
    switch (worker.departure) {
        .none => {},
        .yield => |task| {
            // First, so that whatever the loop wakes runs before this task does again.
            worker.poll();
            worker.enqueue(task);
        },
        .end => |stack| worker.stacks.release(stack),
    }
    worker.departure = .none;
}

fn overflowedSize(address: usize) ?usize {
    const stack = Fiber.of(shared.Resident.hostTask() orelse return null).stack orelse return null;
    return if (stack.guards(address)) stack.memory().len else null;
}
