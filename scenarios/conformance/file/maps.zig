//! Memory maps. A runtime may keep a copy in place of a mapping, so the cases look at the file
//! only after `write`, and at the memory only after `create` or `read`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const contract = conformance.contract;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");

const options = "Io.File.MemoryMap.CreateOptions.";

pub const cases = scene.around(&.{
    contract("map/shows-the-file", "Io.File.MemoryMap.create", showsFile),
    contract("map/write-reaches-the-file", "Io.File.MemoryMap.write", writeReachesFile),
    contract("map/read-sees-the-file-change", "Io.File.MemoryMap.read", readSeesChange),
    contract("map/starts-at-its-offset", options ++ "offset", startsAtOffset).with(.{64 * 1024}),
    contract("map/past-4-gib", options ++ "offset", startsAtOffset).with(.{scene.far}),
    contract("map/is-zero-past-the-end", options ++ "len", zeroPastEnd).with(.{100}),
    contract("map/is-zero-pages-past-the-end", options ++ "len", zeroPastEnd).with(.{200_000}),
    contract("map/read-only", options ++ "protection", readOnly),
    contract("map/needs-the-access-it-asks-for", "Io.File.MemoryMap.CreateError", needsAccess),
    contract("map/undefined-contents-can-be-read", options ++ "undefined_contents", undefinedContents),
    contract("map/grows", "Io.File.MemoryMap.setLength", resizes).with(.{ 10, 300_001 }),
    contract("map/grows-within-a-page", "Io.File.MemoryMap.setLength", resizes).with(.{ 10, 20 }),
    contract("map/shrinks", "Io.File.MemoryMap.setLength", resizes).with(.{ 300_001, 70_000 }),
    contract("map/destroy-leaves-the-file-open", "Io.File.MemoryMap.destroy", leavesFileOpen),
    contract("map/destroy-releases-everything", "Io.File.MemoryMap.destroy", releasesEverything),
    contract("map/resize-heeds-pending-cancel", "Io.File.MemoryMap.setLength", resizeHeedsCancel),
    contract("map/read-and-write-heed-pending-cancel", "Io.File.MemoryMap.read", syncHeedsCancel),
    contract("map/resize-keeps-the-offset", "Io.File.MemoryMap.setLength", resizeKeepsOffset),
});

fn mapFile(t: *Context, create: Io.File.MemoryMap.CreateOptions) !Io.File.MemoryMap {
    return (try scene.openFile(t, .read_write)).createMemoryMap(t.io, create);
}

fn release(t: *Context, map: *Io.File.MemoryMap) void {
    const file = map.file;
    map.destroy(t.io);
    file.close(t.io);
}

fn showsFile(t: *Context) !void {
    const payload = t.randomBytes(70_001);
    try scene.put(t, "file", payload);
    for ([_]usize{ 1, 4096, 4097, payload.len }) |len| for ([_]bool{ true, false }) |populate| {
        var map = try mapFile(t, .{ .len = len, .populate = populate });
        defer release(t, &map);
        t.expectBytes("the memory", payload[0..len], map.memory);
    };
}

fn writeReachesFile(t: *Context) !void {
    var map = try mapFile(t, .{ .len = 8 });
    defer release(t, &map);
    map.memory[0] = 'a';
    map.memory[7] = 'b';
    try map.write(t.io);
    scene.expectContents(t, "file", "a123456b89");
    kernel.expectUnmoved(t, "the position", map.file);
}

/// Also in a page that has been written through the map, as a private mapping would not.
fn readSeesChange(t: *Context) !void {
    var map = try mapFile(t, .{ .len = 10 });
    defer release(t, &map);
    map.memory[0] = 'a';
    try map.write(t.io);
    try map.file.writePositionalAll(t.plain, "xyz", 7);
    try map.read(t.io);
    t.expectBytes("the memory", "a123456xyz", map.memory);
}

fn startsAtOffset(t: *Context, offset: u64) !void {
    kernel.makeSparse(t, "file");
    const file = try scene.openFile(t, .read_write);
    try file.writePositionalAll(t.plain, "here", offset);
    var map = try file.createMemoryMap(t.io, .{ .len = 4, .offset = offset });
    defer release(t, &map);
    t.expectEqual("the offset", offset, map.offset);
    t.expectBytes("the memory", "here", map.memory);
    map.memory[0] = 'w';
    try map.write(t.io);
    var found: [8]u8 = undefined;
    t.expectBytes("the file", "were", found[0..try file.readPositionalAll(t.plain, &found, offset)]);
    try map.read(t.io);
    t.expectBytes("the memory, read again", "were", map.memory);
}

