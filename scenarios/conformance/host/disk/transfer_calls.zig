//! The calls of the table that move bytes. Each goes on, as a program would, until it has moved all
//! that follow `Site.start`, and counts what the runtime reports in `Site.done`.

const std = @import("std");
const Io = std.Io;
const Route = @import("../../fixtures/route.zig").Route;
const zig_version = @import("../../fixtures/zig_version.zig");
const Rig = @import("Rig.zig");
const Site = @import("Site.zig");

pub fn readAt(s: *Site) anyerror!void {
    while (true) {
        const len = try s.file.?.readPositional(s.t.io, &room(s), Site.start + s.done);
        if (len == 0) return;
        advance(s, len);
    }
}

pub fn readAtAll(s: *Site) anyerror!void {
    s.done = try s.file.?.readPositionalAll(s.t.io, s.buffer, Site.start);
}

pub fn read(s: *Site) anyerror!void {
    return readStream(s, .direct);
}

pub fn readTimed(s: *Site) anyerror!void {
    return readStream(s, .timed);
}

pub fn readBatched(s: *Site) anyerror!void {
    return readStream(s, .batched);
}

fn readStream(s: *Site, route: Route) !void {
    while (true) {
        const result = try perform(s, route, .{ .file_read_streaming = .{ .file = s.file.?, .data = &room(s) } });
        advance(s, result.file_read_streaming catch |err| return if (err != error.EndOfStream) err);
    }
}

/// The rest of the buffer, in pieces.
fn room(s: *Site) [3][]u8 {
    const rest = s.buffer[s.done..];
    return .{ rest[0..7], rest[7..1000], rest[1000..] };
}

pub fn writeAt(s: *Site) anyerror!void {
    const io = s.t.io;
    while (Rest.of(s)) |rest| {
        const file, const offset = .{ s.file.?, Site.start + s.done };
        advance(s, try io.vtable.fileWritePositional(io.userdata, file, rest.header, &rest.data, rest.splat, offset));
    }
}

pub fn writeAtAll(s: *Site) anyerror!void {
    try s.file.?.writePositionalAll(s.t.io, s.rig.bytes[Site.start..], Site.start);
    finish(s);
}

pub fn write(s: *Site) anyerror!void {
    return writeStream(s, .direct);
}

pub fn writeTimed(s: *Site) anyerror!void {
    return writeStream(s, .timed);
}

pub fn writeBatched(s: *Site) anyerror!void {
    return writeStream(s, .batched);
}

pub fn writeAll(s: *Site) anyerror!void {
    try s.file.?.writeStreamingAll(s.t.io, s.rig.bytes[Site.start..]);
    finish(s);
}

fn writeStream(s: *Site, route: Route) !void {
    while (Rest.of(s)) |rest| {
        const request: Io.Operation.FileWriteStreaming =
            .{ .file = s.file.?, .header = rest.header, .data = &rest.data, .splat = rest.splat };
        advance(s, try (try perform(s, route, .{ .file_write_streaming = request })).file_write_streaming);
    }
}

/// What is still to be written, as a header, a slice and a splat.
const Rest = struct {
    header: []const u8,
    data: [2][]const u8,
    splat: usize,

    fn of(s: *Site) ?Rest {
        const bytes = s.rig.bytes;
        const rest = bytes[Site.start + s.done ..];
        if (rest.len == 0) return null;
        const splat: usize = @min(Rig.splat_count, rest.len / Rig.pattern_len);
        const plain = rest[0 .. rest.len - splat * Rig.pattern_len];
        const pattern = bytes[bytes.len - Rig.pattern_len ..];
        return .{ .header = plain[0 .. plain.len / 8], .data = .{ plain[plain.len / 8 ..], pattern }, .splat = splat };
    }
};

fn perform(s: *Site, route: Route, operation: Io.Operation) !Io.Operation.Result {
    const io = s.t.io;
    if (route == .direct) return io.operate(operation);
    var storage: [1]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    // The first timeouts expire while the disk holds the request, and must lose nothing.
    var timeout_ms: i64 = 2;
    while (true) : (timeout_ms *= 2) {
        batch = .init(&storage);
        batch.addAt(0, operation);
        const timeout = s.t.timeout(.awake_duration, .fromMilliseconds(timeout_ms));
        const awaited = if (route == .timed) batch.awaitConcurrent(io, timeout) else batch.awaitAsync(io);
        if (awaited) |_| return batch.next().?.result else |err| {
            batch.cancel(io);
            const completion = batch.next() orelse if (err == error.Timeout) continue else return err;
            if (err == error.Canceled) io.recancel();
            return completion.result;
        }
    }
}

/// The first bytes go as a header, and the rest come from the source.
pub fn copy(s: *Site) anyerror!void {
    const io, const streams = .{ s.t.io, s.rig.call.traits.streams };
    if (s.held.source == null) {
        const source = if (s.other == null) s.file.? else s.ends()[0];
        const buffer = s.buffer[0..1024];
        s.held.source = if (streams) source.readerStreaming(io, buffer) else source.reader(io, buffer);
        s.held.source.?.pos = Site.start + Site.copy_header_len;
    }
    const reader = &s.held.source.?;
    while (Site.start + s.done < s.rig.bytes.len) {
        const offset = Site.start + s.done;
        const header = s.rig.bytes[offset..@max(offset, Site.start + Site.copy_header_len)];
        const limit: Io.Limit = .limited(s.rig.bytes.len - offset - header.len);
        const result: anyerror!usize = if (s.held.channel) |channel|
            io.vtable.netWriteFile(io.userdata, channel.writer.handle(), header, reader, limit)
        else if (streams)
            io.vtable.fileWriteFileStreaming(io.userdata, s.ends()[1], header, reader, limit)
        else
            io.vtable.fileWriteFilePositional(io.userdata, s.ends()[1], header, reader, limit, offset);
        const len = result catch |err| if (err == error.Unimplemented) copyByHand(s, header) else err;
        advance(s, len catch |err| return if (err == error.ReadFailed) reader.err orelse err else err);
    }
}

fn copyByHand(s: *Site, header: []const u8) anyerror!usize {
    const reader = &s.held.source.?.interface;
    const bytes = if (header.len != 0) header else try reader.peekGreedy(1);
    const len = if (s.held.channel) |channel|
        try zig_version.writeStream(s.t.io, channel.writer.stream, "", &.{bytes}, 1)
    else if (s.rig.call.traits.streams)
        try s.ends()[1].writeStreaming(s.t.io, "", &.{bytes}, 1)
    else
        try s.ends()[1].writePositional(s.t.io, &.{bytes}, Site.start + s.done);
    reader.toss(len -| header.len);
    return len;
}

pub fn createMap(s: *Site) anyerror!void {
    s.held.map = try s.file.?.createMemoryMap(s.t.io, .{ .len = s.rig.bytes.len });
    finish(s);
}

pub fn readMap(s: *Site) anyerror!void {
    try s.held.map.?.read(s.t.io);
    finish(s);
}

pub fn writeMap(s: *Site) anyerror!void {
    try s.held.map.?.write(s.t.io);
    finish(s);
}

fn advance(s: *Site, len: usize) void {
    const left = s.rig.bytes.len - Site.start - s.done;
    s.t.expect(len <= left, "the call reported {d} bytes, but only {d} were left", .{ len, left });
    s.done += len;
}

fn finish(s: *Site) void {
    s.done = s.rig.bytes.len - Site.start;
}
