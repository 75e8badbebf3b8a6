//! The caller of `init` becomes a task that stays on its thread. The runtime starts no thread before
//! the first other task. If the thread already has a runtime, this one runs only on threads of its own.

const std = @import("std");
const StackPool = @import("fiber").StackPool;
const Loop = @import("loop").Loop;
const shared = @import("io");
const Scheduler = @import("Scheduler.zig");
const Runtime = @This();

scheduler: Scheduler,

pub const Diagnostics = shared.Inspector.Options;

pub const spare_threads_default = 4096;

pub const Options = struct {
    /// Searched for `PATH`, and inherited by child processes.
    environ: std.process.Environ = .empty,
    /// How many threads run tasks at once. Null is one for each CPU that the process can keep busy.
    threads: ?u16 = null,
    /// How many more may take the place of those that a task keeps. Null is `spare_threads_default`,
    /// but none if `threads` is 1, so that tasks then never overlap.
    spare_threads: ?u16 = null,
    /// Whether transfers that wait for a disk use io_uring. `auto` does where the kernel allows it.
    /// Sockets always wait in epoll.
    backend: Loop.Options.Choice = .auto,
    /// The size and the guard of each task's stack.
    stacks: StackPool.Options = .{},
    /// How many calls that the kernel can only block on may run at once.
    blocking_threads: u16 = shared.Services.blocking_threads_default,
    /// `pool` makes each file call far slower, and lets a cancel interrupt every one.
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
    try runtime.scheduler.init(gpa, options);
    return runtime;
}

/// For the caller of `init`, once every task has been awaited or canceled and no other thread
/// will use `io` again.
pub fn deinit(runtime: *Runtime) void {
    if (!runtime.scheduler.services.mayEnd(&runtime.scheduler)) return;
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
    return if (runtime.scheduler.disk.isAvailable()) .io_uring else .epoll;
}

pub fn threads(runtime: *const Runtime) u16 {
    return @intCast(runtime.scheduler.cores.len);
}
