//! A callback at a time. The kernel never hears of a timer: the loop keeps them all in a heap
//! and sleeps no longer than until the first.

const std = @import("std");
const assert = std.debug.assert;
const clock = @import("clock.zig");
const Timer = @This();

/// On `clock.nowNs`. The callback never runs earlier.
deadline_ns: u64,
callback: *const fn (*Timer) void,

// The rest belongs to the loop.
child: ?*Timer = null,
sibling: ?*Timer = null,
/// The parent of a first child, and the sibling before any other.
before: ?*Timer = null,

/// A pairing heap: it needs no memory of its own, so starting a timer cannot fail, and it
/// inserts in constant time, which suits timeouts that seldom expire.
pub const Heap = struct {
    first: ?*Timer = null,

    pub fn insert(heap: *Heap, timer: *Timer) void {
        assert(!heap.contains(timer));
        timer.child = null;
        timer.sibling = null;
        timer.before = null;
        heap.first = if (heap.first) |first| meld(first, timer) else timer;
    }

    /// For a timer that was inserted here.
    pub fn contains(heap: *const Heap, timer: *const Timer) bool {
        return timer.before != null or heap.first == timer;
    }

    /// Runs the callbacks that are due, but at most a bounded number, so that a mass expiry delays
    /// neither I/O nor the first of the expired, and a timer that restarts itself in the past
    /// cannot hold the thread.
    pub fn expire(heap: *Heap) void {
        if (heap.first == null) return;
        const now_ns = clock.nowNs();
        for (0..256) |_| {
            const timer = heap.first orelse return;
            assert(timer.before == null and timer.sibling == null);
            if (timer.deadline_ns > now_ns) return;
            heap.remove(timer);
            timer.callback(timer);
        }
    }

    pub fn remove(heap: *Heap, timer: *Timer) void {
        const orphans = meldSiblings(timer.child);
        if (orphans) |root| assert(root.deadline_ns >= timer.deadline_ns);
        const before = timer.before orelse {
            assert(heap.first == timer);
            heap.first = orphans;
            return;
        };
        assert(before.child == timer or before.sibling == timer); // The timer is in this heap.
        if (before.child == timer) before.child = timer.sibling else before.sibling = timer.sibling;
        if (timer.sibling) |sibling| sibling.before = before;
        timer.before = null;
        if (orphans) |root| heap.first = meld(heap.first.?, root);
    }

    /// Joins two trees. The root that it returns has no parent and no sibling.
    fn meld(a: *Timer, b: *Timer) *Timer {
        const parent, const child = if (a.deadline_ns <= b.deadline_ns) .{ a, b } else .{ b, a };
        child.sibling = parent.child;
        if (parent.child) |sibling| sibling.before = child;
        child.before = parent;
        parent.child = child;
        parent.sibling = null;
        parent.before = null;
        return parent;
    }

    /// Pairs the trees from the left, then joins the pairs from the right.
    fn meldSiblings(leftmost: ?*Timer) ?*Timer {
        var pairs: ?*Timer = null;
        var rest = leftmost;
        while (rest) |left| {
            rest = if (left.sibling) |right| right.sibling else null;
            const pair = if (left.sibling) |right| meld(left, right) else left;
            pair.sibling = pairs;
            pairs = pair;
        }
        var root = pairs orelse return null;
        rest = root.sibling;
        root.before = null;
        while (rest) |pair| {
            rest = pair.sibling;
            root = meld(root, pair);
        }
        return root;
    }
};

test "the heap agrees with a linear search under random inserts and removals" {
    var prng: std.Random.DefaultPrng = .init(std.testing.random_seed);
    const random = prng.random();
    var timers: [64]Timer = undefined;
    var inside: [timers.len]bool = @splat(false);
    var heap: Heap = .{};
    for (0..20_000) |_| {
        var i = random.uintLessThan(usize, timers.len);
        if (heap.first != null and random.uintLessThan(u8, 4) == 0) i = heap.first.? - &timers[0];
        if (inside[i]) heap.remove(&timers[i]) else {
            timers[i] = .{ .deadline_ns = random.uintLessThan(u64, 100), .callback = undefined };
            heap.insert(&timers[i]);
        }
        inside[i] = !inside[i];
        try std.testing.expectEqual(inside[i], heap.contains(&timers[i]));

        var earliest: ?u64 = null;
        for (&timers, inside) |*timer, present| {
            if (present) earliest = @min(timer.deadline_ns, earliest orelse 100);
        }
        try std.testing.expectEqual(earliest, if (heap.first) |first| first.deadline_ns else null);
    }
}
