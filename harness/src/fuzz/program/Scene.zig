//! What the tasks of a concurrent program share. A program must end whatever its steps are, so
//! each wait brings its own relief, or is made only by a task that is sure to be canceled.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Source = @import("Source.zig");
const Task = @import("Task.zig");
const kernel = @import("kernel.zig");
const program = @import("program.zig");
const watchdog = @import("watchdog.zig");
const Scene = @This();

steps: []const program.Step,
progress: []program.Progress,
conditions: program.Conditions,
/// Only counts, so monotonic.
tasks_made: std.atomic.Value(usize) = .init(0),
steps_taken: std.atomic.Value(usize) = .init(0),
/// Whether calls may fail for lack of memory or descriptors. It is set before they can.
is_short: std.atomic.Value(bool),
sources: std.EnumArray(Source.Sort, [2]Source) = undefined,
mutex: Io.Mutex = .init,
rw_lock: Io.RwLock = .init,
/// For each of the mutex, the `RwLock` and the file lock: how many hold it.
holders: [3]std.atomic.Value(u32) = @splat(.init(0)),
/// The ends of the latest random bytes.
draws: [16]std.atomic.Value(u64) = @splat(.init(0)),

var tasks: [100]Task = undefined;
const most_steps = 1000;

pub fn play(io: Io, whole: program.Program, log: program.Log) !void {
    var scene: Scene = .{ .steps = whole.steps, .progress = log.progress, .conditions = whole.conditions, .is_short = .init(whole.conditions.spare_descriptors > 0) };
    for (std.enums.values(Source.Sort)) |sort| for (scene.sources.getPtr(sort), [_]bool{ false, true }) |*source, is_second| {
        source.* = .{ .sort = sort };
        if (scene.uses(sort) and (whole.conditions.on_kernel or !sort.hasHandles())) try source.open(io, is_second);
    };
    const limit = try std.posix.getrlimit(.NOFILE);
    if (whole.conditions.spare_descriptors > 0) {
        const lowest_free = kernel.open(linux.AT.FDCWD, ".", .{}) orelse return error.NoScratchFolder;
        kernel.close(lowest_free);
        // `poll` takes no more descriptors than the limit.
        try std.posix.setrlimit(.NOFILE, .{ .cur = @intCast(@max(10, lowest_free + whole.conditions.spare_descriptors)), .max = limit.max });
    }
    const first = try scene.newTask();
    first.* = .{ .io = io, .scene = &scene };
    try first.run();
    watchdog.allowance.store(std.math.maxInt(usize), .seq_cst);
    try std.posix.setrlimit(.NOFILE, limit);
    for (&scene.sources.values) |*pair| for (pair) |*source| try source.close(io);
}

/// Whether a step names this sort of source.
fn uses(scene: *const Scene, sort: Source.Sort) bool {
    for (scene.steps) |step| switch (step.call) {
        inline else => |arguments| if (@hasField(@TypeOf(arguments), "source") and std.mem.eql(u8, @tagName(arguments.source), @tagName(sort))) return true,
    };
    return false;
}

pub fn newTask(scene: *Scene) error{Skipped}!*Task {
    const index = scene.tasks_made.fetchAdd(1, .monotonic);
    return if (index < tasks.len) &tasks[index] else error.Skipped;
}

pub fn indexOf(_: *const Scene, task: *const Task) usize {
    return (@intFromPtr(task) - @intFromPtr(&tasks)) / @sizeOf(Task);
}

/// Whether there is room for another step. Repeats within repeats would take too long.
pub fn spend(scene: *Scene) bool {
    return scene.steps_taken.fetchAdd(1, .monotonic) < most_steps;
}

/// Returns only if a correct runtime may give this error here.
pub fn tolerate(scene: *const Scene, err: anyerror) void {
    switch (err) {
        error.Skipped => return,
        error.Canceled => watchdog.broken("canceled-without-request", "a call returned error.Canceled in a task that nobody canceled", .{}),
        error.ConcurrencyUnavailable, error.OutOfMemory, error.SystemResources, error.ProcessFdQuotaExceeded => if (scene.is_short.load(.seq_cst)) return,
        else => {},
    }
    watchdog.broken("error", "a call returned error.{t}", .{err});
}

/// Waits a little, in a task that is about to end another's wait.
pub fn delay(io: Io, us: u16) Io.Cancelable!void {
    if (us > 0) try io.sleep(.fromMicroseconds(us), .awake);
}
