//! Sequential calls that move bytes. A transfer may be short, so each is repeated until it is
//! whole, and only the whole is compared.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Digest = @import("Digest.zig");
const Handle = World.Handle;
const World = @import("World.zig");
const kernel = @import("kernel.zig");
const waiting = @import("waiting.zig");
const watchdog = @import("watchdog.zig");
const zig_version = @import("zig_version.zig");

const files: []const Handle.Kind = &.{ .file, .appending, .pipe };
/// So many transfers of no bytes in a row are taken for an endless row.
const most_stalls = 100;

/// Buffers of these sizes, `times` over.
const Vector = struct {
    sizes: []const usize = &.{1},
    times: u16 = 1,

    fn count(vector: Vector) usize {
        return vector.sizes.len * vector.times;
    }

    fn size(vector: Vector, index: usize) usize {
        return @min(vector.sizes[index % vector.sizes.len], World.most_bytes / 2 / vector.count());
    }
};

/// Which call makes a transfer: a positional one if there is an offset.
const Route = struct {
    offset: ?u64 = null,
    via: waiting.Via = .operate,
    when: waiting.When = .awake_duration,
    timeout_us: i64 = waiting.hour_us,

    /// The wrong end of a pipe never becomes ready, and a batch may wait for that.
    fn avoidWaitingInVain(route: Route, handle: *const Handle) !void {
        if (handle.kind == .pipe and route.via != .operate) return error.Skipped;
    }
};

pub fn readPositional(w: *World, a: struct { handle: u8 = 0, data: Vector = .{}, offset: u64 = 0 }) !void {
    try read(w, try w.pick(a.handle, files), a.data, .{ .offset = a.offset }, .relief);
}

pub fn readStreaming(w: *World, a: struct { handle: u8 = 0, data: Vector = .{}, via: waiting.Via = .operate, when: waiting.When = .awake_duration, until: waiting.Until = .relief }) !void {
    try read(w, try w.pick(a.handle, files), a.data, .{ .via = a.via, .when = a.when }, a.until);
}

pub fn readSocket(w: *World, a: struct { handle: u8 = 0, data: Vector = .{}, until: waiting.Until = .relief }) !void {
    try read(w, try w.pick(a.handle, &.{.stream}), a.data, .{}, a.until);
}

fn read(w: *World, handle: *Handle, vector: Vector, route: Route, until: waiting.Until) !void {
    const guard = "GUARD";
    const data = w.alloc([]u8, vector.count());
    var room: usize = 0;
    for (data, 0..) |*buffer, index| {
        const guarded = w.alloc(u8, vector.size(index) + guard.len);
        buffer.* = guarded[0..vector.size(index)];
        @memset(buffer.*, '?');
        @memcpy(guarded[buffer.len..], guard);
        room += buffer.len;
    }
    const is_channel = handle.kind == .pipe or handle.kind == .stream;
    if (room == 0 and (is_channel or !handle.can_read)) return error.Skipped;
    if (!handle.can_read) try route.avoidWaitingInVain(handle);
    var got: usize = 0;
    defer {
        const joined = std.mem.concat(w.scratch.allocator(), u8, data) catch @panic("the step needs too much memory");
        w.note("{f}", .{Digest.of(joined[0..got])});
        for (data) |buffer| if (!std.mem.eql(u8, buffer.ptr[buffer.len..][0..guard.len], guard)) w.note("wrote past a buffer", .{});
    }
    const waits = is_channel and handle.can_read and route.offset == null and !kernel.isReady(handle.fd);
    if (!waits) return readAll(w, handle, data, route, if (is_channel) @min(room, @max(1, kernel.unread(handle.fd))) else room, &got);

    const peer = w.find(handle.peer);
    if (until == .timeout and (route.via == .with_timeout or route.via == .batch_concurrent))
        return readAll(w, handle, data, .{ .via = route.via, .when = route.when, .timeout_us = waiting.short_us }, 1, &got);
    const peer_fd = if (peer) |other| other.fd else -1;
    const relief: waiting.Relief = if (until == .hang_up and handle.kind == .stream) .{ .hang_up = peer_fd } else .{ .write = peer_fd };
    try waiting.call(w, if (peer == null) .cancel else until, relief, readAll, .{ w, handle, data, route, @min(room, waiting.relief_text.len), &got });
}

