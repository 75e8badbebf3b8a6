//! The work that an error interrupts. The runtime has one socket, and `t.plain` plays its peer.
//!
//! Each subject has the same parts. `step` makes one call through the runtime and notes what that
//! claims to have done. Steps go on until `isDone`, and `verify` then compares the notes with what
//! happened. A subject that waits for its peer has `supply`, which sends what it waits for.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const kernel = @import("../../fixtures/kernel.zig");
const sockets = @import("../../fixtures/sockets.zig");
const Family = @import("injection.zig").Family;
const Way = @import("Way.zig");
const zig_version = @import("zig_version.zig");

/// What a peer sends. Only the last word has a full stop.
const words = [_][]const u8{ "first ", "second ", "third ", "fourth ", "fifth ", "last." };
const sentence = "first second third fourth fifth last.";

pub const Part = enum {
    first,
    rest,
    all,

    fn of(part: Part) []const []const u8 {
        return switch (part) {
            .first => words[0..1],
            .rest => words[1..],
            .all => &words,
        };
    }
};

const Notes = struct {
    buffer: [256]u8 = undefined,
    len: usize = 0,

    fn add(notes: *Notes, bytes: []const u8) void {
        const kept = bytes[0..@min(bytes.len, notes.buffer.len - notes.len)];
        @memcpy(notes.buffer[notes.len..][0..kept.len], kept);
        notes.len += kept.len;
    }

    fn text(notes: *const Notes) []const u8 {
        return notes.buffer[0..notes.len];
    }

    fn isComplete(notes: *const Notes) bool {
        return notes.len == notes.buffer.len or std.mem.findScalar(u8, notes.text(), '.') != null;
    }

    /// Reads the next datagram or bytes behind the runtime's back. Returns false if there are none.
    fn take(notes: *Notes, socket: net.Socket.Handle) bool {
        var entry = [_]linux.pollfd{.{ .fd = socket, .events = linux.POLL.IN, .revents = 0 }};
        while (linux.errno(linux.poll(&entry, 1, patience_ms)) == .INTR) {}
        var buffer: [64]u8 = undefined;
        const len = linux.recvfrom(socket, &buffer, buffer.len, linux.MSG.DONTWAIT, null, null);
        if (linux.errno(len) != .SUCCESS or len == 0) return false;
        notes.add(buffer[0..len]);
        return true;
    }

    const patience_ms = 4000;
};

fn say(t: *Context, socket: net.Socket, bytes: []const u8) void {
    const sent = linux.sendto(socket.handle, bytes.ptr, bytes.len, linux.MSG.NOSIGNAL, null, 0);
    if (linux.errno(sent) != .SUCCESS) t.fail("the connection does not work: E{t}", .{linux.errno(sent)});
}

pub const Accept = struct {
    t: *Context,
    server: net.Server,
    clients: std.ArrayList(net.Stream) = .empty,
    notes: Notes = .{},

    pub const family: Family = .accept;
    pub const cites = "Io.net.Server.accept";
    pub const ways: []const Way = &Way.plain;

    pub fn open(t: *Context) !Accept {
        return .{ .t = t, .server = try sockets.listen(t, .ip4) };
    }

    pub fn socket(s: *Accept) ?net.Socket.Handle {
        return s.server.socket.handle;
    }

    pub fn supply(s: *Accept, part: Part) !void {
        for (part.of()) |word| {
            const client = try s.server.socket.address.connect(s.t.plain, .{ .mode = .stream });
            try s.clients.append(s.t.arena, client);
            say(s.t, client.socket, word);
        }
    }

    pub fn step(s: *Accept, _: Way) anyerror!void {
        const stream = try s.server.accept(s.t.io);
        const is_new = stream.socket.handle != s.server.socket.handle and hasPeer(stream.socket.handle);
        if (!is_new) return s.notes.add("(no connection).");
        defer stream.close(s.t.io);
        // The word is written a moment after the connection is made, perhaps by this thread.
        s.t.eventually("the client's word arrived", kernel.isReadable, .{stream.socket.handle});
        _ = s.notes.take(stream.socket.handle);
    }

    pub fn isDone(s: *Accept) bool {
        return s.notes.isComplete();
    }

    pub fn verify(s: *Accept) !void {
        s.t.expectBytes("what the accepted connections carried, a word each", sentence, s.notes.text());
    }

    pub fn close(s: *Accept) void {
        for (s.clients.items) |client| client.close(s.t.plain);
        s.server.deinit(s.t.io);
    }
};

