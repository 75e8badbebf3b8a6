//! A fixed number of page-aligned buffers in one mapping. A buffer's index also names the transfer
//! that uses it, so there is never a transfer without room for its record.

const std = @import("std");
const assert = std.debug.assert;
const linux = std.os.linux;
const Pool = @This();

memory: []align(std.heap.page_size_min) u8,
/// The size of each buffer.
stride: u32,
/// A region has two to this power of buffers. The last may have fewer.
region_shift: u5,
/// A stack, so that the buffer used next is the one most likely to be in the CPU's cache.
free: std.ArrayList(u16),
/// Kept to catch a buffer that is given back twice.
is_lent: []bool,

/// The caller's until it goes to `release` or to a write.
pub const Buffer = struct {
    /// Before a write it may be shortened, but its start must stay.
    bytes: []u8,
    index: u16,
};

/// No file system has larger blocks.
const scratch_bytes = 64 << 10;

/// Neighbouring buffers are registered together, as a region: the kernel then has one record to
/// keep in the CPU's cache for all of them. It treats a region's huge pages as such only if it has
/// no other kind, so a region is no larger than one of those, unless a buffer is.
const region_bytes_max = 2 << 20;

pub fn init(gpa: std.mem.Allocator, count: u16, buffer_bytes: u32, huge_pages: bool) error{OutOfMemory}!Pool {
    const stride = std.mem.alignForward(u32, buffer_bytes, @intCast(std.heap.pageSize()));
    var free: std.ArrayList(u16) = try .initCapacity(gpa, count);
    errdefer free.deinit(gpa);
    for (0..count) |i| free.appendAssumeCapacity(@intCast(count - 1 - i));
    const is_lent = try gpa.alloc(bool, count);
    errdefer gpa.free(is_lent);
    @memset(is_lent, false);

    const len = @as(usize, stride) * count + scratch_bytes;
    const address = linux.mmap(null, len, .{ .READ = true, .WRITE = true }, .{ .TYPE = .PRIVATE, .ANONYMOUS = true }, -1, 0);
    if (linux.errno(address) != .SUCCESS) return error.OutOfMemory;
    const start: [*]align(std.heap.page_size_min) u8 = @ptrFromInt(address);
    // After a fork, copy-on-write could part the process from pages that a device is writing to.
    _ = linux.madvise(start, len, linux.MADV.DONTFORK);
    if (huge_pages) _ = linux.madvise(start, len, linux.MADV.HUGEPAGE); // Advice, which may be ignored.
    const region_shift = std.math.log2_int(u32, @max(1, region_bytes_max / stride));
    return .{ .memory = start[0..len], .stride = stride, .region_shift = region_shift, .free = free, .is_lent = is_lent };
}

/// No transfer may be in flight.
pub fn deinit(pool: *Pool, gpa: std.mem.Allocator) void {
    _ = linux.munmap(pool.memory.ptr, pool.memory.len);
    pool.free.deinit(gpa);
    gpa.free(pool.is_lent);
}

pub fn capacity(pool: *const Pool) usize {
    return pool.is_lent.len;
}

pub fn bytesOf(pool: *const Pool, index: usize) []u8 {
    return pool.memory[index * pool.stride ..][0..pool.stride];
}

pub fn regionOf(pool: *const Pool, index: usize) u16 {
    return @intCast(index >> pool.region_shift);
}

pub fn regionCount(pool: *const Pool) usize {
    return pool.regionOf(pool.capacity() - 1) + 1;
}

pub fn region(pool: *const Pool, number: usize) []u8 {
    const first = number << pool.region_shift;
    const end = @min(pool.capacity(), (number + 1) << pool.region_shift);
    return pool.memory[first * pool.stride .. end * pool.stride];
}

/// Memory after the last buffer, for reads whose data nobody wants.
pub fn scratch(pool: *const Pool) []u8 {
    return pool.memory[pool.memory.len - scratch_bytes ..];
}

pub fn take(pool: *Pool) error{PoolEmpty}!u16 {
    return pool.free.pop() orelse error.PoolEmpty;
}

pub fn put(pool: *Pool, index: u16) void {
    assert(!pool.is_lent[index]);
    pool.free.appendAssumeCapacity(index);
}

/// Hands part of a buffer that was taken to the engine's caller.
pub fn lend(pool: *Pool, index: u16, start: usize, len: usize) Buffer {
    assert(!pool.is_lent[index]);
    pool.is_lent[index] = true;
    return .{ .bytes = pool.bytesOf(index)[start..][0..len], .index = index };
}

/// The inverse of `lend`.
pub fn reclaim(pool: *Pool, buffer: Buffer) u16 {
    assert(pool.is_lent[buffer.index]);
    pool.is_lent[buffer.index] = false;
    return buffer.index;
}
