//! Moves bytes without waiting, and perhaps fewer than it could. An attempt gives null if its descriptor is not ready.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const linux = std.os.linux;
const Operation = Io.Operation;
const system = @import("io").system;
const Call = @import("Call.zig");
const Schedule = @import("../Schedule.zig");
const descriptors = @import("../descriptors.zig");

/// What a pipe that polls as writable is sure to take without blocking.
const pipe_buf = 4096;

pub fn attempt(call: Call, fd: linux.fd_t, requested: Operation) ?Operation.Result {
    var operation = requested;
    system.handleOf(&operation).* = fd;
    switch (operation) {
        inline else => |request, tag| {
            const result = @field(attempts, @tagName(tag))(call, request) orelse return null;
            call.communicate(fd);
            return @unionInit(Operation.Result, @tagName(tag), result);
        },
    }
}

/// No cancel reaches a call that does not wait. Zig 0.17 made the last three operations out of entries.
const attempts = struct {
    fn device_io_control(call: Call, control: Operation.DeviceIoControl) ?Operation.DeviceIoControl.Result {
        return direct(call, .{ .device_io_control = control }).device_io_control;
    }

    fn file_read_streaming(call: Call, whole: Operation.FileReadStreaming) ?Operation.FileReadStreaming.Result {
        const fd = whole.file.handle;
        const kind = descriptors.kindOf(fd);
        var read = whole;
        var room: [1][]u8 = undefined;
        if (system.lengthOf(read.data) == 0) return 0;
        if (kind != .file and !isReadyOrNonblocking(fd, linux.POLL.IN)) return null;
        // Elsewhere, as on an eventfd or a datagram socket, a shorter buffer means an error or lost data.
        if (kind == .file or kind == .pipe or kind == .stream) {
            if (call.strictLiberty(.empty, @intFromBool(!call.is_batched)) != null) return 0;
            if (shortRead(call, kind, descriptors.readable(fd), read.data, &room)) read.data = &room;
        }
        return direct(call, .{ .file_read_streaming = read }).file_read_streaming;
    }

    fn file_write_streaming(call: Call, whole: Operation.FileWriteStreaming) ?Operation.FileWriteStreaming.Result {
        const fd = whole.file.handle;
        const kind = descriptors.kindOf(fd);
        var write = whole;
        var part: [1][]const u8 = undefined;
        if (Bytes.of(write).len() == 0) return 0;
        if (kind != .file and !isReadyOrNonblocking(fd, linux.POLL.OUT)) return null;
        if (kind != .datagrams and shortWrite(call, kind, .of(write), &part))
            write = .{ .file = write.file, .data = &part };
        if (kind == .file and fd > 2) call.s.facts.changed_files = true;
        return direct(call, .{ .file_write_streaming = write }).file_write_streaming;
    }

    fn net_receive(call: Call, whole: Operation.NetReceive) ?Operation.NetReceive.Result {
        var receive = whole;
        var room: [1][]u8 = undefined;
        const has_more = receive.message_buffer.len > 1 and descriptors.readable(receive.socket_handle) > 0;
        if (call.strictLiberty(.single, @intFromBool(has_more)) != null) receive.message_buffer.len = 1;
        if (shortSocketRead(call, receive.socket_handle, &.{receive.data_buffer}, &room)) receive.data_buffer = room[0];
        return system.messages.receive({}, .attempt, receive) catch unreachable;
    }

    fn net_read(call: Call, whole: Operation.NetRead) ?Operation.NetRead.Result {
        var read = whole;
        var room: [1][]u8 = undefined;
        if (shortSocketRead(call, read.socket_handle, read.data, &room)) read.data = &room;
        return system.newer_operations.net_read({}, .attempt, read) catch unreachable;
    }

    fn net_write(call: Call, whole: Operation.NetWrite) ?Operation.NetWrite.Result {
        var write = whole;
        var part: [1][]const u8 = undefined;
        if (shortSocketWrite(call, write.socket_handle, .of(write), &part))
            write = .{ .socket_handle = write.socket_handle, .data = &part, .control = write.control };
        return system.newer_operations.net_write({}, .attempt, write) catch unreachable;
    }

    fn net_send(call: Call, send: Operation.NetSend) ?Operation.NetSend.Result {
        noteDestinations(call, send.messages);
        return system.newer_operations.net_send({}, .attempt, send) catch unreachable;
    }

    fn direct(call: Call, operation: Operation) Operation.Result {
        return call.direct("operate", .{operation}) catch unreachable;
    }
};

fn isReadyOrNonblocking(fd: linux.fd_t, events: i16) bool {
    if (descriptors.isReady(fd, events)) return true;
    const flags = system.flagsOf(fd);
    // The wrong end of a pipe never becomes ready, and the call fails at once.
    return flags.NONBLOCK or if (events == linux.POLL.IN) flags.ACCMODE == .WRONLY else flags.ACCMODE == .RDONLY;
}

pub fn netRead(call: Call, socket: net.Socket.Handle, data: [][]u8) net.Stream.Reader.Error!usize {
    return system.errors.check(net.Stream.Reader.Error, try call.persist(socket, linux.POLL.IN, attemptRead, .{data}));
}

fn attemptRead(call: Call, socket: net.Socket.Handle, data: [][]u8) ?usize {
    var room: [1][]u8 = undefined;
    const buffers = if (shortSocketRead(call, socket, data, &room)) &room else data;
    const received = (system.messages.read({}, .attempt, socket, buffers, null) catch unreachable) orelse return null;
    call.communicate(socket);
    return received.returned;
}

