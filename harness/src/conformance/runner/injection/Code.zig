//! A keeper's view of the program's code: stacks as source lines, which it has from the runner.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Line = @import("Lines.zig").Line;
const questions = @import("../search/questions.zig");
const stacks = @import("../stacks.zig");
const Code = @This();

arena: std.mem.Allocator,
io: std.Io,
lines: std.AutoHashMapUnmanaged(usize, Line) = .empty,
/// By a hash of the stack.
traces: std.AutoHashMapUnmanaged(u64, Trace) = .empty,
/// How long the runner has taken to answer.
waited_ms: u64 = 0,

/// Innermost first. The program's *own* lines are the library's and the test's.
pub const Trace = struct {
    stack: stacks.Stack = &.{},
    lines: []const Line = &.{},

    pub fn own(trace: Trace) ?Line {
        for (trace.lines) |line| if (line.owner != .other) return line;
        return null;
    }

    /// Whether its innermost own line is the library's.
    pub fn isInLibrary(trace: Trace) bool {
        return (trace.own() orelse return false).owner == .library;
    }

    pub fn innermost(trace: Trace, owner: @FieldType(Line, "owner")) ?Line {
        for (trace.lines) |line| if (line.owner == owner) return line;
        return null;
    }

    pub fn hasLibrary(trace: Trace) bool {
        return trace.innermost(.library) != null;
    }

    /// Whether the two have the same lines in the library, and were called from the same line of the test.
    pub fn hasOwnLinesOf(trace: Trace, other: Trace) bool {
        return trace.hashOfOwnLines() == other.hashOfOwnLines();
    }

    fn hashOfOwnLines(trace: Trace) u64 {
        var hash: u64 = 0;
        for (trace.lines) |line| if (line.owner != .other) {
            hash = std.hash.Wyhash.hash(hash +% line.number, line.file);
            if (line.owner == .@"test") break;
        };
        return hash;
    }

    /// The line of the library's function that the test has called, or that a task began with.
    pub fn entry(trace: Trace) ?Line {
        var found: ?Line = null;
        for (trace.lines) |line| {
            if (line.owner == .@"test" and found != null) break;
            if (line.owner == .library) found = line;
        }
        return found;
    }

    /// The part from a return address outwards.
    pub fn from(trace: Trace, address: usize) Trace {
        const index = std.mem.findScalar(usize, trace.stack, stacks.offsetOf(address)) orelse return .{};
        return .{ .stack = trace.stack[index..], .lines = trace.lines[index..] };
    }
};

pub fn ofStack(code: *Code, stack: stacks.Stack) !Trace {
    const hash = std.hash.Wyhash.hash(0, std.mem.sliceAsBytes(stack));
    return code.traces.get(hash) orelse code.add(hash, try code.arena.dupe(usize, stack));
}

pub fn ofPath(code: *Code, evidence: *const Evidence, path: Evidence.Path) !Trace {
    const found = &evidence.stacks.items[path];
    if (code.traces.get(found.hash)) |known| return known;
    const stack = try code.arena.dupe(usize, std.mem.sliceTo(&found.addresses, 0));
    for (stack) |*address| address.* = stacks.offsetOf(address.*);
    return code.add(found.hash, stack);
}

/// A task that runs only std's code stands for the line that spawned it.
pub fn ofSpot(code: *Code, evidence: *const Evidence, spot: Evidence.Spot) !Trace {
    const trace = try code.ofPath(evidence, spot.path);
    return if (trace.own() != null or spot.path == 0) trace else code.ofPath(evidence, spot.origin);
}

fn add(code: *Code, hash: u64, stack: stacks.Stack) !Trace {
    var unknown: std.ArrayList(usize) = .empty;
    for (stack) |offset| if (!code.lines.contains(offset)) try unknown.append(code.arena, offset);
    if (unknown.items.len > 0) {
        const asked: std.Io.Timestamp = .now(code.io, .awake);
        const answer = try questions.ask([]const Line, code.arena, code.io, .{ .lines = unknown.items });
        for (unknown.items, answer) |offset, line| try code.lines.put(code.arena, offset, line);
        code.waited_ms += @intCast(asked.untilNow(code.io, .awake).toMilliseconds());
    }
    const lines = try code.arena.alloc(Line, stack.len);
    for (lines, stack) |*line, offset| line.* = code.lines.get(offset).?;
    const trace: Trace = .{ .stack = stack, .lines = lines };
    try code.traces.put(code.arena, hash, trace);
    return trace;
}
