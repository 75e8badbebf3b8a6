//! Writes steps and conditions as Zig literals, without the fields that have their default values.

const std = @import("std");
const Writer = std.Io.Writer;
const program = @import("program/program.zig");

/// Formats as `.{ .call = .{ .close = .{ .handle = 1 } }, .times = 2 }`.
pub fn of(value: anytype) Literal(@TypeOf(value)) {
    return .{ .value = value };
}

fn Literal(comptime T: type) type {
    return struct {
        value: T,

        pub fn format(literal: @This(), w: *Writer) Writer.Error!void {
            try write(T, w, literal.value);
        }
    };
}

/// Formats as `close(.handle = 1), 2 times`, for people.
pub const Brief = struct {
    step: program.Step,

    pub fn format(brief: Brief, w: *Writer) Writer.Error!void {
        switch (brief.step.call) {
            inline else => |arguments, kind| {
                try w.print("{t}(", .{kind});
                _ = try writeFields(@TypeOf(arguments), w, arguments, "");
            },
        }
        try w.writeAll(switch (brief.step.how) {
            .directly => ")",
            .protected => ") with cancel protection",
            .canceled => ") with a cancel pending",
            .in_task => ") in a task of its own",
        });
        if (brief.step.times != 1) try w.print(", {d} times", .{brief.step.times});
    }
};

/// What a field has if it is not written. Null if it must be.
pub fn defaultOf(comptime T: type, comptime name: []const u8) ?@FieldType(T, name) {
    if (T == std.Io.Timestamp or (T == program.Step and comptime std.mem.eql(u8, name, "call"))) return null;
    const defaults: T = if (T == program.Step) .{ .call = .{ .close = .{} } } else .{};
    return @field(defaults, name);
}

pub fn equal(comptime T: type, a: T, b: T) bool {
    switch (@typeInfo(T)) {
        .pointer => |info| return std.mem.eql(info.child, a, b),
        .@"struct" => inline for (comptime std.meta.fieldNames(T)) |name| {
            if (!equal(@FieldType(T, name), @field(a, name), @field(b, name))) return false;
        },
        else => return std.meta.eql(a, b),
    }
    return true;
}

fn write(comptime T: type, w: *Writer, value: T) Writer.Error!void {
    if (T == std.Io.File.Permissions) return w.print(".fromMode(0o{o})", .{value.toMode()});
    if (T == []const u8) return w.print("\"{f}\"", .{std.zig.fmtString(value)});
    switch (@typeInfo(T)) {
        .bool, .int => try w.print("{}", .{value}),
        .@"enum" => try w.print(".{t}", .{value}),
        .optional => |info| if (value) |child| try write(info.child, w, child) else try w.writeAll("null"),
        .pointer => for (value, 1..) |item, count| try w.print("{s}{d}{s}", .{ if (count == 1) "&.{ " else "", item, if (count == value.len) " }" else ", " }),
        .@"struct" => {
            try w.writeAll(".{");
            try w.writeAll(if (try writeFields(T, w, value, " ")) " }" else "}");
        },
        .@"union" => switch (value) {
            inline else => |payload, tag| {
                if (@TypeOf(payload) == void) return w.print(".{t}", .{tag});
                try w.print(".{{ .{t} = {f} }}", .{ tag, of(payload) });
            },
        },
        else => @compileError("cannot write " ++ @typeName(T)),
    }
}

/// Returns whether there were any.
fn writeFields(comptime T: type, w: *Writer, value: T, start: []const u8) Writer.Error!bool {
    var has_any = false;
    inline for (comptime std.meta.fieldNames(T)) |name| {
        const default = defaultOf(T, name);
        if (default == null or !equal(@FieldType(T, name), default.?, @field(value, name))) {
            try w.print("{s}.{s} = {f}", .{ if (has_any) ", " else start, name, of(@field(value, name)) });
            has_any = true;
        }
    }
    return has_any;
}

test "only what differs from the default is written" {
    const step: program.Step = .{ .call = .{ .createFile = .{ .path = "a\x00", .options = .{ .permissions = .fromMode(0o600) } } }, .times = 2 };
    try std.testing.expectFmt(
        \\.{ .call = .{ .createFile = .{ .path = "a\x00", .options = .{ .permissions = .fromMode(0o600) } } }, .times = 2 }
    , "{f}", .{of(step)});
    try std.testing.expectFmt("send(.sizes = &.{ 0, 7 }) with a cancel pending", "{f}", .{Brief{ .step = .{ .call = .{ .send = .{ .sizes = &.{ 0, 7 } } }, .how = .canceled } }});
}
