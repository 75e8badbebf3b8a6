//! Reading, writing and seeking in regular files, at the file's position and at an offset.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const vectors = @import("../fixtures/vectors.zig");

pub const cases = scene.around(&(shared(.streaming, "Io.File.readStreaming", "Io.File.writeStreaming") ++
    shared(.positional, "Io.File.readPositional", "Io.File.writePositional") ++ [_]Case{
    contract("file/streaming-advances-the-position", "Io.File.readStreaming", advancesPosition),
    contract("file/positional-leaves-the-position", "Io.File.reader", leavesPosition).onlyOnPosix(),
    contract("file/positional-writes-from-many-tasks", "Io.File.writePositional", manyWriters),
    customary("file/appending-descriptor-appends", "Io.File.writeStreaming", appends).onlyOnPosix(),
    contract("file/positional-write-racing-cancel", "Io.File.writePositional", writeRacingCancel),
    contract("file/streaming-read-racing-cancel", "Io.File.readStreaming", readRacingCancel),
    contract("seek/to-an-offset", "Io.VTable.fileSeekTo", seeksTo),
    contract("seek/by-a-distance", "Io.VTable.fileSeekBy", seeksBy),
    customary("seek/out-of-range-is-refused", "Io.File.SeekError", seekOutOfRange),
    contract("file/read-into-a-buffer-of-gigabytes", "Io.File.readPositional", hugeFileRead).onlyOnPosix(),
    contract("file/write-from-a-buffer-of-gigabytes", "Io.File.writeStreaming", hugeWrite).onlyOnPosix(),
}));

/// The two ways to say where in the file, so that one case serves both.
const Access = enum {
    streaming,
    positional,

    /// Returns 0 at the end.
    fn read(access: Access, t: *Context, file: Io.File, buffers: []const []u8, offset: u64) !usize {
        if (access == .positional) return file.readPositional(t.io, buffers, offset);
        kernel.setPosition(t, file, offset);
        while (true) {
            const count = file.readStreaming(t.io, buffers) catch |err| return if (err == error.EndOfStream) 0 else err;
            if (count > 0) return count;
        }
    }

    fn write(access: Access, t: *Context, file: Io.File, gather: vectors.Gather, offset: u64) !usize {
        if (access == .positional) return t.io.vtable.fileWritePositional(t.io.userdata, file, gather.header, gather.data, gather.splat, offset);
        kernel.setPosition(t, file, offset);
        return file.writeStreaming(t.io, gather.header, gather.data, gather.splat);
    }

    fn readAll(access: Access, t: *Context, file: Io.File, len: usize, offset: u64) ![]u8 {
        const buffer = try t.arena.alloc(u8, len);
        var filled: usize = 0;
        while (filled < len) {
            const count = try access.read(t, file, &.{buffer[filled..]}, offset + filled);
            if (count == 0) break;
            filled += count;
        }
        return buffer[0..filled];
    }

    /// Counts in `written` what the calls report, also when one of them fails.
    fn writeAll(access: Access, t: *Context, file: Io.File, bytes: []const u8, offset: u64, written: *usize) !void {
        written.* = 0;
        while (written.* < bytes.len) written.* += try access.write(t, file, .{ .what = "", .data = &.{bytes[written.*..]} }, offset + written.*);
    }
};

fn shared(comptime access: Access, reads: []const u8, writes: []const u8) [13]Case {
    const name = "file/" ++ @tagName(access);
    return .{
        contract(name ++ "-read-stops-at-the-end", reads, stopsAtEnd).with(.{access}),
        contract(name ++ "-read-sees-the-file-grow", reads, seesGrowth).with(.{access}),
        contract(name ++ "-read-into-nothing", reads, readIntoNothing).with(.{access}),
        contract(name ++ "-read-scatters", reads, scatters).with(.{access}),
        contract(name ++ "-write-gathers", writes, gathers).with(.{ access, .slices }),
        contract(name ++ "-write-splats", writes, gathers).with(.{ access, .splats }),
        contract(name ++ "-write-of-nothing", writes, gathers).with(.{ access, .empty }),
        contract(name ++ "-write-of-an-endless-splat", writes, endlessSplat).with(.{access}),
        contract(name ++ "-large-transfer", writes, largeTransfer).with(.{access}),
        contract(name ++ "-past-4-gib", writes, pastFourGib).with(.{access}),
        contract(name ++ "-write-fills-the-volume", writes, fillsVolume).with(.{access}).prepared(sandbox.ownMounts).onlyOnLinux(),
        contract(name ++ "-write-meets-the-size-limit", writes, meetsSizeLimit).with(.{access}).onlyOnPosix(),
        customary(name ++ "-read-of-uncached-data", reads, uncached).with(.{access}),
    };
}

