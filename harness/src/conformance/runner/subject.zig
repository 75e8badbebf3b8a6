//! The process in which a case or a program meets the runtime under test.

const builtin = @import("builtin");
const std = @import("std");
const Io = std.Io;
const adapter = @import("adapter");
const iobench = @import("iobench");
const suite = &@import("cases").suite;
const Context = iobench.conformance.Context;
const Program = iobench.conformance.Program;
const os = iobench.conformance.os;
const Attempt = @import("Attempt.zig");
const Text = @import("text.zig").Text;
const Trace = @import("Trace.zig");
const isolation = @import("isolation.zig");
const partial = @import("partial.zig");
const stacks = @import("stacks.zig");
const waiting_tasks = @import("waiting_tasks.zig");

/// What every part of the executable starts from.
pub const Process = struct {
    arena: std.mem.Allocator,
    plain: Io,
    environ: std.process.Environ,

    var arena_state: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    // Set up by hand because `init` would install signal handlers, which are the runtime's business.
    var threaded: Io.Threaded = .init_single_threaded;

    /// Call it once.
    pub fn init(given: std.process.Init.Minimal) Process {
        if (os.is_windows) @import("wine.zig").closeGaps();
        threaded.allocator = std.heap.page_allocator;
        threaded.argv0 = .init(given.args);
        threaded.environ = .{ .process_environ = given.environ };
        threaded.environ_initialized = false;
        return .{ .arena = arena_state.allocator(), .plain = threaded.io(), .environ = given.environ };
    }

    /// For a stack trace, std opens the path that started the program, and a case runs in another folder.
    pub fn restartByAbsolutePath(process: Process, args: []const [:0]const u8) !void {
        if (os.is_windows or Io.Dir.path.isAbsolute(args[0])) return;
        if (os.emulatorPath(process.plain, process.arena) != null) return;
        const argv = try process.arena.alloc([]const u8, args.len);
        for (argv, args) |*word, given| word.* = given;
        argv[0] = try std.process.executablePathAlloc(process.plain, process.arena);
        return std.process.replace(process.plain, .{ .argv = argv });
    }
};

// Each program's root declares these again, because std looks for them there.
pub const std_options: std.Options = if (@hasDecl(adapter, "std_options")) adapter.std_options else .{};
pub const std_options_debug_io: Io =
    if (@hasDecl(adapter, "debug_io")) adapter.debug_io else Io.Threaded.global_single_threaded.io();
pub const panic = std.debug.FullPanic(notePanic);
pub const debug = struct {
    pub const handleSegfault = noteSegfault;
    pub const getDebugInfoAllocator = debugInfoAllocator;
};

/// Whether the cases are a library's tests, and the runtime is one whose schedules a keeper searches.
pub const searches = @hasDecl(adapter, "searches") and @hasDecl(@import("root"), "iobench_testing");
/// A keeper that searches sets it before each run.
pub var trial: ?*const anyopaque = null;

comptime {
    if (@hasDecl(adapter, "file_engine")) @compileError("a direct-I/O engine is no std.Io: use `iobench bench`");
}

