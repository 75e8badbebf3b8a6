//! Right result: no slot is ever lent to two borrowers at once.
//! The head carries no version, so a borrower can install a stale next link after the head slot left and came back.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const slot_count = 3;
const none = slot_count;

pub const FreeList = struct {
    /// The low byte is the first free slot; the rest is room for a version.
    head: std.atomic.Value(u32) = .init(0),
    next: [slot_count]std.atomic.Value(u8) = .{ .init(1), .init(2), .init(none) },

    pub fn borrow(self: *FreeList) ?u8 {
        var head = self.head.load(.acquire);
        while (true) {
            const slot: u8 = @truncate(head);
            if (slot == none) return null;
            const after = self.next[slot].load(.monotonic);
            head = self.head.cmpxchgWeak(head, moved(head, after), .acq_rel, .acquire) orelse return slot;
        }
    }

    pub fn giveBack(self: *FreeList, slot: u8) void {
        var head = self.head.load(.acquire);
        while (true) {
            self.next[slot].store(@truncate(head), .monotonic);
            head = self.head.cmpxchgWeak(head, moved(head, slot), .acq_rel, .acquire) orelse return;
        }
    }

    fn moved(head: u32, slot: u8) u32 {
        return if (fixed) ((head | 0xff) +% 1) | slot else slot;
    }
};

const InUse = [slot_count]std.atomic.Value(bool);

fn useSlots(list: *FreeList, in_use: *InUse) !void {
    for (0..2) |_| {
        const slot = list.borrow() orelse return error.OutOfSlots;
        if (in_use[slot].swap(true, .acq_rel)) return error.LentTwice;
        in_use[slot].store(false, .release);
        list.giveBack(slot);
    }
}

test "three borrowers share three slots" {
    const io = std.testing.io;
    var list: FreeList = .{};
    var in_use: InUse = @splat(.init(false));
    var first = try io.concurrent(useSlots, .{ &list, &in_use });
    defer first.await(io) catch {};
    var second = try io.concurrent(useSlots, .{ &list, &in_use });
    defer second.await(io) catch {};
    try useSlots(&list, &in_use);
    try first.await(io);
    try second.await(io);
}
