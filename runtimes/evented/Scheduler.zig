//! The workers together: starting and stopping them, and answering what the `io` module asks
//! of a scheduler.

const std = @import("std");
const fiber = @import("fiber");
const Loop = @import("loop").Loop;
const shared = @import("io");
const Task = shared.Task;
const Idlers = @import("Idlers.zig");
const Monitor = @import("Monitor.zig");
const Roster = @import("Roster.zig");
const Runtime = @import("Runtime.zig");
const SharedQueue = @import("SharedQueue.zig");
const Station = @import("Station.zig");
const Worker = @import("Worker.zig");
const Scheduler = @This();

services: shared.Services,
stacks: fiber.StackPool,
queue: SharedQueue align(std.atomic.cache_line) = .{},
/// Behind each worker's queue of the same name.
prompt: SharedQueue align(std.atomic.cache_line) = .{},
idlers: Idlers align(std.atomic.cache_line) = .{},
// These seldom change.
stopping: std.atomic.Value(bool) align(std.atomic.cache_line) = .init(false),
slots: []*Worker,
/// Stored with release and loaded with acquire, which publishes a new worker.
worker_count: std.atomic.Value(usize) = .init(0),
roster: Roster,
/// Not started for one thread, whose tasks must never run in parallel.
monitor: Monitor = .{},
/// The task that called `init`, unless that was on a thread of another runtime.
main: Fiber align(std.atomic.cache_line),

pub const Fiber = @import("Fiber.zig");

const spares_max = 256;

pub fn init(scheduler: *Scheduler, gpa: std.mem.Allocator, options: Runtime.Options) Runtime.InitError!void {
    const cpu_count = std.math.lossyCast(u16, std.Thread.getCpuCount() catch 1);
    const threads: usize = @max(options.threads orelse cpu_count, 1);
    // A thread that another runtime lives on cannot be switched from task to task by this one.
    const adopts = shared.Resident.first() == null;
    const slots = try gpa.alloc(*Worker, if (threads == 1) 1 else threads + spares_max);
    scheduler.* = .{
        .services = .init(scheduler, gpa, options),
        .stacks = .init(gpa, options.stacks),
        .slots = slots,
        .roster = .{ .threads = threads, .reserved = .init(adopts and threads > 1) },
        .main = .{ .task = .{ .pins = 1, .owner = &scheduler.services }, .stack = null },
    };
    errdefer scheduler.deinit();
    try scheduler.services.inspect(options.diagnostics, slots.len);
    // Only a signal can relieve a ring whose thread is kept, and a signal interrupts file calls.
    const first_backend = if (options.backend == .auto and threads > 1) .epoll else options.backend;
    try scheduler.addWorker(if (adopts) Worker.adoptCaller else Worker.startThread, first_backend);
    // The others get the backend that the first one got.
    const backend: Loop.Options.Choice = if (slots[0].station.loop.backend() == .epoll) .epoll else .io_uring;
    for (1..scheduler.roster.dutyEnd()) |_| try scheduler.hire(backend);
    if (threads > 1) try scheduler.monitor.start();
}

/// For `init`, and then for the monitor.
pub fn hire(scheduler: *Scheduler, backend: Loop.Options.Choice) Runtime.InitError!void {
    return scheduler.addWorker(Worker.startThread, backend);
}

fn addWorker(scheduler: *Scheduler, start: *const @TypeOf(Worker.startThread), backend: Loop.Options.Choice) Runtime.InitError!void {
    const index = scheduler.worker_count.load(.monotonic);
    if (index == scheduler.slots.len) return error.SystemResources;
    const worker = try scheduler.services.gpa.create(Worker);
    errdefer scheduler.services.gpa.destroy(worker);
    worker.init(scheduler, index);
    scheduler.slots[index] = worker;
    try start(worker, backend);
}

/// For a worker that has its station, before it runs a task.
pub fn publish(scheduler: *Scheduler, worker: *Worker) void {
    scheduler.worker_count.store(worker.index + 1, .release);
}

pub fn workers(scheduler: *const Scheduler) []const *Worker {
    return scheduler.slots[0..scheduler.worker_count.load(.acquire)];
}

