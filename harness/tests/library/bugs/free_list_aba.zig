//! Right result: after all slots have been given back, each can be taken exactly once.
//! The head carries no version, so a stalled take succeeds with a stale link when the same slot is on top again.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const FreeList = struct {
    head: std.atomic.Value(u32) = .init(@bitCast(Head{ .slot = 0, .version = 0 })),
    links: [capacity]std.atomic.Value(u8) = .{ .init(1), .init(2), .init(3), .init(none) },

    pub const capacity = 4;
    const none = 255;
    const Head = packed struct(u32) { slot: u8, version: u24 };

    pub fn take(self: *FreeList) ?u8 {
        while (true) {
            const head: Head = @bitCast(self.head.load(.acquire));
            if (head.slot == none) return null;
            const next = self.links[head.slot].load(.monotonic);
            if (self.replace(head, next)) return head.slot;
        }
    }

    pub fn give(self: *FreeList, slot: u8) void {
        while (true) {
            const head: Head = @bitCast(self.head.load(.acquire));
            self.links[slot].store(head.slot, .monotonic);
            if (self.replace(head, slot)) return;
        }
    }

    fn replace(self: *FreeList, old: Head, slot: u8) bool {
        const new: Head = .{ .slot = slot, .version = if (fixed) old.version +% 1 else 0 };
        return self.head.cmpxchgStrong(@bitCast(old), @bitCast(new), .acq_rel, .monotonic) == null;
    }
};

fn borrowPair(list: *FreeList) error{Exhausted}!void {
    const input = list.take() orelse return error.Exhausted;
    const output = list.take() orelse return error.Exhausted;
    list.give(input);
    list.give(output);
}

test "no slot is lost or doubled" {
    const io = std.testing.io;
    var list: FreeList = .{};
    var other = try io.concurrent(borrowPair, .{&list});
    defer other.await(io) catch {};
    try borrowPair(&list);
    try other.await(io);
    var seen: [FreeList.capacity]bool = @splat(false);
    for (0..FreeList.capacity) |_| {
        const slot = list.take() orelse return error.SlotLost;
        try std.testing.expect(!seen[slot]);
        seen[slot] = true;
    }
    try std.testing.expectEqual(null, list.take());
}
