//! Tests whose outcome depends on what ran before them.

const std = @import("std");
const testing = std.testing;
const io = testing.io;

/// How often this was called with `name` before, in any process.
fn count(name: []const u8) !u64 {
    const folder = try std.Io.Dir.cwd().openDir(io, testing.environ.getPosix("COUNTERS").?, .{});
    defer folder.close(io);
    const file = try folder.createFile(io, name, .{ .truncate = false });
    defer file.close(io);
    const before = try file.length(io);
    try file.setLength(io, before + 1);
    return before;
}

fn isOn(runtime: []const u8) bool {
    return std.mem.eql(u8, testing.environ.getPosix("IOBENCH_RUNTIME").?, runtime);
}

fn createOnce(name: []const u8) !void {
    (try std.Io.Dir.cwd().createFile(io, name, .{ .exclusive = true })).close(io);
}

test "files: makes one" {
    try createOnce("made");
}

test "files: takes it" {
    try std.Io.Dir.cwd().deleteFile(io, "made");
    if (isOn("coro")) return error.OnCoro;
}

test "alone: with a name" {
    try createOnce("mine");
    const outside = try std.Io.Dir.cwd().openDir(io, testing.environ.getPosix("COUNTERS").?, .{});
    defer outside.close(io);
    try outside.createDir(io, "like a port", .default_dir);
    try io.sleep(.fromMilliseconds(50), .awake);
    try outside.deleteDir(io, "like a port");
}

test "alone: with the same name" {
    try createOnce("mine");
}

test "again: fails every other time" {
    if (try count("other") % 2 == 0) return error.Unlucky;
}

test "again: is short of memory once" {
    if (try count("memory") == 0) return error.OutOfMemory;
}

test "again: always fails on coro" {
    try createOnce("fresh");
    if (isOn("coro")) return error.OnCoro;
}

test "fails in two ways" {
    if (try count("ways") % 2 == 0) return error.OneWay;
    @panic("another way");
}

test "interrupted: fails" {
    return error.Early;
}

test "interrupted: hangs" {
    try io.sleep(.fromSeconds(3600), .awake);
}
