//! Sends a value to another fuzzer's process. JSON would do, but in a debug build it takes longer
//! than the programs that it carries.

const std = @import("std");
const Io = std.Io;

pub fn write(comptime T: type, w: *Io.Writer, value: T) Io.Writer.Error!void {
    switch (@typeInfo(T)) {
        .void => {},
        .bool, .int, .@"enum" => try w.writeAll(std.mem.asBytes(&value)),
        .optional => |info| {
            try write(bool, w, value != null);
            if (value) |child| try write(info.child, w, child);
        },
        .pointer => |info| {
            try write(usize, w, value.len);
            if (info.child == u8) return w.writeAll(value);
            for (value) |item| try write(info.child, w, item);
        },
        .@"struct" => inline for (comptime std.meta.fieldNames(T)) |name| try write(@FieldType(T, name), w, @field(value, name)),
        .@"union" => switch (value) {
            inline else => |payload, tag| {
                try write(std.meta.Tag(T), w, tag);
                try write(@TypeOf(payload), w, payload);
            },
        },
        else => @compileError("cannot send " ++ @typeName(T)),
    }
}

pub fn read(comptime T: type, r: *Io.Reader, arena: std.mem.Allocator) error{ ReadFailed, EndOfStream, OutOfMemory }!T {
    switch (@typeInfo(T)) {
        .void => {},
        .bool, .int, .@"enum" => return std.mem.bytesToValue(T, try r.take(@sizeOf(T))),
        .optional => |info| return if (try read(bool, r, arena)) try read(info.child, r, arena) else null,
        .pointer => |info| {
            const items = try arena.alloc(info.child, try read(usize, r, arena));
            if (info.child == u8) try r.readSliceAll(items) else for (items) |*item| item.* = try read(info.child, r, arena);
            return items;
        },
        .@"struct" => {
            var value: T = undefined;
            inline for (comptime std.meta.fieldNames(T)) |name| @field(value, name) = try read(@FieldType(T, name), r, arena);
            return value;
        },
        .@"union" => switch (try read(std.meta.Tag(T), r, arena)) {
            inline else => |tag| return @unionInit(T, @tagName(tag), try read(@FieldType(T, @tagName(tag)), r, arena)),
        },
        else => @compileError("cannot receive " ++ @typeName(T)),
    }
}

/// A copy that shares no memory with `value`.
pub fn clone(comptime T: type, arena: std.mem.Allocator, value: T) error{OutOfMemory}!T {
    var bytes: Io.Writer.Allocating = .init(arena);
    write(T, &bytes.writer, value) catch return error.OutOfMemory;
    var reader: Io.Reader = .fixed(bytes.written());
    return read(T, &reader, arena) catch error.OutOfMemory;
}
