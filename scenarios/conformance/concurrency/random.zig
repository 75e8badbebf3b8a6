//! Randomness. Each check fails by chance less than once in 2^60 runs.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const contract = conformance.contract;
const filters = @import("../fixtures/filters.zig");
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;

pub const cases = forBoth("random/", "Io.random", plain) ++ forBoth("random/secure-", "Io.randomSecure", secure) ++ [_]Case{
    contract("random/secure-keeps-no-state-in-the-process", "Io.randomSecure", keepsNoState).onlyOnLinux(),
    contract("random/secure-has-no-fallback", "Io.randomSecure", noFallback).onlyOnLinux(),
    contract("random/falls-back-without-entropy", "Io.random", fallsBack).onlyOnLinux(),
    contract("random/does-not-cycle", "Io.random", doesNotCycle),
};

pub const programs = [_]conformance.Program{.{ .name = "print-random", .main = printRandom, .on_runtime = true }};

const Fill = *const fn (Io, []u8) anyerror!void;

fn forBoth(comptime name: []const u8, cites: []const u8, fill: Fill) [4]Case {
    return .{
        contract(name ++ "fills-exactly-the-buffer", cites, fillsExactly).with(.{fill}),
        contract(name ++ "fills-a-large-buffer-evenly", cites, fillsLarge).with(.{fill}),
        contract(name ++ "never-repeats-across-tasks", cites, neverRepeats).with(.{fill}),
        contract(name ++ "differs-between-processes", cites, differsBetweenProcesses).with(.{fill}),
    };
}

fn plain(io: Io, buffer: []u8) anyerror!void {
    io.random(buffer);
}

fn secure(io: Io, buffer: []u8) anyerror!void {
    try io.randomSecure(buffer);
}

fn fillsExactly(t: *Context, fill: Fill) !void {
    for ([_]usize{ 0, 1, 3, 7, 8, 9, 31, 63, 65, 255, 256, 257, 511, 513, 1025, 4099 }) |len| {
        const room = try t.arena.alloc(u8, len + 2);
        const ever_set = try t.arena.alloc(u8, len + 2);
        @memset(ever_set, 0);
        for (0..90) |_| {
            @memset(room, 0);
            try fill(t.io, room[1 .. len + 1]);
            for (ever_set, room) |*bits, byte| bits.* |= byte;
        }
        t.expect(ever_set[0] == 0 and ever_set[len + 1] == 0, "filling {d} bytes wrote outside them", .{len});
        for (ever_set[1 .. len + 1], 0..) |bits, i| t.expect(bits == 0xff, "byte {d} of {d} has bits that are never set", .{ i, len });
    }
}

fn expectDistinct(t: *Context, blocks: []u128) !void {
    var seen: std.AutoHashMapUnmanaged(u128, void) = .empty;
    for (blocks, 0..) |block, i| {
        t.expect(try seen.fetchPut(t.arena, block, {}) == null, "the 16 bytes at {d} came before", .{16 * i});
    }
}

fn fillsLarge(t: *Context, fill: Fill) !void {
    const blocks = try t.arena.alloc(u128, 20_000);
    @memset(blocks, 0);
    try fill(t.io, std.mem.sliceAsBytes(blocks));
    try expectDistinct(t, blocks);
    var counts: [256]u32 = @splat(0);
    for (std.mem.sliceAsBytes(blocks)) |byte| counts[byte] += 1;
    // 1,250 are expected of each, with a standard deviation of 35.
    for (counts, 0..) |count, byte| t.expect(count > 850 and count < 1650, "the byte {d} came {d} times in 320,000", .{ byte, count });
}

fn neverRepeats(t: *Context, fill: Fill) !void {
    const blocks = try t.arena.alloc(u128, 8 * 500);
    var next: Counter = .{};
    try tasks.together(t, 8, struct {
        fn task(io: Io, source: Fill, out: []u128, counter: *Counter) !void {
            for (0..500) |i| {
                try source(io, std.mem.asBytes(&out[counter.value.fetchAdd(1, .seq_cst)]));
                if (i % 100 == 0) try tasks.nap(io);
            }
        }
    }.task, .{ t.io, fill, blocks, &next });
    try expectDistinct(t, blocks);
}

fn printRandom(t: *Context, args: []const [:0]const u8) !u8 {
    var bytes: [16]u8 = @splat(0);
    try if (std.mem.eql(u8, args[0], "secure")) secure(t.io, &bytes) else plain(t.io, &bytes);
    try t.dir.writeFile(t.plain, .{ .sub_path = "drawn", .data = &bytes });
    return 0;
}

fn differsBetweenProcesses(t: *Context, fill: Fill) !void {
    var blocks: [3]u128 = undefined;
    for (&blocks) |*block| {
        var child = try std.process.spawn(t.plain, .{ .argv = t.command("print-random", &.{if (fill == secure) "secure" else "plain"}) });
        t.expectEqual("how the child ended", std.process.Child.Term{ .exited = 0 }, try child.wait(t.plain));
        _ = try t.dir.readFile(t.plain, "drawn", std.mem.asBytes(block));
    }
    try expectDistinct(t, &blocks);
}

/// The entropy sources are cut off after a first draw, which a stored generator would not notice.
fn keepsNoState(t: *Context) !void {
    var bytes: [16]u8 = undefined;
    try t.io.randomSecure(&bytes);
    try noFallback(t);
}

/// Makes `getrandom` fail with EIO in every thread of the case's process.
fn denyEntropy(t: *Context) !void {
    const rule: filters.Rule = .{ .call = .getrandom, .action = filters.failWith(.IO) };
    if (filters.install(&.{rule}, linux.SECCOMP.FILTER_FLAG.TSYNC) != 0)
        t.skip("no seccomp filter can be installed", .{});
}

/// Customary, since it takes `getrandom` to be the source.
fn noFallback(t: *Context) !void {
    try denyEntropy(t);
    var bytes: [16]u8 = undefined;
    t.expectError(error.EntropyUnavailable, t.io.randomSecure(&bytes));
}

fn fallsBack(t: *Context) !void {
    try denyEntropy(t);
    try fillsLarge(t, plain);
}

/// Past 2^16 blocks of 64 bytes.
fn doesNotCycle(t: *Context) !void {
    var blocks: [1024]u128 = undefined;
    t.io.random(std.mem.asBytes(&blocks));
    const early = blocks[100];
    for (1..260) |round| {
        t.io.random(std.mem.asBytes(&blocks));
        for (blocks) |block| if (block == early) t.fail("the bytes came round again after about {d} KiB", .{16 * round});
    }
}
