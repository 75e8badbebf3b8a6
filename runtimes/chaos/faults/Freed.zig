//! The memory that was freed last. The testing allocator leaves its bytes as they are, so a later use seldom crashes.

const Evidence = @import("Evidence.zig");
const Link = @import("../sanitizer/interface.zig").Link;
const Task = @import("../Task.zig");
const Watch = @import("Watch.zig");
const Freed = @This();

blocks: [128]Block = @splat(.{}),
next: usize = 0,

/// Only the start of a larger block is watched.
const len_max = 4096;

const Block = struct {
    address: usize = 0,
    len: usize = 0,
    made: Evidence.Spot = undefined,
    released: Evidence.Spot = undefined,

    fn mark(block: Block, link: *Link, change: i8) void {
        var address = block.address - block.address % Link.granule;
        while (address < block.address + block.len) : (address += Link.granule)
            link.suspicionOf(address).* +%= @bitCast(change);
    }
};

pub fn add(freed: *Freed, link: *Link, memory: []const u8, made: Evidence.Spot, released: Evidence.Spot) void {
    const block = &freed.blocks[freed.next % freed.blocks.len];
    freed.next += 1;
    block.mark(link, -1);
    const len = @min(memory.len, len_max);
    block.* = .{ .address = @intFromPtr(memory.ptr), .len = len, .made = made, .released = released };
    block.mark(link, 1);
}

/// The memory has a new owner.
pub fn remove(freed: *Freed, link: *Link, memory: []const u8) void {
    const address = @intFromPtr(memory.ptr);
    for (freed.blocks[0..@min(freed.next, freed.blocks.len)]) |*block| {
        if (block.address >= address + memory.len or address >= block.address + block.len) continue;
        block.mark(link, -1);
        block.* = .{};
    }
}

/// The task is about to touch `address`.
pub fn check(freed: *const Freed, watch: *Watch, task: *const Task, address: usize) void {
    for (&freed.blocks) |*block| if (address -% block.address < block.len) {
        const again = watch.spotOf(task);
        const misuse: Evidence.Misuse =
            .{ .resource = .memory, .made = block.made, .released = block.released, .again = again };
        return watch.report(.{ .used_after_free = misuse });
    };
}
