//! Finds out which failures `std.Io.Threaded` shares. Its expectations say so for the targets on which
//! they were made. For any other failure, the case runs on Threaded, on this very host.

const std = @import("std");
const Build = @import("../Build.zig");
const Expectations = @import("../Expectations.zig");
const Pool = @import("../Pool.zig");
const Result = @import("../Result.zig");

/// Sets `owner` in each result that has failed.
pub fn find(pool: *Pool, results: []Result, catalog: Expectations.Catalog) !void {
    for (results) |result| {
        if (result.failed()) break;
    } else return;
    const text = @embedFile("threaded_expectations");
    const threaded: Expectations = try .parse("threaded.txt", text, catalog, pool.complaint);
    var doubtful: std.ArrayList(*Result) = .empty;
    for (results) |*result| if (result.failed()) {
        const entry = threaded.find(result.index, Build.this);
        const is_known = Build.this.isHome() or (entry != null and entry.?.target.len > 0 and entry.?.case != null);
        if (is_known and entry != null and !entry.?.outcomes.eql(.initOne(.pass))) {
            share(result);
        } else if (!is_known or !result.isExpected()) try doubtful.append(pool.arena, result);
    };
    var work: Work = .{ .pool = pool, .results = doubtful.items };
    try pool.inJobs(doubtful.items.len, Work.run, &work);
}

fn share(result: *Result) void {
    result.owner = if (result.case.finds_fault_of_std) .std else .threaded;
}

const Work = struct {
    pool: *Pool,
    results: []const *Result,
    /// Only hands out indexes, so monotonic.
    next: std.atomic.Value(usize) = .init(0),

    fn run(work: *Work, _: usize) !void {
        while (true) {
            const index = work.next.fetchAdd(1, .monotonic);
            if (index >= work.results.len) return;
            const outcome = (try work.pool.attemptOnThreaded(work.results[index])).outcome;
            if (outcome != .pass and outcome != .skipped) share(work.results[index]);
        }
    }
};
