//! What a case is given, by convention as `t`.
//!
//! A case has a process to itself, so an expectation that fails ends that process at once. It
//! needs no `try`, may be used from any task or thread, and leaves no clean-up to go wrong.

const builtin = @import("builtin");
const std = @import("std");
const Io = std.Io;
const Program = @import("Program.zig");
const cancelation = @import("cancelation.zig");
const expectations = @import("expectations.zig");
const leaks = @import("leaks.zig");
const offer = @import("offer.zig");
const os = @import("os.zig");
const windows = @import("windows.zig");
const timing = @import("timing.zig");
const Context = @This();

pub const Heap = @import("Heap.zig");
pub const Usage = @import("Usage.zig");

/// The runtime under test.
io: Io,
/// A blocking `Io` that owes nothing to the runtime under test, for setting a scene and for a
/// second opinion. It has no concurrency. Do not use it while a cancel request is pending.
/// Where the handles or the time of `io` are not the host's, it passes those calls to `io`.
plain: Io,
/// The case's own empty folder, which is also the working directory. It can be iterated.
dir: Io.Dir,
/// The absolute path of `dir`.
path: []const u8,
/// Thread-safe; never needs freeing; not counted as the runtime's memory.
arena: std.mem.Allocator,
/// Seeded from the run's seed and the case's name. For one task at a time.
random: std.Random,
/// How many threads the runtime was asked to use.
threads: u16,
/// What the runtime is started with.
environ: std.process.Environ,
/// The allocator that the runtime was given.
heap: *Heap,
/// The absolute path of the runner.
executable: []const u8,
/// The program through which `executable` must be started, if there is one.
emulator: ?[]const u8 = null,
/// Set by a `Case.prepared` that takes away something that a runtime may be built on. If the adapter
/// then returns an error instead of an `Io`, the case is skipped.
may_decline_to_start: bool = false,
/// The case's place in the suite.
case_index: usize = 0,
/// The runner's side.
runner: struct {
    program_flag: []const u8 = Program.flag,
    conclude: *const fn (Ending, message: []const u8) noreturn,
    expect_exit: *const fn (status: u8) void,
    allow_stack_traces: *const fn () void,
    /// Set by a case that makes tasks race.
    races: *bool,
    marks: ?*Marks = null,
    /// Takes the return addresses of the place where the case failed.
    note_stack: ?*const fn ([]const usize) void = null,
},

/// What a library's test did.
pub const Marks = struct {
    used_io: bool = false,
    /// It started a `Threaded` of its own, which is not the runtime under test.
    own_threaded: bool = false,
    /// The place in the suite of the hook that is running, if one is.
    hook: ?u32 = null,
};

pub const Ending = enum { pass, fail, unsupported, skipped };

pub const expect = expectations.expect;
pub const expectEqual = expectations.expectEqual;
pub const expectBytes = expectations.expectBytes;
pub const expectError = expectations.expectError;
pub const expectAnyError = expectations.expectAnyError;

pub const stopwatch = timing.stopwatch;
pub const timeout = timing.timeout;
pub const settle = timing.settle;
pub const jitter = timing.jitter;
pub const eventually = timing.eventually;
pub const rounds = timing.rounds;
pub const Stopwatch = timing.Stopwatch;
pub const TimeoutKind = timing.TimeoutKind;

pub const startBlocked = cancelation.startBlocked;
pub const withCancelPending = cancelation.withCancelPending;
pub const expectCanceledBefore = cancelation.expectCanceledBefore;
pub const expectCanceledDuring = cancelation.expectCanceledDuring;
pub const expectCancelKept = cancelation.expectCancelKept;
pub const whileProtected = cancelation.whileProtected;
pub const raceCancel = cancelation.raceCancel;

pub const expectNoLeak = leaks.expectNoLeak;

/// The runtime is wrong.
pub fn fail(t: *Context, comptime format: []const u8, args: anytype) noreturn {
    t.end(.fail, format, args);
}

/// The runtime declined, in a way that the contract allows.
pub fn unsupported(t: *Context, comptime format: []const u8, args: anytype) noreturn {
    t.end(.unsupported, format, args);
}

/// This host cannot run the case, whatever the runtime.
pub fn skip(t: *Context, comptime format: []const u8, args: anytype) noreturn {
    t.end(.skipped, format, args);
}

/// Ends the case as returning `err` from its body would. For a task or a thread.
pub fn endWith(t: *Context, err: anyerror) noreturn {
    t.endIfDeclined(err);
    switch (err) {
        error.OperationUnsupported, error.OptionUnsupported, error.Unimplemented => t.unsupported("error.{t}", .{err}),
        error.ConcurrencyUnavailable => _ = t.io.concurrent(nothing, .{}) catch
            t.unsupported("the runtime has no concurrency", .{}),
        else => {},
    }
    t.fail("unexpected error.{t}", .{err});
}

/// Linux can do all that `std.Io` asks. On another system std lets a call decline, even before it has
/// looked at its arguments, and on Windows it lets a batch decline a handle that blocks.
pub fn endIfDeclined(t: *Context, err: anyerror) void {
    if (builtin.os.tag == .linux) return;
    if (err == error.OperationUnsupported or err == error.ClockUnavailable or
        (os.is_windows and err == error.ConcurrencyUnavailable)) t.unsupported("error.{t}", .{err});
}

fn nothing() void {}

fn end(t: *Context, ending: Ending, comptime format: []const u8, args: anytype) noreturn {
    var buffer: [1024]u8 = undefined;
    var message: Io.Writer = .fixed(&buffer);
    message.print(format, args) catch {}; // Too long: its start is enough.
    t.runner.conclude(ending, message.buffered());
}

/// Starts a thread that the runtime knows nothing of.
pub fn startThread(_: *Context, function: anytype, args: anytype) !std.Thread {
    for ([_]offer.Feature{ .concurrency, .real_time }) |feature| offer.require(feature);
    return std.Thread.spawn(.{}, function, args);
}

/// From now on the case also passes if its process exits with `status`, as after `process.replace`.
pub fn expectExit(t: *Context, status: u8) void {
    t.runner.expect_exit(status);
}

/// Sets a variable in the environment that the runtime will be given. For `Case.prepared`.
pub fn setEnv(t: *Context, name: []const u8, value: []const u8) !void {
    if (os.is_windows) {
        const is_set = windows.SetEnvironmentVariableW(windows.wide(t.arena, name), windows.wide(t.arena, value)) != 0;
        return if (!is_set) error.SystemResources;
    }
    var map = try t.environ.createMap(t.arena);
    try map.put(name, value);
    t.environ = .{ .block = try map.createPosixBlock(t.arena, .{}) };
}

/// The `argv` that starts the `Program` called `name` with `args`.
pub fn command(t: *Context, name: []const u8, args: []const []const u8) []const []const u8 {
    const words = [_][]const u8{ t.emulator orelse "", t.executable, t.runner.program_flag, name };
    const start = words[@intFromBool(t.emulator == null)..];
    return std.mem.concat(t.arena, []const u8, &.{ start, args }) catch @panic("out of memory");
}

/// `len` seeded random bytes, so that a misplaced or repeated stretch shows.
pub fn randomBytes(t: *Context, len: usize) []u8 {
    const bytes = t.arena.alloc(u8, len) catch @panic("out of memory");
    t.random.bytes(bytes);
    return bytes;
}