fn zeroPastEnd(t: *Context, len: usize) !void {
    var map = try mapFile(t, .{ .len = len });
    defer release(t, &map);
    t.expectEqual("the length", len, map.memory.len);
    t.expectBytes("the start", scene.digits, map.memory[0..10]);
    t.expect(std.mem.allEqual(u8, map.memory[10..], 0), "the memory past the end of the file is not zero", .{});
}

fn readOnly(t: *Context) !void {
    var map = try (try scene.openFile(t, .read_only)).createMemoryMap(t.io, .{ .len = 10, .protection = .{ .read = true } });
    defer release(t, &map);
    t.expectBytes("the memory", scene.digits, map.memory);
}

fn needsAccess(t: *Context) !void {
    for ([_]Io.Dir.OpenFileOptions.Mode{ .read_only, .write_only }) |mode| {
        const file = try scene.openFile(t, mode);
        defer file.close(t.io);
        t.expectError(error.AccessDenied, file.createMemoryMap(t.io, .{ .len = 10 }));
    }
}

fn undefinedContents(t: *Context) !void {
    var map = try mapFile(t, .{ .len = 10, .undefined_contents = true });
    defer release(t, &map);
    try map.read(t.io);
    t.expectBytes("the memory", scene.digits, map.memory);
}

fn resizes(t: *Context, from: usize, to: usize) !void {
    const payload = t.randomBytes(@max(from, to));
    try scene.put(t, "file", payload);
    var map = try mapFile(t, .{ .len = from });
    defer release(t, &map);
    try map.setLength(t.io, to);
    try map.read(t.io);
    t.expectBytes("the memory", payload[0..to], map.memory);
    map.memory[to - 1] +%= 1;
    try map.write(t.io);
    t.expectEqual("the last byte, in the file", payload[to - 1] +% 1, scene.contents(t, "file")[to - 1]);
}

fn leavesFileOpen(t: *Context) !void {
    var map = try mapFile(t, .{ .len = 10 });
    const end: Channel.End = .{ .file = map.file };
    defer end.close(t);
    map.destroy(t.io);
    try end.expectNext(t, scene.digits);
}

fn releasesEverything(t: *Context) !void {
    try scene.put(t, "file", t.randomBytes(1 << 18));
    try t.expectNoLeak(mapAndResize, .{t});
}

fn mapAndResize(t: *Context) !void {
    var map = try mapFile(t, .{ .len = 1 << 16, .populate = false });
    defer release(t, &map);
    for ([_]usize{ 1 << 18, 1 << 17 }) |len| map.setLength(t.io, len) catch |err| if (err != error.OperationUnsupported) return err;
}

fn resizeHeedsCancel(t: *Context) !void {
    var map = try mapFile(t, .{ .len = 10 });
    defer release(t, &map);
    try t.expectCanceledBefore(Io.File.MemoryMap.setLength, .{ &map, t.io, 1 << 18 });
    t.expectBytes("the memory", scene.digits, map.memory);
}

fn syncHeedsCancel(t: *Context) !void {
    var map = try mapFile(t, .{ .len = 10 });
    defer release(t, &map);
    try t.expectCanceledBefore(Io.File.MemoryMap.read, .{ &map, t.io });
    try t.expectCanceledBefore(Io.File.MemoryMap.write, .{ &map, t.io });
}

fn resizeKeepsOffset(t: *Context) !void {
    const offset = 64 * 1024;
    const payload = t.randomBytes(offset + 200_000);
    try scene.put(t, "file", payload);
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    var map = try file.createMemoryMap(t.io, .{ .len = 10, .offset = offset });
    defer map.destroy(t.io);
    for ([_]usize{ 200_000, 5000 }) |len| {
        map.setLength(t.io, len) catch |err| if (err == error.OperationUnsupported) continue else return err;
        try map.read(t.io);
        t.expectBytes("the memory", payload[offset..][0..len], map.memory);
        payload[offset + len - 1] +%= 1;
        map.memory[len - 1] +%= 1;
        try map.write(t.io);
        t.expectBytes("the file", payload[0 .. offset + len], scene.contents(t, "file")[0 .. offset + len]);
    }
}