/// The case's account of itself. The keeper shares this memory and reads it once the process is
/// gone, so it survives a crash and needs no descriptor, which a case might close or count.
pub const Record = struct {
    phase: Attempt.Phase = .preparing,
    /// The process of the first thread to conclude.
    claimant: std.atomic.Value(u32) = .init(0),
    outcome: ?Attempt.Outcome = null,
    message: Text(1024) = .{},
    passing_status: ?u8 = null,
    backend: Text(64) = .{},
    threads: ?u16 = null,
    left: Attempt.Resources = .{},
    trace: Trace = .{},
    not_offered: Text(64) = .{},
    set_up_call: Text(32) = .{},
    races: bool = false,
    /// The keeper sets this before it sends `stack_signal`, which orders the two.
    is_late: std.atomic.Value(bool) = .init(false),
    /// The place of a failure. After a timeout, one for each thread that has answered `stack_signal`.
    stacks: [64]stacks.Captured = @splat(.{}),
    stacks_begun: std.atomic.Value(usize) = .init(0),
    stacks_done: std.atomic.Value(usize) = .init(0),
    /// After a timeout, the tasks that were inside a call to the `Io`.
    tasks: [waiting_tasks.capacity]stacks.Captured = @splat(.{}),
    task_count: usize = 0,
    marks: Context.Marks = .{},
    /// As JSON, for a process that is no fork of its keeper.
    request: Text(if (os.is_windows) 8192 else 0) = .{},

    fn addStack(r: *Record, first_address: ?usize, cpu: ?std.debug.CpuContextPtr) void {
        const index = r.stacks_begun.fetchAdd(1, .monotonic);
        if (index < r.stacks.len) r.stacks[index].capture(first_address, cpu);
        // The keeper only waits for this. It reads the stacks after it has killed the process.
        _ = r.stacks_done.fetchAdd(1, .monotonic);
    }

    /// Returns false if another thread has concluded first.
    fn conclude(r: *Record, outcome: Attempt.Outcome, message: []const u8) bool {
        // Only the exchange matters; the keeper reads after the process has ended.
        if (r.claimant.cmpxchgStrong(0, os.processId(), .monotonic, .monotonic) != null) return false;
        r.message.set(message);
        r.outcome = outcome;
        return true;
    }
};

/// Makes a thread of a case that hangs note its stack, and stop there.
pub const stack_signal: std.posix.SIG = .QUIT;

fn noteStack(_: std.posix.SIG, _: *const std.posix.siginfo_t, signal_context: ?*anyopaque) callconv(.c) void {
    if (!record.is_late.load(.monotonic)) {
        // The signal is not the keeper's, so it does what it would do without this handler.
        isolation.setHandler(stack_signal, std.posix.SIG.DFL);
        return std.posix.raise(stack_signal) catch {};
    }
    reads_debug_info = false;
    if (searches and record.stacks_begun.load(.monotonic) == 0) @import("chaos").noteUnfinished();
    takeControl();
    // The keeper asks one thread at a time.
    if (record.stacks_begun.load(.monotonic) == 0) record.task_count = waiting_tasks.capture(&record.tasks);
    const cpu = std.debug.cpu_context.fromPosixSignalContext(signal_context);
    record.addStack(null, if (cpu) |*native| native else null);
    while (true) os.pause(std.math.maxInt(u31));
}

// A process runs one case, and its panic handler must find these.
var unshared_record: Record = .{};
var record: *Record = &unshared_record;
/// The process of a library's test. A child that the test forks has no say in the outcome.
var test_process: ?u32 = null;
var trace_failures = false;
var is_quiet = false;
var is_on_threaded = false;
var reads_debug_info = true;
var debug_info_arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
var heap: Context.Heap = .{};
var prng: std.Random.DefaultPrng = .init(0);
var runtime_seed: u64 = 0;

/// For a thread that ends the run: what it does from here on is no part of the test's schedule.
fn takeControl() void {
    if (searches) @import("chaos").halt();
}

fn notePanic(message: []const u8, first_address: ?usize) noreturn {
    takeControl();
    var buffer: [512]u8 = undefined;
    var text: Io.Writer = .fixed(&buffer);
    text.print("panic: {s}", .{message}) catch {};
    noteCrash(text.buffered(), null);
    std.debug.defaultPanic(message, first_address orelse @returnAddress());
}

fn noteSegfault(address: ?usize, name: []const u8, cpu: ?std.debug.CpuContextPtr) noreturn {
    takeControl();
    var buffer: [128]u8 = undefined;
    var text: Io.Writer = .fixed(&buffer);
    text.print("{s} at address 0x{x}", .{ name, address orelse 0 }) catch {};
    noteCrash(text.buffered(), cpu);
    std.debug.defaultHandleSegfault(address, name, cpu);
}

/// Returns only if a stack trace is wanted. Printing one takes a hundred times as long as most cases.
fn noteCrash(message: []const u8, cpu: ?std.debug.CpuContextPtr) void {
    if (isTestsChild()) return;
    const is_first = record.conclude(.crash, message);
    if (record == &unshared_record) return;
    // A thread that comes second gives the first one time to note its stack.
    if (is_first) record.addStack(null, cpu) else os.pause(200);
    if (!trace_failures) std.process.abort();
}