fn readAll(w: *World, handle: *Handle, data: []const []u8, route: Route, wanted: usize, got: *usize) anyerror!void {
    const rest = w.alloc([]u8, data.len);
    var stalls: usize = 0;
    while (stalls < most_stalls) {
        // The runtime may change the list, and the first call gets it with all its empty buffers.
        var skip = got.*;
        var room: usize = 0;
        var first: usize = 0;
        for (data, rest) |buffer, *left| {
            left.* = buffer[@min(skip, buffer.len)..];
            skip -|= buffer.len;
            room += left.len;
            if (room == 0 and got.* > 0) first += 1;
        }
        const len = readOnce(w.io, handle, rest[first..], route, got.*) catch |err| return if (err != error.EndOfStream or got.* == 0) err;
        if (len > room) return error.CountBeyondTheBuffers;
        got.* += len;
        if (got.* >= wanted or (len == 0 and (route.offset != null or handle.kind == .stream))) return;
        stalls = if (len == 0) stalls + 1 else 0;
    }
    return error.NoProgress;
}

fn readOnce(io: Io, handle: *Handle, data: [][]u8, route: Route, done: usize) !usize {
    if (handle.kind == .stream) return zig_version.read(io, handle.fd, data);
    if (route.offset) |offset| return handle.file().readPositional(io, data, offset + done);
    return (try waiting.operate(io, .{ .file_read_streaming = .{ .file = handle.file(), .data = data } }, route.via, route.when, route.timeout_us)).file_read_streaming;
}

pub fn writePositional(w: *World, a: struct { handle: u8 = 0, header: usize = 0, data: Vector = .{}, splat: usize = 1, offset: u64 = 0 }) !void {
    try write(w, try w.pick(a.handle, files), .init(w, a.header, a.data, a.splat), .{ .offset = a.offset });
}

pub fn writeStreaming(w: *World, a: struct { handle: u8 = 0, header: usize = 0, data: Vector = .{}, splat: usize = 1, via: waiting.Via = .operate, when: waiting.When = .awake_duration }) !void {
    try write(w, try w.pick(a.handle, files), .init(w, a.header, a.data, a.splat), .{ .via = a.via, .when = a.when });
}

pub fn writeSocket(w: *World, a: struct { handle: u8 = 0, header: usize = 0, data: Vector = .{}, splat: usize = 1 }) !void {
    try write(w, try w.pick(a.handle, &.{.stream}), .init(w, a.header, a.data, a.splat), .{});
}

/// What is left to write: a header, then buffers, of which the last counts `splat` times.
const Gather = struct {
    header: []const u8,
    data: [][]const u8,
    splat: usize,

    fn init(w: *World, header: usize, vector: Vector, splat: usize) Gather {
        const data = w.alloc([]const u8, vector.count());
        for (data, 0..) |*buffer, index| buffer.* = w.bytes(vector.size(index));
        const gather: Gather = .{ .header = w.bytes(header), .data = data, .splat = @min(splat, World.most_bytes / 2 / @max(1, data[data.len - 1].len)) };
        w.bytes_moved += gather.len();
        return gather;
    }

    fn len(gather: Gather) usize {
        return gather.header.len + Io.Writer.countSplat(gather.data, gather.splat);
    }

    fn advance(gather: *Gather, count: usize) void {
        var left = count -| gather.header.len;
        gather.header = gather.header[count - left ..];
        while (left > 0 and gather.data.len > 1) {
            const taken = @min(left, gather.data[0].len);
            left -= taken;
            if (taken == gather.data[0].len) gather.data = gather.data[1..] else gather.data[0] = gather.data[0][taken..];
        }
        if (left == 0) return;
        const pattern = gather.data[0];
        gather.splat -= (left + pattern.len - 1) / pattern.len;
        if (left % pattern.len != 0) gather.header = pattern[left % pattern.len ..];
    }
};

fn write(w: *World, handle: *Handle, whole: Gather, route: Route) !void {
    var rest = whole;
    var peer: Peer = .{};
    if (rest.len() == 0 and (!handle.can_write or handle.kind == .pipe)) return error.Skipped;
    if (!handle.can_write) try route.avoidWaitingInVain(handle);
    // Each buffer may become a packet of its own.
    handle.written += 64 * (rest.data.len + rest.splat);
    if (route.offset == null and !try peer.makeRoom(w, handle, rest.len())) rest = .init(w, 0, .{}, 1);
    defer peer.finish(w);
    var done: usize = 0;
    defer w.note("{d} bytes", .{done});
    var stalls: usize = 0;
    while (stalls < most_stalls) {
        const len = if (handle.kind == .stream)
            try zig_version.write(w.io, handle.fd, rest.header, rest.data, rest.splat)
        else if (route.offset) |offset|
            try w.io.vtable.fileWritePositional(w.io.userdata, handle.file(), rest.header, rest.data, rest.splat, offset + done)
        else
            try (try waiting.operate(w.io, .{ .file_write_streaming = .{ .file = handle.file(), .header = rest.header, .data = rest.data, .splat = rest.splat } }, route.via, route.when, route.timeout_us)).file_write_streaming;
        if (len > rest.len()) return error.CountBeyondTheBuffers;
        done += len;
        rest.advance(len);
        if (rest.len() == 0) return;
        stalls = if (len == 0) stalls + 1 else 0;
    }
    return error.NoProgress;
}

