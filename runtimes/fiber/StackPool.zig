//! Large, lazily touched stacks with a guard below each. Thread-safe.
//!
//! Stacks are cut from slabs of 64, one mapping a slab. From Linux 6.13 a guard is a mark in
//! the page table, so the number of stacks is not bounded by `vm.max_map_count`.
//!
//! An optimised build has no stack probes, so a large frame can step over a narrow guard. Each
//! stack therefore has a *gap* below it that belongs to nobody. The more slabs there are, the
//! cheaper their gaps must be: see `map`.

const std = @import("std");
const linux = std.os.linux;
const assert = std.debug.assert;
const ThreadLock = @import("ThreadLock.zig");
const StackPool = @This();

gpa: std.mem.Allocator,
guard: Guard,
/// QEMU before 8.0 spends 6 MiB of memory on each GiB of address space, which rules out wide gaps.
is_emulated: bool,
/// Usable bytes of each stack.
size: usize,
lock: ThreadLock = .{},
/// The slabs that have a free stack, the most recently used first.
open: std.DoublyLinkedList = .{},
/// The slabs with memory that `trim` may give back, in the order it will visit them.
untidy: std.DoublyLinkedList = .{},
/// Where the present pass of `trim` ends.
pass_end: ?*std.DoublyLinkedList.Node = null,
slab_count: usize = 0,

pub const Guard = enum {
    /// `MADV_GUARD_INSTALL`, which costs no mapping. Needs Linux 6.13.
    marker,
    /// `mprotect`, which costs two mappings a stack: about 32,000 stacks under the default
    /// `vm.max_map_count`.
    mapping,
    /// An overflow runs into the next stack unnoticed.
    none,
};

pub const Options = struct {
    /// Usable bytes of each stack. Only the pages that are touched take memory. The default is
    /// that of `std.Io.Threaded`'s threads.
    size: usize = std.Thread.SpawnConfig.default_stack_size,
    /// Null picks `marker` where the kernel has it, and `mapping` elsewhere.
    guard: ?Guard = null,
};

pub const Stack = struct {
    slab: *Slab,
    index: u6,

    pub fn memory(stack: Stack) []align(std.heap.page_size_min) u8 {
        return @alignCast(stack.slab.slot(stack.index)[stack.slab.layout.gap..]);
    }

    pub fn guards(stack: Stack, address: usize) bool {
        return address -% @intFromPtr(stack.slab.slot(stack.index).ptr) < stack.slab.layout.gap;
    }

    /// Whether `protect` takes mappings, which run out long before memory does.
    pub fn needsMappings(stack: Stack) bool {
        return stack.slab.layout.guard == .mapping;
    }

    /// Makes the stack usable and guarded, unless it has been since an earlier use.
    pub fn protect(stack: Stack) error{OutOfMemory}!void {
        const slab = stack.slab;
        // Monotonic: only a stack's holder looks at its bit.
        if (slab.guarded.load(.monotonic) & stack.bit() != 0) return;
        const gap = slab.slot(stack.index).ptr;
        const is_done = switch (slab.layout.guard) {
            .none => true,
            .mapping => linux.mprotect(stack.memory().ptr, stack.memory().len, read_write) == 0,
            // Locked memory refuses markers, so a refusal falls through to the older way.
            .marker => linux.madvise(gap, narrowGap(), madv_guard_install) == 0 or
                linux.mprotect(gap, slab.layout.gap, .{}) == 0,
        };
        if (!is_done) return error.OutOfMemory;
        _ = slab.guarded.fetchOr(stack.bit(), .monotonic);
    }

    pub fn bit(stack: Stack) u64 {
        return @as(u64, 1) << stack.index;
    }
};

