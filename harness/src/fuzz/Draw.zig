//! Draws the arguments of a call, from their types and their names.
//!
//! Within one program, an argument's name has only a few values, so that calls meet on the same
//! file, size or source. Those values come from the program's seed and the name.

const std = @import("std");
const Io = std.Io;
const paths = @import("program/paths.zig");
const Draw = @This();

arena: std.mem.Allocator,
random: std.Random,
seed: u64,
/// How many values a name has.
variety: u8,
/// How many in a hundred of them are the default.
plainness: u8,

const Error = std.mem.Allocator.Error;

/// Each row names arguments, and lists their values. Null stands for any number below 10,000.
const numbers = .{
    .{ .{ "len", "new_len", "chunk_len", "limit", "sizes" }, .{ 0, 1, 2, 3, 7, 10, 11, 64, 100, 255, 256, 257, 512, 1000, 1024, 4095, 4096, 4097, 8192, 9000, 16_385, 65_507, 65_536, 70_001, 200_000, null, null } },
    .{ .{ "header", "room", "control_room" }, .{ 0, 1, 2, 3, 5, 16, 24, 64, 100, 255, 256, 4096, null } },
    .{ .{ "offset", "to_offset" }, .{ 0, 1, 2, 5, 9, 10, 11, 100, 4095, 4096, 4097, 8999, 9000, 9001, 65_536, 1 << 31, (1 << 32) + 3, null, null } },
    .{ .{"splat"}, .{ 0, 0, 2, 2, 3, 7, 9, 17, 64, 65, 513, 1025, 5000 } },
    .{ .{"times"}, .{ 2, 2, 3, 3, 5, 9, 17, 33, 70, 300, 1100 } },
    .{ .{ "count", "idle" }, .{ 0, 1, 2, 2, 3, 3, 4, 5, 6, 8, 12, 40, 70 } },
    .{ .{"size"}, .{ 3, 3, 9, 9, 20, 40, 70, 140, 300 } },
    .{ .{"slot"}, .{ 1, 30, 62, 254, 1022, 1100 } },
    .{ .{"rounds"}, .{ 10, 10, 100, 100, 300, 300, 1100, 1100, 70_000 } },
    .{ .{"value"}, .{ 1, 0xffff, 0x8000_0000, 0xffff_ffff } },
    .{ .{ "us", "timeout_us" }, .{ 0, 0, 1, 10, 30, 50, 100, 150, 200, 300, 500, 999, 1500 } },
    .{ .{ "user", "group" }, .{ 0, 0, 1, 2 } },
    .{ .{"kernel_backlog"}, .{ 0, 1, 2, 5, 1000 } },
    .{ .{"script"}, .{ 1, 1, 2, 2, 3 } },
    .{ .{"permissions"}, .{ 0, 0o200, 0o400, 0o444, 0o500, 0o600, 0o644, 0o666, 0o700, 0o751, 0o777, 0o1777, 0o2755, 0o4711, 0o7777 } },
    .{ .{"nanoseconds"}, .{ 0, 1, 999_999_999, 1_000_000_000, 1_234_567_890_123_456_789, 4_400_000_000_000_000_001 } },
};

/// Arguments that choose one of the program's handles.
const handles = .{ "handle", "to", "dir", "new_dir", "same_as" };

const existing = [_][]const u8{ "a", "a", "a", "b", "b", "c", "d/a", "to-a", "d", "e" };
const names = existing ++ [_][]const u8{ "c", "c", "f", "d", "e", "d/c", "e/c", "c/f", "c/f/g", "to-d", "to-d/a", "to-c", ".", "..c", ".c", "a/c" };

/// `T` is a struct in which each field has a default.
pub fn arguments(draw: Draw, comptime T: type) Error!T {
    var result: T = .{};
    inline for (comptime std.meta.fieldNames(T)) |name| @field(result, name) = try draw.field(@FieldType(T, name), name, @field(result, name));
    return result;
}