pub fn netWrite(
    call: Call,
    socket: net.Socket.Handle,
    header: []const u8,
    data: []const []const u8,
    splat: usize,
) net.Stream.Writer.Error!usize {
    const whole: Bytes = .{ .header = header, .data = data, .splat = splat };
    const returned = try call.persist(socket, linux.POLL.OUT, attemptWrite, .{whole});
    return system.errors.check(net.Stream.Writer.Error, returned);
}

fn attemptWrite(call: Call, socket: net.Socket.Handle, whole: Bytes) ?usize {
    var part: [1][]const u8 = undefined;
    const bytes: Bytes =
        if (shortSocketWrite(call, socket, whole, &part)) .{ .header = "", .data = &part, .splat = 1 } else whole;
    call.communicate(socket);
    return system.messages.write({}, .attempt, socket, bytes.header, bytes.data, bytes.splat, &.{}) catch unreachable;
}

pub fn netSend(
    call: Call,
    socket: net.Socket.Handle,
    messages: []net.OutgoingMessage,
    flags: net.SendFlags,
) system.messages.Sent {
    return call.persist(socket, linux.POLL.OUT, attemptSend, .{ messages, flags }) catch |err| .{ err, 0 };
}

fn attemptSend(
    call: Call,
    socket: net.Socket.Handle,
    messages: []net.OutgoingMessage,
    flags: net.SendFlags,
) ?system.messages.Sent {
    noteDestinations(call, messages);
    call.communicate(socket);
    return system.messages.send({}, .attempt, socket, messages, flags);
}

fn noteDestinations(call: Call, messages: []const net.OutgoingMessage) void {
    if (call.s.facts.outside.contains(.peer)) return;
    const sockets = call.s.sockets.forget();
    for (messages) |message| if (!sockets.hasPort(message.address.getPort())) call.s.goOutside(.peer);
}

pub fn fileReadPositional(
    call: Call,
    file: Io.File,
    data: []const []u8,
    offset: u64,
) Io.File.ReadPositionalError!usize {
    try call.task.checkCancel();
    var room: [1][]u8 = undefined;
    const is_short = shortRead(call, .file, system.Status.of(file.handle).size -| offset, data, &room);
    return call.direct("fileReadPositional", .{ file, if (is_short) &room else data, offset });
}

pub fn fileWritePositional(
    call: Call,
    file: Io.File,
    header: []const u8,
    data: []const []const u8,
    splat: usize,
    offset: u64,
) Io.File.WritePositionalError!usize {
    try call.task.checkCancel();
    var part: [1][]const u8 = undefined;
    if (shortWrite(call, .file, .{ .header = header, .data = data, .splat = splat }, &part))
        return call.direct("fileWritePositional", .{ file, "", &part, 1, offset });
    return call.direct("fileWritePositional", .{ file, header, data, splat, offset });
}

const Bytes = struct {
    header: []const u8,
    data: []const []const u8,
    splat: usize,

    fn of(request: anytype) Bytes {
        return .{ .header = request.header, .data = request.data, .splat = request.splat };
    }

    fn len(bytes: Bytes) usize {
        var sum = bytes.header.len;
        for (bytes.data, 1..) |slice, number| sum +|= slice.len *| if (number == bytes.data.len) bytes.splat else 1;
        return sum;
    }

    fn start(bytes: Bytes, most: usize) []const u8 {
        return if (bytes.header.len > 0) prefix(&[1][]const u8{bytes.header}, most) else prefix(bytes.data, most);
    }
};

fn shortSocketRead(call: Call, socket: linux.fd_t, data: []const []u8, part: *[1][]u8) bool {
    const available = descriptors.readable(socket);
    return available > 1 and descriptors.isStream(socket) and shortRead(call, .stream, available, data, part);
}

fn shortSocketWrite(call: Call, socket: linux.fd_t, bytes: Bytes, part: *[1][]const u8) bool {
    call.s.may_have_backlog = true;
    if (!descriptors.isStream(socket)) return false;
    part.* = .{bytes.start(shorter(call, .write, .stream, bytes.len()) orelse return false)};
    return true;
}

/// If fewer than the `available` bytes are to be read, puts the start of `data` in `part`.
fn shortRead(call: Call, kind: descriptors.Kind, available: u64, data: []const []u8, part: *[1][]u8) bool {
    const len = shorter(call, .read, kind, @min(available, system.lengthOf(data))) orelse return false;
    part.* = .{prefix(data, len)};
    return true;
}

fn shortWrite(call: Call, kind: descriptors.Kind, bytes: Bytes, part: *[1][]const u8) bool {
    const whole = bytes.len();
    // `Threaded` would wait until all is written.
    const most = if (kind == .file or call.own != null and !call.is_batched) whole else @min(whole, pipe_buf);
    const len = (if (kind == .other) null else shorter(call, .write, kind, most)) orelse most;
    if (len == whole) return false;
    part.* = .{bytes.start(len)};
    return true;
}

/// Only on a connection does `Threaded` itself transfer less than it could.
fn shorter(call: Call, liberty: Schedule.Kind, kind: descriptors.Kind, len: u64) ?u32 {
    return if (kind == .stream) call.liberty(liberty, len -| 1) else call.strictLiberty(liberty, len -| 1);
}

/// At most `len` bytes of the first slice that has any.
fn prefix(slices: anytype, len: usize) @TypeOf(slices[0]) {
    for (slices) |slice| if (slice.len > 0) return slice[0..@min(slice.len, len)];
    unreachable;
}
