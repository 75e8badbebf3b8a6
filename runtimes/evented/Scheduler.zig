//! The workers together: starting and stopping them, and answering what the `io` module asks
//! of a scheduler.

const std = @import("std");
const fiber = @import("fiber");
const Loop = @import("loop").Loop;
const shared = @import("io");
const Task = shared.Task;
const Idlers = @import("Idlers.zig");
const Runtime = @import("Runtime.zig");
const SharedQueue = @import("SharedQueue.zig");
const Station = @import("Station.zig");
const Worker = @import("Worker.zig");
const Scheduler = @This();

services: shared.Services,
stacks: fiber.StackPool,
workers: []Worker,
queue: SharedQueue align(std.atomic.cache_line) = .{},
idlers: Idlers align(std.atomic.cache_line) = .{},
stopping: std.atomic.Value(bool) align(std.atomic.cache_line) = .init(false),
/// The task that called `init`, unless that was on a thread of another runtime.
main: Fiber,

pub const Fiber = @import("Fiber.zig");

pub fn init(scheduler: *Scheduler, gpa: std.mem.Allocator, options: Runtime.Options) Runtime.InitError!void {
    const cpu_count = std.math.lossyCast(u16, std.Thread.getCpuCount() catch 1);
    const workers = try gpa.alloc(Worker, @max(options.threads orelse cpu_count, 1));
    scheduler.* = .{
        .services = .init(scheduler, gpa, options),
        .stacks = .init(gpa, options.stacks),
        .workers = workers,
        .main = .{ .task = .{ .pins = 1, .owner = &scheduler.services }, .stack = null, .worker = &workers[0] },
    };
    for (workers) |*worker| worker.init(scheduler);
    errdefer scheduler.deinit();
    // A thread that another runtime lives on cannot be switched from task to task by this one.
    try if (shared.Resident.first() == null) workers[0].adoptCaller(options.backend) else workers[0].startThread(options.backend);
    // The others get the backend that the first one got.
    const backend: Loop.Options.Choice = if (workers[0].station.loop.backend() == .epoll) .epoll else .io_uring;
    for (workers[1..]) |*worker| try worker.startThread(backend);
}

/// Also takes down a scheduler whose `init` got only part of the way.
pub fn deinit(scheduler: *Scheduler) void {
    const gpa = scheduler.services.gpa;
    const by_main = if (Worker.here(scheduler)) |worker| worker.running == &scheduler.main else scheduler.workers[0].home != .borrowed;
    if (!by_main) @panic("evented: deinit must be called by the task that called init");
    scheduler.stopping.store(true, .release);
    for (scheduler.workers) |*worker| worker.joinThread();
    scheduler.services.deinit();
    for (scheduler.workers) |*worker| worker.deinit();
    scheduler.stacks.deinit();
    gpa.free(scheduler.workers);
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
    return Worker.here(scheduler).?.queue.len() != 0 and !scheduler.idlers.any();
}

pub fn isAlone(scheduler: *Scheduler) bool {
    const worker = Worker.here(scheduler).?;
    const has_tasks = worker.queue.len() != 0 or !worker.pinned.isEmpty() or !worker.inbox.isEmpty() or !scheduler.queue.isEmpty();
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
    const worker: *Worker = @alignCast(@fieldParentPtr("seat", scheduler.idlers.call() orelse return));
    worker.station.loop.wake();
}

/// Whether any task that may move is waiting for a thread.
pub fn hasLooseWork(scheduler: *const Scheduler) bool {
    if (!scheduler.queue.isEmpty()) return true;
    for (scheduler.workers) |*worker| if (worker.queue.len() != 0) return true;
    return false;
}
