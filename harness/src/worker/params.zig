//! Fills a scenario's `Params` from the command line. The harness has dealt with units: values
//! are whole numbers (nanoseconds for a duration), an enum's names, or text.

const std = @import("std");

pub fn assign(comptime Params: type, params: *Params, assignment: []const u8) !void {
    const key, const text = std.mem.cutScalar(u8, assignment, '=') orelse return error.NoValue;
    inline for (comptime std.meta.fieldNames(Params)) |name| {
        if (std.mem.eql(u8, key, name)) {
            @field(params, name) = try parse(@FieldType(Params, name), text);
            return;
        }
    }
    return error.UnknownKey;
}

fn parse(comptime T: type, text: []const u8) !T {
    if (T == []const u8) return text;
    if (T == std.Io.Duration) return .fromNanoseconds(try std.fmt.parseInt(u64, text, 10));
    if (@typeInfo(T) == .@"enum") return std.meta.stringToEnum(T, text) orelse error.UnknownChoice;
    return std.fmt.parseInt(T, text, 10);
}