fn isTestsChild() bool {
    return test_process != null and test_process != os.processId();
}

/// Without memory, a trace that a runtime prints for an unexpected error is as brief, so that
/// printing it cannot turn a failure into a timeout.
fn debugInfoAllocator() std.mem.Allocator {
    return if (reads_debug_info) debug_info_arena.allocator() else .failing;
}

fn noteAddresses(addresses: []const usize) void {
    const index = record.stacks_begun.fetchAdd(1, .monotonic);
    if (index < record.stacks.len) record.stacks[index].set(addresses);
}

fn noteSetUpCall(entry: []const u8) void {
    record.set_up_call.set(entry);
}

fn allowStackTraces() void {
    reads_debug_info = !is_quiet;
}

/// What a process does: a written case, or a generated program.
pub const Body = struct {
    name: []const u8 = "",
    /// Before the runtime starts.
    prepare: ?*const fn (*Context) anyerror!void = null,
    run: ?*const fn (*Context) anyerror!void = null,
    /// After the runtime has shut down.
    follow: ?*const fn (*Context) anyerror!void = null,
    start: *const fn (iobench.Job) anyerror!void = startAdapter,
};

fn startAdapter(job: iobench.Job) anyerror!void {
    return if (!searches and is_on_threaded) startThreaded(job) else adapter.run(job);
}

/// What a runtime is compared with.
fn startThreaded(job: iobench.Job) anyerror!void {
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ, .argv0 = Process.threaded.argv0 });
    defer threaded.deinit();
    try job.run(threaded.io());
}

/// The only argument of a case's process on Windows.
pub const flag = "--as-case";

/// Plays the part that the command line gives it, if that is a case's process or a program.
pub fn playPart(process: Process, args: []const [:0]const u8) !?u8 {
    if (os.is_windows and args.len == 2 and std.mem.eql(u8, args[1], flag)) {
        const shared = try isolation.inheritShared(Record);
        const request = try std.json.parseFromSliceLeaky(Attempt.Request, process.arena, shared.request.get(), .{});
        runCase(process, request, shared);
    }
    if (args.len < 3) return null;
    is_on_threaded = std.mem.eql(u8, args[1], Program.flag_on_threaded);
    if (!is_on_threaded and !std.mem.eql(u8, args[1], Program.flag)) return null;
    return try runProgram(process, args[2], args[3..]);
}

/// Runs the case in the working directory. Without `shared`, the outcome goes to stderr.
pub fn runCase(process: Process, request: Attempt.Request, shared: ?*Record) noreturn {
    const case = switch (request.work) {
        .nothing => runBody(process, request, shared, .{}),
        .handles => runBody(process, request, shared, .{ .run = partial.probeHandles }),
        .case => |index| suite.cases[index],
    };
    const body: Body = .{ .name = case.name, .prepare = case.prepare, .run = case.run, .follow = case.follow };
    runBody(process, request, shared, body);
}

pub fn runBody(process: Process, request: Attempt.Request, shared: ?*Record, body: Body) noreturn {
    record = shared orelse record;
    if (!os.is_windows and shared != null) {
        const flags = std.posix.SA.SIGINFO | std.posix.SA.ONSTACK;
        const action: std.posix.Sigaction =
            .{ .handler = .{ .sigaction = noteStack }, .mask = std.posix.sigemptyset(), .flags = flags };
        std.posix.sigaction(stack_signal, &action, null);
    }
    if (request.is_library_test) test_process = os.processId() else Program.markDescendants();
    iobench.conformance.offer.on_missing = notOffered;
    iobench.conformance.stand_in.note_call = noteSetUpCall;
    if (!searches) partial.leaveOut(request.left_out);
    trace_failures = request.verbose;
    is_quiet = request.is_quiet;
    is_on_threaded = request.is_on_threaded;
    reads_debug_info = request.verbose;
    runtime_seed = std.hash.Wyhash.hash(request.seed, body.name);
    prng = .init(runtime_seed);
    var t = context(process, request.threads) catch |err| conclude(.fail, @errorName(err));
    if (request.work == .case) t.case_index = request.work.case;
    if (body.prepare) |prepare| prepare(&t) catch |err| t.fail("preparing the case gave error.{t}", .{err});
    const before = measure();
    var work: CaseWork = .{ .t = &t, .body = body.run, .request = request };
    onRuntime(&t, body.start, &work);
    if (body.follow) |follow| follow(&t) catch |err| t.fail("after the shutdown: error.{t}", .{err});
    checkShutdown(&t, before, request.check.?);
    conclude(.pass, "");
}

