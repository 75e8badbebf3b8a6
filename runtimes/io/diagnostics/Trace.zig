//! A stack's return addresses, found through its frame pointers.
//!
//! std's unwinder takes locks and allocates, so it is of no use in a signal handler. This one has
//! the kernel read each frame, so code without frame pointers only ends the trace early.

const std = @import("std");
const linux = std.os.linux;
const Trace = @This();

/// Innermost first. The unused ones are 0, so that traces can be compared and hashed whole.
addresses: [len_max]usize = @splat(0),

pub const len_max = 24;

pub fn isEmpty(trace: *const Trace) bool {
    return trace.addresses[0] == 0;
}

/// The callers of the function whose frame this is.
pub fn ofFrame(frame: usize, len: usize) Trace {
    var trace: Trace = .{};
    walk(trace.addresses[0..len], frame);
    return trace;
}

/// The code that a signal interrupted.
pub fn ofSignal(context: ?*anyopaque) Trace {
    var trace: Trace = .{};
    const registers = std.debug.cpu_context.fromPosixSignalContext(context) orelse return trace;
    // Like a return address, it is to point behind its instruction.
    trace.addresses[0] = registers.getPc() + 1;
    walk(trace.addresses[1..], registers.getFp());
    return trace;
}

fn walk(addresses: []usize, first_frame: usize) void {
    const Frame = extern struct { outer: usize, return_address: usize };
    const pid = linux.getpid();
    var at = first_frame;
    for (addresses) |*address| {
        if (at == 0) return;
        var frame: Frame = undefined;
        const local = [_]std.posix.iovec{.{ .base = @ptrCast(&frame), .len = @sizeOf(Frame) }};
        const remote = [_]std.posix.iovec_const{.{ .base = @ptrFromInt(at), .len = @sizeOf(Frame) }};
        if (linux.process_vm_readv(pid, &local, &remote, 0) != @sizeOf(Frame)) return;
        address.* = frame.return_address;
        if (frame.outer <= at) return;
        at = frame.outer;
    }
}

/// Writes nothing, not even the heading, for an empty trace.
pub fn write(trace: Trace, writer: *std.Io.Writer, heading: []const u8) std.Io.Writer.Error!void {
    var all = trace.addresses;
    const addresses = std.mem.sliceTo(&all, 0);
    if (addresses.len == 0) return;
    try writer.print("{s}:\n", .{heading});
    if (!std.options.allow_stack_tracing) return for (addresses) |address| try writer.print("0x{x}\n", .{address});
    const terminal: std.Io.Terminal = .{ .writer = writer, .mode = .no_color };
    try std.debug.writeStackTrace(&.{ .return_addresses = addresses, .skipped = .none }, terminal);
}

test "a frame pointer that leads nowhere ends the trace" {
    const outer = [2]usize{ std.math.maxInt(usize) - 15, 0x2222 };
    var frames = [4]usize{ undefined, 0x1111, outer[0], outer[1] };
    frames[0] = @intFromPtr(&frames[2]);
    const trace: Trace = .ofFrame(@intFromPtr(&frames), len_max);
    if (trace.addresses[0] == 0) return error.SkipZigTest; // Emulators lack the system call.
    try std.testing.expectEqualSlices(usize, &.{ 0x1111, 0x2222, 0 }, trace.addresses[0..3]);
}