/// Empties the other end on a thread, during a write that might not fit into the kernel's buffer.
const Peer = struct {
    thread: ?std.Thread = null,
    is_written: std.atomic.Value(bool) = .init(false),
    received: std.ArrayList(u8) = .empty,

    /// Returns false if nobody will read. Then only a write of one byte has a certain result.
    fn makeRoom(peer: *Peer, w: *World, handle: *Handle, len: usize) !bool {
        if (!handle.can_write or (handle.kind != .pipe and handle.kind != .stream)) return true;
        const other = w.find(handle.peer) orelse return false;
        if (kernel.poll(other.fd, kernel.poll_ended, 0) != 0) return false;
        handle.written += len + 1024;
        if (handle.written <= 8192) return true;
        handle.written = 0;
        peer.received = .initBuffer(w.alloc(u8, len + 32 * 1024));
        peer.thread = try watchdog.spawn(drain, .{ peer, other.fd });
        return true;
    }

    fn drain(peer: *Peer, fd: kernel.Fd) void {
        // Late, so that the writer finds the buffer full.
        kernel.pause(300);
        while (true) {
            const is_last = peer.is_written.load(.acquire);
            const len = if (kernel.unread(fd) == 0) 0 else kernel.read(fd, peer.received.unusedCapacitySlice()).len;
            peer.received.items.len += len;
            if (len > 0) continue;
            if (is_last) return;
            _ = kernel.poll(fd, linux.POLL.IN, 1);
        }
    }

    fn finish(peer: *Peer, w: *World) void {
        peer.is_written.store(true, .release);
        (peer.thread orelse return).join();
        w.note("the peer received {f}", .{Digest.of(peer.received.items)});
    }
};

/// Copies from a `File.Reader`, which may have bytes in its buffer, to a writer that may have some too.
pub fn sendFile(w: *World, a: struct { handle: u8 = 0, to: u8 = 0, limit: ?usize = null, offset: u64 = 0, to_offset: u64 = 0, header: usize = 0, peek: bool = false, streaming: bool = false, to_streaming: bool = false }) !void {
    const source = try w.pick(a.handle, &.{.file});
    const sink = try w.pick(a.to, &.{ .file, .pipe, .stream });
    const stat = kernel.stat(source.fd);
    if (stat.size > World.most_bytes or stat.ino == kernel.stat(sink.fd).ino or !source.can_read or !sink.can_write) return error.Skipped;
    const is_positional = sink.kind == .file and !a.to_streaming;
    // Threaded's streaming copy swallows the request, and then spins.
    if (zig_version.is_16 and w.how == .canceled and !is_positional) return error.Skipped;
    var peer: Peer = .{};
    // A pipe or a socket may keep the file's own pages, and show later changes to them.
    sink.written += 8192;
    w.bytes_moved += stat.size;
    if (!try peer.makeRoom(w, sink, stat.size + a.header)) return error.Skipped;
    defer peer.finish(w);

    var reader = source.file().reader(w.io, w.alloc(u8, 16));
    reader.pos = @min(a.offset, stat.size);
    if (a.streaming) {
        reader.mode = .streaming;
        _ = linux.lseek(source.fd, @intCast(reader.pos), linux.SEEK.SET);
    }
    // How far a streaming reader reads ahead is not specified.
    defer if (a.streaming) {
        if (kernel.position(source.fd) != reader.pos) w.note("the reader has lost its position", .{});
        _ = linux.lseek(source.fd, 0, linux.SEEK.SET);
    };
    if (a.peek and reader.pos < stat.size) _ = reader.interface.peek(1) catch return reader.err orelse error.EndOfStream;
    const buffer = w.alloc(u8, a.header + 512);
    var to_file = if (is_positional) sink.file().writer(w.io, buffer) else sink.file().writerStreaming(w.io, buffer);
    if (is_positional) to_file.pos = a.to_offset;
    var to_socket = (Io.net.Stream{ .socket = sink.socket() }).writer(w.io, buffer);
    const writer = if (sink.kind == .stream) &to_socket.interface else &to_file.interface;
    try writer.writeAll(w.bytes(a.header));
    // Threaded's positional copy overflows when there is no limit.
    const limit: Io.Limit = if (a.limit) |len| .limited(len) else if (is_positional) .limited(1 << 30) else .unlimited;
    const copied = writer.sendFileAll(&reader, limit) catch |err| return firstCause(.{ reader.err, to_file.err, to_file.write_file_err, to_socket.err }) orelse err;
    writer.flush() catch |err| return firstCause(.{ to_file.err, to_socket.err }) orelse err;
    w.note("{d} bytes, the reader is at {d}", .{ copied, reader.logicalPos() });
    if (is_positional) w.note("the writer is at {d}", .{to_file.pos});
}

