const std = @import("std");
const assert = std.debug.assert;
const Cancelable = std.Io.Cancelable;
const Executor = @import("Executor.zig");
const Frame = @import("Frame.zig");

/// A bounded queue between the coroutines of one executor. Waiters are served in order.
pub fn Channel(comptime T: type) type {
    return struct {
        executor: *Executor,
        items: std.Deque(T),
        closed: bool = false,
        senders: std.DoublyLinkedList = .{},
        receivers: std.DoublyLinkedList = .{},

        const Self = @This();

        /// A sender's `item` is null once taken, and a receiver's until given.
        const Waiter = struct { frame: *Frame, item: ?T, node: std.DoublyLinkedList.Node = .{} };

        /// With an empty buffer, a send waits for its receiver.
        pub fn init(executor: *Executor, buffer: []T) Self {
            return .{ .executor = executor, .items = .initBuffer(buffer) };
        }

        /// Waits for room. After an error the item was not sent.
        pub fn send(channel: *Self, item: T) (error{Closed} || Cancelable)!void {
            try Frame.checkCancel();
            if (channel.closed) return error.Closed;
            if (wakeFirst(&channel.receivers)) |receiver| {
                assert(receiver.item == null and channel.items.len == 0);
                receiver.item = item;
            } else channel.items.pushBackBounded(item) catch {
                if (try channel.wait(&channel.senders, item) != null) return error.Closed;
            };
        }

        /// Waits for an item. Null once the channel is closed and empty.
        pub fn receive(channel: *Self) Cancelable!?T {
            try Frame.checkCancel();
            assert(channel.senders.first == null or channel.receivers.first == null);
            const buffered = channel.items.popFront();
            if (wakeFirst(&channel.senders)) |sender| {
                defer sender.item = null;
                if (buffered == null) return sender.item;
                channel.items.pushBackAssumeCapacity(sender.item.?);
            }
            if (buffered != null or channel.closed) return buffered;
            return channel.wait(&channel.receivers, null);
        }

        /// Fails the waiting and all later sends. What is buffered can still be received.
        pub fn close(channel: *Self) void {
            channel.closed = true;
            while (wakeFirst(&channel.senders) orelse wakeFirst(&channel.receivers)) |_| {}
        }

        /// The waiter stays valid for the caller, since its frame is only queued.
        fn wakeFirst(waiters: *std.DoublyLinkedList) ?*Waiter {
            const waiter: *Waiter = @alignCast(@fieldParentPtr("node", waiters.popFirst() orelse return null));
            waiter.frame.signal();
            return waiter;
        }

        fn wait(channel: *Self, waiters: *std.DoublyLinkedList, item: ?T) Cancelable!?T {
            var waiter: Waiter = .{ .frame = .waiter(channel.executor), .item = item };
            waiters.append(&waiter.node);
            if (waiter.frame.awaitSignal(true)) return waiter.item;
            waiters.remove(&waiter.node);
            return waiter.frame.task.acknowledgeCancel();
        }
    };
}
