//! The rule that keeps a program inside its scratch folder, whatever it creates, links or moves.
//!
//! A program starts in `$ROOT/w`, so every directory that it holds is strictly below `$ROOT`.
//! A path keeps that true if each `..` in it is followed by a name: it climbs at most to `$ROOT`,
//! and then goes down again. A link can be moved anywhere, even into `$ROOT`, so its target must
//! also begin with a name. By induction a name then always leads strictly below `$ROOT`, whether
//! or not it is a link. No path is absolute, except those that begin with `$ROOT/w/`.

const std = @import("std");

/// Stands for the scratch folder. If it were left unexpanded, it would be a harmless name.
pub const root = "$ROOT";

pub fn isConfined(path: []const u8) bool {
    if (std.mem.startsWith(u8, path, "/")) return false;
    if (std.mem.startsWith(u8, path, root) and !std.mem.startsWith(u8, path, root ++ "/w/")) return false;
    // A runtime may wrongly cut a path at a zero byte.
    var parts = std.mem.splitAny(u8, path, "/\x00");
    while (parts.next()) |part| {
        if (std.mem.eql(u8, part, "..") and !isName(parts.peek() orelse "")) return false;
    }
    return std.mem.find(u8, path, "..\x00") == null;
}

pub fn isConfinedTarget(target: []const u8) bool {
    return isConfined(target) and isName(target[0 .. std.mem.findAny(u8, target, "/\x00") orelse target.len]);
}

fn isName(part: []const u8) bool {
    return part.len > 0 and !std.mem.eql(u8, part, ".") and !std.mem.eql(u8, part, "..");
}

test "paths that could climb out are refused" {
    for ([_][]const u8{ "", ".", "a/", "./a//b", "../w/a", "d/../a/../b", "$ROOT/w/a" }) |path| try std.testing.expect(isConfined(path));
    for ([_][]const u8{ "..", "/a", "a/..", "../", "../.", "..//a", "../../a", "$ROOT", "$ROOT/../a", "..\x00a" }) |path| try std.testing.expect(!isConfined(path));
    for ([_][]const u8{ ".", "./a", "../a", "", ".\x00a", "a/.." }) |target| try std.testing.expect(!isConfinedTarget(target));
}
