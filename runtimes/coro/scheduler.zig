const std = @import("std");
const fiber = @import("fiber");
const shared = @import("io");
const Task = shared.Task;
const Executor = @import("Executor.zig");
const Frame = @import("Frame.zig");
const Station = @import("station.zig").Station;

/// Its address tells the threads apart.
threadlocal var thread_mark: u8 = 0;

/// An executor that is never idle still looks at timers and I/O this often.
const parks_per_poll = 61;

/// Answers what the `io` module asks of a scheduler, with an executor and a loop. Any coroutine
/// of the owning thread is a task, however it was started.
pub fn Scheduler(comptime Loop: type) type {
    return struct {
        services: shared.Services,
        executor: Executor,
        events: Station(Loop),
        stack_pool: fiber.StackPool,
        stacks: shared.ThreadStacks(Loop),
        block_cache: shared.BlockCache = shared.blockCache(Frame),
        inbox: shared.Inbox = .{},
        resident: shared.Resident,
        owner: *const u8,
        /// The task of `evented` that made this runtime, if any. It must stay on this thread.
        host: ?*Task,
        parks_until_poll: u8 = parks_per_poll,
        crowded: bool = false,
        unstarted_count: usize = 0,

        const Self = @This();

        pub const Fiber = Frame;

        const driver: Executor.Driver = .{ .poll = poll, .launch = launch };
        const hooks: shared.Resident.Hooks = .{ .turn = turn, .running = runningTask, .role = .{ .lodger = runsCaller } };

        pub fn init(scheduler: *Self, gpa: std.mem.Allocator, options: anytype) !void {
            const event_loop: Loop = try .init(gpa, options.loop);
            scheduler.* = .{
                .services = .init(scheduler, gpa, options),
                .executor = undefined,
                .events = .{ .loop = event_loop },
                .stack_pool = .init(gpa, options.stacks),
                .stacks = .init(&scheduler.stack_pool, &scheduler.events.loop),
                .resident = .{ .services = &scheduler.services, .hooks = &hooks, .inbox = &scheduler.inbox },
                .owner = &thread_mark,
                .host = shared.Resident.hostTask(),
            };
            scheduler.services.inspect(options.diagnostics, 1) catch |err| {
                scheduler.services.deinit();
                scheduler.events.loop.deinit();
                return err;
            };
            if (scheduler.host) |task| task.pins += 1;
            scheduler.resident.moveIn();
            scheduler.executor.init();
            scheduler.executor.driver = &driver;
            Frame.overflow_detector.install();
        }

        pub fn deinit(scheduler: *Self) void {
            scheduler.services.stopInspecting();
            scheduler.resident.moveOut();
            if (shared.Resident.hostTask()) |task| task.pins -= @intFromBool(task == scheduler.host);
            scheduler.services.deinit();
            scheduler.events.loop.deinit();
            scheduler.block_cache.deinit(scheduler.services.gpa);
            scheduler.stacks.deinit();
            scheduler.stack_pool.deinit();
        }

        pub fn isOwner(scheduler: *const Self) bool {
            return scheduler.owner == &thread_mark;
        }

        pub fn current(scheduler: *Self, _: *shared.Resident) *Task {
            const task = &Frame.waiter(&scheduler.executor).task;
            if (task.owner == null) task.owner = &scheduler.services;
            return task;
        }

        fn runningTask(resident: *shared.Resident) ?*Task {
            const scheduler: *Self = @alignCast(@fieldParentPtr("resident", resident));
            const frame = Frame.current() orelse &scheduler.executor.outside;
            const is_own = frame.executor == null or frame.executor == &scheduler.executor;
            return if (is_own and frame.status == .running) &frame.task else null;
        }

        fn runsCaller(resident: *shared.Resident, named: bool) bool {
            const scheduler: *Self = @alignCast(@fieldParentPtr("resident", resident));
            const frame = Frame.current() orelse return false;
            if (frame.executor) |executor| if (executor.driver != null) return executor == &scheduler.executor;
            // A coroutine of no runtime joins the first whose `io` it calls, unless it may be one
            // that another task of `evented` left running.
            return named and (shared.Resident.hostTask() orelse return true) == scheduler.host;
        }

        pub fn station(scheduler: *Self) *Station(Loop) {
            return &scheduler.events;
        }

        pub fn blocks(scheduler: *Self) ?*shared.BlockCache {
            return if (scheduler.isOwner()) &scheduler.block_cache else null;
        }

        /// Whether the present `tick` began with several tasks.
        pub fn isSaturated(scheduler: *Self) bool {
            return scheduler.crowded;
        }

        pub fn isAlone(scheduler: *Self) bool {
            const shares_thread = shared.Resident.first() != &scheduler.resident or scheduler.resident.next != null;
            const has_tasks = scheduler.crowded or !scheduler.executor.isIdle() or !scheduler.inbox.isEmpty();
            return !shares_thread and !has_tasks and scheduler.events.waiter_count == 0;
        }

        pub fn backlog(scheduler: *Self) usize {
            return scheduler.unstarted_count;
        }

        pub fn stackOf(_: *Self, task: *Task) []u8 {
            return Frame.of(task).stack;
        }

        pub fn prepare(scheduler: *Self, frame: *Frame) error{OutOfMemory}!*Task {
            const stack = try if (scheduler.isOwner()) scheduler.stacks.cache.reserve() else scheduler.stack_pool.acquire();
            frame.* = .{ .status = .queued, .stack = stack.memory(), .pooled = stack };
            return &frame.task;
        }

        pub fn ready(scheduler: *Self, task: *Task) void {
            task.assertOwned();
            if (scheduler.isOwner()) return scheduler.enqueue(task);
            scheduler.services.beginVisit();
            defer scheduler.services.endVisit();
            if (scheduler.inbox.push(task)) scheduler.events.loop.wake();
        }

        fn enqueue(scheduler: *Self, task: *Task) void {
            scheduler.unstarted_count += @intFromBool(Frame.of(task).status == .queued);
            scheduler.executor.ready.push(task);
        }

        /// The task can be parked while still on its stack, because only this thread runs tasks.
        pub fn park(scheduler: *Self, task: *Task, awaited: Task.Events) void {
            scheduler.resident.countTurn();
            scheduler.parks_until_poll -|= 1;
            Frame.of(task).park(awaited);
        }

        pub fn willSleep(_: *Self, _: *Task) void {}

        pub fn yield(scheduler: *Self, task: *Task) void {
            const frame: *Frame = .of(task);
            // A job has no stack of its own to leave.
            if (frame.status != .running) return;
            scheduler.resident.countTurn();
            scheduler.parks_until_poll = 0;
            scheduler.executor.ready.push(task);
            frame.leaveWaiting();
        }

        fn poll(executor: *Executor, idle: bool) void {
            const scheduler: *Self = @alignCast(@fieldParentPtr("executor", executor));
            scheduler.resident.countTurn();
            scheduler.parks_until_poll -|= 1;
            if (idle or scheduler.parks_until_poll == 0) {
                scheduler.parks_until_poll = parks_per_poll;
                const limit_ns = scheduler.resident.shareThread();
                // The turns of other runtimes may have ended a wait.
                if (executor.isIdle() and executor.outside.status == .waiting) {
                    scheduler.inbox.sleep(&scheduler.events.loop, limit_ns);
                } else scheduler.events.loop.run(0);
            }
            scheduler.admitArrivals();
        }

        fn admitArrivals(scheduler: *Self) void {
            const executor = &scheduler.executor;
            var arrivals = scheduler.inbox.take();
            while (arrivals.pop()) |task| scheduler.enqueue(task);
            scheduler.crowded = executor.ready.head != executor.ready.tail;
        }

        /// While the thread waits in another runtime.
        fn turn(resident: *shared.Resident) bool {
            const scheduler: *Self = @alignCast(@fieldParentPtr("resident", resident));
            resident.countTurn();
            scheduler.events.loop.run(0);
            scheduler.admitArrivals();
            if (scheduler.executor.isIdle()) return false;
            // Marks the code outside as absent, so that a job cannot wait in its name.
            const outside = &scheduler.executor.outside;
            if (outside.status == .running) outside.status = .suspended;
            _ = scheduler.executor.tick();
            if (outside.status == .suspended) outside.status = .running;
            return true;
        }

        fn launch(executor: *Executor, frame: *Frame) void {
            const scheduler: *Self = @alignCast(@fieldParentPtr("executor", executor));
            scheduler.unstarted_count -= 1;
            frame.pooled = scheduler.stacks.cache.start(frame.pooled.?);
            frame.stack = frame.pooled.?.memory();
            frame.context = .init(frame.stack, runSpawned, frame);
            executor.attach(frame);
        }

        fn runSpawned(argument: *anyopaque) callconv(.c) noreturn {
            const frame: *Frame = @ptrCast(@alignCast(argument));
            frame.task.closure.?.run();
            frame.end(retire);
        }

        fn retire(frame: *Frame) ?*Frame {
            const scheduler: *Self = @alignCast(@fieldParentPtr("executor", frame.executor.?));
            scheduler.resident.countTurn();
            scheduler.stacks.release(frame.pooled.?);
            shared.retire(scheduler, &frame.task);
            return null;
        }
    };
}