fn hasPeer(socket: net.Socket.Handle) bool {
    var address: linux.sockaddr.storage = undefined;
    var len: linux.socklen_t = @sizeOf(linux.sockaddr.storage);
    return linux.getpeername(socket, @ptrCast(&address), &len) == 0;
}

pub fn Connect(comptime kind: enum { tcp, timed_tcp, udp, unix }) type {
    return struct {
        t: *Context,
        peer: net.Socket,
        path: net.UnixAddress,
        stream: ?net.Stream = null,

        const Self = @This();
        pub const family: Family = .connect;
        pub const cites = if (kind == .unix) "Io.net.UnixAddress.connect" else "Io.net.IpAddress.connect";
        pub const ways: []const Way = if (kind == .timed_tcp) &Way.timed else &Way.plain;

        pub fn open(t: *Context) !Self {
            const path = sockets.unixAddress(t);
            return .{ .t = t, .path = path, .peer = switch (kind) {
                .tcp, .timed_tcp => (try sockets.loopback(t, .ip4).listen(t.plain, .{})).socket,
                .udp => try sockets.loopback(t, .ip4).bind(t.plain, .{ .mode = .dgram }),
                .unix => (try path.listen(t.plain, .{})).socket,
            } };
        }

        pub fn socket(_: *Self) ?net.Socket.Handle {
            return null;
        }

        pub fn step(s: *Self, way: Way) anyerror!void {
            s.stream = if (kind == .unix) try s.path.connect(s.t.io) else try s.peer.address.connect(s.t.io, .{
                .mode = if (kind == .udp) .dgram else .stream,
                .timeout = way.timeout(s.t),
            });
        }

        pub fn isDone(s: *Self) bool {
            return s.stream != null;
        }

        pub fn verify(s: *Self) !void {
            s.t.expect(hasPeer(s.stream.?.socket.handle), "connecting succeeded, but the socket has no peer", .{});
            say(s.t, s.stream.?.socket, words[0]);
            var notes: Notes = .{};
            // A runtime may have given up earlier connections, which then carry nothing.
            while (notes.len == 0) {
                s.t.eventually("the connection reached its peer", kernel.isReadable, .{s.peer.handle});
                var server: net.Server = .{ .socket = s.peer, .options = {} };
                const end = if (kind == .udp) s.peer else (try server.accept(s.t.plain)).socket;
                defer if (kind != .udp) end.close(s.t.plain);
                _ = notes.take(end.handle);
            }
            s.t.expectBytes("what the connection carried", words[0], notes.text());
        }

        pub fn close(s: *Self) void {
            if (s.stream) |stream| stream.close(s.t.io);
            s.peer.close(s.t.plain);
        }
    };
}

/// A connection of the runtime's, or a datagram socket of its that is connected or not.
const Pair = struct {
    t: *Context,
    own: net.Stream,
    peer: net.Socket,

    fn tcp(t: *Context) !Pair {
        var server = try sockets.loopback(t, .ip4).listen(t.plain, .{});
        defer server.deinit(t.plain);
        const own = try sockets.connect(t, server.socket.address);
        const peer = (try server.accept(t.plain)).socket;
        kernel.setSocketOption(t, peer.handle, linux.IPPROTO.TCP, linux.TCP.NODELAY, @as(i32, 1));
        return .{ .t = t, .own = own, .peer = peer };
    }

    /// Only a connected socket hears of errors that come back from the network.
    fn udp(t: *Context) !Pair {
        const peer = try sockets.loopback(t, .ip4).bind(t.plain, .{ .mode = .dgram });
        const own = try sockets.udp(t, .ip4);
        for ([_]net.Socket{ own, peer }, [_]net.Socket{ peer, own }) |from, to| {
            var address: Io.Threaded.PosixAddress = undefined;
            const len = Io.Threaded.addressToPosix(&to.address, &address);
            _ = kernel.granted(t, "a connected datagram socket", linux.connect(from.handle, &address.any, len));
        }
        return .{ .t = t, .own = .{ .socket = own }, .peer = peer };
    }

    fn close(pair: Pair) void {
        pair.own.close(pair.t.io);
        pair.peer.close(pair.t.plain);
    }
};

