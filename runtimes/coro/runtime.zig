const std = @import("std");
const fiber = @import("fiber");
const shared = @import("io");
const coroutine = @import("coroutine.zig");
const Environment = @import("Environment.zig");
const Executor = @import("Executor.zig");
const Frame = @import("Frame.zig");
const Scheduler = @import("scheduler.zig").Scheduler;

/// An executor, a stack pool and a loop, on the thread that calls `init`. They make progress
/// only while that thread waits, outside any coroutine, in `io`, `run` or an `await`.
///
/// `Loop` has the declarations below, as `loop.Loop` does. The callers own each `loop.Completion` and `loop.Timer`,
/// and do not move it while the loop uses it. If a loop stops timers asynchronously, as libxev does, the state that
/// it keeps for a timer must outlive the stopped `Timer`.
/// - `Options`, `init(gpa, options) !Loop`, `deinit`: Create and destroy the loop. The runtime moves the loop once,
///   directly after `init`.
/// - `submit(*Completion)`: Perform `operation` on `fd`. Later, inside `run`, set `result` to what the system call
///   would return, and call `callback` exactly once.
/// - `cancel(*Completion)`: Make that callback come soon, with the result `CANCELED` if the operation had no
///   effect. The callback may already have run.
/// - `startTimer(*Timer)`, `stopTimer(*Timer)`: Call `callback` when `deadline_ns` has passed on `CLOCK_MONOTONIC`.
///   Once `stopTimer` has returned, never call it.
/// - `run(limit_ns: ?u64)`: Run the callbacks that are due. If the limit is null, first sleep until one is due.
/// - `wake()`: End the loop's current sleep, or its next one. Any thread may call this.
/// - `transfersFiles() bool`: Return whether the operations `read_at` and `write_at` work. If they do not, files
///   use the blocking pool.
pub fn RuntimeOn(comptime Loop: type) type {
    return struct {
        scheduler: Scheduler(Loop),
        signal_stack: fiber.overflow.SignalStack,

        const Runtime = @This();

        pub const Diagnostics = shared.Inspector.Options;

        pub const Options = struct {
            /// Searched for `PATH`, and inherited by child processes.
            environ: std.process.Environ = .empty,
            loop: Loop.Options = .{},
            /// The size and the guard of each pooled stack.
            stacks: fiber.StackPool.Options = .{},
            /// How many calls that the kernel can only block on may run at once.
            blocking_threads: u16 = shared.Services.blocking_threads_default,
            /// `pool` makes each file call far slower, and keeps a slow disk from holding up other tasks.
            file_calls: shared.Services.FileCalls = .in_place,
            /// Set it, to `.{}` at least, for `dumpTasks` and for reports of stalls.
            diagnostics: ?Diagnostics = null,
        };

        /// `gpa` must be thread-safe.
        pub fn init(gpa: std.mem.Allocator, options: Options) !*Runtime {
            const runtime = try gpa.create(Runtime);
            errdefer gpa.destroy(runtime);
            try runtime.scheduler.init(gpa, options);
            runtime.signal_stack = .init();
            return runtime;
        }

        /// Once every coroutine has been awaited, canceled or abandoned. Safe builds list those
        /// that have not, and panic.
        pub fn deinit(runtime: *Runtime) void {
            if (!runtime.scheduler.services.mayEnd(&runtime.scheduler)) return;
            if (std.debug.runtime_safety and runtime.executor().unfinished.first != null) {
                var buffer: [1024]u8 = undefined;
                var report: std.Io.Writer = .fixed(&buffer);
                runtime.executor().reportUnfinished(&report) catch {};
                std.debug.panic("coro: the runtime ends with unfinished coroutines:\n{s}", .{report.buffered()});
            }
            const gpa = runtime.scheduler.services.gpa;
            runtime.scheduler.deinit();
            runtime.signal_stack.deinit();
            gpa.destroy(runtime);
        }

        /// Works in any coroutine of the runtime's thread, and outside one. On another thread, a
        /// call blocks that thread.
        pub fn io(runtime: *Runtime) std.Io {
            return runtime.scheduler.services.publicIo();
        }

        pub fn executor(runtime: *Runtime) *Executor {
            return &runtime.scheduler.executor;
        }

        /// For `Environment.set`.
        pub fn environment(runtime: *Runtime) Environment {
            return .{ .executor = runtime.executor(), .stack_pool = &runtime.scheduler.stack_pool };
        }

        /// Writes what each task is doing, with its stack and where it started. It needs the option
        /// `diagnostics`, and works on any thread.
        pub fn dumpTasks(runtime: *Runtime, writer: *std.Io.Writer) shared.Inspector.DumpError!void {
            return runtime.scheduler.services.dumpTasks(writer);
        }

        pub fn backend(runtime: *const Runtime) Loop.Backend {
            return runtime.scheduler.loop.backend();
        }

        /// `coro.startWith`, where the executor and the stack pool default to this runtime's.
        pub fn start(
            runtime: *Runtime,
            comptime function: anytype,
            arguments: coroutine.ArgumentsOf(function),
            options: coroutine.StartOptions,
        ) coroutine.StartError!coroutine.Coroutine(coroutine.ResultOf(function)) {
            if (!runtime.scheduler.isOwner())
                @panic("coro: start a coroutine on its runtime's thread; from another, use io.concurrent");
            var filled = options;
            filled.executor = options.executor orelse runtime.executor();
            filled.stack_pool = options.stack_pool orelse &runtime.scheduler.stack_pool;
            return coroutine.startWith(function, arguments, filled);
        }

        /// Runs a top-level coroutine to its end, with this runtime as the thread's environment.
        pub fn run(
            runtime: *Runtime,
            comptime function: anytype,
            arguments: coroutine.ArgumentsOf(function),
            options: coroutine.StartOptions,
        ) coroutine.StartError!coroutine.ResultOf(function) {
            const outer = Environment.set(runtime.environment());
            defer _ = outer.set();
            return (try runtime.start(function, arguments, options)).await();
        }

        /// Awaits a coroutine, and cancels it at the timeout. If it takes that cancel, its result
        /// is dropped for `error.Timeout`; if it finishes regardless, the result is returned.
        pub fn awaitTimeout(
            runtime: *Runtime,
            started: anytype,
            timeout: std.Io.Timeout,
        ) std.Io.Timeout.Error!@TypeOf(started.result.*) {
            const frame: *Frame = started.frame;
            if (frame.status == .done) return started.await();
            const scheduler = &runtime.scheduler;
            const task = scheduler.current(&scheduler.resident);
            const caller: shared.Caller(Scheduler(Loop)) = .{ .scheduler = scheduler, .task = task };
            frame.awaiter = .of(caller.task);
            const outcome = caller.wait(.from(timeout));
            frame.awaiter = null;
            if (outcome != .expired) return started.await();
            frame.requestCancel();
            if (frame.status != .done) frame.join();
            if (frame.task.cancelPending()) return started.await();
            started.abandon();
            return error.Timeout;
        }
    };
}
