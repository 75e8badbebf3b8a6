//! Right result: a member can leave while a message is being posted, and both calls return.
//! Posting locks the room and then the member, while leaving locks the member and then the room.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Member = struct {
    mutex: Io.Mutex = .init,
    seat: ?usize = null,
    unread: u32 = 0,
};

pub const Room = struct {
    mutex: Io.Mutex = .init,
    seats: [4]?*Member = @splat(null),

    pub fn join(self: *Room, io: Io, member: *Member) error{Full}!void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        member.mutex.lockUncancelable(io);
        defer member.mutex.unlock(io);
        for (&self.seats, 0..) |*seat, index| {
            if (seat.* != null) continue;
            seat.* = member;
            member.seat = index;
            return;
        }
        return error.Full;
    }

    pub fn post(self: *Room, io: Io) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        for (self.seats) |seat| {
            const member = seat orelse continue;
            member.mutex.lockUncancelable(io);
            defer member.mutex.unlock(io);
            member.unread += 1;
        }
    }

    pub fn leave(self: *Room, io: Io, member: *Member) void {
        const outer = if (fixed) &self.mutex else &member.mutex;
        const inner = if (fixed) &member.mutex else &self.mutex;
        outer.lockUncancelable(io);
        defer outer.unlock(io);
        inner.lockUncancelable(io);
        defer inner.unlock(io);
        self.seats[member.seat orelse return] = null;
        member.seat = null;
    }
};

test "those who stay get the message" {
    const io = std.testing.io;
    var room: Room = .{};
    var staying: Member = .{};
    var leaving: Member = .{};
    try room.join(io, &staying);
    try room.join(io, &leaving);
    var poster = try io.concurrent(Room.post, .{ &room, io });
    room.leave(io, &leaving);
    poster.await(io);
    try std.testing.expectEqual(1, staying.unread);
    try std.testing.expectEqual(null, leaving.seat);
}
