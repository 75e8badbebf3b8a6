//! The thread that calls `init` becomes the first of the runtime's threads, and its caller a task
//! that stays there. That thread can run other tasks only while the caller is inside `io`.
//! If the thread already has a runtime, this one starts all its threads itself.

const std = @import("std");
const StackPool = @import("fiber").StackPool;
const Loop = @import("loop").Loop;
const shared = @import("io");
const Scheduler = @import("Scheduler.zig");
const Runtime = @This();

scheduler: Scheduler,

pub const Diagnostics = shared.Inspector.Options;

pub const Options = struct {
    /// Searched for `PATH`, and inherited by child processes.
    environ: std.process.Environ = .empty,
    /// Threads that run tasks, the caller's included. Null is one for each CPU. With two or more, a
    /// spare thread takes the place of each that a task keeps.
    threads: ?u16 = null,
    /// `auto` takes epoll where io_uring is missing or forbidden, or some thread cannot get a ring.
    backend: Loop.Options.Choice = .auto,
    /// The size and the guard of each task's stack.
    stacks: StackPool.Options = .{},
    /// How many calls that the kernel can only block on may run at once.
    blocking_threads: u16 = shared.Services.blocking_threads_default,
    /// `pool` makes each file call far slower, and keeps a slow disk from holding up other tasks.
    file_calls: shared.Services.FileCalls = .in_place,
    /// Set it, to `.{}` at least, for `dumpTasks` and for reports of stalls.
    diagnostics: ?Diagnostics = null,
};

pub const Backend = Loop.Backend;

pub const InitError = Loop.InitError || shared.Inspector.InitError;

/// `gpa` must be thread-safe.
pub fn init(gpa: std.mem.Allocator, options: Options) InitError!*Runtime {
    const runtime = try gpa.create(Runtime);
    errdefer gpa.destroy(runtime);
    runtime.scheduler.init(gpa, options) catch |err| {
        // The first thread may get a ring and a later one none, as under a low memlock limit.
        if (options.backend != .auto or err == error.OutOfMemory or err == error.InvalidDumpSignal) return err;
        var on_epoll = options;
        on_epoll.backend = .epoll;
        try runtime.scheduler.init(gpa, on_epoll);
    };
    return runtime;
}

/// For the caller of `init`, once every task has been awaited or canceled and no other thread
/// will use `io` again.
pub fn deinit(runtime: *Runtime) void {
    const gpa = runtime.scheduler.services.gpa;
    runtime.scheduler.deinit();
    gpa.destroy(runtime);
}

/// Works on any thread. On one that is not the runtime's, a call blocks that thread.
pub fn io(runtime: *Runtime) std.Io {
    return runtime.scheduler.services.publicIo();
}

/// Writes what each task is doing, with its stack and where it started. It needs the option
/// `diagnostics`, and works on any thread.
pub fn dumpTasks(runtime: *Runtime, writer: *std.Io.Writer) shared.Inspector.DumpError!void {
    return runtime.scheduler.services.dumpTasks(writer);
}

pub fn backend(runtime: *const Runtime) Backend {
    return runtime.scheduler.slots[0].station.loop.backend();
}

pub fn threads(runtime: *const Runtime) u16 {
    return @intCast(runtime.scheduler.roster.threads);
}
