//! The calls that the runner tells apart: each vtable entry, and each kind of `Operation`.

const std = @import("std");
const Io = std.Io;
const Feature = @import("iobench").conformance.offer.Feature;

const fields = std.meta.fieldNames(Io.VTable);
const kinds = std.meta.fieldNames(Io.Operation);

/// The entries, then `operate(KIND)` and `batch(KIND)` for each kind of operation.
pub const names: [fields.len + 2 * kinds.len][]const u8 = names: {
    var all: [fields.len + 2 * kinds.len][]const u8 = undefined;
    for (fields, 0..) |field, i| all[i] = field;
    for (kinds, fields.len..) |kind, i| {
        all[i] = "operate(" ++ kind ++ ")";
        all[i + kinds.len] = "batch(" ++ kind ++ ")";
    }
    break :names all;
};

pub fn ofField(comptime name: []const u8) usize {
    return @intFromEnum(@field(std.meta.FieldEnum(Io.VTable), name));
}

pub fn ofOperation(operation: Io.Operation, route: enum { operate, batch }) usize {
    return fields.len + @intFromEnum(std.meta.activeTag(operation)) + kinds.len * @intFromEnum(route);
}

pub fn find(name: []const u8) ?usize {
    for (names, 0..) |each, index| if (std.mem.eql(u8, each, name)) return index;
    return null;
}

/// The feature without which an `Io` does not have this entry.
pub fn feature(name: []const u8) ?Feature {
    const starts = [_]struct { Feature, []const []const u8 }{
        .{ .files, &.{ "dir", "file", "operate(file", "batch(file", "operate(device", "batch(device" } },
        .{ .network, &.{ "net", "operate(net", "batch(net" } },
        .{ .processes, &.{ "child", "processSpawn", "processReplace" } },
        .{ .concurrency, &.{ "concurrent", "groupConcurrent", "batchAwaitConcurrent" } },
    };
    for (starts) |row| for (row[1]) |start| if (std.mem.startsWith(u8, name, start)) return row[0];
    return null;
}
