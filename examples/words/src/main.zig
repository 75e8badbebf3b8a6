//! `words [FOLDER]` counts the words in all files below a folder, with a task for each file.

const std = @import("std");
const words = @import("words");
const Io = std.Io;

pub fn main(init: std.process.Init) !void {
    const io = init.io;
    const arena = init.arena.allocator();
    const arguments = try init.minimal.args.toSlice(arena);
    const folder = try Io.Dir.cwd().openDir(io, if (arguments.len > 1) arguments[1] else ".", .{ .iterate = true });
    defer folder.close(io);

    var total: std.atomic.Value(u64) = .init(0);
    var group: Io.Group = .init;
    defer group.cancel(io);
    var walker = try folder.walk(arena);
    while (try walker.next(io)) |entry| {
        if (entry.kind == .file) group.async(io, add, .{ io, folder, try arena.dupe(u8, entry.path), &total });
    }
    try group.await(io);

    var out = Io.File.stdout().writerStreaming(io, &.{});
    try out.interface.print("{d} words\n", .{total.load(.monotonic)});
}

fn add(io: Io, folder: Io.Dir, path: []const u8, total: *std.atomic.Value(u64)) void {
    const found = words.countFile(io, folder, path) catch |err| return std.log.warn("{s}: {t}", .{ path, err });
    // The group's `await` orders this before the total is read.
    _ = total.fetchAdd(found, .monotonic);
}
