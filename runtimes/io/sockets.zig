//! Making sockets and connections.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const IpAddress = net.IpAddress;
const Socket = net.Socket;
const UnixAddress = net.UnixAddress;
const linux = std.os.linux;
const Threaded = Io.Threaded;
const Completion = @import("loop").Completion;
const descriptors = @import("loop").descriptors;
const blocking = @import("blocking.zig");
const Deadline = @import("Deadline.zig");
const errors = @import("errors.zig");
const kernel = @import("kernel.zig");
const storage = @import("storage.zig");
const zig_version = @import("zig_version.zig");

pub fn netAccept(caller: anytype, listener: Socket.Handle, _: net.Server.AcceptOptions) net.Server.AcceptError!Socket {
    try caller.checkpoint();
    var peer = std.mem.zeroes(Threaded.PosixAddress);
    var peer_len: linux.socklen_t = @sizeOf(Threaded.PosixAddress);
    const accept: Completion.Operation = .{ .accept = .{ .address = &peer.any, .address_len = &peer_len } };
    const returned = try kernel.perform(caller, listener, accept);
    return .{
        .handle = @intCast(try errors.check(net.Server.AcceptError, returned)),
        .address = Threaded.addressFromPosix(&peer),
    };
}

/// `Threaded` has no name for an option that the host lacks.
pub fn netListenIp(
    caller: anytype,
    ip: *const IpAddress,
    options: IpAddress.ListenOptions,
) IpAddress.ListenError!Socket {
    const Error = IpAddress.ListenError;
    try caller.checkpoint();
    const socket = try open(Error, Threaded.posixAddressFamily(ip), options.mode, options.protocol, 0);
    errdefer _ = linux.close(socket);
    return listenIp(socket, ip, options);
}

/// The caller closes the socket if this fails.
pub fn listenIp(
    socket: linux.fd_t,
    ip: *const IpAddress,
    options: IpAddress.ListenOptions,
) IpAddress.ListenError!Socket {
    const Error = IpAddress.ListenError;
    if (options.reuse_address) for ([_]u32{ linux.SO.REUSEADDR, linux.SO.REUSEPORT }) |name|
        try setOption(Error, socket, linux.SOL.SOCKET, name, true);
    var raw: Threaded.PosixAddress = undefined;
    _ = try errors.check(Error, linux.bind(socket, &raw.any, Threaded.addressToPosix(ip, &raw)));
    const listening = linux.listen(socket, options.kernel_backlog);
    if (linux.errno(listening) == .OPNOTSUPP) return error.SocketModeUnsupported;
    _ = try errors.check(Error, listening);
    return withLocalAddress(Error, socket);
}

pub fn netBindIp(caller: anytype, ip: *const IpAddress, options: IpAddress.BindOptions) IpAddress.BindError!Socket {
    const Error = IpAddress.BindError;
    try caller.checkpoint();
    const socket = try open(Error, Threaded.posixAddressFamily(ip), options.mode, options.protocol, 0);
    errdefer _ = linux.close(socket);
    if (zig_version.ip6Only(options)) |only| if (ip.* == .ip6) {
        try setOption(Error, socket, linux.IPPROTO.IPV6, linux.IPV6.V6ONLY, only);
    };
    if (options.allow_broadcast) try setOption(Error, socket, linux.SOL.SOCKET, linux.SO.BROADCAST, true);
    var raw: Threaded.PosixAddress = undefined;
    _ = try errors.check(Error, linux.bind(socket, &raw.any, Threaded.addressToPosix(ip, &raw)));
    return withLocalAddress(Error, socket);
}

pub fn netConnectIp(
    caller: anytype,
    address: *const IpAddress,
    options: IpAddress.ConnectOptions,
) IpAddress.ConnectError!Socket {
    const Error = IpAddress.ConnectError;
    try caller.checkpoint();
    const deadline: Deadline = .from(options.timeout);
    const family = Threaded.posixAddressFamily(address);
    const socket = try open(Error, family, options.mode, options.protocol, linux.SOCK.NONBLOCK);
    errdefer descriptors.close(socket);
    var raw: Threaded.PosixAddress = undefined;
    const raw_len = Threaded.addressToPosix(address, &raw);
    // Asking again is how Linux tells the outcome of a connection under way.
    while (true) switch (linux.errno(linux.connect(socket, &raw.any, raw_len))) {
        .SUCCESS, .ISCONN => break,
        .INPROGRESS, .ALREADY, .INTR => {
            const writable: kernel.Interest = .{ .fd = socket, .direction = .write };
            if (!kernel.isReady(writable)) kernel.awaitAny(caller, &.{writable}, deadline) catch |err| {
                if (!kernel.isReady(writable)) return errors.narrow(Error, err);
                // The peer has seen this connection, so it is not thrown away.
                if (err == error.Canceled) caller.task.recancel();
            };
        },
        else => |code| return errors.from(Error, code),
    };
    Completion.setNonblocking(socket, false);
    return withLocalAddress(Error, socket);
}