pub fn wakeSpares(scheduler: *Scheduler) void {
    const all = scheduler.workers();
    for (all[@min(scheduler.roster.threads, all.len)..@min(scheduler.roster.dutyEnd(), all.len)]) |worker| worker.station.loop.wake();
}

/// Also takes down a scheduler whose `init` got only part of the way.
pub fn deinit(scheduler: *Scheduler) void {
    const gpa = scheduler.services.gpa;
    const by_main = if (Worker.here(scheduler)) |worker| worker.running == &scheduler.main else scheduler.main.worker == null;
    if (!by_main) @panic("evented: deinit must be called by the task that called init");
    scheduler.monitor.stop();
    scheduler.services.stopInspecting();
    scheduler.stopping.store(true, .release);
    for (scheduler.workers()) |worker| worker.joinThread();
    scheduler.services.deinit();
    for (scheduler.workers()) |worker| {
        worker.deinit();
        gpa.destroy(worker);
    }
    scheduler.stacks.deinit();
    gpa.free(scheduler.slots);
}

pub fn current(_: *Scheduler, resident: *shared.Resident) *Task {
    return &(Worker.of(resident).running orelse return Task.foreign()).task;
}

pub fn station(scheduler: *Scheduler) *Station {
    return &Worker.here(scheduler).?.station;
}

pub fn blocks(scheduler: *Scheduler) ?*shared.BlockCache {
    return &(Worker.here(scheduler) orelse return null).blocks;
}

pub fn isSaturated(scheduler: *Scheduler) bool {
    return Worker.here(scheduler).?.queuedCount() != 0 and !scheduler.idlers.any();
}

pub fn isAlone(scheduler: *Scheduler) bool {
    const worker = Worker.here(scheduler).?;
    const has_tasks = worker.queuedCount() != 0 or !worker.pinned.isEmpty() or !worker.inbox.isEmpty() or scheduler.hasSharedWork();
    return !has_tasks and worker.resident.next == null and worker.station.isEmpty();
}

pub fn backlog(scheduler: *Scheduler) usize {
    return Worker.here(scheduler).?.queue.len() + scheduler.queue.count.load(.monotonic);
}

pub fn stackOf(_: *Scheduler, task: *Task) []u8 {
    return Fiber.of(task).stack.?.memory();
}

pub fn prepare(scheduler: *Scheduler, record: *Fiber) error{OutOfMemory}!*Task {
    record.* = .{ .stack = try if (Worker.here(scheduler)) |worker| worker.stacks.cache.reserve() else scheduler.stacks.acquire() };
    return &record.task;
}

pub inline fn park(_: *Scheduler, task: *Task, awaited: Task.Events) void {
    Worker.park(Fiber.of(task), awaited);
}

pub fn willSleep(scheduler: *Scheduler, task: *Task) void {
    if (task != &scheduler.main.task) return;
    scheduler.slots[0].pace.reset();
    scheduler.slots[0].reviewDuty();
}

pub fn yield(_: *Scheduler, task: *Task) void {
    Worker.yield(Fiber.of(task));
}

pub inline fn ready(scheduler: *Scheduler, task: *Task) void {
    if (Worker.here(scheduler)) |worker| worker.enqueue(task) else scheduler.readyFromOutside(task);
}

noinline fn readyFromOutside(scheduler: *Scheduler, task: *Task) void {
    scheduler.services.beginVisit();
    defer scheduler.services.endVisit();
    if (task.pins != 0) return Fiber.of(task).worker.?.send(task);
    scheduler.queue.push(task);
    scheduler.callSleeper();
}

pub fn callSleeper(scheduler: *Scheduler) void {
    const seat = scheduler.idlers.call() orelse {
        // Every worker may be kept.
        if (scheduler.monitor.isAsleep()) scheduler.monitor.alert();
        return;
    };
    const worker: *Worker = @alignCast(@fieldParentPtr("seat", seat));
    worker.station.loop.wake();
}

/// Whether any task that may move is waiting for a thread.
pub fn hasLooseWork(scheduler: *const Scheduler) bool {
    if (scheduler.hasSharedWork()) return true;
    for (scheduler.workers()) |worker| if (worker.queuedCount() != 0) return true;
    return false;
}

fn hasSharedWork(scheduler: *const Scheduler) bool {
    return !scheduler.queue.isEmpty() or !scheduler.prompt.isEmpty();
}
