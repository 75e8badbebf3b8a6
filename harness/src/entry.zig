//! Runs a user's `main` on an adapter's runtime, for `--program`. The private copy of std imports this file, and
//! calls it from a few places, which harness/iobench/build/std_for_programs.py lists.
//!
//! The program keeps its own root file, arguments and streams. The harness's settings arrive in one environment
//! variable, and the figures leave through a shared page. Without that variable, as when the program starts
//! itself again, it runs as if iobench were not there.

const std = @import("std");
const builtin = @import("builtin");
const iobench = @import("iobench");
const adapter = @import("adapter");
const first_use = @import("entry/first_use.zig");
const params = @import("worker/params.zig");
const thread_cap = @import("worker/thread_cap.zig");
const Report = @import("entry/report.zig").Report;
const Args = std.process.Args.Vector;
const Environ = std.process.Environ.Block;

pub const profiled = @import("build_options").profiled;

const variable = "IOBENCH_PROGRAM=";

/// The variable holds these as `KEY=VALUE`, parted by spaces.
const Settings = struct {
    /// For an adapter that has several.
    runtime: []const u8 = "",
    threads: u16 = 1,
    /// The descriptor of the shared page. Zero for a run by hand.
    report: u31 = 0,
    @"--real-user": u32 = 0,
    /// Whether to start only the runtime, to learn what the adapter says of it.
    probe: u1 = 0,
    /// Whether the program's own `Threaded` stays, with its settings, because Threaded is the runtime.
    own_threaded: enum { keep, replace } = .replace,
    /// Whether Threaded gives every `async` a thread, as it does on a machine with many cores.
    unlimited_async: u1 = 0,
};

// These four are written before `main` starts and after it has returned, and only read in between.
var is_measured = false;
var settings: Settings = .{};
var report: *volatile Report = &unshared;
var program_io: ?std.Io = null;

var unshared: Report = .{};

/// `callMain` is std's, which makes `main`'s argument and turns its result into an exit status.
pub fn start(args: Args, environ: Environ, comptime callMain: fn (Args, Environ) u8) u8 {
    if (!is_measured) return callMain(args, environ);
    if (settings.@"--real-user" != 0) thread_cap.acceptAs(settings.@"--real-user");
    if (settings.report != 0) report = Report.map(settings.report);
    if (builtin.link_libc) _ = atexit(beforeExit);

    const Main = struct {
        args: Args,
        environ: Environ,
        status: u8 = 1,

        fn run(context: *anyopaque, runtime: std.Io) anyerror!void {
            const main: *@This() = @ptrCast(@alignCast(context));
            if (settings.probe == 1) return;
            report.stage = .running;
            program_io = first_use.watch(runtime, &report.used_io);
            main.status = callMain(main.args, main.environ);
            program_io = null;
            report.weigh();
            report.stage = .returned;
        }
    };
    var main: Main = .{ .args = args, .environ = environ };
    const job: iobench.Job = .{
        .gpa = runtime_gpa,
        .environ = .{ .block = environ },
        .threads = settings.threads,
        .is_timed = true,
        .work = .{ .context = &main, .run = Main.run, .describe = describe },
    };
    report.begin();
    const result = if (@hasDecl(adapter, "runNamed")) adapter.runNamed(settings.runtime, job) else adapter.run(job);
    result catch |err| report.setText(.runtime_error, @errorName(err));
    return main.status;
}

/// Returns the environment without the variable, so that neither the program nor its children see it.
pub fn takeSettings(entries: [:null]?[*:0]u8) Environ {
    for (entries, 0..) |entry, index| {
        const text = std.mem.cutPrefix(u8, std.mem.span(entry.?), variable) orelse continue;
        var words = std.mem.tokenizeScalar(u8, text, ' ');
        while (words.next()) |word| params.assign(Settings, &settings, word) catch @panic("bad " ++ variable);
        is_measured = true;
        const last = entries.len - 1;
        std.mem.copyForwards(?[*:0]u8, entries[index..], entries[index + 1 ..]);
        entries[last] = null;
        return .{ .slice = entries[0..last :null] };
    }
    return .{ .slice = entries };
}

fn describe(_: *anyopaque, description: iobench.Job.Description) void {
    report.threads = description.threads orelse 0;
    report.setText(.backend, description.backend orelse "");
}

/// What `main` gets, while it runs on a runtime.
pub fn io() ?std.Io {
    return program_io;
}

extern "c" fn atexit(function: *const fn () callconv(.c) void) c_int;

pub fn beforeExit() callconv(.c) void {
    report.end();
}

/// `main` has returned an error, or the program has called `std.process.fatal`.
pub fn noteFailure() void {
    report.has_failed = true;
}

pub inline fn noteAllocation() void {
    // Only a count, which orders nothing else.
    if (profiled and !@inComptime()) _ = @atomicRmw(u64, @volatileCast(&report.allocations), .Add, 1, .monotonic);
}

/// Who made a `std.Io.Threaded`. A `constant` one, such as `init_single_threaded`, may be anybody's.
pub const Maker = enum { constant, runtime, program };

/// Some runtimes make a `Threaded` in the middle of a call, and must not be given themselves in its place. They are
/// known by this allocator's pointer, which `smp_allocator` does not use.
const runtime_gpa: std.mem.Allocator = .{ .ptr = &settings, .vtable = std.heap.smp_allocator.vtable };

pub fn makerOfThreaded(gpa: std.mem.Allocator) Maker {
    if (@inComptime() or gpa.vtable == std.mem.Allocator.failing.vtable) return .constant;
    const is_runtimes = gpa.vtable == runtime_gpa.vtable and gpa.ptr == runtime_gpa.ptr;
    return if (program_io == null or is_runtimes) .runtime else .program;
}

/// What `Threaded.io` returns in place of the `Threaded` itself.
pub fn inPlaceOfThreaded(threaded: *std.Io.Threaded) ?std.Io {
    const maker = threaded.maker;
    if (settings.unlimited_async == 1 and maker != .constant) threaded.setAsyncLimit(.unlimited);
    const runtime = program_io orelse return null;
    switch (maker) {
        .runtime => {},
        .constant => report.used_single_threaded = true,
        .program => switch (settings.own_threaded) {
            .keep => report.used_io = true,
            .replace => {
                report.replaced_threaded = true;
                return runtime;
            },
        },
    }
    return null;
}
