//! Runs one program without the fuzzer, in a new folder below the working directory.

const std = @import("std");
const linux = std.os.linux;
const kernel = @import("kernel.zig");
const program = @import("program.zig");
pub const Program = program.Program;
pub const watchdog = @import("watchdog.zig");

var transcript_buffer: [512 * 1024]u8 = undefined;
var transcript: std.Io.Writer = .fixed(&transcript_buffer);
var progress: [program.most_steps]program.Progress = @splat(.{});
var descriptors_before: usize = 0;
// Only counts, so monotonic.
var allowance: std.atomic.Value(usize) = .init(std.math.maxInt(usize));
var live_bytes: std.atomic.Value(usize) = .init(0);

/// For the runtime. It refuses when the program says so.
pub const allocator: std.mem.Allocator = .{ .ptr = undefined, .vtable = &.{
    .alloc = alloc,
    .resize = std.mem.Allocator.noResize,
    .remap = std.mem.Allocator.noRemap,
    .free = free,
} };

fn alloc(_: *anyopaque, len: usize, alignment: std.mem.Alignment, address: usize) ?[*]u8 {
    var left = allowance.load(.monotonic);
    while (left > 0) left = allowance.cmpxchgWeak(left, left - 1, .monotonic, .monotonic) orelse break else return null;
    _ = live_bytes.fetchAdd(len, .monotonic);
    return std.heap.smp_allocator.rawAlloc(len, alignment, address);
}

fn free(_: *anyopaque, memory: []u8, alignment: std.mem.Alignment, address: usize) void {
    _ = live_bytes.fetchSub(memory.len, .monotonic);
    std.heap.smp_allocator.rawFree(memory, alignment, address);
}

/// Call it before the runtime starts.
pub fn prepare(conditions: program.Conditions) !void {
    var buffer: [64]u8 = undefined;
    const folder = try std.fmt.bufPrintSentinel(&buffer, "finding-{d}", .{kernel.now(.real)}, 0);
    _ = linux.syscall1(.umask, 0o022);
    _ = kernel.call(linux.mkdir, .{ folder, 0o777 }) orelse return error.NoScratchFolder;
    _ = kernel.call(linux.chdir, .{folder}) orelse return error.NoScratchFolder;
    std.debug.print("The program's files stay in {s}\n", .{folder});
    try watchdog.start(conditions, fail, &allowance);
    descriptors_before = descriptors();
}

pub fn run(io: std.Io, whole: program.Program) !void {
    try program.run(io, whole, .{ .transcript = &transcript, .progress = progress[0..whole.steps.len] });
}

/// Fails unless the program did what the reference did, if that is known.
pub fn compare(expected: ?[]const u8) void {
    const text = expected orelse return;
    if (std.mem.eql(u8, text, transcript.buffered())) return;
    std.debug.print("The reference did:\n{s}\nThis runtime did:\n{s}", .{ text, transcript.buffered() });
    transcript.end = 0;
    watchdog.report("the two differ");
}

/// Call it after the runtime has shut down.
pub fn finish(expected: ?[]const u8) noreturn {
    compare(expected);
    if (descriptors() > descriptors_before) fail("leak: descriptors are left after the runtime shut down");
    if (live_bytes.load(.monotonic) > 0) fail("leak: memory is left after the runtime shut down");
    std.debug.print("{s}The fault did not show.\n", .{transcript.buffered()});
    std.process.exit(0);
}

fn fail(message: []const u8) noreturn {
    std.debug.print("{s}\n{s}\n", .{ transcript.buffered(), message });
    std.process.exit(1);
}

fn descriptors() usize {
    const folder = kernel.open(linux.AT.FDCWD, "/proc/self/fd", .{ .DIRECTORY = true }) orelse return 0;
    defer kernel.close(folder);
    var names: kernel.Names = .{ .fd = folder };
    var count: usize = 0;
    while (names.next() != null) count += 1;
    return count;
}
