//! Episodes of sockets, pipes and files. A call that reports a cancel must have had no effect.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const linux = std.os.linux;
const Episode = @import("Episode.zig");

const loopback: net.IpAddress = .{ .ip4 = .loopback(0) };
const chunk_max = 48 * 1024;

/// No stretch of it repeats at a distance that a lost or doubled transfer could have.
const pattern: [256 * 1024]u8 = bytes: {
    @setEvalBranchQuota(1_000_000);
    var words: [32 * 1024]u64 = undefined;
    for (&words, 1..) |*word, i| word.* = i *% 0x9e3779b97f4a7c15;
    break :bytes std.mem.toBytes(words);
};

const End = union(enum) {
    socket: net.Stream,
    pipe: Io.File,

    fn read(end: End, io: Io, buffer: []u8) anyerror!usize {
        if (end == .pipe) return end.pipe.readStreaming(io, &.{buffer});
        var reader = end.socket.reader(io, &.{});
        var buffers = [_][]u8{buffer};
        return reader.interface.readVec(&buffers) catch |err| (reader.err orelse err);
    }

    fn write(end: End, io: Io, bytes: []const u8) anyerror!usize {
        if (end == .pipe) return end.pipe.writeStreaming(io, &.{}, &.{bytes}, 1);
        var writer = end.socket.writer(io, &.{});
        return writer.interface.write(bytes) catch |err| (writer.err orelse err);
    }
};

pub fn stream(episode: *Episode) !void {
    const io = episode.io;
    var server = try loopback.listen(io, .{});
    defer server.deinit(io);
    // Small enough that the writer has to wait too.
    const size: c_int = 16 * 1024;
    const near = try server.socket.address.connect(io, .{ .mode = .stream });
    defer closeAbruptly(io, near);
    _ = linux.setsockopt(near.socket.handle, linux.SOL.SOCKET, linux.SO.SNDBUF, @ptrCast(&size), @sizeOf(c_int));
    const far = try server.accept(io);
    defer far.close(io);
    try carry(episode, .{ .socket = near }, .{ .socket = far });
}

/// Leaves no port in TIME_WAIT, of which a long run would use up all.
fn closeAbruptly(io: Io, connection: net.Stream) void {
    const linger = [2]c_int{ 1, 0 };
    _ = linux.setsockopt(connection.socket.handle, linux.SOL.SOCKET, linux.SO.LINGER, @ptrCast(&linger), @sizeOf(@TypeOf(linger)));
    connection.close(io);
}

pub fn pipe(episode: *Episode) !void {
    const handles = try Io.Threaded.pipe2(.{ .CLOEXEC = true });
    const ends = [2]Io.File{ fileOf(handles[0]), fileOf(handles[1]) };
    defer Io.File.closeMany(episode.io, &ends);
    try carry(episode, .{ .pipe = ends[1] }, .{ .pipe = ends[0] });
}

/// Opens that wait for the other end are canceled, and leave the pipe fit for use.
pub fn namedPipe(episode: *Episode) !void {
    const io = episode.io;
    var buffer: [17]u8 = undefined;
    const name = try std.fmt.bufPrintSentinel(&buffer, "{x}", .{episode.prng.next()}, 0);
    if (linux.mknodat(linux.AT.FDCWD, name, linux.S.IFIFO | 0o600, 0) != 0) return error.NoPipe;
    defer _ = linux.unlink(name);
    for ([_]Io.Dir.OpenFileOptions.Mode{ .read_only, .write_only }) |mode| {
        if (try episode.interrupt(Io.Dir.openFile, .{ .cwd(), io, name, .{ .mode = mode } })) |early| {
            early.close(io); // A child that is starting can hold the canceled end for an instant.
        }
    }
    var opening = try io.concurrent(Io.Dir.openFile, .{ .cwd(), io, name, .{ .mode = .write_only } });
    try episode.dither();
    const sink = try Io.Dir.cwd().openFile(io, name, .{ .mode = .read_write });
    defer sink.close(io);
    const source = try opening.await(io);
    defer source.close(io);
    const reader = try episode.persist(Io.Dir.openFile, .{ .cwd(), io, name, .{} });
    defer reader.close(io);
    try carry(episode, .{ .pipe = source }, .{ .pipe = reader });
}

/// The waiters of a lock exclude each other, and a canceled one is left without it.
pub fn fileLock(episode: *Episode) !void {
    const Contender = struct {
        fn run(own: Episode, name: []const u8, holders: *std.atomic.Value(u32)) !void {
            var contender = own;
            const opened = try Io.Dir.cwd().createFile(contender.io, name, .{});
            defer opened.close(contender.io);
            try contender.persist(Io.File.lock, .{ opened, contender.io, .exclusive });
            defer opened.unlock(contender.io);
            if (holders.fetchAdd(1, .monotonic) != 0) return error.NotExclusive;
            defer _ = holders.fetchSub(1, .monotonic);
            try contender.dither();
        }
    };
    const name = std.fmt.hex(episode.prng.next());
    var holders: std.atomic.Value(u32) = .init(0);
    var others: [3]Io.Future(@typeInfo(@TypeOf(Contender.run)).@"fn".return_type.?) = undefined;
    for (&others) |*other| other.* = try episode.io.concurrent(Contender.run, .{ episode.fork(), &name, &holders });
    for (&others) |*other| try other.await(episode.io);
    try Io.Dir.cwd().deleteFile(episode.io, &name);
}

