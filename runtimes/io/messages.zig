//! Data over sockets. Connections stay in blocking mode, so their handles work with any other code.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const linux = std.os.linux;
const Threaded = Io.Threaded;
const Handle = net.Socket.Handle;
const NetReceive = Io.Operation.NetReceive;
const Completion = @import("loop").Completion;
const errors = @import("errors.zig");
const kernel = @import("kernel.zig");
const vectors = @import("vectors.zig");

pub const Patience = enum {
    wait,
    /// Give null where nothing can be transferred at once. The caller may then be `{}`.
    attempt,
};

fn transfer(caller: anytype, patience: Patience, socket: Handle, operation: Completion.Operation) Io.Cancelable!?usize {
    return switch (patience) {
        .wait => if (@TypeOf(caller) == void) unreachable else try kernel.perform(caller, socket, operation),
        .attempt => kernel.attempt(socket, operation),
    };
}

pub const Received = struct {
    /// As `recvmsg` returned it.
    returned: usize,
    control_len: usize = 0,
    flags: u32 = 0,
};

/// With a null `control` the result does not tell whether control data was dropped.
pub fn read(
    caller: anytype,
    patience: Patience,
    socket: Handle,
    data: []const []u8,
    control: ?[]u8,
) Io.Cancelable!?Received {
    var scatter: vectors.Scatter = .{};
    const buffers = scatter.of(data);
    if (buffers.len == 0) return .{ .returned = 0 };
    return receiveInto(caller, patience, socket, null, buffers, control, 0);
}

fn receiveInto(
    caller: anytype,
    patience: Patience,
    socket: Handle,
    sender: ?*Threaded.PosixAddress,
    buffers: []std.posix.iovec,
    control_or_null: ?[]u8,
    flags: u32,
) Io.Cancelable!?Received {
    const control: []u8 = control_or_null orelse &.{};
    var message: linux.msghdr = .{
        .name = @ptrCast(sender),
        .namelen = if (sender == null) 0 else @sizeOf(Threaded.PosixAddress),
        .iov = buffers.ptr,
        .iovlen = buffers.len,
        .control = if (control.len == 0) null else control.ptr,
        .controllen = control.len,
        .flags = 0,
    };
    const operation: Completion.Operation = .{
        .receive = .{
            .message = &message,
            // Only where it matters, since gVisor's `recvfrom` refuses it.
            .flags = if (control.len == 0) flags else flags | linux.MSG.CMSG_CLOEXEC,
            .ignores_flags = control_or_null == null,
        },
    };
    const returned = try transfer(caller, patience, socket, operation) orelse return null;
    return .{ .returned = returned, .control_len = message.controllen, .flags = message.flags };
}

/// Waits, if at all, for the first message, and adds those that have arrived with it.
pub fn receive(caller: anytype, patience: Patience, request: NetReceive) Io.Cancelable!?NetReceive.Result {
    const flags = flagBits(request.flags, .{ .oob = linux.MSG.OOB, .peek = linux.MSG.PEEK, .trunc = linux.MSG.TRUNC });
    var space = request.data_buffer;
    for (request.message_buffer, 0..) |*message, count| {
        var sender = std.mem.zeroes(Threaded.PosixAddress);
        var scatter: vectors.Scatter = .{};
        const mode = if (count == 0) patience else .attempt;
        const buffers = scatter.of(&.{space});
        const outcome = try receiveInto(caller, mode, request.socket_handle, &sender, buffers, message.control, flags);
        const received = outcome orelse return if (count == 0) null else .{ null, count };
        const len = errors.check(NetReceive.Error, received.returned) catch |err| return .{ err, count };
        message.* = .{
            .from = Threaded.addressFromPosix(&sender),
            // With `trunc` the kernel gives the datagram's length, not what it stored.
            .data = space[0..@min(len, space.len)],
            .control = message.control[0..received.control_len],
            .flags = .{
                .eor = received.flags & linux.MSG.EOR != 0,
                .trunc = received.flags & linux.MSG.TRUNC != 0,
                .ctrunc = received.flags & linux.MSG.CTRUNC != 0,
                .oob = received.flags & linux.MSG.OOB != 0,
                .errqueue = received.flags & linux.MSG.ERRQUEUE != 0,
            },
        };
        space = space[message.data.len..];
        // Going on would repeat a peek or a stream's end, or throw a datagram away.
        if (request.flags.peek or request.flags.oob or len == 0 or space.len == 0) return .{ null, count + 1 };
    }
    return .{ null, request.message_buffer.len };
}

