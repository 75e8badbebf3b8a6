//! The names to ask for, in the order of resolv.conf(5).

const std = @import("std");
const Query = @import("Query.zig");
const text = @import("text.zig");
const Search = @This();

name: []const u8,
domains: std.mem.TokenIterator(u8, .any),
/// When the name is tried without a domain.
bare: enum { first, last, done },

pub fn init(name: []const u8, domains: []const u8, ndots: u32) Search {
    const is_absolute = std.mem.endsWith(u8, name, ".");
    return .{
        .name = text.withoutRoot(name),
        .domains = std.mem.tokenizeAny(u8, if (is_absolute) "" else domains, text.blanks),
        .bare = if (std.mem.countScalar(u8, name, '.') >= ndots) .first else .last,
    };
}

/// A name without a final dot, which may point into `buffer`.
pub fn next(search: *Search, buffer: *[Query.name_len_max]u8) ?[]const u8 {
    if (search.bare != .first) while (search.domains.next()) |listed| {
        const domain = std.mem.trim(u8, listed, ".");
        if (domain.len != 0) return std.fmt.bufPrint(buffer, "{s}.{s}", .{ search.name, domain }) catch continue;
    };
    if (search.bare == .done) return null;
    search.bare = .done;
    return search.name;
}

pub fn skipDomains(search: *Search) void {
    while (search.domains.next()) |_| {}
}

fn expectOrder(expected: []const []const u8, start: Search) !void {
    var search = start;
    var buffer: [Query.name_len_max]u8 = undefined;
    for (expected) |name| try std.testing.expectEqualStrings(name, search.next(&buffer) orelse "");
    try std.testing.expectEqual(null, search.next(&buffer));
}

test "the dots of a name decide the order" {
    try expectOrder(&.{ "db.a", "db.b", "db" }, .init("db", "a . b.", 1));
    try expectOrder(&.{ "db.eu", "db.eu.a" }, .init("db.eu", "a", 1));
    try expectOrder(&.{ "db.eu.a", "db.eu" }, .init("db.eu", "a", 5));
    try expectOrder(&.{"db"}, .init("db.", "a", 5));
}

test "a domain that makes the name too long is left out" {
    try expectOrder(&.{ "db.a", "db" }, .init("db", &@as([300]u8, @splat('x')) ++ " a", 1));
}
