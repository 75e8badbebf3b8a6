//! The parameters that `file-read` and `file-write` share, and what they need.

const std = @import("std");
const iobench = @import("iobench");
const page = iobench.Trial.stamp_stride;

/// The defaults are those of the published experiment.
pub const Params = struct {
    size: u64 = 1 << 30,
    block: u32 = 512 << 10,
    depth: u16 = 64,
    pattern: enum { sequential, random } = .sequential,
    cache: enum { direct, warm, cold } = .direct,
    // For `direct` and fio. `std.Io` has no way to ask for any of them.
    iopoll: Wish = .auto,
    sqpoll: Wish = .auto,
    fixedbufs: Wish = .auto,
    /// The published job has `registerfiles=0`, which fio overrules under `sqthread_poll`.
    fixedfiles: Wish = .auto,

    const Wish = enum { auto, on, off };
};

pub const Direction = enum { read, write };

pub const params: []const iobench.Scenario.Param = &.{
    .{ .name = "size", .description = "the file's size", .bytes = true, .min = page, .max = 1 << 44 },
    .{ .name = "block", .description = "the size of a transfer", .bytes = true, .min = page, .max = 1 << 30 },
    .{ .name = "depth", .description = "transfers in flight", .max = 4096 },
    .{ .name = "pattern", .description = "the order of the blocks" },
    .{ .name = "cache", .description = "O_DIRECT, or through a full or an empty page cache" },
    .{ .name = "iopoll", .description = "polled completions (fio's hipri)", .engine_only = true },
    .{ .name = "sqpoll", .description = "a kernel thread that submits (fio's sqthread_poll)", .engine_only = true },
    .{ .name = "fixedbufs", .description = "registered buffers", .engine_only = true },
    .{ .name = "fixedfiles", .description = "a registered file (fio's registerfiles)", .engine_only = true },
};

pub const shown: []const []const u8 = &.{ "ops_per_s", "cpu_ns_per_gb", "latency_p50_ns", "latency_p99_ns", "peak_threads" };

pub fn needs(given: Params, direction: Direction) iobench.Scenario.Needs {
    if (given.block % page != 0) return .{ .refusal = "block must be a multiple of 4K" };
    if (given.size % given.block != 0) return .{ .refusal = "size must be a multiple of block" };
    if (given.iopoll == .on and given.cache != .direct) return .{ .refusal = "iopoll=on needs cache=direct" };
    const blocks = given.size / given.block;
    const cached_bytes = if (given.cache == .direct) 0 else given.size;
    // A gigabyte a second, and 50,000 transfers a second. What is written is also read back.
    const pass_ns = if (given.cache == .warm) given.size / 4 else given.size + blocks * 20 * std.time.ns_per_us;
    return .{
        .time_ns = if (direction == .write) pass_ns + 2 * given.size else pass_ns,
        .memory_bytes = @as(u64, given.block) * given.depth + blocks * @sizeOf(u64) + cached_bytes,
        .file = .{
            .size_bytes = given.size,
            .direct = given.cache == .direct,
            .cold = given.cache == .cold,
            .writable = direction == .write,
        },
    };
}