/// Stacks of one slab, which change hands together. They may still lack their guards.
pub const Run = struct {
    slab: *Slab = undefined,
    mask: u64 = 0,

    pub fn pop(run: *Run) ?Stack {
        if (run.mask == 0) return null;
        defer run.mask &= run.mask - 1;
        return .{ .slab = run.slab, .index = @intCast(@ctz(run.mask)) };
    }
};

/// A `mapping` guard is the whole gap. A `marker` is only its far end, where it shares a page
/// table with the top of the next stack.
const Layout = struct { guard: Guard, gap: usize };

/// Each mask has a bit for each stack.
const Slab = struct {
    pool: *StackPool,
    layout: Layout,
    base: [*]u8,
    open_node: std.DoublyLinkedList.Node = .{},
    untidy_node: std.DoublyLinkedList.Node = .{},
    is_untidy: bool = false,
    free: u64 = 0,
    guarded: std.atomic.Value(u64) = .init(0),
    /// May hold resident pages.
    dirty: u64 = 0,
    /// Used since `trim` last came by.
    recent: u64 = 0,

    const len = 64;
    const all = std.math.maxInt(u64);

    fn slot(slab: *const Slab, index: usize) []u8 {
        return slab.base[index * slab.stride() ..][0..slab.stride()];
    }

    fn stride(slab: *const Slab) usize {
        return slab.layout.gap + slab.pool.size;
    }
};

pub const size_min = 16 * 1024;
pub const size_max = 1024 * 1024 * 1024;
/// Costs each stack a quarter of a page of page tables.
const wide_gap = 256 * 1024 * 1024;
const wide_slabs_max = 64;
/// To make a whole gap a guard takes some microseconds, and two mappings.
const sealed_slabs_max = 2;
/// A stack of this size has a page table to itself, so a gap beside it is free.
const sparse_size_min = 2 * 1024 * 1024;
/// Keeps one call of `trim` to a millisecond or two.
const slabs_per_trim = 8;
const madv_guard_install = 102;
const read_write: linux.PROT = .{ .READ = true, .WRITE = true };

/// An odd number of pages, or the tops of the stacks would compete for a few places in the TLB.
fn narrowGap() usize {
    return std.mem.alignForward(usize, 64 * 1024, 2 * std.heap.pageSize()) + std.heap.pageSize();
}

/// Sizes outside `size_min` and `size_max` are clamped. The pool must not move once used.
pub fn init(gpa: std.mem.Allocator, options: Options) StackPool {
    const marker = tryMarker();
    return .{
        .gpa = gpa,
        .guard = options.guard orelse if (marker == .works) .marker else .mapping,
        .is_emulated = marker == .ignored,
        .size = std.mem.alignForward(usize, std.math.clamp(options.size, size_min, size_max), std.heap.pageSize()),
    };
}

/// Every stack must have been released.
pub fn deinit(pool: *StackPool) void {
    while (pool.open.first) |node| {
        const slab: *Slab = @fieldParentPtr("open_node", node);
        pool.forget(slab);
        unmap(slab);
    }
    assert(pool.slab_count == 0);
    pool.* = undefined;
}

/// One stack, with its guard.
pub fn acquire(pool: *StackPool) error{OutOfMemory}!Stack {
    var run = try pool.acquireRun();
    defer pool.releaseUnused(run);
    var rest = run;
    const stack = rest.pop().?;
    try stack.protect();
    run = rest;
    return stack;
}

/// At least one stack.
pub fn acquireRun(pool: *StackPool) error{OutOfMemory}!Run {
    pool.lock.acquire();
    if (pool.open.popFirst()) |node| {
        defer pool.lock.release();
        const slab: *Slab = @fieldParentPtr("open_node", node);
        assert(slab.free != 0); // Only such slabs are open.
        defer slab.free = 0;
        return .{ .slab = slab, .mask = slab.free };
    }
    const older_count = pool.slab_count;
    pool.lock.release();
    return .{ .slab = try pool.map(older_count), .mask = Slab.all };
}

