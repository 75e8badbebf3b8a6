//! What a scenario is given: the `Io` under test, what it asked for in `needs`, and the means to
//! report figures and faults. It must not move while a scenario holds it.

const std = @import("std");
const Io = std.Io;
const Histogram = @import("Histogram.zig");
const Trial = @This();

pub const Reading = @import("Reading.zig");

/// Thread-safe, and the same for every runtime.
gpa: std.mem.Allocator,
io: Io,
/// Open for reading, and for writing if asked. Each page of `stamp_stride` bytes starts with `stamp(offset)`.
file: ?Io.File = null,
/// Empty, and on the disk that `--dir` names. The harness removes it, with all that it holds.
folder: ?Io.Dir = null,
host: ?Host = null,
/// Set in the first round of a scenario that fio runs too: the time for checks too slow for each.
thorough: bool = false,
/// How `inviteClient` reaches the harness.
usher: ?struct { context: *anyopaque, invite: *const fn (context: *anyopaque, ports: Ports) void } = null,
/// Told of the first failure at once, while the scenario still holds all that it took.
on_failure: ?struct { context: *anyopaque, call: *const fn (context: *anyopaque, trial: *Trial) void } = null,

// The rest is written through the functions below, and read by whoever drives the scenario.
metric_storage: [metrics_max]Metric = undefined,
metric_count: usize = 0,
details: std.json.ArrayHashMap([]const u8) = .{},
started_ns: ?u64 = null,
durations: ?Durations = null,
stopped: ?Reading = null,
failed: std.atomic.Value(bool) = .init(false),
failure: anyerror = error.Unexpected,
complaint_storage: [256]u8 = undefined,
complaint_len: usize = 0,

pub const metrics_max = 16;
pub const Metric = struct { name: []const u8, value: u64 };
pub const Durations = struct { name: []const u8, buckets: *const Histogram };
/// On loopback: where the server listens, and where it awaits the client's control connection.
pub const Ports = struct { port: u16, control_port: u16 };

/// A run of TCP ports that the harness holds. Those that are not open refuse connections.
pub const Host = struct {
    /// With the first of the ports.
    address: Io.net.Ip4Address,
    open_ports: []const u16,
};

pub const stamp_stride = 4096;

/// The little-endian word at `offset` of `file`, for a multiple of `stamp_stride`. Never zero,
/// so that neither a hole nor an untouched buffer passes for data.
pub fn stamp(offset: u64) u64 {
    return ~offset;
}

pub fn init(gpa: std.mem.Allocator, io: Io) Trial {
    return .{ .gpa = gpa, .io = io };
}

/// Nanoseconds on the system's monotonic clock, which a faulty runtime cannot bend.
pub const now = Reading.now;

/// Restarts a cold scenario's `wall_ns`, so that setting up is not counted. CPU time still counts it.
pub fn start(trial: *Trial) void {
    trial.started_ns = now();
}

/// Ends a cold scenario's timing, so that checking and summing up are not counted.
pub fn stop(trial: *Trial) void {
    trial.stopped = .take();
}

/// Adds a figure to the sample, or replaces the one of that name. The unit ends the name: `_ns`,
/// `_bytes`, or nothing for a count. A value stands until it is replaced; `Scenario.Metric` says how
/// those of a steady scenario's slices combine. Not thread-safe.
pub fn metric(trial: *Trial, comptime name: []const u8, value: u64) void {
    const index = for (trial.metrics(), 0..) |known, i| {
        if (std.mem.eql(u8, known.name, name)) break i;
    } else trial.metric_count;
    if (index == metrics_max) @panic("a scenario can report at most 16 metrics");
    trial.metric_storage[index] = .{ .name = name, .value = value };
    trial.metric_count = @max(trial.metric_count, index + 1);
}

/// Tells the harness what was really used. Not thread-safe. Its memory lasts as long as the process.
pub fn detail(trial: *Trial, comptime name: []const u8, comptime format: []const u8, args: anytype) !void {
    try trial.details.map.put(trial.gpa, name, try std.fmt.allocPrint(trial.gpa, format, args));
}

pub fn metrics(trial: *const Trial) []const Metric {
    return trial.metric_storage[0..trial.metric_count];
}

/// Reports the durations of a slice. The harness adds up a sample's slices, and makes the metrics
/// `NAME_p50_ns`, `NAME_p99_ns` and `NAME_p999_ns`. `NAME_typical_p99_ns` is the median of the slices'
/// own p99s. `buckets` must outlive the call of `run`.
pub fn histogram(trial: *Trial, comptime name: []const u8, buckets: *const Histogram) void {
    trial.durations = .{ .name = name, .buckets = buckets };
}

/// Has the harness start the client that `Needs.client` asked for.
pub fn inviteClient(trial: *Trial, ports: Ports) error{Unsupported}!void {
    const usher = trial.usher orelse return error.Unsupported;
    usher.invite(usher.context, ports);
}

/// For `return trial.wrong(...)` when the runtime gave a wrong answer.
pub fn wrong(trial: *Trial, comptime format: []const u8, args: anytype) error{Wrong} {
    trial.fail(error.Wrong, format, args);
    return error.Wrong;
}

/// Fails the trial, from any task. The first failure counts.
// Not inline, so that formatting adds nothing to the frame of every task.
pub noinline fn fail(
    trial: *Trial,
    err: anyerror,
    comptime format: []const u8,
    args: anytype,
) void {
    // The swap only elects a writer. Readers have awaited that task, which orders its writes.
    if (trial.failed.swap(true, .monotonic)) return;
    trial.failure = err;
    var writer: Io.Writer = .fixed(&trial.complaint_storage);
    writer.print(format, args) catch {}; // A long message is cut short.
    trial.complaint_len = writer.end;
    if (trial.on_failure) |observer| observer.call(observer.context, trial);
}

/// Returns the first failure. Call it once every task that may fail has been awaited.
pub fn check(trial: *const Trial) anyerror!void {
    if (trial.failed.load(.monotonic)) return trial.failure;
}

/// The message of the first failure, or nothing.
pub fn complaint(trial: *const Trial) []const u8 {
    return trial.complaint_storage[0..trial.complaint_len];
}

test "the first failure is the one reported" {
    var trial: Trial = .init(std.testing.allocator, .failing);
    try trial.check();
    trial.fail(error.OutOfMemory, "task {d}", .{7});
    try std.testing.expectEqual(error.Wrong, trial.wrong("later", .{}));
    try std.testing.expectError(error.OutOfMemory, trial.check());
    try std.testing.expectEqualStrings("task 7", trial.complaint());
}

test "a metric given twice keeps its last value" {
    var trial: Trial = .init(std.testing.allocator, .failing);
    trial.metric("a", 1);
    trial.metric("b", 2);
    trial.metric("a", 3);
    try std.testing.expectEqualDeep(
        &[_]Metric{ .{ .name = "a", .value = 3 }, .{ .name = "b", .value = 2 } },
        trial.metrics(),
    );
}
