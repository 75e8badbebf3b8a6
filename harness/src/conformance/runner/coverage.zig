//! `--coverage`: which cases reach which vtable entry, and which kind of operation.

const std = @import("std");
const Result = @import("Result.zig");
const entries = @import("entries.zig");

pub fn write(w: *std.Io.Writer, results: []const Result, verbose: bool) !void {
    var reached: usize = 0;
    for (entries.names) |entry| {
        var count: usize = 0;
        // The case that calls the fewest entries is the one that is about this entry.
        var closest: ?Result = null;
        for (results) |result| if (reaches(result, entry)) {
            count += 1;
            if (closest == null or result.telling.trace.reached.len < closest.?.telling.trace.reached.len) closest = result;
        };
        reached += @intFromBool(count > 0);
        try w.print("{s: <32} {d: >5}  {s}", .{ entry, count, if (closest) |result| result.case.name else "not reached" });
        if (verbose) for (results) |result| {
            if (reaches(result, entry) and result.case != closest.?.case) try w.print(" {s}", .{result.case.name});
        };
        try w.writeByte('\n');
    }
    try w.print("{d} of {d} reached\n\n", .{ reached, entries.names.len });
}

/// An entry that only skipped cases reach is the host's gap and not the suite's, so skips excuse it.
pub fn isComplete(results: []const Result) bool {
    for (results) |result| if (result.case.run != null and result.skipCause() != null) return true;
    for (entries.names) |entry| {
        for (results) |result| {
            if (reaches(result, entry)) break;
        } else return false;
    }
    return true;
}

fn reaches(result: Result, entry: []const u8) bool {
    for (result.telling.trace.reached) |reached| if (std.mem.eql(u8, reached, entry)) return true;
    return false;
}