pub fn release(pool: *StackPool, stack: Stack) void {
    pool.takeBack(stack.slab, stack.bit(), stack.bit());
}

pub fn releaseUnused(pool: *StackPool, run: Run) void {
    if (run.mask != 0) pool.takeBack(run.slab, run.mask, 0);
}

fn takeBack(pool: *StackPool, slab: *Slab, mask: u64, used: u64) void {
    assert(slab.pool == pool);
    pool.lock.acquire();
    defer pool.lock.release();
    pool.addFree(slab, mask);
    slab.dirty |= used;
    slab.recent |= used;
    if (!slab.is_untidy) pool.untidy.append(&slab.untidy_node);
    slab.is_untidy = true;
}

fn addFree(pool: *StackPool, slab: *Slab, mask: u64) void {
    assert(pool.lock.isHeld());
    assert(mask != 0 and slab.free & mask == 0);
    if (slab.free == 0) pool.open.prepend(&slab.open_node);
    slab.free |= mask;
}

pub const TrimProgress = enum {
    /// No free stack holds memory.
    done,
    /// The pass is not over. Call again soon.
    interrupted,
    /// Some free stacks were in use since the pass before. Call again after a pause.
    spared_some,
};

/// Gives the memory of free stacks back to the kernel, once they have been free for a whole pass.
pub fn trim(pool: *StackPool) TrimProgress {
    pool.lock.acquire();
    defer pool.lock.release();
    for (0..slabs_per_trim) |_| {
        if (pool.pass_end == null) pool.pass_end = pool.untidy.last orelse return .done;
        const node = pool.untidy.popFirst().?;
        const ends_pass = node == pool.pass_end;
        if (ends_pass) pool.pass_end = null;
        pool.tidy(@fieldParentPtr("untidy_node", node));
        if (ends_pass) return if (pool.untidy.first == null) .done else .spared_some;
    }
    return .interrupted;
}

/// It gives the lock up for the system calls. Nobody can get those stacks meanwhile.
fn tidy(pool: *StackPool, slab: *Slab) void {
    assert(pool.lock.isHeld());
    assert(slab.is_untidy);
    if (slab.free == Slab.all and slab.recent == 0) {
        pool.forget(slab);
        pool.lock.release();
        defer pool.lock.acquire();
        return unmap(slab);
    }
    const stale = slab.free & slab.dirty & ~slab.recent;
    slab.is_untidy = slab.recent != 0;
    slab.recent = 0;
    if (slab.is_untidy) pool.untidy.append(&slab.untidy_node);
    if (stale == 0) return;
    slab.dirty &= ~stale;
    slab.free &= ~stale;
    if (slab.free == 0) pool.open.remove(&slab.open_node);
    pool.lock.release();
    discard(slab, stale);
    pool.lock.acquire();
    pool.addFree(slab, stale);
    // The rest may have come back meanwhile, and another thread have found nothing to do.
    if (slab.free != Slab.all or slab.is_untidy) return;
    pool.untidy.append(&slab.untidy_node);
    slab.is_untidy = true;
}

/// One call for each run of neighbours. Guards of either kind survive it.
fn discard(slab: *const Slab, mask: u64) void {
    var rest = mask;
    while (rest != 0) {
        const first: u6 = @intCast(@ctz(rest));
        const count = @ctz(~(rest >> first));
        _ = linux.madvise(slab.slot(first).ptr, count * slab.stride(), linux.MADV.DONTNEED);
        rest &= rest +% (@as(u64, 1) << first);
    }
}

