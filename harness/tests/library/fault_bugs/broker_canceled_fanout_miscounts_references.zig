//! Right result: a publish that is canceled part of the way gives up the shares of all whom it did not reach.
//! A cancel in the pause between deliveries drops one reference only, so with two or more to go the message leaks.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// One copy of a payload, shared by all who received it.
pub const Message = struct {
    references: std.atomic.Value(usize),
    payload: []u8,

    pub fn release(self: *Message, gpa: std.mem.Allocator) void {
        self.drop(gpa, 1);
    }

    fn drop(self: *Message, gpa: std.mem.Allocator, count: usize) void {
        if (self.references.fetchSub(count, .acq_rel) != count) return;
        gpa.free(self.payload);
        gpa.destroy(self);
    }
};

pub const Inbox = Io.Queue(*Message);

/// Returns the next message, if there is one. The caller releases it.
pub fn poll(io: Io, inbox: *Inbox) ?*Message {
    var one: [1]*Message = undefined;
    const count = inbox.getUncancelable(io, &one, 0) catch 0;
    return if (count == 1) one[0] else null;
}

pub const Broker = struct {
    gpa: std.mem.Allocator,
    inboxes: []Inbox,
    /// The pause between two deliveries, which keeps the subscribers from all waking at once.
    pace: Io.Duration,

    pub fn deinit(self: *Broker, io: Io) void {
        for (self.inboxes) |*inbox| {
            while (poll(io, inbox)) |message| message.release(self.gpa);
        }
    }

    /// Offers the payload to every inbox. A full or closed inbox misses it.
    pub fn publish(self: *Broker, io: Io, payload: []const u8) !void {
        if (self.inboxes.len == 0) return;
        const message = try self.create(payload);
        for (self.inboxes, 0..) |*inbox, reached| {
            if (reached > 0) io.sleep(self.pace, .awake) catch |err| {
                message.drop(self.gpa, if (fixed) self.inboxes.len - reached else 1);
                return err;
            };
            const taken = inbox.putUncancelable(io, &.{message}, 0) catch 0;
            if (taken == 0) message.release(self.gpa);
        }
    }

    fn create(self: *Broker, payload: []const u8) !*Message {
        const message = try self.gpa.create(Message);
        errdefer self.gpa.destroy(message);
        message.* = .{ .references = .init(self.inboxes.len), .payload = try self.gpa.dupe(u8, payload) };
        return message;
    }
};

test "every subscriber gets every message" {
    const io = std.testing.io;
    const gpa = std.testing.allocator;
    var slots: [3][4]*Message = undefined;
    var inboxes: [3]Inbox = .{ .init(&slots[0]), .init(&slots[1]), .init(&slots[2]) };
    var broker: Broker = .{ .gpa = gpa, .inboxes = &inboxes, .pace = .fromMilliseconds(1) };
    defer broker.deinit(io);
    const news = [_][]const u8{ "rain", "sun" };
    for (news) |payload| try broker.publish(io, payload);
    for (&inboxes) |*inbox| for (news) |payload| {
        const message = poll(io, inbox) orelse return error.MissingMessage;
        defer message.release(gpa);
        try std.testing.expectEqualStrings(payload, message.payload);
    };
}