fn field(draw: Draw, comptime T: type, comptime name: []const u8, default: T) Error!T {
    if (@typeInfo(T) == .@"struct") return draw.arguments(T);
    if (comptime isAmong(name, handles)) {
        if (@typeInfo(T) == .optional and draw.random.uintLessThan(u8, 3) > 0) return null;
        return draw.random.uintAtMost(u8, draw.variety);
    }
    const pool = comptime hashOf(if (T == []const u8) "path" else name);
    var prng: std.Random.DefaultPrng = .init((draw.seed ^ pool) *% 256 +% draw.random.uintLessThan(u8, draw.variety));
    if (prng.random().uintLessThan(u8, 100) < draw.plainness) return default;
    return draw.value(T, name, prng.random());
}

fn hashOf(comptime name: []const u8) u64 {
    @setEvalBranchQuota(100_000);
    return std.hash.Fnv1a_64.hash(name);
}

fn value(draw: Draw, comptime T: type, comptime name: []const u8, random: std.Random) Error!T {
    if (T == Io.File.Permissions) return .fromMode(number(std.posix.mode_t, "permissions", random));
    if (T == Io.Timestamp) return .{ .nanoseconds = number(i96, "nanoseconds", random) };
    if (T == []const u8) return if (comptime std.mem.eql(u8, name, "existing")) pick([]const u8, &existing, random) else draw.path(random);
    switch (@typeInfo(T)) {
        .void => {},
        .bool => return random.boolean(),
        .int => return number(T, name, random),
        .@"enum" => return pick(T, std.enums.values(T), random),
        .optional => |info| return try draw.value(info.child, name, random),
        .pointer => |info| {
            const items = try draw.arena.alloc(info.child, random.intRangeAtMost(usize, 1, 4));
            for (items) |*item| item.* = if (random.uintLessThan(u8, 5) == 0) 0 else number(info.child, name, random);
            return items;
        },
        .@"union" => switch (pick(std.meta.Tag(T), std.enums.values(std.meta.Tag(T)), random)) {
            inline else => |tag| return @unionInit(T, @tagName(tag), try draw.value(@FieldType(T, @tagName(tag)), name, random)),
        },
        else => @compileError("cannot draw the argument " ++ name),
    }
}

fn number(comptime T: type, comptime name: []const u8, random: std.Random) T {
    const choices: []const ?T = comptime for (numbers) |row| {
        if (!isAmong(name, row[0])) continue;
        const list: [row[1].len]?T = row[1];
        break &list;
    } else @compileError("add the argument " ++ name ++ " to a row of `numbers`");
    return pick(?T, choices, random) orelse std.math.lossyCast(T, random.uintLessThan(u16, 10_000));
}

fn isAmong(comptime name: []const u8, comptime list: anytype) bool {
    @setEvalBranchQuota(100_000);
    for (list) |each| if (std.mem.eql(u8, each, name)) return true;
    return false;
}

pub fn pick(comptime T: type, choices: []const T, random: std.Random) T {
    return choices[random.uintLessThan(usize, choices.len)];
}

/// A name, now and then in an odd spelling. All of them keep the rule of program/paths.zig.
fn path(draw: Draw, random: std.Random) Error![]const u8 {
    const name = pick([]const u8, &names, random);
    const before: []const u8, const after: []const u8 = switch (random.uintLessThan(u8, 40)) {
        0, 1, 2 => .{ "", "/" },
        3 => .{ "", "/." },
        4 => .{ "./", "" },
        5 => .{ "d//", "" },
        6 => .{ "e/../", "" },
        7 => .{ "../w/", "" },
        8, 9 => .{ paths.root ++ "/w/", "" },
        10 => .{ "", "\x00b" },
        11 => .{ "", " \xff\\\n" },
        12 => .{ "", try draw.repeated("n", pick(usize, &.{ 100, 254, 255 }, random)) },
        13 => .{ try std.mem.concat(draw.arena, u8, &.{ "d/", try draw.repeated("./", pick(usize, &.{ 50, 130, 520, 2040, 2050 }, random)), "../" }), "" },
        14 => return "",
        else => .{ "", "" },
    };
    const spelled = try std.mem.concat(draw.arena, u8, &.{ before, name, after });
    return if (paths.isConfined(spelled)) spelled else name;
}

fn repeated(draw: Draw, text: []const u8, count: usize) Error![]const u8 {
    const bytes = try draw.arena.alloc(u8, text.len * count);
    for (bytes, 0..) |*byte, index| byte.* = text[index % text.len];
    return bytes;
}
