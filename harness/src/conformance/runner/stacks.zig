//! Where a case failed, crashed or hung. Its process only collects return addresses, which is quick.
//! The runner, which is the same executable, turns those that it needs into source lines.

const builtin = @import("builtin");
const std = @import("std");
const posix = @import("iobench").conformance.posix;

/// Return addresses, as distances from `anchor`, since each process may load the code elsewhere.
pub const Stack = []const usize;

/// For shared memory. It keeps what was found before a walk that crashes.
pub const Captured = struct {
    addresses: [32]usize = @splat(0),

    pub fn capture(captured: *Captured, first_address: ?usize, cpu: ?std.debug.CpuContextPtr) void {
        // std's unwinder needs more room than a runtime's signal stack may have.
        if (has_frame_pointers) if (cpu) |registers| {
            captured.addresses[0] = registers.getPc() +| 1;
            return followFramePointers(captured.addresses[1..], registers.getFp());
        };
        _ = std.debug.captureCurrentStackTrace(.{ .first_address = first_address, .context = cpu, .allow_unsafe_unwind = true }, &captured.addresses);
    }

    pub fn set(captured: *Captured, addresses: []const usize) void {
        const len = @min(addresses.len, captured.addresses.len);
        @memcpy(captured.addresses[0..len], addresses[0..len]);
    }

    /// For the keeper, which has the addresses of the case's process: that is a fork, or on Windows the same image.
    pub fn stack(captured: *const Captured, arena: std.mem.Allocator) !Stack {
        const offsets = try arena.dupe(usize, std.mem.sliceTo(&captured.addresses, 0));
        for (offsets) |*offset| offset.* = offsetOf(offset.*);
        return offsets;
    }
};

/// On these, a frame begins with the caller's frame address and the return address.
pub const has_frame_pointers = posix.is_linux and (builtin.cpu.arch == .x86_64 or builtin.cpu.arch == .aarch64);

/// The kernel reads each frame, so a wrong pointer only ends the walk.
pub fn followFramePointers(addresses: []usize, first_frame: usize) void {
    const linux = posix.linux;
    var frame = first_frame;
    for (addresses) |*address| {
        var words: [2]usize = undefined;
        const size = @sizeOf(@TypeOf(words));
        if (frame == 0) return;
        if (linux.process_vm_readv(linux.getpid(), &.{.{ .base = @ptrCast(&words), .len = size }}, &.{.{ .base = @ptrFromInt(frame), .len = size }}, 0) != size) return;
        const caller, address.* = words;
        if (caller <= frame) return;
        frame = caller;
    }
}

const program_size_max = 1 << 30;

pub fn offsetOf(address: usize) usize {
    return address -% anchor();
}

fn anchor() usize {
    return @intFromPtr(&Captured.capture);
}

pub const Frame = struct {
    function: []const u8,
    file: []const u8,
    line: u64,

    pub fn format(frame: Frame, w: *std.Io.Writer) std.Io.Writer.Error!void {
        try w.print("{s} ({s}:{d})", .{ frame.function, std.Io.Dir.path.basename(frame.file), frame.line });
    }

    fn isIn(frame: Frame, parts: []const []const u8) bool {
        for (parts) |part| if (std.mem.find(u8, frame.file, part) != null) return true;
        return false;
    }
};

/// Code that only reports a failure or passes a call on, and so says nothing about the cause.
const plumbing = [_][]const u8{
    "/std/debug.zig",
    "/src/conformance/",
    "/forward/forward.zig",
    "/std/start.zig",
    "/compiler_rt",
    "/harness/src/library/",
    "/runtimes/chaos/",
};

/// The first `limit` frames that have a source line and are not plumbing. None in a stripped build.
pub fn frames(arena: std.mem.Allocator, io: std.Io, stack: Stack, limit: usize) ![]const Frame {
    var found: std.ArrayList(Frame) = .empty;
    for (stack) |offset| {
        if (found.items.len >= limit) break;
        // A shared library lies elsewhere in each process, and a miss makes std read everything again.
        if (@min(offset, 0 -% offset) > program_size_max) continue;
        // A return address is after its call.
        const address = offset +% anchor() -% 1;
        var frame = try frameAt(arena, io, address) orelse continue;
        // Atomic operations are inline functions, whose caller std cannot name. Its code comes just before.
        for (1..inlined_size_max) |back| {
            if (!frame.isIn(&.{"/std/atomic.zig"})) break;
            frame = try frameAt(arena, io, address - back) orelse break;
        }
        if (!frame.isIn(&plumbing)) try found.append(arena, frame);
    }
    return found.items;
}

const inlined_size_max = 256;

fn frameAt(arena: std.mem.Allocator, io: std.Io, address: usize) !?Frame {
    const debug_info = std.debug.getSelfDebugInfo() catch return null;
    var symbols: std.ArrayList(std.debug.Symbol) = try .initCapacity(arena, 1);
    debug_info.getSymbols(io, arena, arena, address, false, &symbols) catch return null;
    if (symbols.items.len == 0) return null;
    const place = symbols.items[0].source_location orelse return null;
    const name = symbols.items[0].name orelse "?";
    // The number that Zig gives an instance of a generic function changes with every build.
    const function =
        name[0 .. std.mem.find(u8, name, "__anon_") orelse std.mem.find(u8, name, "__func_") orelse name.len];
    // std's own text lasts only until it next meets an address that it does not know.
    const file = try arena.dupe(u8, place.file_name);
    std.mem.replaceScalar(u8, file, std.Io.Dir.path.sep, '/');
    return .{ .function = try arena.dupe(u8, function), .file = file, .line = place.line };
}

/// The function and the source line of a crash. Null in a stripped build.
pub fn crashPlace(arena: std.mem.Allocator, io: std.Io, stack: Stack) !?[]const u8 {
    for (try frames(arena, io, stack, 3)) |frame| {
        // Threaded reports every surprising errno from functions of this name.
        if (!std.mem.eql(u8, frame.function, "errnoBug")) return try std.fmt.allocPrint(arena, "{f}", .{frame});
    }
    return null;
}

test "frames outlive an address that belongs to no code" {
    if (builtin.strip_debug_info) return error.SkipZigTest;
    // The testing allocator takes stack traces, for which it needs a lock that std holds here.
    var arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    defer arena.deinit();
    const in_std = @intFromPtr(&std.process.exit) + 1 -% anchor();
    const found = try frames(arena.allocator(), std.testing.io, &.{ in_std, program_size_max, 1 << (@bitSizeOf(usize) - 1), in_std }, 4);
    try std.testing.expectEqual(2, found.len);
    for (found) |frame| try std.testing.expectEqualStrings("exit", frame.function);
}
