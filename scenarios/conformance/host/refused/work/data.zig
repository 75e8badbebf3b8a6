//! Work that moves a file's bytes, or promises something about them.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const Channel = @import("../../../fixtures/Channel.zig");
const filters = @import("../../../fixtures/filters.zig");
const kernel = @import("../../../fixtures/kernel.zig");
const scene = @import("../../../fixtures/scene.zig");
const Trial = @import("../Trial.zig");
const Work = Trial.Work;

pub const read_write: Work = .{ .name = "read-write", .cites = "Io.File.writePositional", .run = readsAndWrites };
pub const pipe: Work = .{ .name = "pipe", .cites = "Io.File.readStreaming", .run = usesPipe };
pub const copy: Work = .{ .name = "copy", .cites = "Io.VTable.fileWriteFilePositional", .run = copies };
pub const copy_file: Work = .{ .name = "copy-file", .cites = "Io.Dir.copyFile", .run = copiesFile };
pub const send_file: Work = .{ .name = "send-file", .cites = "Io.Writer.sendFileAll", .run = sendsFile };
pub const map: Work = .{ .name = "map", .cites = "Io.File.MemoryMap.create", .run = maps };
pub const length: Work = .{ .name = "length", .cites = "Io.File.setLength", .run = setsLength };
pub const sync: Work = .{ .name = "sync", .cites = "Io.File.sync", .run = syncs, .declines = &.{error.InputOutput} };
pub const lock: Work =
    .{ .name = "lock", .cites = "Io.File.lock", .run = locks, .declines = &.{error.FileLocksUnsupported} };

/// Of the maps that `map` makes, so that a filter can tell them from a runtime's own.
pub const map_len = 3 * 64 * 1024;

fn join(t: *Context, parts: []const []const u8) ![]u8 {
    return std.mem.concat(t.arena, u8, parts);
}

/// The large transfers are aligned, as direct I/O needs, and the small ones are not.
fn readsAndWrites(t: *Context, trial: Trial) !void {
    const file = trial.value(scene.openFile(t, .read_write)) orelse return;
    defer file.close(t.io);
    const block = try t.arena.alignedAlloc(u8, .fromByteUnits(4096), 320 * 1024);
    const bytes = t.randomBytes(block.len);
    @memcpy(block, bytes);
    if (trial.judge(file.writeStreamingAll(t.io, "ab")) != .done) return;
    if (trial.judge(file.writePositionalAll(t.io, block, 4096)) != .done) return;
    const written = trial.value(file.writePositional(t.io, &.{ "x", "yz" }, 5)) orelse return;
    if (trial.judge(file.writePositionalAll(t.io, "xyz"[written..], 5 + written)) != .done) return;
    if (trial.judge(file.writeStreamingAll(t.io, "c")) != .done) return;
    scene.expectContents(t, "file", try join(t, &.{ "abc34xyz89", scene.repeat(t, "\x00", 4086), bytes }));

    @memset(block, 0);
    const read_len = trial.value(file.readPositionalAll(t.io, block, 4096)) orelse return;
    t.expectBytes("what was read", bytes, block[0..read_len]);
    var small: [4]u8 = undefined;
    const count = trial.value(file.readPositional(t.io, &.{ small[0..1], small[1..] }, 6)) orelse return;
    t.expectBytes("what was read at an offset", "yz89"[0..@max(count, 1)], small[0..count]);
    const streamed = trial.value(file.readStreaming(t.io, &.{ small[0..1], small[1..] })) orelse return;
    t.expectBytes("what was read at the position", "34xy"[0..streamed], small[0..streamed]);
    t.expectEqual("the position", 3 + streamed, kernel.position(t, file));
    const past_end = trial.value(file.readPositional(t.io, &.{&small}, 4096 + block.len)) orelse return;
    t.expectEqual("bytes read at the end", 0, past_end);
}

