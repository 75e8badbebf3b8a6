const std = @import("std");

/// An intrusive queue of items that have a field `next: ?*Item`.
pub fn Fifo(comptime Item: type) type {
    return struct {
        head: ?*Item = null,
        tail: ?*Item = null,

        const Self = @This();

        pub fn isEmpty(fifo: Self) bool {
            return fifo.head == null;
        }

        pub fn push(fifo: *Self, item: *Item) void {
            std.debug.assert(fifo.tail != item); // An item is in a queue at most once.
            item.next = null;
            if (fifo.tail) |tail| tail.next = item else fifo.head = item;
            fifo.tail = item;
        }

        pub fn pop(fifo: *Self) ?*Item {
            const item = fifo.head orelse return null;
            std.debug.assert((item.next == null) == (item == fifo.tail)); // No other queue has used the link.
            fifo.head = item.next;
            if (fifo.head == null) fifo.tail = null;
            return item;
        }

        /// Returns all items and leaves the queue empty.
        pub fn take(fifo: *Self) Self {
            defer fifo.* = .{};
            return fifo.*;
        }
    };
}

test "items leave in the order they came, also after the queue ran empty" {
    const Item = struct { next: ?*@This() = null };
    var items: [3]Item = @splat(.{});
    var fifo: Fifo(Item) = .{};
    for (0..2) |_| {
        for (&items) |*item| fifo.push(item);
        for (&items) |*item| try std.testing.expectEqual(item, fifo.pop());
        try std.testing.expectEqual(null, fifo.pop());
    }
}
