//! Right result: the child is reaped however the search ends.
//! On a match the search closes the pipe and trusts the child to end, but never waits for it; no fault is needed.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Runs a command that prints `key=value` lines, and copies the value of `key` into `out`.
/// The rest of the output is not read once the key has been found.
pub fn lookUp(io: Io, argv: []const []const u8, key: []const u8, out: []u8) !?[]u8 {
    var child = try std.process.spawn(io, .{ .argv = argv, .stdout = .pipe });
    errdefer child.kill(io);
    var buffer: [256]u8 = undefined;
    var reader = child.stdout.?.readerStreaming(io, &buffer);
    while (reader.interface.takeDelimiter('\n') catch |err| return reader.err orelse err) |line| {
        const value = valueOf(line, key) orelse continue;
        if (value.len > out.len) return error.ValueTooLong;
        @memcpy(out[0..value.len], value);
        if (fixed) {
            child.kill(io);
        } else {
            // With nobody reading, the child ends at its next write.
            child.stdout.?.close(io);
            child.stdout = null;
        }
        return out[0..value.len];
    }
    try expectSuccess(io, &child);
    return null;
}

fn valueOf(line: []const u8, key: []const u8) ?[]const u8 {
    const equals = std.mem.findScalar(u8, line, '=') orelse return null;
    return if (std.mem.eql(u8, line[0..equals], key)) line[equals + 1 ..] else null;
}

fn expectSuccess(io: Io, child: *std.process.Child) !void {
    // A canceled wait would forget the child without reaping it.
    const protection = io.swapCancelProtection(.blocked);
    defer _ = io.swapCancelProtection(protection);
    const term = try child.wait(io);
    if (term != .exited or term.exited != 0) return error.CommandFailed;
}

test "a value is found in the output of a command" {
    const io = std.testing.io;
    const argv: []const []const u8 = &.{ "/bin/sh", "-c", "echo name=demo; echo version=1.4; echo license=MIT" };
    var out: [16]u8 = undefined;
    try std.testing.expectEqual(null, try lookUp(io, argv, "homepage", &out));
    try std.testing.expectEqualStrings("1.4", try lookUp(io, argv, "version", &out) orelse "");
}
