//! Zig 0.16 and 0.17 describe a struct's fields differently.

const std = @import("std");

pub fn defaultOf(comptime T: type, comptime field: []const u8) ?@FieldType(T, field) {
    const info = @typeInfo(T).@"struct";
    const index = std.meta.fieldIndex(T, field).?;
    if (@hasField(@TypeOf(info), "fields")) return info.fields[index].defaultValue();
    return info.field_attrs[index].defaultValue(@FieldType(T, field));
}
