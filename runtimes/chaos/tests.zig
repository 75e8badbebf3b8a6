//! The scheduler without instrumentation. The conformance suite shows that it keeps the contract, and
//! harness/tests/library/test_search.py tries it with the hooks and the changed std.

const std = @import("std");
const Io = std.Io;
const testing = std.testing;
const chaos = @import("chaos.zig");
const Strategy = @import("Strategy.zig");

var journal: chaos.Journal = undefined;

fn run(planned: chaos.Trial, comptime function: anytype, arguments: anytype) !void {
    var trial = planned;
    trial.journal = &journal;
    const io = try chaos.start(testing.allocator, .{ .trial = trial });
    defer chaos.stop();
    try @call(.auto, function, .{io} ++ arguments);
}

/// An emulator has a thread of its own. Beside one, time is real: a sleep lasts, and a delay does not replay.
fn requireVirtualTime() !void {
    try run(.{}, Io.sleep, .{ Io.Duration.fromMilliseconds(1), Io.Clock.awake });
    if (journal.facts.outside.contains(.thread)) return error.SkipZigTest;
}

/// Three tasks each write their letter four times.
const Letters = struct {
    text: [12]u8 = undefined,
    len: usize = 0,

    fn write(io: Io, letters: *Letters) !void {
        var group: Io.Group = .init;
        for ("abc") |letter| group.async(io, writeOne, .{ io, letters, letter });
        try group.await(io);
    }

    fn writeOne(io: Io, letters: *Letters, letter: u8) Io.Cancelable!void {
        for (0..4) |_| {
            try io.checkCancel();
            letters.text[letters.len] = letter;
            letters.len += 1;
        }
    }

    fn under(trial: chaos.Trial) ![12]u8 {
        var letters: Letters = .{};
        try run(trial, write, .{&letters});
        return letters.text;
    }
};

test "each order finds many interleavings, and each of them replays from its schedule" {
    try requireVirtualTime();
    try testing.expectEqualStrings("aaaabbbbcccc", &try Letters.under(.{}));
    const profile = journal.facts.profile;
    for (std.enums.values(Strategy.Order.Name)) |order| {
        var found: std.AutoArrayHashMapUnmanaged([12]u8, void) = .empty;
        defer found.deinit(testing.allocator);
        // What a seed gives depends on the code's addresses, so there are enough for a wide margin.
        for (0..100) |seed| {
            const text = try Letters.under(.{ .strategy = .{
                .seed = seed,
                .order = order,
                .profile = &profile,
                .liberties = .some,
            } });
            try found.put(testing.allocator, text, {});
            const departures = try testing.allocator.dupe(chaos.Schedule.Departure, journal.taken());
            defer testing.allocator.free(departures);
            try testing.expectEqualStrings(&text, &try Letters.under(.{ .schedule = .{ .departures = departures } }));
            try testing.expectEqualDeep(departures, journal.taken());
        }
        try testing.expect(found.count() >= 8);
    }
}

fn sleepDays(io: Io, days: i64) Io.Cancelable!i64 {
    const before: Io.Timestamp = .now(io, .awake);
    try io.sleep(.fromSeconds(days * std.time.s_per_day), .awake);
    return before.untilNow(io, .awake).toMicroseconds() - days * std.time.us_per_day;
}

test "a sleep of days ends at once, never early, and late only within the bound" {
    try requireVirtualTime();
    const Sleeps = struct {
        fn both(io: Io, latest_us: *i64) !void {
            var other = try io.concurrent(sleepDays, .{ io, 2 });
            for ([_]i64{ try sleepDays(io, 3), try other.await(io) }) |late_us| {
                try testing.expect(late_us >= 0);
                latest_us.* = @max(latest_us.*, late_us);
            }
        }
    };
    var latest_us: i64 = 0;
    try run(.{}, Sleeps.both, .{&latest_us});
    try testing.expect(latest_us < 100);
    const profile = journal.facts.profile;
    for (0..100) |seed| try run(.{ .strategy = .{ .seed = seed, .profile = &profile } }, Sleeps.both, .{&latest_us});
    try testing.expect(latest_us > 1000 and latest_us < Strategy.lateness_max_us + 100);
    try testing.expect(journal.facts.outside.count() == 0);
}

test "a short read gives fewer bytes than are there, however large the buffer" {
    const Reads = struct {
        fn once(io: Io, len: *usize) !void {
            var server = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
            defer server.deinit(io);
            const client = try server.socket.address.connect(io, .{ .mode = .stream });
            defer client.close(io);
            const accepted = try server.accept(io);
            defer accepted.close(io);
            var writer = client.writer(io, &.{});
            for ([_][]const u8{ "abc", "def" }) |part| try writer.interface.writeAll(part);
            var buffer: [4096]u8 = undefined;
            var slices = [1][]u8{&buffer};
            var reader = accepted.reader(io, &.{});
            len.* = try reader.interface.readVec(&slices);
        }
    };
    var len: usize = 0;
    try run(.{}, Reads.once, .{&len});
    try testing.expectEqual(6, len);
    try run(.{ .strategy = .{ .seed = 1 } }, Reads.once, .{&len});
    try testing.expect(len > 0 and len < 6 and journal.facts.outside.count() == 0);
}

test "a task that blocks out of sight does not stop the others, and the journal says so" {
    const Blocking = struct {
        fn wait(io: Io) !void {
            var event: Io.Event = .unset;
            var setter = try io.concurrent(Io.Event.set, .{ &event, testing.io });
            defer setter.await(io);
            event.waitUncancelable(testing.io);
        }
    };
    try run(.{}, Blocking.wait, .{});
    try testing.expect(journal.facts.outside.contains(.call));
}
