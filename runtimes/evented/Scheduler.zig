//! The cores and their workers together: starting and stopping them, and answering what the `io`
//! module asks of a scheduler. `Core` tells how they fit together.

const std = @import("std");
const assert = std.debug.assert;
const fiber = @import("fiber");
const loops = @import("loop");
const shared = @import("io");
const Task = shared.Task;
const Core = @import("Core.zig");
const cpus = @import("cpus.zig");
const Crew = @import("Crew.zig");
const Disk = @import("Disk.zig");
const Idlers = @import("Idlers.zig");
const Lease = @import("Lease.zig");
const Monitor = @import("Monitor.zig");
const Runtime = @import("Runtime.zig");
const SharedQueue = @import("SharedQueue.zig");
const Station = @import("Station.zig");
const Worker = @import("Worker.zig");
const Scheduler = @This();

services: shared.Services,
stacks: fiber.StackPool align(std.atomic.cache_line),
queue: SharedQueue align(std.atomic.cache_line) = .{},
idlers: Idlers align(std.atomic.cache_line),
crew: Crew align(std.atomic.cache_line),
disk: Disk align(std.atomic.cache_line),
/// Tasks that have not ended, counted only without `hands_off`. Only a hint, so monotonic.
task_count: std.atomic.Value(usize) = .init(0),
// These seldom change.
cores: []Core align(std.atomic.cache_line) = &.{},
/// The later ones have never had a thread. Sequentially consistent, as part of the handshake in `Monitor`.
used_count: std.atomic.Value(usize) = .init(0),
/// Whether there are spare threads. Without them each core stays on one thread, and there is no monitor.
hands_off: bool,
/// Whether the caller's thread may run other tasks at all: it must take the signal of a cancel.
caller_takes_guests: bool = false,
fence: Lease.Fence,
monitor: Monitor = .{},
is_stopping: std.atomic.Value(bool) = .init(false),
start_lock: fiber.ThreadLock = .{},
/// What the thread that called `init` has borrowed, unless that was a thread of another runtime.
home: ?struct { memory: fiber.Thread, signal_stack: fiber.overflow.SignalStack } = null,
/// The task that called `init` there.
main: Fiber align(std.atomic.cache_line),

pub const Fiber = @import("Fiber.zig");
pub const batches_sockets = false;

var overflow_detector: fiber.overflow.Detector = .{
    .overflowedSize = overflowedSize,
    .remedy = "raise `stacks.size` in evented.Runtime.Options",
};

pub fn init(scheduler: *Scheduler, gpa: std.mem.Allocator, options: Runtime.Options) Runtime.InitError!void {
    const core_count = @max(options.threads orelse cpus.usableCount(), 1);
    const spares_default: u16 = if (options.threads orelse 2 <= 1) 0 else Runtime.spare_threads_default;
    const spares_max: usize = options.spare_threads orelse spares_default;
    if (options.backend == .io_uring) {
        var trial: loops.Loop = try .init(gpa, .{ .backend = .io_uring });
        trial.deinit();
    }
    scheduler.* = .{
        .services = .init(scheduler, gpa, options),
        .stacks = .init(gpa, options.stacks),
        .idlers = .{ .searching_max = @max(core_count / 2, 1) },
        .crew = .{
            .scheduler = scheduler,
            .threads_max = core_count + spares_max,
            .spin_ns = if (cpus.allowedCount() > 1) 20 * std.time.ns_per_us else 0,
        },
        .disk = .init(gpa, options.backend == .io_uring or options.backend == .auto and loops.Loop.offersRings()),
        .hands_off = spares_max != 0,
        // Without a monitor, nobody needs the fence.
        .fence = if (spares_max == 0) .kernel else .worker,
        .main = .{ .task = .{ .pins = 1, .owner = &scheduler.services }, .stack = null },
    };
    errdefer scheduler.deinit();
    try scheduler.services.inspect(options.diagnostics, scheduler.crew.threads_max + 3);
    try scheduler.makeCores(core_count);
    overflow_detector.install();
    // A thread that another runtime lives on cannot be switched from task to task by this one.
    if (shared.Resident.first() == null) try scheduler.adoptCaller();
    for (scheduler.cores[scheduler.usedCores().len..]) |*core| _ = scheduler.idlers.sit(&core.seat, .last_to_call);
}

fn makeCores(scheduler: *Scheduler, count: usize) Runtime.InitError!void {
    const cores = try scheduler.services.gpa.alloc(Core, count);
    errdefer scheduler.services.gpa.free(cores);
    for (cores, 0..) |*core, made| {
        errdefer for (cores[0..made]) |*earlier| earlier.deinit();
        try core.init(scheduler);
    }
    scheduler.cores = cores;
}