pub fn Incoming(comptime kind: enum { read, stream_receive, receive, timed_receive_many }) type {
    const is_udp = kind == .receive or kind == .timed_receive_many;
    return struct {
        pair: Pair,
        notes: Notes = .{},

        const Self = @This();
        pub const family: Family = .receive;
        pub const cites = if (kind == .read) "Io.net.Stream.Reader" else "Io.net.Socket.receive";
        pub const ways: []const Way = switch (kind) {
            .read => zig_version.ways,
            .stream_receive => &Way.all,
            .receive => &(Way.all ++ Way.many(&Way.untimed)),
            .timed_receive_many => &Way.many(&Way.timed),
        };

        pub fn open(t: *Context) !Self {
            return .{ .pair = if (is_udp) try .udp(t) else try .tcp(t) };
        }

        pub fn socket(s: *Self) ?net.Socket.Handle {
            return s.pair.own.socket.handle;
        }

        pub fn supply(s: *Self, part: Part) !void {
            for (part.of()) |word| say(s.pair.t, s.pair.peer, word);
        }

        pub fn step(s: *Self, way: Way) anyerror!void {
            return if (kind == .read) s.read(way) else s.receive(way);
        }

        fn read(s: *Self, way: Way) anyerror!void {
            var buffer: [12]u8 = @splat('?');
            var data = [_][]u8{ buffer[0..4], buffer[4..] };
            const len = try zig_version.read(s.pair.t, way, s.pair.own, &data);
            s.notes.add(if (len == 0) "(end of stream)." else buffer[0..@min(len, buffer.len)]);
        }

        fn receive(s: *Self, way: Way) anyerror!void {
            var messages: [4]net.IncomingMessage = @splat(.init);
            for (&messages) |*message| message.data = &.{};
            var buffer: [if (is_udp) 1024 else 12]u8 = @splat('?');
            const failure, const count = (try way.perform(s.pair.t, .{ .net_receive = .{
                .socket_handle = s.pair.own.socket.handle,
                .message_buffer = if (way.is_many) &messages else messages[0..1],
                .data_buffer = &buffer,
                .flags = .{},
            } })).net_receive;
            for (messages[0..count]) |message| s.notes.add(if (message.data.len == 0) "(empty)." else message.data);
            if (failure) |err| return err;
            if (count == 0) s.notes.add("(no message and no error).");
        }

        pub fn isDone(s: *Self) bool {
            return s.notes.isComplete();
        }

        pub fn verify(s: *Self) !void {
            s.pair.t.expectBytes("what was received", sentence, s.notes.text());
        }

        pub fn close(s: *Self) void {
            s.pair.close();
        }
    };
}

pub const Write = struct {
    pair: Pair,
    written: usize = 0,

    pub const family: Family = .send;
    pub const cites = "Io.net.Stream.Writer";
    pub const ways = zig_version.ways;

    pub fn open(t: *Context) !Write {
        return .{ .pair = try .tcp(t) };
    }

    pub fn socket(s: *Write) ?net.Socket.Handle {
        return s.pair.own.socket.handle;
    }

    pub fn step(s: *Write, way: Way) anyerror!void {
        const rest = sentence[s.written..];
        const header, const data = .{ rest[0 .. rest.len / 3], rest[rest.len / 3 ..] };
        const halves = [_][]const u8{ data[0 .. data.len / 2], data[data.len / 2 ..] };
        s.written += @min(rest.len, try zig_version.write(s.pair.t, way, s.pair.own, header, &halves));
    }

    pub fn isDone(s: *Write) bool {
        return s.written == sentence.len;
    }

    pub fn verify(s: *Write) !void {
        _ = linux.shutdown(s.pair.own.socket.handle, linux.SHUT.WR);
        var notes: Notes = .{};
        while (notes.take(s.pair.peer.handle)) {}
        s.pair.t.expectBytes("what the peer received", sentence, notes.text());
    }

    pub fn close(s: *Write) void {
        s.pair.close();
    }
};

