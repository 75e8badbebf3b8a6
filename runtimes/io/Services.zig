//! The state of `std.Io` that all tasks of one runtime share.

const std = @import("std");
const Io = std.Io;
const DiskGauge = @import("DiskGauge.zig");
const Inspector = @import("diagnostics/Inspector.zig");
const Lineage = @import("Lineage.zig");
const Mounts = @import("Mounts.zig");
const Pool = @import("Pool.zig");
const routes = @import("routes.zig");
const signals = @import("signals.zig");
const Task = @import("Task.zig");
const interface = @import("vtable.zig").interface;
const Services = @This();

gpa: std.mem.Allocator,
environ: std.process.Environ,
/// The runtime's own, and two of its scheduler's functions: all that another runtime needs of it.
io: Io,
ready: *const fn (*Services, *Task) void,
noteCancel: *const fn (*Services) void,
lineage: Lineage,
/// Set for good with the first task. Until then the runtime has no thread, and survives a fork.
/// Release and acquire publish what the scheduler has started for that task.
has_tasks: std.atomic.Value(bool) = .init(false),
/// Lends its code to the calls that this module does not implement. It starts no thread.
threaded: Io.Threaded,
pool: Pool,
/// How many more blocking calls may start. A futex word.
blocking_permits: std.atomic.Value(u32),
/// Calls on the pool that are outside that bound.
party_count: std.atomic.Value(u32) = .init(0),
file_calls: FileCalls,
disk: DiskGauge = .{},
mounts: Mounts = .{},
inspector: ?*Inspector = null,
/// Foreign threads that are queueing a task. The task may run, and its program end the runtime,
/// before such a thread has rung the loop.
visitors: std.atomic.Value(usize) = .init(0),
/// Changes under the lock on standard error.
terminal_mode: ?Io.Terminal.Mode = null,

pub const blocking_threads_default = 128;

/// Where the calls run that wait only if a disk is slow.
pub const FileCalls = enum { in_place, pool };

/// std's file calls keep several paths on the stack.
const in_place_stack_min = 64 * 1024;

/// For the field `services` of `scheduler`.
pub fn init(scheduler: anytype, gpa: std.mem.Allocator, options: anytype) Services {
    const Erased = struct {
        fn ready(services: *Services, task: *Task) void {
            @as(@TypeOf(scheduler), @alignCast(@fieldParentPtr("services", services))).ready(task);
        }

        fn noteCancel(services: *Services) void {
            @as(@TypeOf(scheduler), @alignCast(@fieldParentPtr("services", services))).noteCancel();
        }
    };
    routes.probeFlags();
    return .{
        .gpa = gpa,
        .environ = options.environ,
        .io = interface(scheduler),
        .ready = Erased.ready,
        .noteCancel = Erased.noteCancel,
        .lineage = .init(),
        .pool = .{ .gpa = gpa },
        .threaded = signals.acquire(gpa, options.environ),
        .file_calls = if (options.stacks.size < in_place_stack_min) .pool else options.file_calls,
        .blocking_permits = .init(@max(options.blocking_threads, 1)),
    };
}

pub inline fn hasTasks(services: *const Services) bool {
    return services.has_tasks.load(.acquire);
}

/// Before anything that would touch what a child shares with its parent. If there has been no task,
/// the child gets a runtime of its own.
pub inline fn checkLineage(services: *Services, scheduler: anytype) void {
    if (services.lineage.isForked()) services.afterFork(scheduler);
}

noinline fn afterFork(services: *Services, scheduler: anytype) void {
    if (services.hasTasks())
        Lineage.refuse("the parent had started tasks; fork before the first task, or use std.process.spawn");
    services.lineage = .init();
    scheduler.reopen() catch Lineage.refuse("the child could not open an event loop of its own");
    if (services.inspector) |inspector|
        inspector.startThread() catch Lineage.refuse("the child could not start the diagnostics");
}

/// For `deinit`. In the child of a later fork all that the runtime has is the parent's.
pub fn mayEnd(services: *Services, scheduler: anytype) bool {
    if (services.lineage.isForked() and services.hasTasks()) return false;
    services.checkLineage(scheduler);
    return true;
}

/// Once the services are in their place, and before a thread moves in.
pub fn inspect(services: *Services, options: ?Inspector.Options, threads_max: usize) Inspector.InitError!void {
    services.inspector = try .create(services, options orelse return, threads_max);
}

/// Before the threads move out.
pub fn stopInspecting(services: *Services) void {
    if (services.inspector) |inspector| inspector.stop();
}

/// The `Io` for the runtime's user.
pub fn publicIo(services: *Services) Io {
    return if (services.inspector) |inspector| inspector.ledger.io() else services.io;
}

pub fn dumpTasks(services: *Services, writer: *Io.Writer) Inspector.DumpError!void {
    return (services.inspector orelse return error.DiagnosticsOff).dumpTasks(writer);
}

/// Call it while the scheduler's loops still exist.
pub fn deinit(services: *Services) void {
    services.awaitVisitors();
    std.debug.assert(services.party_count.raw == 0);
    services.pool.deinit();
    if (services.inspector) |inspector| inspector.destroy();
    services.threaded.deinit();
    signals.release();
}

pub fn awaitVisitors(services: *const Services) void {
    while (services.visitors.load(.acquire) != 0) _ = std.os.linux.sched_yield();
}

/// Monotonic is enough: queueing the task publishes it to whoever goes on to call `deinit`.
pub fn beginVisit(services: *Services) void {
    _ = services.visitors.fetchAdd(1, .monotonic);
}

pub fn endVisit(services: *Services) void {
    std.debug.assert(services.visitors.fetchSub(1, .release) != 0);
}