fn adoptCaller(scheduler: *Scheduler) Runtime.InitError!void {
    var memory: fiber.Thread = try .init();
    errdefer memory.deinit();
    const worker = try scheduler.services.gpa.create(Worker);
    worker.init(scheduler);
    scheduler.crew.enroll(worker);
    scheduler.home = .{ .memory = memory, .signal_stack = .init() };
    scheduler.used_count.store(1, .seq_cst);
    worker.adopt(&scheduler.main, &scheduler.cores[0], memory.stackMemory());
}

/// Also takes down a scheduler whose `init` got only part of the way.
pub fn deinit(scheduler: *Scheduler) void {
    const by_main = if (Worker.here(scheduler)) |worker| worker.running == &scheduler.main else scheduler.home == null;
    if (!by_main) @panic("evented: deinit must be called by the task that called init");
    scheduler.monitor.stop();
    scheduler.services.stopInspecting();
    scheduler.disk.deinit();
    scheduler.services.awaitVisitors();
    scheduler.is_stopping.store(true, .seq_cst);
    for (scheduler.usedCores()) |*core| core.station.loop.wake();
    scheduler.crew.stop();
    assert(scheduler.queue.isEmpty() and scheduler.task_count.raw == 0); // Every task has been awaited.
    if (scheduler.home) |*home| {
        scheduler.main.worker.?.resident.moveOut();
        home.signal_stack.deinit();
        home.memory.deinit();
    }
    scheduler.crew.deinit();
    scheduler.services.deinit();
    for (scheduler.cores) |*core| core.deinit();
    scheduler.services.gpa.free(scheduler.cores);
    scheduler.stacks.deinit();
}

/// With the first task, and no sooner, so that the threads inherit what the program has made of
/// itself since `init`: its user, its signal mask, its sandbox.
noinline fn start(scheduler: *Scheduler) error{SystemResources}!void {
    scheduler.start_lock.acquire();
    defer scheduler.start_lock.release();
    if (scheduler.services.hasTasks()) return;
    const caller = Worker.here(scheduler);
    if (scheduler.hands_off and scheduler.monitor.thread == null) {
        // The caller's thread must change its own fence, so it keeps the slow one if another starts the runtime.
        scheduler.fence = .choose();
        if (caller) |worker| worker.lease.fence = scheduler.fence;
        try scheduler.monitor.start();
    }
    scheduler.crew.open();
    if (scheduler.home == null and !scheduler.wakeSleeper()) return error.SystemResources;
    if (caller != null) scheduler.caller_takes_guests = shared.signals.isInterruptible();
    scheduler.services.has_tasks.store(true, .release);
}

pub fn reopen(scheduler: *Scheduler) loops.Loop.InitError!void {
    for (scheduler.cores) |*core| {
        assert(!core.upkeep.is_due); // Its timer would be lost.
        core.station.loop.abandon();
        core.station = try .init(scheduler.services.gpa);
    }
    const worker = Worker.here(scheduler) orelse return;
    worker.resident.thread = std.os.linux.gettid();
    scheduler.crew.publishGate(worker);
}

pub inline fn isStopping(scheduler: *const Scheduler) bool {
    return scheduler.is_stopping.load(.seq_cst);
}

pub fn usedCores(scheduler: *const Scheduler) []Core {
    return scheduler.cores[0..scheduler.used_count.load(.seq_cst)];
}

pub fn hasQueuedTasks(scheduler: *const Scheduler) bool {
    for (scheduler.usedCores()) |*core| if (core.queue.stealableLen() + core.prompt.stealableLen() != 0) return true;
    return false;
}

/// For a task that has just been queued.
pub inline fn callSleeper(scheduler: *Scheduler) void {
    if (scheduler.idlers.isCallNeeded()) _ = scheduler.wakeSleeper();
}

/// Returns false if the sleeper had no thread, and none could be started. A core that has one is awake then.
noinline fn wakeSleeper(scheduler: *Scheduler) bool {
    const core: *Core = @alignCast(@fieldParentPtr("seat", scheduler.idlers.call() orelse return true));
    if (core.holderNow() != null) {
        core.station.loop.wake();
        return true;
    }
    assert(core.seat.state == .searching and core.queuedCount() == 0);
    const worker = scheduler.crew.hire() orelse {
        _ = scheduler.idlers.sit(&core.seat, .last_to_call);
        // One may have fallen asleep meanwhile, and tasks been queued with no call.
        for (scheduler.usedCores()) |*used| used.station.loop.wake();
        return false;
    };
    _ = scheduler.used_count.fetchMax(core - scheduler.cores.ptr + 1, .seq_cst);
    core.give(worker);
    Crew.serve(worker, core);
    return true;
}

pub inline fn ready(scheduler: *Scheduler, task: *Task) void {
    if (Worker.here(scheduler)) |worker| worker.enqueue(task) else scheduler.readyWithoutCore(task);
}

pub noinline fn readyWithoutCore(scheduler: *Scheduler, task: *Task) void {
    assert(task.owner == &scheduler.services);
    task.assertOwned();
    scheduler.services.beginVisit();
    defer scheduler.services.endVisit();
    scheduler.queue.push(task);
    scheduler.callSleeper();
}

