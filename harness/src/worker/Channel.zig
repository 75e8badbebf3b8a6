//! The worker's line to the harness: commands in, one JSON object a line out. It makes plain
//! blocking calls, so that nothing here depends on the runtime under test.

const std = @import("std");
const posix = std.posix;
const Channel = @This();

commands: posix.fd_t,
replies: posix.fd_t,
unread_storage: [64]u8 = undefined,
unread_len: usize = 0,

pub const Outcome = enum { wrong, limit, unsupported, crash };

/// Not on the stack, which may be a small one of the runtime's.
var reply_storage: [128 * 1024]u8 = undefined;
/// A task on another thread may report a limit at any time.
var reply_lock: std.atomic.Mutex = .unlocked;

pub fn send(channel: *Channel, reply: anytype) void {
    while (!reply_lock.tryLock()) std.atomic.spinLoopHint();
    defer reply_lock.unlock();
    var writer: std.Io.Writer = .fixed(&reply_storage);
    std.json.Stringify.value(reply, .{}, &writer) catch @panic("a reply is longer than 128 KiB");
    writer.writeByte('\n') catch @panic("a reply is longer than 128 KiB");
    channel.write(writer.buffered());
}

fn write(channel: *Channel, line: []const u8) void {
    var rest = line;
    while (rest.len > 0) {
        const result = posix.system.write(channel.replies, rest.ptr, rest.len);
        switch (posix.errno(result)) {
            .SUCCESS => rest = rest[@intCast(result)..],
            .INTR => {},
            else => std.process.exit(1), // Nobody is left to tell.
        }
    }
}

/// Reports a failure and goes no further: a runtime that has failed may not shut down.
pub fn fail(
    channel: *Channel,
    outcome: Outcome,
    comptime format: []const u8,
    args: anytype,
) noreturn {
    var buffer: [512]u8 = undefined;
    var writer: std.Io.Writer = .fixed(&buffer);
    writer.print(format, args) catch {}; // A long message is cut short.
    channel.sendFailure(outcome, writer.buffered());
}

fn sendFailure(channel: *Channel, outcome: Outcome, message: []u8) noreturn {
    // Text that is not UTF-8 would be written as an array of numbers.
    if (!std.unicode.utf8ValidateSlice(message)) for (message) |*byte| {
        if (!std.ascii.isAscii(byte.*)) byte.* = '?';
    };
    channel.send(.{ .event = "failed", .outcome = outcome, .message = message });
    // The harness counts this process's threads and memory, and then ends it.
    if (channel.commands != posix.STDIN_FILENO) {
        _ = posix.read(channel.commands, &channel.unread_storage) catch 0;
    }
    std.process.exit(1);
}

/// Waits for `slice OPS` and returns its count, or null once the harness has closed its end.
pub fn nextSlice(channel: *Channel) ?u64 {
    while (true) {
        const unread = channel.unread_storage[0..channel.unread_len];
        if (std.mem.cutScalar(u8, unread, '\n')) |parts| {
            const line, const rest = parts;
            const count = std.mem.cutPrefix(u8, line, "slice ") orelse "";
            const ops = std.fmt.parseInt(u64, count, 10) catch
                channel.fail(.crash, "bad command '{s}'", .{line});
            std.mem.copyForwards(u8, unread, rest);
            channel.unread_len = rest.len;
            return ops;
        }
        const room = channel.unread_storage[unread.len..];
        if (room.len == 0) channel.fail(.crash, "bad command '{s}'", .{unread});
        const len = posix.read(channel.commands, room) catch return null;
        if (len == 0) return null;
        channel.unread_len += len;
    }
}