fn fileOf(handle: linux.fd_t) Io.File {
    return .{ .handle = handle, .flags = .{ .nonblocking = false } };
}

fn carry(episode: *Episode, source: End, sink: End) !void {
    var writer = try episode.io.concurrent(writePattern, .{ episode.fork(), source });
    defer writer.cancel(episode.io) catch {};
    var buffer: [chunk_max]u8 = undefined;
    var rest: []const u8 = &pattern;
    while (rest.len != 0) {
        const len = try episode.persist(End.read, .{ sink, episode.io, buffer[0 .. 1 + episode.below(chunk_max)] });
        if (!std.mem.startsWith(u8, rest, buffer[0..len])) return error.BytesLostOrDoubled;
        rest = rest[len..];
    }
    try writer.await(episode.io);
}

fn writePattern(own: Episode, end: End) !void {
    var episode = own;
    var rest: []const u8 = &pattern;
    while (rest.len != 0) {
        rest = rest[try episode.persist(End.write, .{ end, episode.io, rest[0..@min(rest.len, 1 + episode.below(chunk_max))] })..];
    }
}

/// A canceled accept takes no connection.
pub fn connections(episode: *Episode) !void {
    const io = episode.io;
    var server = try loopback.listen(io, .{});
    defer server.deinit(io);
    for (0..6) |_| {
        var client = try io.concurrent(connectSoon, .{ episode.fork(), server.socket.address });
        const accepted = try episode.persist(net.Server.accept, .{ &server, io });
        defer accepted.close(io);
        const connected = try client.await(io);
        defer closeAbruptly(io, connected);
        if (!accepted.socket.address.eql(&connected.socket.address)) return error.ConnectionLost;
    }
}

fn connectSoon(own: Episode, address: net.IpAddress) !net.Stream {
    var episode = own;
    try episode.dither();
    return address.connect(episode.io, .{ .mode = .stream });
}

/// Neither a timeout nor a cancel drops a datagram.
pub fn datagrams(episode: *Episode) !void {
    const io = episode.io;
    const socket = try loopback.bind(io, .{ .mode = .dgram });
    defer socket.close(io);
    var sender = try io.concurrent(sendNumbers, .{ episode.fork(), socket });
    defer sender.cancel(io) catch {};
    var buffer: [1]u8 = undefined;
    var expected: u8 = 0;
    while (expected < datagram_count) {
        const message = switch (episode.below(2)) {
            0 => episode.persist(net.Socket.receive, .{ &socket, io, &buffer }),
            else => episode.persist(net.Socket.receiveTimeout, .{ &socket, io, &buffer, episode.shortTimeout() }),
        } catch |err| if (err == error.Timeout) continue else return err;
        if (message.data[0] != expected) return error.DatagramLostOrDoubled;
        expected += 1;
    }
    try sender.await(io);
}

/// Few enough for the socket's buffer, so that the kernel drops none.
const datagram_count = 20;

fn sendNumbers(own: Episode, socket: net.Socket) !void {
    var episode = own;
    for (0..datagram_count) |number| {
        try episode.dither();
        try episode.persist(net.Socket.send, .{ &socket, episode.io, &socket.address, &.{@intCast(number)} });
    }
}

/// Appends by position and by stream, and reads back.
pub fn file(episode: *Episode) !void {
    const io = episode.io;
    const name = std.fmt.hex(episode.prng.next());
    const created = try episode.persist(Io.Dir.createFile, .{ .cwd(), io, &name, .{ .exclusive = true } });
    defer created.close(io);
    const opened = try episode.persist(Io.Dir.openFile, .{ .cwd(), io, &name, .{} });
    defer opened.close(io);
    try episode.persist(Io.Dir.deleteFile, .{ .cwd(), io, &name });

    var len: usize = 0;
    for (0..3) |_| len += try episode.persist(End.write, .{ .{ .pipe = created }, io, pattern[len..][0..episode.below(5000)] });
    for (0..3) |_| len += try episode.persist(Io.File.writePositional, .{ created, io, &.{pattern[len..][0..episode.below(5000)]}, len });
    var buffer: [6 * 5000]u8 = undefined;
    const read_len = try episode.persist(Io.File.readPositionalAll, .{ opened, io, &buffer, 0 });
    if (!std.mem.eql(u8, pattern[0..len], buffer[0..read_len])) return error.BytesLostOrDoubled;
}