pub fn current(_: *Scheduler, resident: *shared.Resident) *Task {
    return &(Worker.of(resident).running orelse return Task.foreign()).task;
}

pub fn blocks(scheduler: *Scheduler) ?*shared.BlockCache {
    return &(Worker.here(scheduler) orelse return null).blocks;
}

pub fn prepare(scheduler: *Scheduler, record: *Fiber) error{ OutOfMemory, SystemResources }!*Task {
    if (!scheduler.services.hasTasks()) try scheduler.start();
    record.* = .{ .stack = try scheduler.reserveStack() };
    if (!scheduler.hands_off) _ = scheduler.task_count.fetchAdd(1, .monotonic);
    return &record.task;
}

inline fn reserveStack(scheduler: *Scheduler) error{OutOfMemory}!fiber.StackPool.Stack {
    if (Worker.here(scheduler)) |worker| {
        defer worker.leave();
        if (worker.enter()) |core| return core.upkeep.stacks.reserve();
    }
    return scheduler.stacks.acquire();
}

pub inline fn countEnd(scheduler: *Scheduler) void {
    if (!scheduler.hands_off) assert(scheduler.task_count.fetchSub(1, .monotonic) != 0);
}

pub fn stackOf(_: *Scheduler, task: *Task) []u8 {
    return Fiber.of(task).stack.?.memory();
}

pub fn backlog(scheduler: *Scheduler) usize {
    const own = if (Worker.here(scheduler).?.core) |core| core.queue.len() else 0;
    return own + scheduler.queue.count.load(.monotonic);
}

pub inline fn park(_: *Scheduler, task: *Task, awaited: Task.Events) void {
    Worker.park(Fiber.of(task), awaited);
}

pub fn yield(_: *Scheduler, task: *Task) void {
    Worker.yield(Fiber.of(task));
}

pub fn startTimer(_: *Scheduler, task: *Task, timer: *loops.Timer) *Station {
    const core = Worker.reachCore(Fiber.of(task));
    defer Fiber.of(task).worker.?.leave();
    core.station.startTimer(timer);
    return &core.station;
}

pub fn submit(_: *Scheduler, task: *Task, legs: []shared.Flight.Leg) *Station {
    const record: *Fiber = .of(task);
    assert(record.worker.?.running == record);
    const core = record.worker.?.enter() orelse moved: {
        // The loop has run since they were tried, and may have used up the edge.
        for (legs) |*leg| leg.completion.was_tried = false;
        break :moved Worker.moveToCore(record);
    };
    defer record.worker.?.leave();
    for (legs) |*leg| core.station.loop.submit(&leg.completion);
    return &core.station;
}

pub fn transfersFiles(scheduler: *Scheduler) bool {
    return scheduler.services.hasTasks() and scheduler.disk.isAvailable();
}

pub fn submitToDisk(scheduler: *Scheduler, legs: []shared.Flight.Leg) *Disk {
    assert(scheduler.services.hasTasks()); // No thread may start before that.
    scheduler.disk.submit(legs);
    return &scheduler.disk;
}

pub fn scheduleUpkeep(_: *Scheduler, task: *Task) void {
    Worker.reachCore(Fiber.of(task)).upkeep.schedule();
    Fiber.of(task).worker.?.leave();
}

pub fn noteCancel(scheduler: *Scheduler) void {
    scheduler.monitor.noteCancel();
}

/// Half of the threads are kept for tasks that block without telling.
pub inline fn relieves(scheduler: *Scheduler) bool {
    return scheduler.hands_off and scheduler.crew.hasRoom();
}

pub fn stepAside(scheduler: *Scheduler, task: *Task) bool {
    if (!scheduler.relieves() or !Fiber.of(task).worker.?.stepAside()) return false;
    // Its turn costs the others nothing now, and a yield would be a trip to another thread.
    task.budget = Task.budget_max;
    return true;
}

/// With a monitor, only the tasks that are due matter. Without, any that could become due does.
pub fn isAlone(scheduler: *Scheduler, task: *Task) bool {
    const worker = Fiber.of(task).worker.?;
    if (worker.resident.next != null) return false;
    if (!scheduler.relieves()) return !scheduler.hands_off and switch (scheduler.task_count.load(.monotonic)) {
        0 => true,
        1 => task.closure != null and scheduler.home != null and scheduler.cores.len == 1 and
            task.closure.?.isJoinedBy(&scheduler.main.task),
        else => false,
    };
    if (scheduler.disk.busy_count.load(.monotonic) != 0) return false;
    defer worker.leave();
    const core = worker.enter() orelse return true;
    return core.isEmpty() and scheduler.queue.isEmpty() and scheduler.services.pool.busy_count.load(.monotonic) == 0;
}

fn overflowedSize(address: usize) ?usize {
    const stack = Fiber.of(shared.Resident.hostTask() orelse return null).stack orelse return null;
    return if (stack.guards(address)) stack.memory().len else null;
}