fn firstCause(errors: anytype) ?anyerror {
    inline for (errors) |each| if (each) |err| return err;
    return null;
}

/// Reads or writes one byte on several files and pipes in one batch. Reads of empty pipes are
/// canceled with the batch, once the others are done. `idle` such reads are submitted first.
pub fn batch(w: *World, a: struct { handle: u8 = 0, count: u8 = 2, writes: bool = false, concurrent: bool = false, when: waiting.When = .awake_duration, slot: u16 = 0, idle: u8 = 0, awaits_twice: bool = false }) !void {
    const most = 6;
    var operations: Io.Batch = .init(w.alloc(Io.Operation.Storage, @as(usize, a.slot) + most + a.idle));
    var inodes: [most]u64 = @splat(0);
    var results: [most]?anyerror!usize = @splat(null);
    var bytes: [most]u8 = @splat('?');
    var vectors: [most][1][]u8 = undefined;
    var ready: usize = 0;
    var from = a.handle;
    _ = try w.pick(from, files);
    const empty = try kernel.pipe();
    defer for (empty) |fd| (Handle{ .fd = fd, .kind = .pipe }).file().close(w.io);
    if (a.concurrent) for (w.alloc([1][]u8, a.idle), a.slot + most..) |*vector, index| {
        vector.* = .{w.alloc(u8, 1)};
        operations.addAt(@intCast(index), .{ .file_read_streaming = .{ .file = (Handle{ .fd = empty[0], .kind = .pipe }).file(), .data = vector } });
    };
    for (0..@min(a.count, most)) |index| {
        const handle = try w.pick(from, files);
        from = @intCast(w.positionOf(handle) + 1);
        // The order of two operations on one file is not specified.
        if (std.mem.findScalar(u64, &inodes, kernel.stat(handle.fd).ino) != null) continue;
        const writes = handle.can_write and (a.writes or !handle.can_read);
        const is_ready = if (writes) handle.written < 8192 else kernel.isReady(handle.fd);
        if (!is_ready and (writes or !a.concurrent)) continue;
        inodes[index] = kernel.stat(handle.fd).ino;
        vectors[index] = .{bytes[index..][0..1]};
        ready += @intFromBool(is_ready);
        if (writes and handle.kind == .pipe) handle.written += 1024;
        operations.addAt(@intCast(a.slot + index), if (writes) .{ .file_write_streaming = .{ .file = handle.file(), .data = &vectors[index] } } else .{ .file_read_streaming = .{ .file = handle.file(), .data = &vectors[index] } });
    }
    defer for (results, bytes, 0..) |result, byte, index| if (result) |len| w.note("operation {d} gave {!d} '{f}'", .{ index, len, std.zig.fmtChar(byte) });
    defer _ = collect(w, &operations, a.slot, &results);
    defer operations.cancel(w.io);
    if (ready == 0) return error.Skipped;
    while (ready > 0) {
        for (0..if (a.awaits_twice) 2 else 1) |_|
            try if (a.concurrent) operations.awaitConcurrent(w.io, a.when.timeout(waiting.hour_us)) else operations.awaitAsync(w.io);
        const count = collect(w, &operations, a.slot, &results);
        if (count == 0) return error.NothingCompleted;
        ready -|= count;
    }
}

fn collect(w: *World, operations: *Io.Batch, first_slot: u16, results: []?anyerror!usize) usize {
    var count: usize = 0;
    while (operations.next()) |completion| : (count += 1) {
        const index = completion.index -% first_slot;
        if (index >= results.len) {
            w.note("slot {d} completed, and could not have", .{completion.index});
            continue;
        }
        if (results[index] != null) w.note("an operation completed twice", .{});
        results[index] = switch (completion.result) {
            inline .file_read_streaming, .file_write_streaming => |result| if (result) |len| len else |err| err,
            else => error.WrongCompletion,
        };
    }
    return count;
}
