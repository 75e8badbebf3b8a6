//! What the process has done so far, for `iobench profile`. Only a build for profiling counts, so
//! that a timed worker pays nothing for it.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Alignment = std.mem.Alignment;
const Counts = @This();

allocations: u64,
page_faults: u64,
/// Only those in which a thread went to sleep. The others depend on the machine's load.
context_switches: u64,

pub fn take() Counts {
    const usage = std.posix.getrusage(std.posix.rusage.SELF);
    return .{
        .allocations = allocated.load(.monotonic),
        .page_faults = @intCast(usage.minflt + usage.majflt),
        .context_switches = @intCast(usage.nvcsw),
    };
}

pub fn since(now: Counts, before: Counts) Counts {
    return .{
        .allocations = now.allocations - before.allocations,
        .page_faults = now.page_faults - before.page_faults,
        .context_switches = now.context_switches - before.context_switches,
    };
}

// Only a count, which orders nothing else, so `.monotonic` is enough.
var allocated: std.atomic.Value(u64) = .init(0);

/// `backing`, with its allocations counted.
pub fn counting(comptime backing: Allocator) Allocator {
    const counter = struct {
        fn alloc(context: *anyopaque, len: usize, alignment: Alignment, return_address: usize) ?[*]u8 {
            _ = allocated.fetchAdd(1, .monotonic);
            return backing.vtable.alloc(context, len, alignment, return_address);
        }
    };
    return .{ .ptr = backing.ptr, .vtable = &.{
        .alloc = counter.alloc,
        .resize = backing.vtable.resize,
        .remap = backing.vtable.remap,
        .free = backing.vtable.free,
    } };
}
