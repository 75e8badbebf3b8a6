//! Reads a command line into a struct, in which the field `time_limit` is the option `--time-limit`.

const std = @import("std");
const Complaint = @import("Complaint.zig");
const names = @import("names.zig");

pub fn flagsOf(comptime Options: type) []const []const u8 {
    comptime var flags: []const []const u8 = &.{};
    comptime for (std.meta.fieldNames(Options)) |field| {
        var spelling = ("--" ++ field)[0 .. field.len + 2].*;
        std.mem.replaceScalar(u8, &spelling, '_', '-');
        const final = spelling;
        flags = flags ++ [_][]const u8{&final};
    };
    return flags;
}

/// `args` does not include the program's name.
pub fn parse(comptime Options: type, args: []const [:0]const u8, complaint: *Complaint) Complaint.Error!Options {
    const flags = comptime flagsOf(Options);
    var options: Options = .{};
    var rest = args;
    next: while (rest.len > 0) {
        const arg = if (std.mem.eql(u8, rest[0], "-h")) "--help" else rest[0];
        rest = rest[1..];
        const given = std.mem.sliceTo(arg, '=');
        inline for (comptime std.meta.fieldNames(Options), flags) |field, flag| if (std.mem.eql(u8, given, flag)) {
            if (@FieldType(Options, field) == bool) {
                if (given.len < arg.len) return complaint.raise("{s} takes no value.", .{flag});
                @field(options, field) = true;
            } else if (given.len < arg.len) {
                try set(&@field(options, field), flag, arg[given.len + 1 ..], complaint);
            } else {
                if (rest.len == 0) return complaint.raise("{s} needs a value.", .{flag});
                try set(&@field(options, field), flag, rest[0], complaint);
                rest = rest[1..];
            }
            continue :next;
        };
        const suggestion: names.Suggestion = .{ .typed = given, .candidates = flags };
        return complaint.raise("unknown option '{s}'.{f} See --help.", .{ given, suggestion });
    }
    return options;
}

fn set(field: anytype, flag: []const u8, value: []const u8, complaint: *Complaint) !void {
    switch (@TypeOf(field.*)) {
        std.ArrayList([]const u8) => try field.append(complaint.arena, value),
        ?[]const u8 => field.* = value,
        else => |Field| {
            const Int = if (@typeInfo(Field) == .optional) std.meta.Child(Field) else Field;
            const least = @intFromBool(!std.mem.eql(u8, flag, "--seed"));
            const number: ?Int = std.fmt.parseInt(Int, value, 10) catch null;
            if (number == null or number.? < least)
                return complaint.raise("{s} takes a whole number from {d} to {d}, not '{s}'.", .{ flag, least, std.math.maxInt(Int), value });
            field.* = number.?;
        },
    }
}
