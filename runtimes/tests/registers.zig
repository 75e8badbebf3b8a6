//! Keeps values of every register class alive across a switch. `test_registers.py` reads the
//! assembly of `carry` for each CPU, and runs the program where it can.

const std = @import("std");
const Context = @import("fiber").Context;

const Lanes = @Vector(16, i32);

/// More of each than any CPU has registers for.
const Values = struct {
    integers: [34]u64,
    vectors: [34]Lanes,
    /// Compared with zero, these become masks.
    conditions: [9]Lanes,
    extended: f80,
};

/// Volatile, so that the compiler can neither put off a load nor repeat it.
inline fn compute(values: *volatile Values, from: *Context, to: ?*const Context) void {
    var held: Values = undefined;
    var masks: [held.conditions.len]@Vector(16, bool) = undefined;
    inline for (0..held.integers.len) |i| held.integers[i] = values.integers[i];
    inline for (0..held.vectors.len) |i| held.vectors[i] = values.vectors[i];
    inline for (0..masks.len) |i| masks[i] = values.conditions[i] > @as(Lanes, @splat(0));
    held.extended = values.extended;
    for (0..2) |_| {
        if (to) |other| from.switchTo(other);
        inline for (0..held.integers.len) |i| values.integers[i] +%= held.integers[i];
        inline for (0..held.vectors.len) |i| {
            values.vectors[i] +%= @select(i32, masks[i % masks.len], values.vectors[i], held.vectors[i]);
        }
        values.extended += held.extended;
    }
}

export fn carry(values: *anyopaque, from: *anyopaque, to: *const anyopaque) void {
    compute(@ptrCast(@alignCast(values)), @ptrCast(@alignCast(from)), @as(*const Context, @ptrCast(@alignCast(to))));
}

var contexts: [2]Context = undefined;
var stack: [256 * 1024]u8 = undefined;

fn guest(values: *anyopaque) callconv(.c) noreturn {
    @call(.never_inline, carry, .{ values, &contexts[1], &contexts[0] });
    contexts[1].switchTo(&contexts[0]);
    unreachable;
}

pub fn main() u8 {
    var prng: std.Random.SplitMix64 = .init(1);
    var switched: [2]Values = undefined;
    for (std.mem.asBytes(&switched)) |*byte| byte.* = @truncate(prng.next());
    for (&switched) |*values| values.extended = @floatFromInt(values.integers[0]);
    var undisturbed = switched;
    contexts[1] = .init(&stack, guest, &switched[1]);
    @call(.never_inline, carry, .{ &switched[0], &contexts[0], &contexts[1] });
    contexts[0].switchTo(&contexts[1]);
    for (&undisturbed, switched) |*expected, found| {
        compute(expected, undefined, null);
        if (!std.meta.eql(expected.*, found)) return 1;
    }
    return 0;
}