/// With the widest gaps that the kernel grants. All its stacks are the caller's.
fn map(pool: *StackPool, older_count: usize) error{OutOfMemory}!*Slab {
    const slab = try pool.gpa.create(Slab);
    errdefer pool.gpa.destroy(slab);
    const has_gaps = !isCramped() and pool.guard != .none;
    // Stacks that were made small are meant to be many, and to share page tables.
    const is_sparse = has_gaps and pool.size >= sparse_size_min;
    const widest = (if (pool.is_emulated) 2 * pool.size else wide_gap) + narrowGap();
    const choices = [_]struct { Layout, bool }{
        .{ .{ .guard = .mapping, .gap = widest }, has_gaps and older_count < sealed_slabs_max },
        .{ .{ .guard = pool.guard, .gap = widest }, is_sparse and older_count < wide_slabs_max },
        .{ .{ .guard = pool.guard, .gap = 2 * pool.size + narrowGap() }, is_sparse },
        .{ .{ .guard = pool.guard, .gap = narrowGap() }, true },
    };
    for (choices) |choice| {
        const layout, const is_wanted = choice;
        if (!is_wanted) continue;
        const size = Slab.len * (layout.gap + pool.size);
        const base = reserve(size, if (layout.guard == .mapping) .{} else read_write) catch continue;
        slab.* = .{ .pool = pool, .layout = layout, .base = base };
        // A huge page would make each stack cost 2 MiB at its first touch.
        _ = linux.madvise(slab.base, size, linux.MADV.NOHUGEPAGE);
        pool.lock.acquire();
        defer pool.lock.release();
        pool.slab_count += 1;
        return slab;
    }
    return error.OutOfMemory;
}

/// Where address space is limited, wide gaps would take it from the program.
fn isCramped() bool {
    return (std.posix.getrlimit(.AS) catch return true).cur != linux.RLIM.INFINITY;
}

/// Under the lock, unless the pool is ending.
fn forget(pool: *StackPool, slab: *Slab) void {
    assert(slab.free == Slab.all);
    pool.open.remove(&slab.open_node);
    pool.slab_count -= 1;
}

fn unmap(slab: *Slab) void {
    _ = linux.munmap(slab.base, Slab.len * slab.stride());
    slab.pool.gpa.destroy(slab);
}

fn reserve(size: usize, protection: linux.PROT) error{OutOfMemory}![*]u8 {
    const flags: linux.MAP = .{ .TYPE = .PRIVATE, .ANONYMOUS = true, .NORESERVE = true, .STACK = true };
    const address = linux.mmap(null, size, protection, flags, -1, 0);
    return if (linux.errno(address) == .SUCCESS) @ptrFromInt(address) else error.OutOfMemory;
}

/// An old kernel refuses a marker. An emulator accepts the advice, and then ignores it.
fn tryMarker() enum { works, refused, ignored } {
    const page_size = std.heap.pageSize();
    const page = reserve(page_size, read_write) catch return .refused;
    defer _ = linux.munmap(page, page_size);
    if (linux.madvise(page, page_size, madv_guard_install) != 0) return .refused;
    return if (readable(page)) .ignored else .works;
}

/// Has the kernel do the reading, which gives an error where we would get a signal.
fn readable(address: [*]const u8) bool {
    return linux.errno(linux.access(@ptrCast(address), linux.F_OK)) != .FAULT;
}

fn resident(stack: Stack) bool {
    var page: [1]u8 = undefined;
    assert(linux.mincore(stack.memory().ptr, 1, &page) == 0);
    return page[0] & 1 != 0;
}

fn trimOnePass(pool: *StackPool) TrimProgress {
    while (true) switch (pool.trim()) {
        .interrupted => {},
        else => |progress| return progress,
    };
}

test "each kind of guard lies just below its stack, also after a trim" {
    for ([_]?Guard{ null, null, .mapping }, [_]usize{ 0, sealed_slabs_max, sealed_slabs_max }) |guard, older_count| {
        var pool: StackPool = .init(std.testing.allocator, .{ .size = size_min, .guard = guard });
        defer pool.deinit();
        pool.slab_count += older_count;
        defer pool.slab_count -= older_count;
        const neighbour = try pool.acquire();
        defer pool.release(neighbour);
        for (0..2) |_| {
            const stack = try pool.acquire();
            const memory = stack.memory();
            try std.testing.expect(memory.len >= size_min);
            try std.testing.expect(readable(memory.ptr));
            try std.testing.expect(!readable(memory.ptr - 1));
            try std.testing.expect(stack.guards(@intFromPtr(memory.ptr - 1)));
            try std.testing.expect(!stack.guards(@intFromPtr(memory.ptr)));
            pool.release(stack);
            while (pool.trim() != .done) {}
        }
    }
}