const CaseWork = struct {
    t: *Context,
    body: ?*const fn (*Context) anyerror!void,
    request: Attempt.Request,

    fn run(erased: *anyopaque, io: Io) anyerror!void {
        const work: *CaseWork = @ptrCast(@alignCast(erased));
        const t = work.t;
        if (record.phase != .starting) t.fail("the adapter called job.run twice", .{});
        record.phase = .running;
        // The trace is shared without a lock, which the race detector would report.
        t.io = if (searches) io else record.trace.wrap(io);
        if ((record.threads orelse t.threads) < 2) iobench.conformance.offer.left_out.insert(.parallelism);
        if (work.request.work == .case and !work.request.is_library_test) iobench.conformance.stand_in.enter(t);
        if (work.body) |body| body(t) catch |err| {
            if (trace_failures) if (@errorReturnTrace()) |trace| std.debug.dumpErrorReturnTrace(trace);
            trace_failures = false;
            t.endWith(err);
        };
        heap.recover();
        iobench.conformance.stand_in.leave(t);
        if (work.request.check == null) conclude(.pass, "");
        record.phase = .stopping;
    }
};

/// `work` points to a `CaseWork` or a `ProgramWork`.
fn onRuntime(t: *Context, start: @FieldType(Body, "start"), work: anytype) void {
    record.phase = .starting;
    // For a runtime that takes the environment from libc, and not from its adapter.
    if (builtin.link_libc and !os.is_windows) std.c.environ = @ptrCast(@constCast(t.environ.block.slice.ptr));
    const job: iobench.Job = .{
        .gpa = heap.allocator(),
        .environ = t.environ,
        .threads = t.threads,
        .seed = runtime_seed,
        .trial = trial,
        .work = .{ .context = work, .run = @TypeOf(work.*).run, .describe = describe },
    };
    start(job) catch |err| {
        if (t.may_decline_to_start and record.phase == .starting)
            t.skip("the runtime declines to start on such a host, with error.{t}", .{err});
        t.fail("the adapter returned error.{t}", .{err});
    };
    if (record.phase == .starting) t.fail("the adapter returned without calling job.run(io)", .{});
    if (record.phase == .running) t.fail("the adapter returned before job.run(io) did", .{});
    record.phase = .stopped;
}

fn describe(_: *anyopaque, description: iobench.Job.Description) void {
    record.backend.set(description.backend orelse "");
    record.threads = description.threads;
}

/// A library's test answers only for the heap. The rest would slow a search down.
fn measure() Context.Usage {
    if (!searches) return .measure(&heap);
    return .{ .heap_bytes = heap.live_bytes.load(.monotonic) };
}

fn checkShutdown(t: *Context, before: Context.Usage, check: Attempt.Resources) void {
    const watch = t.stopwatch();
    var after = measure();
    // A thread that has said its last word is still listed until the kernel has ended it.
    while (check.threads and after.threads > before.threads and watch.elapsed().toSeconds() < 3) {
        t.plain.sleep(.fromMicroseconds(500), .awake) catch {};
        after = measure();
    }
    const names = comptime std.meta.fieldNames(Attempt.Resources);
    inline for (names) |name| @field(record.left, name) = @field(after, name) > @field(before, name);
    inline for (names) |name| if (@field(check, name) and @field(record.left, name)) {
        trace_failures = false;
        t.fail("leak: {d} {s} left after the runtime shut down", .{ @field(after, name) - @field(before, name), name });
    };
}

