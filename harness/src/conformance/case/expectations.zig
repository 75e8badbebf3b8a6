//! Checks that end the case, with a message, when they do not hold.

const std = @import("std");
const Context = @import("Context.zig");

/// The message says what went wrong, such as "the lock was granted twice".
pub fn expect(t: *Context, holds: bool, comptime format: []const u8, args: anytype) void {
    if (!holds) t.fail(format, args);
}

/// `what` names the value, such as "bytes read".
pub fn expectEqual(t: *Context, what: []const u8, expected: anytype, actual: anytype) void {
    const T = @TypeOf(expected, actual);
    if (std.meta.eql(@as(T, expected), @as(T, actual))) return;
    if (T == bool and @as(*const u8, @ptrCast(&@as(T, expected))).* | @as(*const u8, @ptrCast(&@as(T, actual))).* > 1)
        t.fail("{s}: a bool is neither true nor false, so it was never initialised", .{what});
    t.fail("{s}: expected {any}, found {any}", .{ what, @as(T, expected), @as(T, actual) });
}

pub fn expectBytes(t: *Context, what: []const u8, expected: []const u8, actual: []const u8) void {
    const at = std.mem.findDiff(u8, expected, actual) orelse return;
    const shown = 40;
    const from = if (at < shown) 0 else at;
    t.fail("{s}: expected {d} bytes, found {d}, differing at {d}: expected \"{f}\", found \"{f}\"", .{
        what,
        expected.len,
        actual.len,
        at,
        std.zig.fmtString(expected[from..@min(expected.len, at + shown)]),
        std.zig.fmtString(actual[from..@min(actual.len, at + shown)]),
    });
}

/// `result` is an error union or an error.
pub fn expectError(t: *Context, expected: anyerror, result: anytype) void {
    expectAnyError(t, &.{expected}, result);
}

/// For where the contract permits several errors.
pub fn expectAnyError(t: *Context, permitted: []const anyerror, result: anytype) void {
    const found = errorOf(result);
    for (permitted) |err| if (found != null and found.? == err) return;
    if (found) |err| t.endIfDeclined(err);
    const wanted: Alternatives = .{ .errors = permitted };
    if (found) |err| t.fail("expected {f}, found error.{t}", .{ wanted, err });
    t.fail("expected {f}, but the call succeeded", .{wanted});
}

pub fn errorOf(result: anytype) ?anyerror {
    return switch (@typeInfo(@TypeOf(result))) {
        .error_set => result,
        .error_union => if (result) |_| null else |err| err,
        else => @compileError("not an error or an error union: " ++ @typeName(@TypeOf(result))),
    };
}

const Alternatives = struct {
    errors: []const anyerror,

    pub fn format(alternatives: Alternatives, w: *std.Io.Writer) std.Io.Writer.Error!void {
        for (alternatives.errors, 0..) |err, i| {
            try w.print("{s}error.{t}", .{ if (i == 0) "" else " or ", err });
        }
    }
};
