//! Makes `Io.VTable` entries from one generic function, for an `Io` that treats many calls alike.
//! The entries come from `Io.VTable` itself, so one that a new Zig adds is covered at once.
//!
//! ```zig
//! const Counting = struct {
//!     pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
//!         calls += 1;
//!         return forward.to(inner, name, arguments);
//!     }
//! };
//! const vtable = forward.vtable(Counting);
//! ```

const std = @import("std");
const Io = std.Io;

/// Every entry is `entry(name, Handler)`.
pub fn vtable(comptime Handler: type) Io.VTable {
    @setEvalBranchQuota(1_000_000);
    var table: Io.VTable = undefined;
    inline for (comptime std.meta.fieldNames(Io.VTable)) |name| @field(table, name) = entry(name, Handler);
    return table;
}

/// The entry `name`, which returns `Handler.call(name, userdata, arguments)`. `arguments` is a
/// tuple of the parameters after `userdata`.
pub fn entry(comptime name: []const u8, comptime Handler: type) @FieldType(Io.VTable, name) {
    const Parameters = std.meta.ArgsTuple(Function(name));
    const R = Result(name);
    // Zig cannot declare a function from a list of parameter types, so there is one of each length.
    const lengths = struct {
        fn P(comptime position: []const u8) type {
            return @FieldType(Parameters, position);
        }
        fn of1(userdata: P("0")) R {
            return Handler.call(name, userdata, .{});
        }
        fn of2(userdata: P("0"), a: P("1")) R {
            return Handler.call(name, userdata, .{a});
        }
        fn of3(userdata: P("0"), a: P("1"), b: P("2")) R {
            return Handler.call(name, userdata, .{ a, b });
        }
        fn of4(userdata: P("0"), a: P("1"), b: P("2"), c: P("3")) R {
            return Handler.call(name, userdata, .{ a, b, c });
        }
        fn of5(userdata: P("0"), a: P("1"), b: P("2"), c: P("3"), d: P("4")) R {
            return Handler.call(name, userdata, .{ a, b, c, d });
        }
        fn of6(userdata: P("0"), a: P("1"), b: P("2"), c: P("3"), d: P("4"), e: P("5")) R {
            return Handler.call(name, userdata, .{ a, b, c, d, e });
        }
    };
    return @field(lengths, std.fmt.comptimePrint("of{d}", .{std.meta.fieldNames(Parameters).len}));
}

/// Calls the entry `name` of `io`.
pub inline fn to(io: Io, comptime name: []const u8, arguments: anytype) Result(name) {
    return @call(.auto, @field(io.vtable, name), .{io.userdata} ++ arguments);
}

/// What the entry `name` returns.
pub fn Result(comptime name: []const u8) type {
    return @typeInfo(Function(name)).@"fn".return_type.?;
}

fn Function(comptime name: []const u8) type {
    return @typeInfo(@FieldType(Io.VTable, name)).pointer.child;
}

test vtable {
    const Counting = struct {
        pub fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) Result(name) {
            @as(*u8, @ptrCast(userdata)).* += 1;
            return to(std.testing.io, name, arguments);
        }
    };
    var calls: u8 = 0;
    const io: Io = .{ .userdata = &calls, .vtable = &comptime vtable(Counting) };
    try io.checkCancel();
    try std.testing.expectError(error.FileNotFound, Io.Dir.cwd().rename("no such file", .cwd(), "other", io));
    try std.testing.expectEqual(2, calls);
}
