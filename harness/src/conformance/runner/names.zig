//! Finding cases by pattern, and suggesting a name for a mistyped one. Letter case never matters.

const std = @import("std");
const lower = std.ascii.toLower;

/// `*` is any run of characters and `?` any one. A bare area, such as `queue`, matches all of it.
pub fn matches(pattern: []const u8, name: []const u8) bool {
    const area = std.mem.sliceTo(name, '/');
    return glob(pattern, name) or std.ascii.eqlIgnoreCase(std.mem.trimEnd(u8, pattern, "/"), area);
}

fn glob(pattern: []const u8, name: []const u8) bool {
    var p: usize = 0;
    var n: usize = 0;
    var star: ?struct { p: usize, n: usize } = null;
    while (n < name.len) {
        if (p < pattern.len and pattern[p] == '*') {
            p += 1;
            star = .{ .p = p, .n = n };
        } else if (p < pattern.len and (pattern[p] == '?' or lower(pattern[p]) == lower(name[n]))) {
            p += 1;
            n += 1;
        } else if (star) |*last| {
            last.n += 1;
            p = last.p;
            n = last.n;
        } else return false;
    }
    return std.mem.trimStart(u8, pattern[p..], "*").len == 0;
}

/// The name of a finding of `iobench test --faults`.
pub fn ofFinding(arena: std.mem.Allocator, tested: []const u8, cause: []const u8) ![]const u8 {
    return std.fmt.allocPrint(arena, "{s}" ++ finding_mark ++ "{s}]", .{ tested, cause });
}

const finding_mark = " [finding: ";

/// The test and the cause in such a name.
pub fn cutFinding(name: []const u8) ?struct { []const u8, []const u8 } {
    return std.mem.cutLast(u8, std.mem.cutSuffix(u8, name, "]") orelse return null, finding_mark);
}

/// Formats as ` Did you mean 'NAME'?`, or as nothing when no candidate is close.
pub const Suggestion = struct {
    typed: []const u8,
    candidates: []const []const u8,

    pub fn format(s: Suggestion, w: *std.Io.Writer) std.Io.Writer.Error!void {
        if (s.typed.len > longest) return;
        var best: ?[]const u8 = null;
        var best_distance = s.typed.len / 3 + 2;
        for (s.candidates) |candidate| {
            const d = distance(s.typed, candidate);
            if (d >= best_distance) continue;
            best = candidate;
            best_distance = d;
        }
        if (best) |name| try w.print(" Did you mean '{s}'?", .{name});
    }
};

const longest = 200;

/// Levenshtein's, one row at a time.
fn distance(typed: []const u8, candidate: []const u8) usize {
    var row: [longest + 1]usize = undefined;
    for (0..typed.len + 1) |i| row[i] = i;
    for (candidate) |c| {
        var diagonal = row[0];
        row[0] += 1;
        for (typed, 1..) |t, i| {
            const replaced = diagonal + @intFromBool(lower(t) != lower(c));
            diagonal = row[i];
            row[i] = @min(replaced, row[i] + 1, row[i - 1] + 1);
        }
    }
    return row[typed.len];
}

test matches {
    for ([_][]const u8{ "queue", "Queue/", "*", "q*/*-order", "*FIFO*", "queue/fifo-orde?", "**r" }) |pattern|
        try std.testing.expect(matches(pattern, "queue/fifo-order"));
    for ([_][]const u8{ "", "que", "queue/fifo", "*fifo", "queue/fifo-order?", "fifo*" }) |pattern|
        try std.testing.expect(!matches(pattern, "queue/fifo-order"));
}

test Suggestion {
    const candidates: []const []const u8 = &.{ "queue/fifo-order", "queue/close" };
    try std.testing.expectFmt(" Did you mean 'queue/close'?", "{f}", .{Suggestion{ .typed = "queue/clsoe", .candidates = candidates }});
    try std.testing.expectFmt("", "{f}", .{Suggestion{ .typed = "zebra", .candidates = candidates }});
}
