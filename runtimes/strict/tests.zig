//! That the liberties are taken. The conformance suite shows that they keep the contract.

const std = @import("std");
const Io = std.Io;
const testing = std.testing;
const Chaos = @import("Chaos.zig");

fn fresh(seed: u64) Chaos {
    Chaos.task_dice = null;
    return .{ .inner = testing.io, .seed = seed };
}

fn readCounts(seed: u64, file: Io.File) ![16]usize {
    var chaos = fresh(seed);
    var counts: [16]usize = undefined;
    var buffer: [100]u8 = undefined;
    for (&counts) |*count| count.* = try file.readPositional(chaos.io(), &.{&buffer}, 0);
    return counts;
}

test "reads are short, in a way that the seed decides" {
    var folder = testing.tmpDir(.{});
    defer folder.cleanup();
    const file = try folder.dir.createFile(testing.io, "file", .{ .read = true });
    defer file.close(testing.io);
    try file.setLength(testing.io, 100);

    const counts = try readCounts(1, file);
    try testing.expect(counts[0] < 100 and std.mem.min(usize, &counts) > 0 and std.mem.max(usize, &counts) == 100);
    try testing.expectEqual(counts, try readCounts(1, file));
    try testing.expect(!std.meta.eql(counts, try readCounts(2, file)));
}

test "the first futex wait returns without a wake" {
    var chaos = fresh(0);
    const word: u32 = 0;
    try chaos.io().futexWait(u32, &word, 0);
}

test "the first task starts late, with its aligned arguments whole" {
    const Wide = struct { value: u64 align(256) };
    const task = struct {
        fn run(wide: Wide) struct { u64, Io.Timestamp } {
            return .{ wide.value, .now(testing.io, .awake) };
        }
    };
    var chaos = fresh(0);
    const before: Io.Timestamp = .now(testing.io, .awake);
    var future = try chaos.io().concurrent(task.run, .{Wide{ .value = 7 }});
    const value, const started = future.await(chaos.io());
    try testing.expectEqual(7, value);
    try testing.expect(before.durationTo(started).toMilliseconds() >= 5);
}
