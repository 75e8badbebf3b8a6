//! The hosts file. It is read as a stream, because a block list can make it megabytes long.

const std = @import("std");
const Io = std.Io;
const Error = Io.net.HostName.LookupError;
const Answer = @import("Answer.zig");
const text = @import("text.zig");

/// A longer line is passed over.
const line_len_max = 16 * 1024;

/// Adds the address of every line that lists `name`.
pub fn find(io: Io, name: []const u8, answer: *Answer) Error!void {
    const file = Io.Dir.cwd().openFile(io, "/etc/hosts", .{}) catch |err| return switch (err) {
        error.FileNotFound, error.NotDir, error.AccessDenied, error.PermissionDenied => {},
        error.Canceled, error.SystemResources, error.ProcessFdQuotaExceeded, error.SystemFdQuotaExceeded => |e| e,
        else => error.DetectingNetworkConfigurationFailed,
    };
    defer file.close(io);
    const buffer = answer.gpa.alloc(u8, line_len_max) catch return error.SystemResources;
    defer answer.gpa.free(buffer);
    var reader = file.reader(io, buffer);
    while (nextLine(&reader.interface)) |line| {
        try addLine(io, line orelse return, name, answer);
    } else |_| return if (reader.err.? == error.Canceled) error.Canceled else error.DetectingNetworkConfigurationFailed;
}

fn nextLine(reader: *Io.Reader) error{ReadFailed}!?[]const u8 {
    while (true) {
        if (reader.takeDelimiter('\n')) |line| return line else |err| {
            if (err == error.ReadFailed) return error.ReadFailed;
        }
        _ = reader.discardDelimiterInclusive('\n') catch |err|
            return if (err == error.ReadFailed) error.ReadFailed else null;
    }
}

/// A line has an address, its canonical name, and then aliases.
fn addLine(io: Io, line: []const u8, name: []const u8, answer: *Answer) Error!void {
    var words = std.mem.tokenizeAny(u8, std.mem.sliceTo(line, '#'), text.blanks);
    const address = words.next() orelse return;
    const canonical = words.peek() orelse return;
    while (words.next()) |listed| {
        if (!std.ascii.eqlIgnoreCase(text.withoutRoot(listed), text.withoutRoot(name))) continue;
        const owner = text.withoutRoot(if (text.isHostName(canonical)) canonical else name);
        return answer.add(try text.address(io, address) orelse return, owner);
    }
}

test "an alias gives the canonical name, and odd lines give nothing" {
    var answer: Answer = .{ .gpa = std.testing.allocator, .port = 80, .family = null };
    defer answer.deinit();
    const long_scope = "fe80::1%" ++ @as([300]u8, @splat('x')) ++ " box";
    for ([_][]const u8{ "", "10.0.0.9", "box box", long_scope, "10.0.0.1 real.test BOX\r" }) |line|
        try addLine(std.testing.io, line, "box.", &answer);
    try std.testing.expectEqual(1, answer.addresses.items.len);
    try std.testing.expect(answer.addresses.items[0].eql(&try .parse("10.0.0.1", 80)));
    try std.testing.expectEqualStrings("real.test", answer.name());
}