fn stopsAtEnd(t: *Context, access: Access) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    for ([_]u64{ 0, 7, 9, 10, 11, scene.far }) |offset| {
        t.expectBytes("the rest of the file", scene.digits[@min(offset, 10)..], try access.readAll(t, file, 64, offset));
    }
}

fn seesGrowth(t: *Context, access: Access) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    t.expectBytes("the file", scene.digits, try access.readAll(t, file, 64, 0));
    try scene.put(t, "file", "abcdefghijklm");
    t.expectBytes("the changed file", "ijklm", try access.readAll(t, file, 64, 8));
}

/// It is not the end of the stream, and nothing is consumed.
fn readIntoNothing(t: *Context, access: Access) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    for ([_][]const []u8{ &.{}, &.{&.{}}, &.{ &.{}, &.{} } }) |buffers| {
        t.expectEqual("bytes read", 0, if (access == .streaming) try file.readStreaming(t.io, buffers) else try file.readPositional(t.io, buffers, 2));
    }
    t.expectEqual("the position", 0, kernel.position(t, file));
}

fn scatters(t: *Context, access: Access) !void {
    const source = t.randomBytes(3 + vectors.Scatter.source_len);
    try scene.put(t, "file", source);
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    for (vectors.Scatter.layouts) |layout| {
        const scatter: vectors.Scatter = try .init(t, layout);
        const count = try access.read(t, file, scatter.buffers, 3);
        scatter.expectRead(t, count, source[3..]);
        if (access == .streaming) t.expectEqual("the position", 3 + count, kernel.position(t, file));
    }
}

fn gathers(t: *Context, access: Access, family: vectors.Family) !void {
    for (try vectors.gathers(t, family)) |gather| {
        try scene.put(t, gather.what, "pre");
        const file = try t.dir.openFile(t.io, gather.what, .{ .mode = .write_only });
        defer file.close(t.io);
        const count = try access.write(t, file, gather, 3);
        const found = scene.contents(t, gather.what);
        t.expectBytes("the bytes before the offset", "pre", found[0..@min(3, found.len)]);
        try gather.expectWritten(t, count, found[3..]);
        if (access == .streaming) t.expectEqual("the position", 3 + count, kernel.position(t, file));
    }
}

/// The total length overflows, so a runtime must not compute it, nor try to write it all.
fn endlessSplat(t: *Context, access: Access) !void {
    const file = try t.dir.openFile(t.io, scene.null_device, .{ .mode = .write_only });
    defer file.close(t.io);
    for ([_][]const u8{ "x", "abc" }) |pattern| for ([_]usize{ 1 << @min(32, @bitSizeOf(usize) - 1), std.math.maxInt(usize) }) |splat| {
        const count = try access.write(t, file, .{ .what = "", .data = &.{pattern}, .splat = splat }, 0);
        t.expect(count > 0, "a splat of {d} wrote nothing", .{splat});
    };
}

fn largeTransfer(t: *Context, access: Access) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    const payload = t.randomBytes((4 << 20) + 3);
    var written: usize = undefined;
    try access.writeAll(t, file, payload, 0, &written);
    t.expect(std.mem.eql(u8, payload, scene.contents(t, "file")), "the file differs from what was written", .{});
    t.expect(std.mem.eql(u8, payload, try access.readAll(t, file, payload.len + 1, 0)), "what was read differs from the file", .{});
}

