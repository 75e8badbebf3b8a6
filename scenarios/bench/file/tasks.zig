//! Keeps `depth` transfers in flight through `std.Io`: a task and a buffer for each.

const builtin = @import("builtin");
const std = @import("std");
const Trial = @import("iobench").Trial;
const contents = @import("contents.zig");
const parameters = @import("parameters.zig");
const Pass = @import("Pass.zig");

/// Times a pass that calls `transfer(pass, buffer, offset)` once for each block.
pub fn run(trial: *Trial, params: parameters.Params, direction: parameters.Direction, comptime transfer: anytype) !u64 {
    var pass: Pass = try .init(trial, params);
    defer pass.deinit();
    // Aligned as `O_DIRECT` needs on common disks.
    const len = @as(usize, params.block) * params.depth;
    const buffers = try trial.gpa.alignedAlloc(u8, .fromByteUnits(Trial.stamp_stride), len);
    defer trial.gpa.free(buffers);
    // Like those of fio and `direct`: on huge pages, and resident before the clock starts.
    if (builtin.os.tag == .linux) _ = std.os.linux.madvise(buffers.ptr, len, std.os.linux.MADV.HUGEPAGE);
    @memset(buffers, 0);
    if (direction == .write) for (0..params.depth) |i| contents.fill(buffers[i * params.block ..][0..params.block]);
    return pass.measure(direction, transferAll, .{ &pass, buffers, transfer });
}

fn transferAll(pass: *Pass, buffers: []u8, comptime transfer: anytype) !void {
    const task = struct {
        fn work(shared: *Pass, turns: *std.atomic.Value(u64), buffer: []u8) void {
            while (true) {
                // Only a count, which orders nothing else, so `.monotonic` is enough.
                const turn = turns.fetchAdd(1, .monotonic);
                if (turn >= shared.blocks()) return;
                const offset = shared.offsetOf(turn);
                const start_ns = Trial.now();
                transfer(shared, buffer, offset) catch |err| return shared.trial.fail(err, "the transfer at {d}", .{offset});
                shared.times_ns[turn] = Trial.now() - start_ns;
            }
        }
    };
    const io = pass.trial.io;
    const block: usize = pass.params.block;
    var turns: std.atomic.Value(u64) = .init(0);
    var group: std.Io.Group = .init;
    defer group.cancel(io);
    for (0..pass.params.depth) |i| try group.concurrent(io, task.work, .{ pass, &turns, buffers[i * block ..][0..block] });
    try group.await(io);
}