/// Both ends have to wait, so a fallback that blocks a runtime's only thread hangs.
fn usesPipe(t: *Context, trial: Trial) !void {
    const channel: Channel = try .open(t, .pipe);
    const bytes = t.randomBytes(150_000);
    var reading = try t.io.concurrent(readAndClose, .{ t, channel.reader });
    try t.io.sleep(.fromMilliseconds(1), .awake);
    const written = channel.writer.writeAllAndClose(t, bytes);
    const received = trial.value(reading.await(t.io)) orelse return;
    if (trial.judge(written) == .done) t.expectBytes("what the pipe carried", bytes, received);
}

fn readAndClose(t: *Context, end: Channel.End) anyerror![]u8 {
    defer end.close(t);
    return end.readToEnd(t);
}

/// A reader of "source", 7 bytes in. `limit` ends before the file does.
const Source = struct {
    reader: Io.File.Reader,
    bytes: []const u8,

    const skipped = 7;
    const limit = 70_000;

    fn open(t: *Context, mode: Io.File.Reader.Mode) !Source {
        const bytes = t.randomBytes(skipped + limit + 100);
        try scene.put(t, "source", bytes);
        const file = try t.dir.openFile(t.io, "source", .{});
        var reader = if (mode == .positional) file.reader(t.io, &.{}) else file.readerStreaming(t.io, &.{});
        reader.pos = skipped;
        if (mode == .streaming) kernel.setPosition(t, file, skipped);
        return .{ .reader = reader, .bytes = bytes };
    }

    /// `writer` points to a file's or a stream's. Returns the error behind a failure.
    fn send(source: *Source, t: *Context, writer: anytype) anyerror!void {
        source.sendThrough(t, &writer.interface) catch |err| {
            if (writer.write_file_err) |cause| return cause;
            return writer.err orelse (source.reader.err orelse err);
        };
    }

    /// Starts with a loop of its own, since `sendFileAll` never ends if nothing is ever sent.
    fn sendThrough(source: *Source, t: *Context, writer: *Io.Writer) !void {
        try writer.writeAll("head");
        var left: usize = limit;
        var idle_calls: usize = 0;
        while (left != 0) {
            const count = writer.sendFile(&source.reader, .limited(left)) catch |err|
                if (err == error.Unimplemented or err == error.EndOfStream) break else return err;
            left -|= count;
            idle_calls += @intFromBool(count == 0);
            t.expect(idle_calls < 100, "an endless retry: 100 calls sent nothing and gave no error", .{});
        }
        _ = try writer.sendFileAll(&source.reader, .limited(left));
        try writer.writeAll("tail");
        try writer.flush();
    }

    fn expectSent(source: *Source, t: *Context, before: []const u8, arrived: []const u8) !void {
        const expected = try join(t, &.{ before, "head", source.bytes[skipped..][0..limit], "tail" });
        t.expectBytes("what arrived", expected, arrived);
        var next: [10]u8 = undefined;
        try source.reader.interface.readSliceAll(&next);
        t.expectBytes("what the reader has next", source.bytes[skipped + limit ..][0..next.len], &next);
    }
};

const modes = [_]Io.File.Reader.Mode{ .positional, .streaming };

fn copies(t: *Context, trial: Trial) !void {
    for (modes) |from| for (modes) |to| {
        var source: Source = try .open(t, from);
        defer source.reader.file.close(t.io);
        try scene.put(t, "file", "old");
        const file = try scene.openFile(t, .write_only);
        defer file.close(t.io);
        var buffer: [4096]u8 = undefined;
        var writer = if (to == .positional) file.writer(t.io, &buffer) else file.writerStreaming(t.io, &buffer);
        writer.pos = 3;
        if (to == .streaming) kernel.setPosition(t, file, 3);
        if (trial.judge(source.send(t, &writer)) != .done) continue;
        try source.expectSent(t, "old", scene.contents(t, "file"));
        if (from == .positional) t.expectEqual("the source's position", 0, kernel.position(t, source.reader.file));
        if (to == .positional) t.expectEqual("the destination's position", 0, kernel.position(t, file));
    };
}

fn copiesFile(t: *Context, trial: Trial) !void {
    const bytes = t.randomBytes(150_000);
    try scene.put(t, "source", bytes);
    const outcome = trial.judge(t.dir.copyFile("source", t.dir, "file", t.io, .{}));
    if (outcome != .unchecked) scene.expectContents(t, "file", if (outcome == .done) bytes else scene.digits);
}

