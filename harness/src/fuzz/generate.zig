//! Makes a program from a seed. Each program uses only some kinds of call, so that it makes those
//! often enough to build up a history.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Draw = @import("Draw.zig");
const program = @import("program/program.zig");
const Kind = program.Kind;
const Step = program.Step;

const files = program.kindsOf(@import("program/file_calls.zig"));
const paths = program.kindsOf(@import("program/path_calls.zig"));
const streams = program.kindsOf(@import("program/stream_calls.zig"));
const datagrams = program.kindsOf(@import("program/datagram_calls.zig"));

const Theme = struct {
    weight: u8,
    /// The program begins with some of these, so that the other calls have something to work on.
    openers: []const Kind,
    calls: []const Kind,
};

const file_transfers: []const Kind = &.{ .readPositional, .readStreaming, .writePositional, .writeStreaming, .sendFile, .batch };
const locks: []const Kind = &.{ .lock, .tryLock, .unlock, .downgradeLock, .close, .openFile, .createFile, .duplicate, .closeCopies };

const themes = [_]Theme{
    .{ .weight = 5, .openers = &.{ .openBoth, .openBoth, .openFile, .createFile, .adoptFile }, .calls = files ++ file_transfers ++ file_transfers },
    .{ .weight = 1, .openers = &.{.openBoth}, .calls = locks },
    .{ .weight = 1, .openers = &.{.openBoth}, .calls = &.{ .createMap, .useMap, .destroyMap, .setLength, .writePositional, .readPositional } },
    .{ .weight = 5, .openers = &.{ .openDir, .openDir, .createFile, .symLink, .plantLink, .fillDir }, .calls = paths ++ [_]Kind{ .openFile, .createFile, .changeOutside, .close } },
    .{ .weight = 2, .openers = &.{ .pipe, .pipe, .openBoth }, .calls = &.{ .readStreaming, .readStreaming, .writeStreaming, .writeStreaming, .sendFile, .batch, .close, .stat, .isTty } },
    .{ .weight = 3, .openers = &.{ .connection, .connection, .listen, .listenUnix }, .calls = streams ++ [_]Kind{ .readSocket, .readSocket, .writeSocket, .writeSocket, .close, .closeMany, .bind } },
    .{ .weight = 2, .openers = &.{.bind}, .calls = datagrams ++ [_]Kind{ .send, .receive, .close } },
    .{ .weight = 2, .openers = &.{ .openBoth, .openDir, .pipe, .connection, .bind }, .calls = program.kindsFor(.sequential) },
};

/// `on_kernel` is as in `program.Conditions`. The result depends on nothing but the arguments.
pub fn generate(arena: Allocator, seed: u64, on_kernel: bool) Allocator.Error!program.Program {
    var prng: std.Random.DefaultPrng = .init(seed);
    const random = prng.random();
    const draw: Draw = .{
        .arena = arena,
        .random = random,
        .seed = random.int(u64),
        .variety = Draw.pick(u8, &.{ 2, 3, 3, 4, 6 }, random),
        .plainness = Draw.pick(u8, &.{ 10, 30, 50, 70 }, random),
    };
    var conditions: program.Conditions = .{
        .is_concurrent = random.uintLessThan(u8, 3) == 0 or !on_kernel,
        .signals = random.uintLessThan(u8, 6) == 0,
        .threads = Draw.pick(u8, &.{ 1, 2, 2, 3, 4 }, random),
        .on_kernel = on_kernel,
    };
    if (conditions.is_concurrent) {
        conditions.rounds = Draw.pick(u8, &.{ 1, 2, 4 }, random);
        if (on_kernel and random.uintLessThan(u8, 10) == 0) conditions.spare_descriptors = random.intRangeAtMost(u8, 1, 6);
        return .{ .conditions = conditions, .steps = try concurrent(draw) };
    }
    conditions.unprivileged = random.boolean();
    conditions.look_every = Draw.pick(u8, &.{ 1, 3, 8, 8 }, random);
    return .{ .conditions = conditions, .steps = try sequential(draw) };
}

