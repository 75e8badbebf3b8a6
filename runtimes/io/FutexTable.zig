//! Who waits on which address.
//!
//! The waiters of an address form a ring. A bucket points straight at one ring, which is mostly
//! all it has, and keeps any others in a tree. So a crowd on one address, or on many, does not
//! slow down its neighbours.

const std = @import("std");
const assert = std.debug.assert;
const ThreadLock = @import("fiber").ThreadLock;
const Task = @import("Task.zig");
const FutexTable = @This();

buckets: [256]Bucket = @splat(.{}),

const Tree = std.Treap(usize, std.math.order);

const Bucket = struct {
    lock: ThreadLock align(std.atomic.cache_line) = .{},
    front: ?*Waiter = null,
    others: Tree = .{},

    /// The longest waiter on the address.
    inline fn find(bucket: *Bucket, word: *const u32) ?*Waiter {
        if (bucket.front) |waiter| if (waiter.word == word) return waiter;
        return if (bucket.others.root == null) null else bucket.findOther(word);
    }

    noinline fn findOther(bucket: *Bucket, word: *const u32) ?*Waiter {
        return @fieldParentPtr("node", bucket.others.getEntryFor(@intFromPtr(word)).node orelse return null);
    }

    noinline fn setOther(bucket: *Bucket, word: *const u32, first: ?*Waiter) void {
        var entry = bucket.others.getEntryFor(@intFromPtr(word));
        entry.set(if (first) |waiter| &waiter.node else null);
    }

    inline fn unlink(bucket: *Bucket, waiter: *Waiter) void {
        if (std.debug.runtime_safety) assert(bucket.lock.isHeld());
        assert(waiter.place != .outside and waiter.next.previous == waiter);
        if (waiter.place == .first) {
            const heir = if (waiter.next == waiter) null else waiter.next;
            if (bucket.front == waiter) bucket.front = heir else bucket.setOther(waiter.word, heir);
            waiter.next.place = .first;
        }
        waiter.previous.next = waiter.next;
        waiter.next.previous = waiter.previous;
        waiter.place = .outside;
    }
};

/// Lives on the waiting task's stack.
pub const Waiter = struct {
    task: *Task,
    word: *const u32 = undefined,
    place: enum { outside, first, behind } = undefined,
    node: Tree.Node = undefined,
    next: *Waiter = undefined,
    previous: *Waiter = undefined,
};

/// Returns false, and adds nothing, if the word is not `expected`.
pub inline fn add(table: *FutexTable, word: *const u32, expected: u32, waiter: *Waiter) bool {
    const bucket = table.lockBucket(word);
    defer bucket.lock.release();
    // Monotonic: a waker stores before it takes this lock, so either we see the store or the
    // waker sees us.
    if (@atomicLoad(u32, word, .monotonic) != expected) return false;
    waiter.word = word;
    if (bucket.find(word)) |first| {
        assert(first.place == .first and first.word == word);
        waiter.place = .behind;
        waiter.next = first;
        waiter.previous = first.previous;
        first.previous.next = waiter;
        first.previous = waiter;
    } else {
        waiter.place = .first;
        waiter.next = waiter;
        waiter.previous = waiter;
        if (bucket.front == null) bucket.front = waiter else bucket.setOther(word, waiter);
    }
    return true;
}

/// Returns false if a waker took the waiter first, and so owes it a signal.
pub fn remove(table: *FutexTable, word: *const u32, waiter: *Waiter) bool {
    const bucket = table.lockBucket(word);
    defer bucket.lock.release();
    if (waiter.place == .outside) return false;
    bucket.unlink(waiter);
    return true;
}

/// Takes the longest waiters. Each is owed a signal.
pub inline fn take(table: *FutexTable, word: *const u32, count_max: u32) Taken {
    const bucket = table.lockBucket(word);
    defer bucket.lock.release();
    var taken: Taken = .{ .first = bucket.find(word) orelse return .{} };
    var waiter = taken.first;
    while (taken.count < count_max) {
        assert(waiter.place == .first and waiter.word == word);
        bucket.unlink(waiter);
        taken.count += 1;
        if (waiter.next == waiter) break;
        waiter = waiter.next;
    }
    return taken;
}

pub const Taken = struct {
    first: *Waiter = undefined,
    count: u32 = 0,

    /// Is done with the waiter before it returns its task, since the signal frees the waiter.
    pub fn pop(taken: *Taken) ?*Task {
        if (taken.count == 0) return null;
        const waiter = taken.first;
        assert(waiter.place == .outside);
        taken.* = .{ .first = waiter.next, .count = taken.count - 1 };
        return waiter.task;
    }
};

fn lockBucket(table: *FutexTable, word: *const u32) *Bucket {
    const bucket = &table.buckets[(@intFromPtr(word) *% 0x9e3779b97f4a7c15) >> 56];
    bucket.lock.acquire();
    return bucket;
}

test "waiters of each address leave in order, under random adds, removals and takes" {
    var prng: std.Random.DefaultPrng = .init(std.testing.random_seed);
    const random = prng.random();
    var table: FutexTable = .{};
    const words: [2048]u32 = @splat(0);
    var tasks: [300]Task = @splat(.{});
    var waiters: [tasks.len]Waiter = undefined;
    const Entry = struct { word: *const u32, since: usize };
    var model: [tasks.len]?Entry = @splat(null);
    for (0..10_000) |now| {
        const i = random.uintLessThan(usize, tasks.len);
        const word = if (model[i]) |entry| entry.word else {
            const word = &words[random.uintLessThan(usize, if (now % 2 == 0) 3 else words.len)];
            waiters[i] = .{ .task = &tasks[i] };
            try std.testing.expect(!table.add(word, 1, &waiters[i]));
            try std.testing.expect(table.add(word, 0, &waiters[i]));
            model[i] = .{ .word = word, .since = now };
            continue;
        };
        if (random.boolean()) {
            try std.testing.expect(table.remove(word, &waiters[i]));
            model[i] = null;
            continue;
        }
        var taken = table.take(word, 3);
        for (0..3) |_| {
            var oldest: ?usize = null;
            for (model, 0..) |slot, j| if (slot) |entry| {
                if (entry.word == word and (oldest == null or entry.since < model[oldest.?].?.since)) oldest = j;
            };
            try std.testing.expectEqual(if (oldest) |j| &tasks[j] else null, taken.pop());
            if (oldest) |j| {
                try std.testing.expect(!table.remove(word, &waiters[j]));
                model[j] = null;
            }
        }
    }
}