fn sendsFile(t: *Context, trial: Trial) !void {
    for (modes) |from| for ([_]Channel.Kind{ .pipe, .tcp }) |kind| {
        var source: Source = try .open(t, from);
        defer source.reader.file.close(t.io);
        const channel: Channel = try .open(t, kind);
        var reading = try t.io.concurrent(readAndClose, .{ t, channel.reader });
        var buffer: [4096]u8 = undefined;
        const sent = switch (channel.writer) {
            inline else => |end| sent: {
                var writer = end.writer(t.io, &buffer);
                break :sent source.send(t, &writer);
            },
        };
        channel.writer.close(t);
        const arrived = try reading.await(t.io);
        if (trial.judge(sent) == .done) try source.expectSent(t, "", arrived);
    };
}

fn maps(t: *Context, trial: Trial) !void {
    for ([_]bool{ true, false }) |populate| {
        const offset = 64 * 1024;
        const bytes = t.randomBytes(offset + map_len + 10);
        try scene.put(t, "file", bytes);
        const file = try scene.openFile(t, .read_write);
        defer file.close(t.io);
        const options: Io.File.MemoryMap.CreateOptions = .{ .len = map_len, .offset = offset, .populate = populate };
        var mapped = trial.value(file.createMemoryMap(t.io, options)) orelse continue;
        defer mapped.destroy(t.io);
        if (trial.judge(mapped.read(t.io)) != .done) continue;
        t.expectBytes("the map", bytes[offset..][0..map_len], mapped.memory);
        for ([_][]u8{ mapped.memory, bytes[offset..] }) |memory| @memcpy(memory[map_len - 7 ..][0..7], "changed");
        if (trial.judge(mapped.write(t.io)) == .done) scene.expectContents(t, "file", bytes);
    }
}

fn setsLength(t: *Context, trial: Trial) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    var expected: []const u8 = scene.digits;
    for ([_]usize{ 70_000, 4, 9 }) |len| {
        const outcome = trial.judge(file.setLength(t.io, len));
        if (outcome == .unchecked) continue;
        if (outcome == .done) expected = (try join(t, &.{ expected, scene.repeat(t, "\x00", len) }))[0..len];
        scene.expectContents(t, "file", expected);
        t.expectEqual("the position", 0, kernel.position(t, file));
    }
}

fn syncs(t: *Context, trial: Trial) !void {
    const file = try scene.openFile(t, .write_only);
    defer file.close(t.io);
    try file.writeStreamingAll(t.io, "ab");
    if (trial.judge(file.sync(t.io)) != .done) return;
    const dirty = kernel.dirtyPages(file) orelse return;
    // A file system in memory may count pages that no sync cleans.
    _ = kernel.granted(t, "a sync", linux.syscall1(.fsync, filters.exempt(file.handle)));
    t.expectEqual("pages not yet on the disk after a sync that succeeded", kernel.dirtyPages(file).?, dirty);
}

/// The second handle is the witness, so any kind of lock will do.
fn locks(t: *Context, trial: Trial) !void {
    const rival = try scene.openFile(t, .read_write);
    defer rival.close(t.io);
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    if (trial.judge(file.lock(t.io, .exclusive)) == .done) {
        try expectExcluded(trial, rival);
        file.unlock(t.io);
    }
    const options: Io.Dir.OpenFileOptions = .{ .mode = .read_write, .lock = .exclusive };
    if (trial.checks_effects) if (trial.value(t.dir.openFile(t.io, "file", options))) |opened| {
        defer opened.close(t.io);
        try expectExcluded(trial, rival);
    };
    const is_locked = trial.value(rival.tryLock(t.io, .exclusive)) orelse return;
    if (!trial.checks_effects) return;
    t.expect(is_locked, "tryLock says that a lock is held, but none is", .{});
    try expectExcluded(trial, file);
}

fn expectExcluded(trial: Trial, rival: Io.File) !void {
    const is_locked = trial.value(rival.tryLock(trial.t.io, .exclusive)) orelse return;
    trial.t.expect(!is_locked, "an exclusive lock was granted twice", .{});
}