fn pastFourGib(t: *Context, access: Access) !void {
    kernel.makeSparse(t, "file");
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    var written: usize = undefined;
    for ([_]u64{ (1 << 31) - 2, (1 << 32) - 2, scene.far }) |offset| {
        const mark = t.randomBytes(4);
        try access.writeAll(t, file, mark, offset, &written);
        t.expectEqual("the size", offset + 4, scene.stat(t, "file").size);
        t.expectBytes("the mark", mark, try access.readAll(t, file, 8, offset));
        t.expectBytes("the hole before it", "\x00\x00", try access.readAll(t, file, 2, offset - 2));
    }
    t.expectBytes("the start", scene.digits, try access.readAll(t, file, 10, 0));
}

/// The error comes after the bytes that fitted have been reported.
fn fillsVolume(t: *Context, access: Access) !void {
    const volume = try sandbox.mountVolume(t, "size=128k");
    defer volume.close(t.plain);
    const file = try volume.createFile(t.io, "big", .{});
    defer file.close(t.io);
    const payload = t.randomBytes(200_000);
    var written: usize = undefined;
    t.expectError(error.NoSpaceLeft, access.writeAll(t, file, payload, 0, &written));
    scene.expectContents(t, "volume/big", payload[0..written]);
}

fn meetsSizeLimit(t: *Context, access: Access) !void {
    const file = try t.dir.createFile(t.io, "big", .{});
    defer file.close(t.io);
    const payload = t.randomBytes(30_000);
    kernel.disarm(.XFSZ);
    _ = kernel.setLimit(t, .FSIZE, 20_001);
    var written: usize = undefined;
    t.expectError(error.FileTooBig, access.writeAll(t, file, payload, 0, &written));
    // NetBSD refuses the whole of a write that would pass the limit.
    if (conformance.posix.is_linux) t.expectEqual("bytes reported as written", 20_001, written);
    scene.expectContents(t, "big", payload[0..written]);
}

/// A runtime that first tries the page cache without waiting has a second path for a miss.
fn uncached(t: *Context, access: Access) !void {
    const payload = t.randomBytes(300_000);
    try scene.put(t, "file", payload);
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    try kernel.evict(t, file, 64 * 1024);
    t.expectBytes("the file", payload[1..], try access.readAll(t, file, payload.len, 1));
}

/// Reads and writes share one position, and it is the kernel's: other holders of the handle see it.
fn advancesPosition(t: *Context) !void {
    const end: Channel.End = .{ .file = try scene.openFile(t, .read_write) };
    defer end.close(t);
    try end.expectNext(t, "01");
    try end.writeAll(t, "ab");
    try end.expectNext(t, "45");
    t.expectEqual("the position", 6, kernel.position(t, end.file));
    try end.writeAll(t, "cdefgh");
    end.expectEnd(t);
    scene.expectContents(t, "file", "01ab45cdefgh");
}

fn leavesPosition(t: *Context) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    kernel.setPosition(t, file, 5);
    for ([_]u64{ 0, 2 }) |offset| {
        try file.writePositionalAll(t.io, "ab", offset);
        t.expectBytes("what was written", "ab", try Access.positional.readAll(t, file, 2, offset));
        t.expectEqual("the position", 5, kernel.position(t, file));
    }
    scene.expectContents(t, "file", "abab456789");
}

fn manyWriters(t: *Context) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    const payload = t.randomBytes(8 * 40 * 100);
    var tasks: [8]Io.Future(anyerror!void) = undefined;
    for (&tasks, 0..) |*task, i| task.* = try t.io.concurrent(writeEveryEighth, .{ t, file, payload, i });
    for (&tasks) |*task| try task.await(t.io);
    scene.expectContents(t, "file", payload);
}

fn writeEveryEighth(t: *Context, file: Io.File, payload: []const u8, first: usize) anyerror!void {
    for (0..40) |round| {
        const offset = (round * 8 + first) * 100;
        try file.writePositionalAll(t.io, payload[offset..][0..100], offset);
        t.expectBytes("a task's own block", payload[offset..][0..100], try Access.positional.readAll(t, file, 100, offset));
    }
}

