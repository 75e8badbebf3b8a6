//! Reads what a program of the suite prints, without the `Io` and without waiting for ever.

const std = @import("std");
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const posix = conformance.posix;

/// Returns the text up to and including `end`, or all of it if the output ends or stays silent for seconds.
pub fn readUntil(t: *Context, handle: posix.Handle, end: []const u8) ![]const u8 {
    var text: std.ArrayList(u8) = .empty;
    var polled = [_]std.posix.pollfd{.{ .fd = handle, .events = std.posix.POLL.IN, .revents = 0 }};
    var byte: [1]u8 = undefined;
    while (!std.mem.endsWith(u8, text.items, end)) {
        if (try std.posix.poll(&polled, silence_ms) == 0 or try std.posix.read(handle, &byte) == 0) break;
        try text.append(t.arena, byte[0]);
    }
    return text.items;
}

/// Longer than a `Watchdog` in that program takes to say what is wrong.
const silence_ms = 6000;
