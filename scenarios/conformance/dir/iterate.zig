//! Listing a directory.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");

const read = "Io.Dir.Reader.read";

pub const cases = scene.around(&.{
    contract("iterate/gives-name-kind-and-inode", "Io.Dir.Entry", nameKindInode).onlyOnLinux(),
    contract("iterate/empty-dir-has-no-entries", read, emptyDir),
    contract("iterate/gives-each-of-many-once", read, manyEntries).with(.{ 2048, 1 }),
    contract("iterate/names-last-until-the-next-read", read, manyEntries).with(.{ 1024, 100 }),
    contract("iterate/works-with-the-smallest-buffer", "Io.Dir.Reader.min_buffer_len", manyEntries).with(.{ Io.Dir.Reader.min_buffer_len, 3 }),
    contract("iterate/works-with-a-large-buffer", read, manyEntries).with(.{ 1 << 17, 7 }),
    contract("iterate/reset-starts-over", "Io.Dir.Reader.reset", startsOver),
    customary("iterate/read-into-nothing-skips-nothing", read, readIntoNothing),
    customary("iterate/survives-deleting-entries", read, deletingEntries),
    customary("iterate/deleted-dir-is-empty", read, deletedDir).onlyOnPosix(),
    contract("iterate/walk-reaches-every-level", "Io.Dir.walk", walks),
});

/// What the scene holds at its top level.
const scene_entries = if (scene.has_links) 7 else 3;

fn openIterable(t: *Context, path: []const u8) !Io.Dir {
    return t.dir.openDir(t.io, path, .{ .iterate = true });
}

fn countRest(t: *Context, reader: *Io.Dir.Reader) !usize {
    var count: usize = 0;
    while (try reader.next(t.io)) |_| count += 1;
    return count;
}

fn nameKindInode(t: *Context) !void {
    kernel.makeFifo(t, "fifo");
    kernel.makeSocketFile(t, "socket");
    const odd = [_][]const u8{ ".hidden", "..dots", "...", "x", "\xff\n \\", scene.repeat(t, "n", Io.Dir.max_name_bytes) };
    for (odd) |name| try scene.put(t, name, "");
    const dir = try openIterable(t, ".");
    defer dir.close(t.io);
    var entries = dir.iterate();
    var count: usize = 0;
    while (try entries.next(t.io)) |entry| : (count += 1) {
        const expected = scene.stat(t, entry.name);
        t.expectEqual(entry.name, expected.kind, entry.kind);
        t.expectEqual(entry.name, expected.inode, entry.inode);
    }
    t.expectEqual("entries", scene_entries + 2 + odd.len, count);
}

fn emptyDir(t: *Context) !void {
    const dir = try openIterable(t, "empty");
    defer dir.close(t.io);
    var entries = dir.iterate();
    for (0..2) |_| if (try entries.next(t.io)) |entry| t.fail("found \"{s}\"", .{entry.name});
}

/// Fills "empty" with names of every length, each of which begins with its number.
fn crowd(t: *Context, count: usize) !Io.Dir {
    const padding = scene.repeat(t, "-", scene.longest_name - 3);
    for (0..count) |i|
        try scene.hardLink(t, "file", scene.print(t, "empty/{d:0>3}{s}", .{ i, padding[0 .. i % (padding.len + 1)] }));
    return openIterable(t, "empty");
}

fn manyEntries(t: *Context, buffer_len: usize, at_once: usize) !void {
    var seen: [400]bool = @splat(false);
    const dir = try crowd(t, seen.len);
    defer dir.close(t.io);
    var reader: Io.Dir.Reader = .init(dir, try t.arena.alignedAlloc(u8, .of(usize), @max(buffer_len, Io.Dir.Reader.min_buffer_len)));
    const entries = try t.arena.alloc(Io.Dir.Entry, at_once);
    while (reader.state != .finished) for (entries[0..try reader.read(t.io, entries)]) |entry| {
        const number = std.fmt.parseInt(usize, entry.name[0..@min(3, entry.name.len)], 10) catch seen.len;
        t.expect(number < seen.len and !seen[number], "\"{s}\" is wrong or came twice", .{entry.name});
        t.expectEqual("the length of a name", 3 + number % (scene.longest_name - 2), entry.name.len);
        seen[number] = true;
    };
    if (std.mem.findScalar(bool, &seen, false)) |missing| t.fail("entry {d} never came", .{missing});
}

fn startsOver(t: *Context) !void {
    const dir = try openIterable(t, ".");
    defer dir.close(t.io);
    var buffer: [2048]u8 align(@alignOf(usize)) = undefined;
    var reader: Io.Dir.Reader = .init(dir, &buffer);
    _ = try reader.next(t.io);
    reader.reset();
    t.expectEqual("entries after a reset midway", scene_entries, try countRest(t, &reader));
    try scene.put(t, "new", "");
    reader = .init(dir, &buffer);
    t.expectEqual("entries for a second reader", scene_entries + 1, try countRest(t, &reader));
}

fn readIntoNothing(t: *Context) !void {
    const dir = try openIterable(t, ".");
    defer dir.close(t.io);
    var buffer: [2048]u8 align(@alignOf(usize)) = undefined;
    var reader: Io.Dir.Reader = .init(dir, &buffer);
    t.expectEqual("entries read", 0, try reader.read(t.io, &.{}));
    t.expectEqual("entries left", scene_entries, try countRest(t, &reader));
}

fn deletingEntries(t: *Context) !void {
    const dir = try crowd(t, 200);
    defer dir.close(t.io);
    var entries = dir.iterateAssumeFirstIteration();
    while (try entries.next(t.io)) |entry| try dir.deleteFile(t.plain, entry.name);
    t.dir.deleteDir(t.plain, "empty") catch |err| t.fail("entries were skipped: {t}", .{err});
}

fn deletedDir(t: *Context) !void {
    const dir = try openIterable(t, "empty");
    defer dir.close(t.io);
    try t.dir.deleteDir(t.plain, "empty");
    var entries = dir.iterate();
    t.expect(try entries.next(t.io) == null, "a deleted directory has an entry", .{});
}

fn walks(t: *Context) !void {
    try t.dir.createDirPath(t.plain, "full/a/b/c");
    const dir = try openIterable(t, ".");
    defer dir.close(t.io);
    var walker = try dir.walk(t.arena);
    var count: usize = 0;
    while (try walker.next(t.io)) |entry| : (count += 1) t.expectEqual(entry.path, scene.stat(t, entry.path).kind, entry.kind);
    t.expectEqual("entries, without following links", scene_entries + 4, count);
}
