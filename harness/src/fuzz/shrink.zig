//! Cuts a program down to the fewest steps, and the plainest arguments, that still show a fault.

const std = @import("std");
const Allocator = std.mem.Allocator;
const literal = @import("literal.zig");
const program = @import("program/program.zig");
const Program = program.Program;
const Step = program.Step;

/// `judge.shows(candidate)` says whether to keep a candidate, and `judge.isOutOfTime()` when to stop.
pub fn shrink(arena: Allocator, start: Program, judge: anytype) !Program {
    var best = start;
    while (true) {
        var has_changed = try dropSteps(arena, &best, judge);
        if (try simplify(arena, &best, judge)) has_changed = true;
        if (!has_changed and !try keepTwo(arena, &best, judge)) return best;
    }
}

/// Steps may be there only to give a handle its number. This tries the last with one of the others.
fn keepTwo(arena: Allocator, best: *Program, judge: anytype) !bool {
    if (best.conditions.is_concurrent or best.steps.len <= 2) return false;
    var last = best.steps[best.steps.len - 1];
    for (best.steps[0 .. best.steps.len - 1]) |first| for (0..2) |handle| {
        switch (last.call) {
            inline else => |*arguments| if (@hasField(@TypeOf(arguments.*), "handle")) {
                arguments.handle = @intCast(handle);
            } else return false,
        }
        const candidate: Program = .{ .conditions = best.conditions, .steps = try arena.dupe(Step, &.{ .{ .call = first.call }, last }) };
        if (judge.isOutOfTime() or !try judge.shows(candidate)) continue;
        best.* = candidate;
        return true;
    };
    return false;
}

fn dropSteps(arena: Allocator, best: *Program, judge: anytype) !bool {
    const before = best.steps.len;
    var count = @max(1, before / 2);
    while (count > 0) : (count /= 2) {
        var end = best.steps.len;
        while (end >= count and !judge.isOutOfTime()) {
            const steps = try std.mem.concat(arena, Step, &.{ best.steps[0 .. end - count], best.steps[end..] });
            const candidate: Program = .{ .conditions = best.conditions, .steps = steps };
            // Without a step that made a handle or a task, the later ones may need other numbers.
            if (try judge.shows(candidate) or (count == 1 and before <= 12 and renumber(steps[end - 1 ..]) and try judge.shows(candidate))) best.* = candidate;
            end -= count;
        }
    }
    return best.steps.len < before;
}

/// Returns whether that changed anything.
fn renumber(steps: []Step) bool {
    var has_changed = false;
    for (steps) |*step| {
        has_changed = has_changed or step.script > 0;
        step.script -|= 1;
        switch (step.call) {
            inline else => |*arguments| inline for (.{ "handle", "to" }) |name| if (@hasField(@TypeOf(arguments.*), name)) {
                has_changed = has_changed or @field(arguments, name) > 0;
                @field(arguments, name) -|= 1;
            },
        }
    }
    return has_changed;
}

fn simplify(arena: Allocator, best: *Program, judge: anytype) !bool {
    var has_changed = false;
    // The conditions come first, as if they were a step.
    for (0..best.steps.len + 1) |place| {
        var refused: usize = 0;
        while (!judge.isOutOfTime()) {
            const steps = try arena.dupe(Step, best.steps);
            var candidate: Program = .{ .conditions = best.conditions, .steps = steps };
            var chooser: Chooser = .{ .skip = refused };
            if (place == 0) {
                const kept: program.Conditions = .{ .is_concurrent = best.conditions.is_concurrent, .on_kernel = best.conditions.on_kernel, .rounds = best.conditions.rounds };
                candidate.conditions = chooser.simpler(program.Conditions, best.conditions, kept) orelse break;
            } else steps[place - 1] = chooser.simpler(Step, steps[place - 1], .{ .call = steps[place - 1].call }) orelse break;
            if (try judge.shows(candidate)) {
                best.* = candidate;
                has_changed = true;
            } else refused += 1;
        }
    }
    return has_changed;
}

/// Goes through all the ways to make a value simpler, and takes the one after the first `skip`.
const Chooser = struct {
    skip: usize,

    fn takes(chooser: *Chooser) bool {
        defer chooser.skip -|= 1;
        return chooser.skip == 0;
    }

    fn simpler(chooser: *Chooser, comptime T: type, value: T, plain: T) ?T {
        if (T == program.Call) switch (value) {
            inline else => |arguments, kind| return @unionInit(T, @tagName(kind), chooser.simpler(@TypeOf(arguments), arguments, .{}) orelse return null),
        };
        if (T != Step and literal.equal(T, value, plain)) return null;
        if (T != Step and chooser.takes()) return plain;
        switch (@typeInfo(T)) {
            .int => return chooser.smaller(T, value, plain),
            .optional => |info| if (@typeInfo(info.child) == .int) return chooser.smaller(info.child, value orelse return null, 0) orelse return null,
            // A part of a path could lead out of the scratch folder.
            .pointer => |info| if (info.child != u8 and value.len > 1) {
                if (chooser.takes()) return value[1..];
                if (chooser.takes()) return value[0 .. value.len - 1];
            },
            .@"struct" => inline for (comptime std.meta.fieldNames(T)) |name| {
                if (chooser.simpler(@FieldType(T, name), @field(value, name), @field(plain, name))) |field| {
                    var changed = value;
                    @field(changed, name) = field;
                    return changed;
                }
            },
            else => {},
        }
        return null;
    }

    fn smaller(chooser: *Chooser, comptime T: type, value: T, least: T) ?T {
        if (value <= least +| 1) return null;
        for ([_]T{ least + 1, value / 16, value / 2, value - value / 4, if (value <= 16) value - 1 else value }) |less| {
            if (less > least and less < value and chooser.takes()) return less;
        }
        return null;
    }
};

test "it ends with the steps and the arguments that matter" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    const Judge = struct {
        fn isOutOfTime(_: @This()) bool {
            return false;
        }

        /// A length of 5 or more is set, and later a file is synced.
        fn shows(_: @This(), candidate: Program) !bool {
            var is_long = false;
            for (candidate.steps) |step| {
                if (step.call == .setLength and step.call.setLength.offset >= 5) is_long = true;
                if (step.call == .sync and is_long) return true;
            }
            return false;
        }
    };
    for (0..20) |seed| {
        const noise = try @import("generate.zig").generate(arena.allocator(), seed, true);
        const cause = [_]Step{ .{ .call = .{ .setLength = .{ .handle = 3, .offset = 9000 } }, .times = 9 }, .{ .call = .{ .sync = .{ .handle = 1 } }, .how = .in_task } };
        const steps = try std.mem.concat(arena.allocator(), Step, &.{ noise.steps, cause[0..1], noise.steps, cause[1..] });
        const least = try shrink(arena.allocator(), .{ .conditions = .{ .signals = true }, .steps = steps }, Judge{});
        try std.testing.expectEqualDeep(Program{ .steps = &.{ .{ .call = .{ .setLength = .{ .offset = 5 } } }, .{ .call = .{ .sync = .{} } } } }, least);
    }
}
