//! Finds the options of every vtable entry in std's types, so that one which a new Zig adds is found too.
//!
//! An option is a field of a struct whose name ends in `Options` or `Flags`, or a field with a default in
//! any other struct that an entry is given, such as an operation or a message. Its name is the entry's and
//! then its path, as in `batchAwaitAsync.net_receive.flags.peek`.

const std = @import("std");
const Io = std.Io;
const zig_version = @import("zig_version.zig");

pub const names: []const []const u8 = found: {
    @setEvalBranchQuota(10_000_000);
    var found: []const []const u8 = &.{};
    for (std.meta.fieldNames(Io.VTable)) |entry| {
        const Parameters = std.meta.ArgsTuple(@typeInfo(@FieldType(Io.VTable, entry)).pointer.child);
        for (std.meta.fieldNames(Parameters)) |position|
            found = found ++ namesIn(entry, @FieldType(Parameters, position));
    }
    break :found found;
};

/// What a call acts on, and what the runtime fills in. Their fields ask for nothing.
const subjects = [_]type{
    Io.Dir,
    Io.Dir.Reader,
    Io.File,
    Io.File.MemoryMap,
    Io.File.Reader,
    Io.Group,
    Io.Queue(Io.net.HostName.LookupResult),
    Io.net.IncomingMessage,
    Io.net.IpAddress,
    Io.net.Socket,
    std.process.Child,
};

const Shape = enum { opaque_value, fields, variants, items, batch };

fn shapeOf(comptime T: type) Shape {
    for (subjects) |Subject| if (T == Subject) return .opaque_value;
    if (T == Io.Batch) return .batch;
    return switch (@typeInfo(T)) {
        .@"struct" => .fields,
        .@"union" => |info| if (info.tag_type == null) .opaque_value else .variants,
        .optional => |info| if (shapeOf(info.child) == .opaque_value) .opaque_value else .items,
        .pointer => |info| if (shapeOf(info.child) == .opaque_value) .opaque_value else .items,
        else => .opaque_value,
    };
}

fn isOptions(comptime T: type) bool {
    if (@typeInfo(T) != .@"struct") return false;
    const name = @typeName(T);
    return @typeInfo(T).@"struct".layout == .@"packed" or
        std.mem.endsWith(u8, name, "Options") or std.mem.endsWith(u8, name, "Flags");
}

/// Whether the field is one option, as opposed to padding, an operand, or a struct of further options.
fn isOption(comptime T: type, comptime field: []const u8) bool {
    if (field[0] == '_' or isOptions(@FieldType(T, field))) return false;
    return isOptions(T) or zig_version.defaultOf(T, field) != null;
}

fn namesIn(comptime prefix: []const u8, comptime T: type) []const []const u8 {
    @setEvalBranchQuota(10_000_000);
    var found: []const []const u8 = &.{};
    switch (shapeOf(T)) {
        .opaque_value => {},
        // A batch has its operations from the program when it is awaited, and not when it is canceled.
        .batch => if (!std.mem.eql(u8, prefix, "batchCancel")) return namesIn(prefix, Io.Operation),
        .items => return namesIn(prefix, std.meta.Child(T)),
        .fields, .variants => |shape| for (std.meta.fieldNames(T)) |field| {
            const name: []const u8 = prefix ++ "." ++ field;
            const is_option = shape == .fields and isOption(T, field);
            found = found ++ if (is_option) &[_][]const u8{name} else namesIn(name, @FieldType(T, field));
        },
    }
    return found;
}

/// Resets the option called `wanted`, if `value` has it.
pub fn ignore(comptime prefix: []const u8, value: anytype, wanted: []const u8) void {
    const T = @TypeOf(value.*);
    if (comptime namesIn(prefix, T).len == 0) return;
    switch (comptime shapeOf(T)) {
        .opaque_value => comptime unreachable,
        .batch => {
            var index = value.submitted.head;
            while (index != .none) : (index = value.storage[index.toIndex()].submission.node.next)
                ignore(prefix, &value.storage[index.toIndex()].submission.operation, wanted);
        },
        .items => switch (@typeInfo(T)) {
            .optional => if (value.*) |*present| ignore(prefix, present, wanted),
            else => |info| if (info.pointer.size == .one)
                ignore(prefix, value.*, wanted)
            else for (value.*) |*item| ignore(prefix, item, wanted),
        },
        .variants => switch (value.*) {
            inline else => |*variant, tag| ignore(prefix ++ "." ++ @tagName(tag), variant, wanted),
        },
        .fields => ignoreField(prefix, value, null, wanted),
    }
}

/// `usual` is the default that the enclosing struct gives to this whole one.
fn ignoreField(
    comptime prefix: []const u8,
    value: anytype,
    comptime usual: ?@TypeOf(value.*),
    wanted: []const u8,
) void {
    const T = @TypeOf(value.*);
    inline for (comptime std.meta.fieldNames(T)) |field| {
        const name = prefix ++ "." ++ field;
        const default: ?@FieldType(T, field) =
            comptime if (usual) |whole| @field(whole, field) else zig_version.defaultOf(T, field);
        if (comptime isOption(T, field)) {
            if (std.mem.eql(u8, name, wanted)) @field(value, field) = default orelse plainest(@field(value, field));
        } else if (comptime isOptions(@FieldType(T, field))) {
            ignoreField(name, &@field(value, field), default, wanted);
        } else ignore(name, &@field(value, field), wanted);
    }
}

/// Stands in for the default of an option that has none.
fn plainest(value: anytype) @TypeOf(value) {
    return switch (@typeInfo(@TypeOf(value))) {
        .bool => false,
        .int => 0,
        .optional => null,
        .@"enum" => comptime std.enums.values(@TypeOf(value))[0],
        .pointer => value[0..@min(value.len, 1)],
        else => @compileError("say here how to ignore an option of the type " ++ @typeName(@TypeOf(value))),
    };
}
