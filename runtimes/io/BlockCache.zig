//! One thread's spare memory for closures, so that most spawns do not call the allocator.

const std = @import("std");
const BlockCache = @This();

/// Of each block.
size: usize,
first: ?*Block = null,
count: usize = 0,

const Block = struct { next: ?*Block };

pub const alignment: std.mem.Alignment = .@"16";

/// About half a megabyte a thread.
const count_max = 2048;

pub fn deinit(cache: *BlockCache, gpa: std.mem.Allocator) void {
    while (cache.take()) |memory| gpa.rawFree(memory[0..cache.size], alignment, @returnAddress());
}

pub fn take(cache: *BlockCache) ?[*]u8 {
    std.debug.assert((cache.first == null) == (cache.count == 0));
    const block = cache.first orelse return null;
    cache.first = block.next;
    cache.count -= 1;
    return @ptrCast(block);
}

/// Returns false if there is no room.
pub fn keep(cache: *BlockCache, memory: [*]u8) bool {
    if (cache.count == count_max) return false;
    const block: *Block = @ptrCast(@alignCast(memory));
    std.debug.assert(block != cache.first); // A closure is destroyed once.
    block.next = cache.first;
    cache.first = block;
    cache.count += 1;
    return true;
}