/// As standard output does after `>>`.
fn appends(t: *Context) !void {
    const file = kernel.open(t, "file", .{ .ACCMODE = .WRONLY, .APPEND = true });
    defer file.close(t.io);
    try file.writeStreamingAll(t.io, "ab");
    scene.expectContents(t, "file", scene.digits ++ "ab");
    t.expect(kernel.statusFlags(t, file.handle).APPEND, "O_APPEND was cleared", .{});
}

fn writeRacingCancel(t: *Context) !void {
    const file = try t.dir.createFile(t.io, "raced", .{});
    defer file.close(t.io);
    var size: u64 = 0;
    var rounds = t.rounds(200);
    while (rounds.next()) |_| {
        const result = try t.raceCancel(Io.File.writePositional, .{ file, t.io, &.{"abc"}, size }, Io.checkCancel, .{t.io});
        size += result catch |err| if (err == error.Canceled) 0 else return err;
        t.expectEqual("the size, by the counts returned", size, scene.stat(t, "raced").size);
    }
}

fn readRacingCancel(t: *Context) !void {
    try scene.put(t, "file", t.randomBytes(1000));
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    var buffer: [3]u8 = undefined;
    var consumed: u64 = 0;
    var rounds = t.rounds(200);
    while (rounds.next()) |_| {
        const result = try t.raceCancel(Io.File.readStreaming, .{ file, t.io, &.{&buffer} }, Io.checkCancel, .{t.io});
        consumed += result catch |err| if (err == error.Canceled) 0 else return err;
        t.expectEqual("the position, by the counts returned", consumed, kernel.position(t, file));
    }
}

fn seeksTo(t: *Context) !void {
    const end: Channel.End = .{ .file = try scene.openFile(t, .read_write) };
    defer end.close(t);
    for ([_]u64{ 4, scene.far, 0, 10, 1 << 31, 7 }) |offset| {
        try t.io.vtable.fileSeekTo(t.io.userdata, end.file, offset);
        t.expectEqual("the position", offset, kernel.position(t, end.file));
    }
    try end.expectNext(t, "789");
    scene.expectContents(t, "file", scene.digits);
}

fn seeksBy(t: *Context) !void {
    const end: Channel.End = .{ .file = try scene.openFile(t, .read_only) };
    defer end.close(t);
    try end.expectNext(t, "01");
    var expected: i64 = 2;
    for ([_]i64{ 3, 0, -1, scene.far, -@as(i64, scene.far), -4, 7 }) |distance| {
        try t.io.vtable.fileSeekBy(t.io.userdata, end.file, distance);
        expected += distance;
        t.expectEqual("the position", @as(u64, @intCast(expected)), kernel.position(t, end.file));
    }
    try end.expectNext(t, "789");
}

fn seekOutOfRange(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    kernel.setPosition(t, file, 3);
    t.expectError(error.Unseekable, t.io.vtable.fileSeekBy(t.io.userdata, file, -4));
    t.expectError(error.Unseekable, t.io.vtable.fileSeekTo(t.io.userdata, file, std.math.maxInt(u64)));
    t.expectEqual("the position", 3, kernel.position(t, file));
}

fn hugeFileRead(t: *Context) !void {
    const buffer = vectors.hugeBuffer(t);
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    for (vectors.huge_lens) |len| {
        t.expectBytes("a positional read", scene.digits, buffer[0..try file.readPositionalAll(t.io, buffer[0..len], 0)]);
        kernel.setPosition(t, file, 9);
        t.expectBytes("a streaming read", "9", buffer[0..try Channel.End.read(.{ .file = file }, t, buffer[0..len])]);
    }
}

fn hugeWrite(t: *Context) !void {
    const buffer = vectors.hugeBuffer(t);
    const file = try t.dir.openFile(t.io, scene.null_device, .{ .mode = .write_only });
    defer file.close(t.io);
    for (vectors.huge_lens) |len| {
        const data: []const []const u8 = &.{buffer[0..len]};
        for ([_]usize{ try file.writeStreaming(t.io, "", data, 1), try file.writePositional(t.io, data, 0) }) |count| {
            t.expect(count > 0 and count <= len, "wrote {d} of {d} bytes", .{ count, len });
        }
    }
}
