//! The parts of the vtable that differ between Zig 0.16 and 0.17.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const process = std.process;
const Operation = Io.Operation;
const children = @import("children.zig");
const errors = @import("errors.zig");
const messages = @import("messages.zig");
const Program = @import("Program.zig");

/// In 0.16 it is a plain flag, and false leaves the choice to the system.
pub fn ip6Only(options: net.IpAddress.BindOptions) ?bool {
    if (@TypeOf(options.ip6_only) != bool) return options.ip6_only;
    return if (options.ip6_only) true else null;
}

/// What `SpawnOptions` or `ReplaceOptions` say about the file to execute.
pub fn location(options: anytype) Program.Location {
    const name = options.argv[0];
    if (!@hasField(@TypeOf(options), "exe")) return .detect(name);
    return switch (options.exe) {
        .detect => .detect(name),
        .search => .{ .search = name },
        .path => |dir| .{ .at = .{ .dir = dir, .path = name } },
        .file => |file| .{ .file = file },
        .explicit => |explicit| .{ .at = .{ .dir = explicit.dir, .path = explicit.path } },
    };
}

/// Entries that only 0.16 has.
pub const entries = struct {
    pub fn netRead(caller: anytype, socket: net.Socket.Handle, data: [][]u8) net.Stream.Reader.Error!usize {
        try caller.checkpoint();
        const received = (try messages.read(caller, .wait, socket, data, null)).?;
        return errors.check(net.Stream.Reader.Error, received.returned);
    }

    pub fn netWrite(caller: anytype, socket: net.Socket.Handle, header: []const u8, data: []const []const u8, splat: usize) net.Stream.Writer.Error!usize {
        try caller.checkpoint();
        return errors.check(net.Stream.Writer.Error, (try messages.write(caller, .wait, socket, header, data, splat, &.{})).?);
    }

    pub fn netSend(caller: anytype, socket: net.Socket.Handle, outgoing: []net.OutgoingMessage, flags: net.SendFlags) messages.Sent {
        caller.checkpoint() catch |err| return .{ err, 0 };
        return messages.send(caller, .wait, socket, outgoing, flags).?;
    }

    pub fn processSpawnPath(caller: anytype, dir: Io.Dir, options: process.SpawnOptions) process.SpawnError!process.Child {
        return children.spawn(caller, .{ .at = .{ .dir = dir, .path = options.argv[0] } }, options);
    }

    pub fn processReplacePath(caller: anytype, dir: Io.Dir, options: process.ReplaceOptions) process.ReplaceError {
        return children.replace(caller, .{ .at = .{ .dir = dir, .path = options.argv[0] } }, options);
    }
};

/// Operations that only 0.17 has. Each returns null if it is not to wait and cannot be done yet.
pub const operations = struct {
    pub fn net_read(caller: anytype, patience: messages.Patience, read: Operation.NetRead) Io.Cancelable!?Operation.NetRead.Result {
        const received = try messages.read(caller, patience, read.socket_handle, read.data, read.control) orelse return null;
        const result: Operation.NetRead.Result = if (errors.check(Operation.NetRead.Error, received.returned)) |len| .{
            .data_len = len,
            .control_len = received.control_len,
            .control_truncated = received.flags & std.os.linux.MSG.CTRUNC != 0,
        } else |err| err;
        return result;
    }

    pub fn net_write(caller: anytype, patience: messages.Patience, write: Operation.NetWrite) Io.Cancelable!?Operation.NetWrite.Result {
        const returned = try messages.write(caller, patience, write.socket_handle, write.header, write.data, write.splat, write.control);
        return errors.check(Operation.NetWrite.Error, returned orelse return null);
    }

    pub fn net_send(caller: anytype, patience: messages.Patience, send: Operation.NetSend) Io.Cancelable!?Operation.NetSend.Result {
        const failure, const count = messages.send(caller, patience, send.socket_handle, send.messages, send.flags) orelse return null;
        if (failure == null or failure.? != error.Canceled) return .{ failure, count };
        if (count == 0) return error.Canceled;
        // What went out is reported first.
        if (@TypeOf(caller) != void) caller.task.recancel();
        return .{ null, count };
    }
};
