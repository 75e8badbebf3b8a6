//! Right result: when a load fails, the readers that wait for the page wake up and one of them loads it.
//! A failed open or read resets the page but wakes nobody, so a reader that was already waiting sleeps for ever.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const page_size = 8;

/// Reads each page of a file once, however many tasks ask for it at the same time.
pub const PageCache = struct {
    dir: Io.Dir,
    name: []const u8,
    pages: [4]Page = @splat(.{}),

    const State = enum(u32) { empty, loading, ready };
    const Page = struct {
        state: std.atomic.Value(State) = .init(.empty),
        bytes: [page_size]u8 = undefined,
    };

    pub fn get(self: *PageCache, io: Io, index: usize) ![page_size]u8 {
        const page = &self.pages[index];
        while (page.state.cmpxchgStrong(.empty, .loading, .acquire, .acquire)) |state| {
            if (state == .ready) return page.bytes;
            try io.futexWait(State, &page.state.raw, .loading);
        }
        self.load(io, index) catch |err| {
            // Failures are not cached: the next reader tries again.
            page.state.store(.empty, .release);
            if (fixed) wakeAll(io, page);
            return err;
        };
        page.state.store(.ready, .release);
        wakeAll(io, page);
        return page.bytes;
    }

    fn load(self: *PageCache, io: Io, index: usize) !void {
        const file = try self.dir.openFile(io, self.name, .{});
        defer file.close(io);
        const count = try file.readPositionalAll(io, &self.pages[index].bytes, index * page_size);
        if (count != page_size) return error.EndOfStream;
    }

    fn wakeAll(io: Io, page: *Page) void {
        io.futexWake(State, &page.state.raw, std.math.maxInt(u32));
    }
};

fn readInto(io: Io, cache: *PageCache, index: usize, result: *anyerror![page_size]u8) void {
    result.* = cache.get(io, index);
}

test "readers of one page all see its bytes" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    try tmp.dir.writeFile(io, .{ .sub_path = "table", .data = "page 000page 001" });
    var cache: PageCache = .{ .dir = tmp.dir, .name = "table" };
    var results: [3]anyerror![page_size]u8 = @splat(error.NotRun);
    var readers: Io.Group = .init;
    defer readers.cancel(io);
    for (&results) |*result| try readers.concurrent(io, readInto, .{ io, &cache, 1, result });
    try readers.await(io);
    for (results) |result| try std.testing.expectEqualStrings("page 001", &try result);
}