pub fn netConnectUnix(caller: anytype, address: *const UnixAddress) UnixAddress.ConnectError!Socket.Handle {
    const Error = UnixAddress.ConnectError;
    try caller.checkpoint();
    const socket = try open(Error, linux.AF.UNIX, .stream, null, linux.SOCK.NONBLOCK);
    errdefer _ = linux.close(socket);
    const raw, const raw_len = unixToPosix(address);
    var backoff: kernel.Backoff = .{};
    // Finding the socket's file may wait for a disk.
    const arguments = .{ socket, &raw, raw_len };
    while (true) switch (linux.errno(try blocking.systemCall(caller, .seldom, linux.connect, arguments))) {
        .SUCCESS => break,
        // The listener's backlog is full, and no poll tells when it has room.
        .AGAIN => try backoff.pause(caller),
        else => |code| return errors.from(Error, code),
    };
    Completion.setNonblocking(socket, false);
    return socket;
}

/// It creates a file.
pub fn netListenUnix(
    caller: anytype,
    address: *const UnixAddress,
    options: UnixAddress.ListenOptions,
) UnixAddress.ListenError!Socket.Handle {
    return blocking.call(caller, .seldom, listenUnix, .{ address, options.kernel_backlog });
}

pub fn listenUnix(address: *const UnixAddress, backlog: u31) UnixAddress.ListenError!Socket.Handle {
    const Error = UnixAddress.ListenError;
    const socket = try open(Error, linux.AF.UNIX, .stream, null, 0);
    errdefer _ = linux.close(socket);
    const raw, const raw_len = unixToPosix(address);
    const generic: *const linux.sockaddr = @ptrCast(&raw);
    _ = try errors.check(Error, errors.persist(linux.bind, .{ socket, generic, raw_len }));
    _ = try errors.check(Error, linux.listen(socket, backlog));
    return socket;
}

/// With no terminator: Linux adds one to a path, and would count it as part of an abstract name.
pub fn unixToPosix(address: *const UnixAddress) struct { linux.sockaddr.un, linux.socklen_t } {
    var raw = std.mem.zeroInit(linux.sockaddr.un, .{ .family = linux.AF.UNIX });
    @memcpy(raw.path[0..address.path.len], address.path);
    return .{ raw, @intCast(@offsetOf(linux.sockaddr.un, "path") + @max(address.path.len, 1)) };
}

/// Zig 0.16 passes handles, and 0.17 sockets.
pub fn netClose(caller: anytype, sockets: anytype) void {
    for (sockets) |socket| {
        const fd = if (@TypeOf(socket) == Socket) socket.handle else socket;
        descriptors.noteClose(fd);
        const is_slow = !blocking.isRelieved(caller) and storage.lingers(fd);
        if (is_slow) blocking.release(caller, .likely, linux.close, .{fd}) else _ = linux.close(fd);
    }
}

/// std offers only the IP families, and Linux makes pairs in neither.
pub fn netSocketCreatePair(caller: anytype, _: Socket.CreatePairOptions) Socket.CreatePairError![2]Socket {
    try caller.checkpoint();
    return error.OperationUnsupported;
}

pub fn netInterfaceName(caller: anytype, interface: net.Interface) net.Interface.NameError!net.Interface.Name {
    const Error = net.Interface.NameError;
    try caller.checkpoint();
    const socket = try open(Error, linux.AF.UNIX, .dgram, null, 0);
    defer _ = linux.close(socket);
    var request = std.mem.zeroes(linux.ifreq);
    request.ifru.ivalue = @bitCast(interface.index);
    const siocgifname = 0x8910;
    _ = try errors.check(Error, linux.ioctl(socket, siocgifname, @intFromPtr(&request)));
    return .fromSlice(std.mem.sliceTo(&request.ifrn.name, 0));
}

pub fn open(
    comptime Error: type,
    family: u32,
    mode: Socket.Mode,
    protocol: ?net.Protocol,
    flags: u32,
) Error!linux.fd_t {
    const kind, const number = Threaded.posixSocketModeProtocol(@intCast(family), mode, protocol) catch
        return error.Unexpected;
    const returned = linux.socket(family, kind | flags | linux.SOCK.CLOEXEC, number);
    // The flags are valid, so it means the protocol, as in gVisor.
    if (linux.errno(returned) == .INVAL) return errors.from(Error, .PROTONOSUPPORT);
    return @intCast(try errors.check(Error, returned));
}

pub fn setOption(comptime Error: type, socket: linux.fd_t, level: i32, name: u32, on: bool) Error!void {
    const value: c_int = @intFromBool(on);
    _ = try errors.check(Error, linux.setsockopt(socket, level, name, @ptrCast(&value), @sizeOf(c_int)));
}

pub fn withLocalAddress(comptime Error: type, socket: linux.fd_t) Error!Socket {
    var raw: Threaded.PosixAddress = undefined;
    var raw_len: linux.socklen_t = @sizeOf(Threaded.PosixAddress);
    _ = try errors.check(Error, linux.getsockname(socket, &raw.any, &raw_len));
    return .{ .handle = socket, .address = Threaded.addressFromPosix(&raw) };
}