fn runProgram(process: Process, name: []const u8, args: []const [:0]const u8) !u8 {
    var t = try context(process, 2);
    const program = for (suite.programs) |p| {
        if (std.mem.eql(u8, p.name, name)) break p;
    } else t.fail("the suite has no program called '{s}'", .{name});
    var work: ProgramWork = .{ .t = &t, .program = program, .args = args };
    if (program.on_runtime) {
        onRuntime(&t, startAdapter, &work);
    } else {
        try ProgramWork.run(&work, process.plain);
    }
    return work.status;
}

const ProgramWork = struct {
    t: *Context,
    program: Program,
    args: []const [:0]const u8,
    status: u8 = 0,

    fn run(erased: *anyopaque, io: Io) anyerror!void {
        const work: *ProgramWork = @ptrCast(@alignCast(erased));
        record.phase = .running;
        work.t.io = io;
        work.status = work.program.main(work.t, work.args) catch |err| work.t.fail("unexpected error.{t}", .{err});
        record.phase = .stopping;
    }
};

fn context(process: Process, threads: u16) !Context {
    const io = process.plain;
    // A program may be started where it can see neither its folder nor its own file.
    return .{
        .io = .failing,
        .plain = io,
        .dir = Io.Dir.cwd().openDir(io, ".", .{ .iterate = true }) catch .cwd(),
        .path = std.process.currentPathAlloc(io, process.arena) catch ".",
        .arena = process.arena,
        .random = prng.random(),
        .threads = threads,
        .environ = process.environ,
        .heap = &heap,
        .executable = std.process.executablePathAlloc(io, process.arena) catch "",
        .emulator = if (searches) null else os.emulatorPath(io, process.arena),
        .runner = .{
            .program_flag = if (is_on_threaded) Program.flag_on_threaded else Program.flag,
            .conclude = conclude,
            .expect_exit = expectExit,
            .allow_stack_traces = allowStackTraces,
            .races = &record.races,
            .marks = &record.marks,
            .note_stack = noteAddresses,
        },
    };
}

fn notOffered(name: []const u8) noreturn {
    if (isTestsChild()) std.process.exit(Program.failure_status);
    var buffer: [128]u8 = undefined;
    const message = std.fmt.bufPrint(&buffer, "this Io does not offer {s}", .{name}) catch name;
    if (!record.conclude(.skipped, message)) awaitEnd();
    record.not_offered.set(name);
    if (record == &unshared_record) std.debug.print("not offered: {s}\n", .{name});
    std.process.exit(0);
}

/// The thread that concluded first ends the process, unless it was in a child that the runtime forked.
fn awaitEnd() noreturn {
    if (record.claimant.load(.monotonic) != os.processId()) std.process.exit(Program.failure_status);
    while (true) os.pause(std.math.maxInt(u31));
}

fn expectExit(status: u8) void {
    record.passing_status = status;
}

/// For a verdict of the runtime's, which needs no stack.
pub fn endWith(outcome: Attempt.Outcome, message: []const u8) noreturn {
    takeControl();
    if (!record.conclude(outcome, message)) awaitEnd();
    std.process.exit(Program.failure_status);
}

fn conclude(ending: Context.Ending, message: []const u8) noreturn {
    takeControl();
    if (isTestsChild()) std.process.exit(Program.failure_status);
    const outcome: Attempt.Outcome = switch (ending) {
        inline else => |tag| @field(Attempt.Outcome, @tagName(tag)),
    };
    if (!record.conclude(outcome, message)) awaitEnd();
    if (ending == .fail and record != &unshared_record) record.addStack(@returnAddress(), null);
    if (record == &unshared_record) std.debug.print("{t}: {s}\n", .{ ending, message });
    if (ending == .fail and trace_failures) std.debug.dumpCurrentStackTrace(.{ .first_address = @returnAddress() });
    std.process.exit(if (ending == .pass or ending == .skipped) 0 else Program.failure_status);
}
