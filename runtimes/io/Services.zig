//! The state of `std.Io` that all tasks of one runtime share.

const std = @import("std");
const Io = std.Io;
const DiskGauge = @import("DiskGauge.zig");
const Inspector = @import("diagnostics/Inspector.zig");
const signals = @import("signals.zig");
const Task = @import("Task.zig");
const interface = @import("vtable.zig").interface;
const Services = @This();

gpa: std.mem.Allocator,
environ: std.process.Environ,
/// The runtime's own, and its scheduler's `ready`: all that another runtime needs of it.
io: Io,
ready: *const fn (*Services, *Task) void,
/// Lends its threads to blocking calls, and its code to the calls that wait for nothing.
threaded: Io.Threaded,
/// How many more blocking calls may start. A futex word.
blocking_permits: std.atomic.Value(u32),
/// Calls on other threads that a task awaits, and those that wait for another party.
pooled_count: std.atomic.Value(u32) = .init(0),
party_count: std.atomic.Value(u32) = .init(0),
file_calls: FileCalls,
disk: DiskGauge = .{},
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
    };
    return .{
        .gpa = gpa,
        .environ = options.environ,
        .io = interface(scheduler),
        .ready = Erased.ready,
        .threaded = signals.acquire(gpa, options.environ),
        .file_calls = if (options.stacks.size < in_place_stack_min) .pool else options.file_calls,
        .blocking_permits = .init(@max(options.blocking_threads, 1)),
    };
}

/// Once the services are in their place, and before a thread moves in.
pub fn inspect(services: *Services, options: ?Inspector.Options, threads_max: usize) Inspector.InitError!void {
    services.inspector = try .create(services, options orelse return, threads_max);
}

/// Before the threads move out.
pub fn stopInspecting(services: *Services) void {
    if (services.inspector) |inspector| inspector.destroy();
    services.inspector = null;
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
    while (services.visitors.load(.acquire) != 0) _ = std.os.linux.sched_yield();
    services.threaded.deinit();
    signals.release();
}

/// Monotonic is enough: queueing the task publishes it to whoever goes on to call `deinit`.
pub fn beginVisit(services: *Services) void {
    _ = services.visitors.fetchAdd(1, .monotonic);
}

pub fn endVisit(services: *Services) void {
    _ = services.visitors.fetchSub(1, .release);
}
