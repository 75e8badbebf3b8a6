//! How data moves: in short reads and writes, with no shortcut from file to file, and through
//! memory maps that are only copies.

const std = @import("std");
const Io = std.Io;
const posix = std.posix;
const Map = Io.File.MemoryMap;
const forward = @import("forward");
const Chaos = @import("Chaos.zig");

pub fn operate(chaos: *Chaos, operation: Io.Operation) Io.Cancelable!Io.Operation.Result {
    var changed = operation;
    var room: [1][]u8 = undefined;
    var bytes: [1][]const u8 = undefined;
    switch (changed) {
        .file_read_streaming => |*read| if (try isByteStream(chaos, read.file)) {
            if (chaos.dice().takes(.empty_read)) return .{ .file_read_streaming = 0 };
            if (shortRead(chaos, read.data, &room)) read.data = &room;
        },
        .file_write_streaming => |*write| if (try isByteStream(chaos, write.file) and shortWrite(chaos, write.header, write.data, write.splat, &bytes)) {
            write.* = .{ .file = write.file, .data = &bytes };
        },
        // Zig 0.17 made operations of these two entries.
        inline else => |*other, tag| if (comptime std.mem.eql(u8, @tagName(tag), "net_read")) {
            if (isStreamSocket(other.socket_handle) and shortRead(chaos, other.data, &room)) other.data = &room;
        } else if (comptime std.mem.eql(u8, @tagName(tag), "net_write")) {
            if (isStreamSocket(other.socket_handle) and shortWrite(chaos, other.header, other.data, other.splat, &bytes))
                other.* = .{ .socket_handle = other.socket_handle, .data = &bytes, .control = other.control };
        },
    }
    return chaos.inner.operate(changed);
}

pub fn netRead(chaos: *Chaos, socket: Io.net.Socket.Handle, data: [][]u8) forward.Result("netRead") {
    var room: [1][]u8 = undefined;
    return forward.to(chaos.inner, "netRead", .{ socket, if (isStreamSocket(socket) and shortRead(chaos, data, &room)) &room else data });
}

pub fn netWrite(chaos: *Chaos, socket: Io.net.Socket.Handle, header: []const u8, data: []const []const u8, splat: usize) forward.Result("netWrite") {
    var bytes: [1][]const u8 = undefined;
    if (isStreamSocket(socket) and shortWrite(chaos, header, data, splat, &bytes)) return forward.to(chaos.inner, "netWrite", .{ socket, "", &bytes, 1 });
    return forward.to(chaos.inner, "netWrite", .{ socket, header, data, splat });
}

pub fn fileReadPositional(chaos: *Chaos, file: Io.File, data: []const []u8, offset: u64) Io.File.ReadPositionalError!usize {
    var room: [1][]u8 = undefined;
    return file.readPositional(chaos.inner, if (shortRead(chaos, data, &room)) &room else data, offset);
}

pub fn fileWritePositional(chaos: *Chaos, file: Io.File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) Io.File.WritePositionalError!usize {
    var bytes: [1][]const u8 = undefined;
    if (shortWrite(chaos, header, data, splat, &bytes)) return file.writePositional(chaos.inner, &bytes, offset);
    return forward.to(chaos.inner, "fileWritePositional", .{ file, header, data, splat, offset });
}

pub fn fileWriteFileStreaming(_: *Chaos, _: Io.File, _: []const u8, _: *Io.File.Reader, _: Io.Limit) Io.File.Writer.WriteFileError!usize {
    return error.Unimplemented;
}

pub fn fileWriteFilePositional(_: *Chaos, _: Io.File, _: []const u8, _: *Io.File.Reader, _: Io.Limit, _: u64) Io.File.WriteFilePositionalError!usize {
    return error.Unimplemented;
}

pub fn dirRead(chaos: *Chaos, reader: *Io.Dir.Reader, entries: []Io.Dir.Entry) Io.Dir.Reader.Error!usize {
    return reader.read(chaos.inner, if (chaos.dice().takes(.short_listing)) entries[0..@min(entries.len, 1)] else entries);
}

// These two mend faults that `Threaded` has only where it maps files by reading them.

pub fn fileMemoryMapCreate(chaos: *Chaos, file: Io.File, options: Map.CreateOptions) Map.CreateError!Map {
    if (options.protection.write and openFlags(file).ACCMODE != .RDWR) return error.AccessDenied;
    return file.createMemoryMap(chaos.inner, options);
}

pub fn fileMemoryMapSetLength(chaos: *Chaos, map: *Map, len: usize) Map.SetLengthError!void {
    try chaos.inner.checkCancel();
    return map.setLength(chaos.inner, len);
}

/// Decides on a short read, and if so puts the start of `data` in `part`.
fn shortRead(chaos: *Chaos, data: []const []u8, part: *[1][]u8) bool {
    const first = firstFilled(data) orelse return false;
    if (!chaos.dice().takes(.short_read)) return false;
    part.* = .{first[0..chaos.dice().shorter(first.len)]};
    return true;
}

fn shortWrite(chaos: *Chaos, header: []const u8, data: []const []const u8, splat: usize, part: *[1][]const u8) bool {
    const first = if (header.len > 0) header else firstFilled(data[0..data.len -| @intFromBool(splat == 0)]) orelse return false;
    if (!chaos.dice().takes(.short_write)) return false;
    part.* = .{first[0..chaos.dice().shorter(first.len)]};
    return true;
}

fn firstFilled(slices: anytype) ?@TypeOf(slices[0]) {
    for (slices) |slice| if (slice.len > 0) return slice;
    return null;
}

/// Elsewhere, as on an eventfd or a datagram socket, a shorter buffer means an error or lost data.
fn isByteStream(chaos: *Chaos, file: Io.File) Io.Cancelable!bool {
    const stat = file.stat(chaos.inner) catch |err| return if (err == error.Canceled) error.Canceled else false;
    return switch (stat.kind) {
        .file, .named_pipe => true,
        .unix_domain_socket => isStreamSocket(file.handle),
        else => false,
    };
}

fn isStreamSocket(socket: Io.net.Socket.Handle) bool {
    var kind: u32 = 0;
    var len: posix.socklen_t = @sizeOf(u32);
    _ = posix.system.getsockopt(socket, posix.SOL.SOCKET, posix.SO.TYPE, std.mem.asBytes(&kind), &len);
    return kind == posix.SOCK.STREAM;
}

fn openFlags(file: Io.File) posix.O {
    const flags = posix.system.fcntl(file.handle, posix.F.GETFL, @as(usize, 0));
    return @bitCast(@as(u32, if (posix.errno(flags) == .SUCCESS) @intCast(flags) else 0));
}
