//! Right result: the crawl visits every page once.
//! A link is queued before it is counted, so the count can reach zero and close the queue with links still to add.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const page_count = 28;
const seed_count = 4;

pub const Crawler = struct {
    frontier: Io.Queue(u32),
    unfinished: std.atomic.Value(u32) = .init(0),
    visited: [page_count]bool = @splat(false),

    pub fn crawl(self: *Crawler, io: Io, workers: usize) !void {
        for (0..seed_count) |seed| self.add(io, @intCast(seed));
        var group: Io.Group = .init;
        defer group.cancel(io);
        for (0..workers) |_| try group.concurrent(io, work, .{ self, io });
        try group.await(io);
    }

    fn add(self: *Crawler, io: Io, page: u32) void {
        if (fixed) _ = self.unfinished.fetchAdd(1, .acq_rel);
        self.frontier.putOneUncancelable(io, page) catch return;
        if (!fixed) _ = self.unfinished.fetchAdd(1, .acq_rel);
    }

    fn work(self: *Crawler, io: Io) void {
        while (self.frontier.getOneUncancelable(io)) |page| {
            self.visited[page] = true;
            for (links(page)) |link| if (link < page_count) self.add(io, link);
            if (self.unfinished.fetchSub(1, .acq_rel) == 1) self.frontier.close(io);
        } else |_| {}
    }

    /// The site is a set of trees, so no page is linked twice.
    fn links(page: u32) [2]u32 {
        return .{ 2 * page + seed_count, 2 * page + seed_count + 1 };
    }
};

test "every page is visited" {
    const io = std.testing.io;
    var storage: [page_count]u32 = undefined;
    var crawler: Crawler = .{ .frontier = .init(&storage) };
    try crawler.crawl(io, 2);
    for (crawler.visited) |visited| try std.testing.expect(visited);
}