/// The first word is a header, and the rest comes from a file.
pub const WriteFile = struct {
    write: Write,
    source: Io.File.Reader,

    pub const family: Family = .send;
    pub const cites = "Io.VTable.netWriteFile";
    pub const ways: []const Way = &Way.plain;

    pub fn open(t: *Context) !WriteFile {
        try t.dir.writeFile(t.plain, .{ .sub_path = "rest", .data = sentence[words[0].len..] });
        return .{ .write = try .open(t), .source = (try t.dir.openFile(t.io, "rest", .{})).reader(t.io, &.{}) };
    }

    pub fn socket(s: *WriteFile) ?net.Socket.Handle {
        return s.write.socket();
    }

    pub fn step(s: *WriteFile, way: Way) anyerror!void {
        const io, const written = .{ s.write.pair.t.io, s.write.written };
        const header, const limit = .{ words[0][@min(written, words[0].len)..], sentence.len - written };
        const sent: anyerror!usize =
            io.vtable.netWriteFile(io.userdata, s.socket().?, header, &s.source, .limited(limit - header.len));
        s.write.written += @min(limit, sent catch |err| {
            if (err != error.Unimplemented) return err;
            // It may decline one call and take the next.
            try s.write.step(way);
            return s.source.seekTo(s.write.written -| words[0].len);
        });
    }

    pub fn isDone(s: *WriteFile) bool {
        return s.write.isDone();
    }

    pub fn verify(s: *WriteFile) !void {
        try s.write.verify();
    }

    pub fn close(s: *WriteFile) void {
        s.source.file.close(s.write.pair.t.io);
        s.write.close();
    }
};

pub const Send = struct {
    pair: Pair,
    sent: usize = 0,
    /// Changes the message with this index, so that the kernel refuses it.
    spoiled: ?struct { index: usize, address: ?*const net.IpAddress = null, control: []const u8 = &.{} } = null,

    pub const family: Family = .send;
    pub const cites = "Io.net.Socket.sendMany";
    pub const ways: []const Way = zig_version.ways ++ Way.many(zig_version.ways);

    pub fn open(t: *Context) !Send {
        return .{ .pair = try .udp(t) };
    }

    pub fn socket(s: *Send) ?net.Socket.Handle {
        return s.pair.own.socket.handle;
    }

    pub fn step(s: *Send, way: Way) anyerror!void {
        var messages: [words.len]net.OutgoingMessage = undefined;
        for (&messages, words) |*message, word|
            message.* = .{ .address = &s.pair.peer.address, .data_ptr = word.ptr, .data_len = word.len };
        if (s.spoiled) |spoiled| {
            messages[spoiled.index].address = spoiled.address orelse &s.pair.peer.address;
            messages[spoiled.index].control = spoiled.control;
        }
        const due = if (way.is_many) messages[s.sent..] else messages[s.sent..][0..1];
        const failure, const count = zig_version.send(s.pair.t, way, s.pair.own.socket, due);
        s.sent += @min(count, due.len);
        if (failure) |err| return err;
    }

    pub fn isDone(s: *Send) bool {
        return s.sent == words.len;
    }

    pub fn verify(s: *Send) !void {
        const marker = "|";
        say(s.pair.t, s.pair.own.socket, marker);
        var notes: Notes = .{};
        while (!std.mem.endsWith(u8, notes.text(), marker) and notes.take(s.pair.peer.handle)) {}
        s.pair.t.expectBytes("the datagrams that arrived, a word each", sentence ++ marker, notes.text());
    }

    pub fn close(s: *Send) void {
        s.pair.close();
    }
};