fn sequential(draw: Draw) ![]Step {
    const random = draw.random;
    var weights: [themes.len]u8 = undefined;
    for (&weights, themes) |*weight, theme| weight.* = theme.weight;
    const theme = themes[random.weightedIndex(u8, &weights)];
    const kinds = try some(draw, theme.calls);
    const openers = random.intRangeAtMost(usize, 1, 4);
    const odd_ways = Draw.pick(u8, &.{ 0, 0, 10, 40 }, random);
    const steps = try draw.arena.alloc(Step, random.intRangeAtMost(usize, 15, program.most_steps));
    for (steps, 0..) |*step, index| {
        const opens = index < openers or random.uintLessThan(u8, 10) == 0;
        step.* = .{ .call = try call(draw, Draw.pick(Kind, if (opens) theme.openers else kinds, random)) };
        if (index < openers) continue;
        // The same call again finds what the runtime remembers of the last time.
        if (random.uintLessThan(u8, 6) == 0) step.call = steps[random.uintLessThan(usize, index)].call;
        if (random.uintLessThan(u8, 100) < odd_ways) step.how = Draw.pick(program.How, &.{ .protected, .canceled, .in_task }, random);
        if (random.uintLessThan(u8, 25) == 0) step.times = Draw.pick(u16, &.{ 2, 3, 3, 5, 9, 18, 40, 70 }, random);
    }
    return steps;
}

fn concurrent(draw: Draw) ![]Step {
    const random = draw.random;
    const kinds = try some(draw, comptime program.kindsFor(.concurrent) ++ [_]Kind{ .wait, .wait, .wait, .sleep });
    const spawners = try some(draw, &.{ .spawn, .spawn, .spawnInGroup, .spawnInGroup, .spawnInSelect });
    var steps: std.ArrayList(Step) = .empty;
    for (0..4) |script| for (0..random.intRangeAtMost(usize, 1, if (script == 0) 8 else 4)) |index| {
        const spawns = (script == 0 and index == 0) or (script < 3 and random.uintLessThan(u8, 3) == 0);
        try steps.append(draw.arena, .{
            .call = try call(draw, Draw.pick(Kind, if (spawns) spawners else kinds, random)),
            .script = @intCast(script),
            .how = if (random.uintLessThan(u8, 8) == 0) .protected else .directly,
            .times = if (random.uintLessThan(u8, 5) == 0) Draw.pick(u16, &.{ 2, 2, 2, 3, 3, 5, 9, 40 }, random) else 1,
        });
    };
    return steps.items;
}

/// A few of `kinds`, or many.
fn some(draw: Draw, kinds: []const Kind) ![]const Kind {
    const chosen = try draw.arena.alloc(Kind, Draw.pick(usize, &.{ 3, 5, 8, 12, 30 }, draw.random));
    for (chosen) |*kind| kind.* = Draw.pick(Kind, kinds, draw.random);
    return chosen;
}

fn call(draw: Draw, kind: Kind) !program.Call {
    switch (kind) {
        inline else => |tag| return @unionInit(program.Call, @tagName(tag), try draw.arguments(@FieldType(program.Call, @tagName(tag)))),
    }
}

test "every kind of call is generated, and no path can leave the scratch folder" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var seen: std.EnumSet(Kind) = .{};
    for (0..1000) |seed| for ((try generate(arena.allocator(), seed, true)).steps) |step| {
        seen.insert(step.call);
        switch (step.call) {
            inline else => |arguments| inline for (comptime std.meta.fieldNames(@TypeOf(arguments))) |name| {
                const value = @field(arguments, name);
                if (@TypeOf(value) == []const u8) try std.testing.expect(@import("program/paths.zig").isConfined(value));
            },
        }
    };
    @setEvalBranchQuota(10_000);
    for (std.enums.values(Kind)) |kind| try std.testing.expectEqual(kind, if (seen.contains(kind)) kind else null);
}