test "below a stack of the default size lies a gap that is nobody's, with a guard at its end" {
    var pool: StackPool = .init(std.testing.allocator, .{});
    defer pool.deinit();
    if (isCramped() or pool.is_emulated) return error.SkipZigTest;
    var runs: [wide_slabs_max + 1]Run = undefined;
    for (&runs) |*run| run.* = try pool.acquireRun();
    defer for (runs) |run| pool.releaseUnused(run);
    const gaps_min = [_]usize{ wide_gap, wide_gap, 2 * pool.size };
    for ([_]usize{ 0, sealed_slabs_max, wide_slabs_max }, gaps_min) |index, gap_min| {
        const lower: Stack = .{ .slab = runs[index].slab, .index = 0 };
        const upper: Stack = .{ .slab = runs[index].slab, .index = 1 };
        for ([_]Stack{ lower, upper }) |stack| try stack.protect();
        const gap = lower.memory().ptr + pool.size;
        try std.testing.expect(@intFromPtr(upper.memory().ptr) - @intFromPtr(gap) > gap_min);
        try std.testing.expect(!readable(gap) and upper.guards(@intFromPtr(gap)));
    }
}

test "under an emulator a gap is twice a stack, and no wider" {
    var pool: StackPool = .init(std.testing.allocator, .{});
    defer pool.deinit();
    if (isCramped()) return error.SkipZigTest;
    pool.is_emulated = true;
    const stack = try pool.acquire();
    defer pool.release(stack);
    try std.testing.expectEqual(2 * pool.size + narrowGap(), stack.slab.layout.gap);
}

test "the second pass of a trim discards the free stacks and no others" {
    var pool: StackPool = .init(std.testing.allocator, .{ .size = size_min });
    defer pool.deinit();
    var prng: std.Random.DefaultPrng = .init(std.testing.random_seed);
    var stacks: [200]Stack = undefined;
    var kept: [stacks.len]bool = undefined;
    for (&stacks) |*stack| {
        stack.* = try pool.acquire();
        stack.memory()[0] = 1;
    }
    for (stacks, &kept, 0..) |stack, *keep, i| {
        keep.* = i % Slab.len == 7 or prng.random().uintLessThan(u8, 4) == 0;
        if (!keep.*) pool.release(stack);
    }
    try std.testing.expectEqual(.spared_some, pool.trimOnePass());
    for (stacks) |stack| try std.testing.expect(resident(stack));
    try std.testing.expectEqual(.done, pool.trimOnePass());
    for (stacks, kept) |stack, keep| try std.testing.expectEqual(keep, resident(stack));
    for (stacks, kept) |stack, keep| if (keep) pool.release(stack);
}

test "a burst's slabs are unmapped, a few a call" {
    var pool: StackPool = .init(std.testing.allocator, .{ .size = size_min });
    defer pool.deinit();
    var stacks: [3 * slabs_per_trim * Slab.len]Stack = undefined;
    for (&stacks) |*stack| stack.* = try pool.acquire();
    for (stacks) |stack| pool.release(stack);
    try std.testing.expectEqual(.spared_some, pool.trimOnePass());
    try std.testing.expectEqual(.interrupted, pool.trim());
    try std.testing.expectEqual(2 * slabs_per_trim, pool.slab_count);
    try std.testing.expectEqual(.done, pool.trimOnePass());
    try std.testing.expectEqual(0, pool.slab_count);
}
