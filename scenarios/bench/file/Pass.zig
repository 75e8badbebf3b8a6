//! One pass over the file: the order of its blocks, and the time that each took.

const std = @import("std");
const Trial = @import("iobench").Trial;
const parameters = @import("parameters.zig");
const Params = parameters.Params;
const Pass = @This();

trial: *Trial,
params: Params,
/// How long each turn's transfer took. One task writes each.
times_ns: []u64,
/// Differs from sample to sample.
salt: u64,
/// Set for a second pass, which is not timed and looks at every byte.
is_check: bool = false,

pub fn init(trial: *Trial, params: Params) !Pass {
    if (trial.file == null) return error.NoFileGiven;
    const times_ns = try trial.gpa.alloc(u64, params.size / params.block);
    @memset(times_ns, unfinished);
    return .{ .trial = trial, .params = params, .times_ns = times_ns, .salt = Trial.now() };
}

const unfinished = std.math.maxInt(u64);

pub fn deinit(pass: *Pass) void {
    pass.trial.gpa.free(pass.times_ns);
}

pub fn blocks(pass: *const Pass) u64 {
    return pass.times_ns.len;
}

pub fn offsetOf(pass: *const Pass, turn: u64) u64 {
    return pass.params.block * if (pass.params.pattern == .random) shuffled(turn, pass.blocks()) else turn;
}

/// Times `@call(.auto, transferAll, args)`, and returns how many blocks it moved.
pub fn measure(pass: *Pass, direction: parameters.Direction, comptime transferAll: anytype, args: anytype) !u64 {
    pass.trial.start();
    try @call(.auto, transferAll, args);
    try pass.finish();

    // The harness checks what was written.
    pass.is_check = true;
    if (direction == .read and pass.trial.thorough) try @call(.auto, transferAll, args);
    return pass.blocks();
}

/// Ends the timing, and reports the pass.
fn finish(pass: *Pass) !void {
    const trial = pass.trial;
    trial.stop();
    try trial.check();
    std.mem.sortUnstable(u64, pass.times_ns, {}, std.sort.asc(u64));
    if (pass.percentile(1000) == unfinished) return trial.wrong("some blocks were left out", .{});
    trial.metric("bytes", pass.params.size);
    trial.metric("latency_p50_ns", pass.percentile(500));
    trial.metric("latency_p99_ns", pass.percentile(990));
    trial.metric("latency_p999_ns", pass.percentile(999));
}

/// By nearest rank, as in fio.
fn percentile(pass: *const Pass, per_mille: u64) u64 {
    return pass.times_ns[(pass.blocks() * per_mille + 999) / 1000 - 1];
}

/// A permutation of `0..count` that needs no table: each step below is a bijection on numbers
/// of `bits` bits, and repeating them until the value is in range keeps that so.
fn shuffled(index: u64, count: u64) u64 {
    const bits: u6 = @intCast(std.math.log2_int_ceil(u64, count));
    const mask = (@as(u64, 1) << bits) - 1;
    var value = index;
    while (true) {
        for (0..3) |_| {
            value = (value *% 0x9e3779b97f4a7c15 +% 1) & mask;
            value ^= value >> (bits / 2 + 1);
        }
        if (value < count) return value;
    }
}

test "the random pattern reads every block once, and not in order" {
    for (1..300) |count| {
        var seen: [300]bool = @splat(false);
        var in_order: usize = 0;
        for (0..count) |turn| {
            const block = shuffled(turn, count);
            try std.testing.expect(block < count and !seen[block]);
            seen[block] = true;
            if (turn > 0 and block == shuffled(turn - 1, count) + 1) in_order += 1;
        }
        try std.testing.expect(in_order <= 4 + count / 10);
    }
}