/// Returns what `sendmsg` would.
pub fn write(
    caller: anytype,
    patience: Patience,
    socket: Handle,
    header: []const u8,
    data: []const []const u8,
    splat: usize,
    control: []const u8,
) Io.Cancelable!?usize {
    var gather: vectors.Gather = .{};
    return sendFrom(caller, patience, socket, null, gather.of(header, data, splat), control, 0);
}

fn sendFrom(
    caller: anytype,
    patience: Patience,
    socket: Handle,
    destination: ?*const net.IpAddress,
    buffers: []const std.posix.iovec_const,
    control: []const u8,
    flags: u32,
) Io.Cancelable!?usize {
    var address: Threaded.PosixAddress = undefined;
    const message: linux.msghdr_const = .{
        .name = if (destination == null) null else &address.any,
        .namelen = if (destination) |ip| Threaded.addressToPosix(ip, &address) else 0,
        .iov = buffers.ptr,
        .iovlen = buffers.len,
        .control = if (control.len == 0) null else control.ptr,
        .controllen = control.len,
        .flags = 0,
    };
    const operation: Completion.Operation = .{ .send = .{ .message = &message, .flags = flags | linux.MSG.NOSIGNAL } };
    while (true) {
        const returned = try transfer(caller, patience, socket, operation) orelse return null;
        if (flags & linux.MSG.FASTOPEN == 0) return returned;
        // A fast open without a cookie only begins the handshake. The same call sends once that is over.
        if (linux.errno(returned) != .INPROGRESS and linux.errno(returned) != .ALREADY) return returned;
        if (@TypeOf(caller) == void or patience == .attempt) return null;
        const same = try kernel.awaitReady(caller, .{ .fd = socket, .direction = .write });
        if (same == kernel.closed) return transfer(caller, patience, same, operation);
    }
}

/// The error that stopped it, which may be `Canceled`, and how many messages went before that.
pub const Sent = struct { ?net.Socket.SendError, usize };

pub fn send(
    caller: anytype,
    patience: Patience,
    socket: Handle,
    messages: []net.OutgoingMessage,
    options: net.SendFlags,
) ?Sent {
    const flags = flagBits(options, .{
        .confirm = linux.MSG.CONFIRM,
        .dont_route = linux.MSG.DONTROUTE,
        .eor = linux.MSG.EOR,
        .oob = linux.MSG.OOB,
        .fastopen = linux.MSG.FASTOPEN,
    });
    for (messages, 0..) |*message, count| {
        var gather: vectors.Gather = .{};
        const buffers = gather.of(message.data_ptr[0..message.data_len], &.{}, 0);
        const outcome = sendFrom(caller, patience, socket, message.address, buffers, message.control, flags);
        const returned = (outcome catch |err| return .{ err, count }) orelse {
            return if (count == 0) null else .{ null, count };
        };
        message.data_len = errors.check(net.Socket.SendError, returned) catch |err| return .{ err, count };
    }
    return .{ null, messages.len };
}

fn flagBits(options: anytype, comptime bits: anytype) u32 {
    var flags: u32 = 0;
    inline for (comptime std.meta.fieldNames(@TypeOf(bits))) |name| {
        if (@field(options, name)) flags |= @field(bits, name);
    }
    return flags;
}
