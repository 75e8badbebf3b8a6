const std = @import("std");
const assert = std.debug.assert;
const fiber = @import("fiber");
const Timer = @import("loop").Timer;
const shared = @import("io");
const Task = shared.Task;
const Resident = shared.Resident;
const Executor = @import("Executor.zig");
const Frame = @import("Frame.zig");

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
        loop: Loop,
        stack_pool: fiber.StackPool,
        upkeep: shared.Upkeep(Loop),
        loop_options: Loop.Options,
        block_cache: shared.BlockCache = shared.blockCache(Frame),
        inbox: shared.Inbox = .{},
        resident: Resident,
        owner: *const u8,
        /// The task of `evented` that made this runtime, if any. It must stay on this thread.
        host: ?*Task,
        parks_until_poll: u8 = parks_per_poll,
        crowded: bool = false,
        unstarted_count: usize = 0,

        const Self = @This();

        pub const Fiber = Frame;
        pub const batches_sockets = true;

        const driver: Executor.Driver = .{ .poll = poll, .launch = launch };
        const hooks: Resident.Hooks = .{ .turn = turn, .running = runningTask, .role = .{ .lodger = runsCaller } };

        pub fn init(scheduler: *Self, gpa: std.mem.Allocator, options: anytype) !void {
            const event_loop: Loop = try .init(gpa, options.loop);
            scheduler.* = .{
                .services = .init(scheduler, gpa, options),
                .executor = undefined,
                .loop = event_loop,
                .stack_pool = .init(gpa, options.stacks),
                .upkeep = .init(&scheduler.stack_pool, &scheduler.services.pool, &scheduler.loop),
                .loop_options = options.loop,
                .resident = .{ .services = &scheduler.services, .hooks = &hooks, .inbox = &scheduler.inbox },
                .owner = &thread_mark,
                .host = Resident.hostTask(),
            };
            scheduler.services.inspect(options.diagnostics, 1) catch |err| {
                scheduler.services.deinit();
                scheduler.loop.deinit();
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
            assert(scheduler.unstarted_count == 0 and scheduler.inbox.isEmpty()); // Every task has been awaited.
            if (Resident.hostTask()) |task| task.pins -= @intFromBool(task == scheduler.host);
            if (@hasDecl(Loop, "tolerateLateInterrupt") and !scheduler.services.mounts.hasServers()) {
                scheduler.loop.tolerateLateInterrupt();
            }
            scheduler.services.deinit();
            scheduler.loop.deinit();
            scheduler.block_cache.deinit(scheduler.services.gpa);
            scheduler.upkeep.deinit();
            scheduler.stack_pool.deinit();
        }

        pub fn isOwner(scheduler: *const Self) bool {
            return scheduler.owner == &thread_mark;
        }

        pub fn current(scheduler: *Self, _: *Resident) *Task {
            const task = &Frame.waiter(&scheduler.executor).task;
            if (task.owner != null) return task;
            task.owner = &scheduler.services;
            if (!Frame.of(task).isOutside()) scheduler.services.has_tasks.store(true, .release);
            return task;
        }

        fn runningTask(resident: *Resident) ?*Task {
            const scheduler: *Self = @alignCast(@fieldParentPtr("resident", resident));
            const frame = Frame.current() orelse &scheduler.executor.outside;
            const is_own = frame.executor == null or frame.executor == &scheduler.executor;
            return if (is_own and frame.status == .running) &frame.task else null;
        }

        fn runsCaller(resident: *Resident, named: bool) bool {
            const scheduler: *Self = @alignCast(@fieldParentPtr("resident", resident));
            const frame = Frame.current() orelse return false;
            if (frame.executor) |executor| if (executor.driver != null) return executor == &scheduler.executor;
            // A coroutine of no runtime joins the first whose `io` it calls, unless it may be one
            // that another task of `evented` left running.
            return named and (Resident.hostTask() orelse return true) == scheduler.host;
        }

        pub fn startTimer(scheduler: *Self, _: *Task, timer: *Timer) *Loop {
            assert(scheduler.isOwner());
            scheduler.loop.startTimer(timer);
            return &scheduler.loop;
        }

        pub fn submit(scheduler: *Self, _: *Task, legs: []shared.Flight.Leg) *Self {
            return scheduler.submitToDisk(legs);
        }

        pub fn submitToDisk(scheduler: *Self, legs: []shared.Flight.Leg) *Self {
            assert(scheduler.isOwner());
            for (legs) |*leg| scheduler.loop.submit(&leg.completion);
            return scheduler;
        }

        pub fn recall(scheduler: *Self, flight: *shared.Flight) void {
            flight.cancel(&scheduler.loop);
            flight.release();
        }

        pub fn transfersFiles(scheduler: *Self) bool {
            return scheduler.loop.transfersFiles();
        }

        pub fn scheduleUpkeep(scheduler: *Self, _: *Task) void {
            scheduler.upkeep.schedule();
        }

        /// The old loop is the parent's too, so it is not ended.
        pub fn reopen(scheduler: *Self) !void {
            assert(!scheduler.upkeep.is_due); // Its timer would be lost.
            if (@hasDecl(Loop, "abandon")) scheduler.loop.abandon();
            scheduler.loop = try .init(scheduler.services.gpa, scheduler.loop_options);
            scheduler.resident.thread = std.os.linux.gettid();
        }

        // There is no other thread to run the tasks on, or to interrupt a call in place.

        pub fn relieves(_: *Self) bool {
            return false;
        }

        pub fn stepAside(_: *Self, _: *Task) bool {
            return false;
        }

        pub fn noteCancel(_: *Self) void {}

        pub fn blocks(scheduler: *Self) ?*shared.BlockCache {
            return if (scheduler.isOwner()) &scheduler.block_cache else null;
        }

        /// Whether the present `tick` began with several tasks.
        pub fn isSaturated(scheduler: *Self) bool {
            return scheduler.crowded;
        }

        /// A task that merely waits does not leave the caller alone, since any thread may wake it.
        pub fn isAlone(scheduler: *Self, task: *Task) bool {
            const executor = &scheduler.executor;
            const shares_thread = Resident.first() != &scheduler.resident or scheduler.resident.next != null;
            if (shares_thread or scheduler.unstarted_count != 0 or !executor.isIdle() or !scheduler.inbox.isEmpty())
                return false;
            const frame: *Frame = .of(task);
            if (frame.isOutside()) return executor.unfinished.first == null;
            if (executor.unfinished.first != executor.unfinished.last) return false;
            if (task.closure) |closure| return closure.isJoinedBy(&executor.outside.task);
            return executor.outside.task.joins == @as(*const anyopaque, frame);
        }

        pub fn backlog(scheduler: *Self) usize {
            return scheduler.unstarted_count;
        }

        pub fn stackOf(_: *Self, task: *Task) []u8 {
            return Frame.of(task).stack;
        }

        pub fn prepare(scheduler: *Self, frame: *Frame) error{OutOfMemory}!*Task {
            const stack =
                try if (scheduler.isOwner()) scheduler.upkeep.stacks.reserve() else scheduler.stack_pool.acquire();
            scheduler.services.has_tasks.store(true, .release);
            frame.* = .{ .status = .queued, .stack = stack.memory(), .pooled = stack };
            return &frame.task;
        }

        pub fn ready(scheduler: *Self, task: *Task) void {
            task.assertOwned();
            if (scheduler.isOwner()) return scheduler.enqueue(task);
            scheduler.services.beginVisit();
            defer scheduler.services.endVisit();
            if (scheduler.inbox.push(task)) scheduler.loop.wake();
        }

        fn enqueue(scheduler: *Self, task: *Task) void {
            assert(task.owner == &scheduler.services);
            scheduler.unstarted_count += @intFromBool(Frame.of(task).status == .queued);
            scheduler.executor.ready.push(task);
        }

        /// The task can be parked while still on its stack, because only this thread runs tasks.
        pub fn park(scheduler: *Self, task: *Task, awaited: Task.Events) void {
            assert(scheduler.isOwner());
            scheduler.resident.countTurn();
            scheduler.parks_until_poll -|= 1;
            Frame.of(task).park(awaited);
        }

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
            assert(scheduler.isOwner());
            scheduler.services.checkLineage(scheduler);
            scheduler.resident.countTurn();
            scheduler.parks_until_poll -|= 1;
            if (idle or scheduler.parks_until_poll == 0) {
                scheduler.parks_until_poll = parks_per_poll;
                const limit_ns = scheduler.resident.shareThread();
                // The turns of other runtimes may have ended a wait.
                if (executor.isIdle() and executor.outside.status == .waiting) {
                    scheduler.inbox.sleep(&scheduler.loop, limit_ns);
                } else scheduler.loop.run(0);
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
        fn turn(resident: *Resident) bool {
            const scheduler: *Self = @alignCast(@fieldParentPtr("resident", resident));
            scheduler.services.checkLineage(scheduler);
            resident.countTurn();
            scheduler.loop.run(0);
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
            frame.pooled = scheduler.upkeep.stacks.start(frame.pooled.?);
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
            scheduler.services.checkLineage(scheduler);
            scheduler.resident.countTurn();
            scheduler.upkeep.release(frame.pooled.?);
            shared.retire(scheduler, &frame.task);
            return null;
        }
    };
}
