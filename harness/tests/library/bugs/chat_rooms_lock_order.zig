//! Right result: a room is listed exactly when it has members, and joining and leaving always return.
//! Joining locks the directory and then the room, while the last member to leave locks them the other way round.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Room = struct {
    mutex: Io.Mutex = .init,
    members: u32 = 0,
};

pub const Directory = struct {
    mutex: Io.Mutex = .init,
    listed: [4]bool = @splat(false),
    rooms: [4]Room = @splat(.{}),

    pub fn join(self: *Directory, io: Io, id: usize) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        const room = &self.rooms[id];
        room.mutex.lockUncancelable(io);
        defer room.mutex.unlock(io);
        room.members += 1;
        self.listed[id] = true;
    }

    pub fn leave(self: *Directory, io: Io, id: usize) void {
        if (fixed) self.mutex.lockUncancelable(io);
        defer if (fixed) self.mutex.unlock(io);
        const room = &self.rooms[id];
        room.mutex.lockUncancelable(io);
        defer room.mutex.unlock(io);
        room.members -= 1;
        if (room.members > 0) return;
        if (!fixed) self.mutex.lockUncancelable(io);
        defer if (!fixed) self.mutex.unlock(io);
        self.listed[id] = false;
    }
};

test "a room stays listed when its members change" {
    const io = std.testing.io;
    var directory: Directory = .{};
    directory.join(io, 2);
    directory.join(io, 2);
    var group: Io.Group = .init;
    defer group.cancel(io);
    try group.concurrent(io, Directory.leave, .{ &directory, io, 2 });
    try group.concurrent(io, Directory.join, .{ &directory, io, 2 });
    try group.concurrent(io, Directory.leave, .{ &directory, io, 2 });
    try group.await(io);
    try std.testing.expectEqual(1, directory.rooms[2].members);
    try std.testing.expect(directory.listed[2]);
}
