//! Making and ending connections. The sockets are the kernel's, so their handles work with any other code. On
//! loopback it delivers within the call that sends, so what a task finds there depends only on the schedule.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const IpAddress = net.IpAddress;
const linux = std.os.linux;
const Threaded = Io.Threaded;
const system = @import("io").system;
const setNonblocking = @import("loop").Completion.setNonblocking;
const Call = @import("Call.zig");
const descriptors = @import("../descriptors.zig");

pub fn netListenIp(
    call: Call,
    address: *const IpAddress,
    options: IpAddress.ListenOptions,
) IpAddress.ListenError!net.Socket {
    const Error = IpAddress.ListenError;
    try begin(call, address.getPort() != 0);
    const socket =
        try system.sockets.open(Error, Threaded.posixAddressFamily(address), options.mode, options.protocol, 0);
    errdefer _ = linux.close(socket);
    // The next run of a test needs the port while this run's connections still linger. Two sockets
    // cannot both listen with this option alone.
    if (address.getPort() != 0) try system.sockets.setOption(Error, socket, linux.SOL.SOCKET, linux.SO.REUSEADDR, true);
    return system.sockets.listenIp(socket, address, options);
}

pub fn netBindIp(call: Call, address: *const IpAddress, options: IpAddress.BindOptions) IpAddress.BindError!net.Socket {
    try begin(call, address.getPort() != 0);
    return call.direct("netBindIp", .{ address, options });
}

pub fn netListenUnix(
    call: Call,
    address: *const net.UnixAddress,
    options: net.UnixAddress.ListenOptions,
) net.UnixAddress.ListenError!net.Socket.Handle {
    try begin(call, true);
    call.s.facts.changed_files = true;
    call.s.expose(call.task);
    defer call.s.reclaim(call.task);
    return system.sockets.listenUnix(address, options.kernel_backlog);
}

fn begin(call: Call, is_exclusive: bool) Io.Cancelable!void {
    try call.task.checkCancel();
    call.s.facts.used_network = true;
    if (is_exclusive) call.s.facts.is_exclusive = true;
}

pub fn netAccept(
    call: Call,
    listener: net.Socket.Handle,
    _: net.Server.AcceptOptions,
) net.Server.AcceptError!net.Socket {
    var peer = std.mem.zeroes(Threaded.PosixAddress);
    const returned = try call.persist(listener, linux.POLL.IN, attemptAccept, .{&peer});
    const socket: linux.fd_t = @intCast(try system.errors.check(net.Server.AcceptError, returned));
    connected(call, socket);
    return .{ .handle = socket, .address = Threaded.addressFromPosix(&peer) };
}

fn attemptAccept(call: Call, listener: linux.fd_t, peer: *Threaded.PosixAddress) ?usize {
    if (!descriptors.isReady(listener, linux.POLL.IN) and descriptors.isListening(listener)) return null;
    var len: linux.socklen_t = @sizeOf(Threaded.PosixAddress);
    // A thread that is out of control may have taken the connection.
    const returned = call.systemCall(linux.accept4, .{ listener, &peer.any, &len, linux.SOCK.CLOEXEC });
    return if (linux.errno(returned) == .AGAIN) null else returned;
}

pub fn connected(call: Call, socket: linux.fd_t) void {
    // Otherwise a small write may wait for one of the kernel's timers.
    _ = linux.setsockopt(socket, linux.IPPROTO.TCP, linux.TCP.NODELAY, std.mem.asBytes(&@as(c_int, 1)), @sizeOf(c_int));
    call.communicate(socket);
}

pub fn netConnectIp(
    call: Call,
    address: *const IpAddress,
    options: IpAddress.ConnectOptions,
) IpAddress.ConnectError!net.Socket {
    const Error = IpAddress.ConnectError;
    try begin(call, false);
    const deadline_ns = call.deadline(options.timeout);
    if (call.task.is_overdue) return error.Timeout;
    const family = Threaded.posixAddressFamily(address);
    const socket = try system.sockets.open(Error, family, options.mode, options.protocol, linux.SOCK.NONBLOCK);
    errdefer _ = linux.close(socket);
    const is_ours = call.s.sockets.forget().hasPort(address.getPort());
    var held: [1]linux.pollfd = .{.{ .fd = socket, .events = linux.POLL.OUT, .revents = 0 }};
    call.task.held = &held;
    defer call.task.held = &.{};
    var raw: Threaded.PosixAddress = undefined;
    const raw_len = Threaded.addressToPosix(address, &raw);
    // Asking again is how Linux tells the outcome of a connection under way.
    while (true) switch (linux.errno(linux.connect(socket, &raw.any, raw_len))) {
        .SUCCESS, .ISCONN => break,
        .INPROGRESS, .ALREADY, .INTR => if (!descriptors.isReady(socket, linux.POLL.OUT)) {
            // Even our own listener, once its backlog is full, answers only at one of the kernel's timers.
            call.s.goOutside(.peer);
            if (!try call.wait(.{ .cause = .descriptors, .deadline_ns = deadline_ns })) return error.Timeout;
        },
        else => |code| return system.errors.from(Error, code),
    };
    if (!is_ours) call.s.goOutside(.peer);
    setNonblocking(socket, false);
    connected(call, socket);
    return system.sockets.withLocalAddress(Error, socket);
}

pub fn netConnectUnix(call: Call, address: *const net.UnixAddress) net.UnixAddress.ConnectError!net.Socket.Handle {
    const Error = net.UnixAddress.ConnectError;
    try call.task.checkCancel();
    const socket = try system.sockets.open(Error, linux.AF.UNIX, .stream, null, linux.SOCK.NONBLOCK);
    errdefer _ = linux.close(socket);
    const raw, const raw_len = system.sockets.unixToPosix(address);
    while (true) switch (linux.errno(call.systemCall(linux.connect, .{ socket, &raw, raw_len }))) {
        .SUCCESS => break,
        // The listener's backlog is full, and no poll tells when it has room.
        .AGAIN => _ = try call.wait(.{ .cause = .sleep, .deadline_ns = call.s.clock.now_ns + std.time.ns_per_ms }),
        else => |code| return system.errors.from(Error, code),
    };
    if (!descriptors.hasPeerHere(socket)) call.s.goOutside(.peer);
    setNonblocking(socket, false);
    call.communicate(socket);
    return socket;
}

pub fn netShutdown(call: Call, socket: net.Socket.Handle, how: net.ShutdownHow) net.ShutdownError!void {
    try call.task.checkCancel();
    call.communicate(socket);
    defer call.s.must_poll = true;
    return call.direct("netShutdown", .{ socket, how });
}

/// Zig 0.16 passes handles, and 0.17 sockets.
pub fn netClose(call: Call, sockets: anytype) void {
    for (sockets) |socket| {
        const fd = if (@TypeOf(socket) == net.Socket) socket.handle else socket;
        call.communicate(fd);
        prepareClose(call, fd);
    }
    call.direct("netClose", .{sockets});
    call.s.must_poll = true;
}

pub fn prepareClose(call: Call, socket: linux.fd_t) void {
    descriptors.keepForWaiters(call.s, call.task, socket);
    // A connection normally holds its port for a minute after its end, so a search would soon use up the
    // machine's ports. Once our own peer has closed its socket, a reset ends it at once and nobody can tell.
    if (call.s.facts.outside.count() > 0 or !descriptors.isReady(socket, descriptors.peer_has_shut)) return;
    const ports = descriptors.Ports.of(socket) orelse return;
    const sockets = call.s.sockets.forget();
    // A list without this very socket could not be read.
    if (ports.peer == 0 or !sockets.hasPort(ports.own) or sockets.peerOf(ports) != null) return;
    const at_once: linux.linger = .{ .onoff = 1, .linger = 0 };
    _ = linux.setsockopt(socket, linux.SOL.SOCKET, linux.SO.LINGER, std.mem.asBytes(&at_once), @sizeOf(linux.linger));
}

/// `Threaded` would fill the queue through its own futexes, which no task here waits at.
pub fn netLookup(
    call: Call,
    name: net.HostName,
    resolved: *Io.Queue(net.HostName.LookupResult),
    options: net.HostName.LookupOptions,
) net.HostName.LookupError!void {
    var room: [256]net.HostName.LookupResult = undefined;
    var found: Io.Queue(net.HostName.LookupResult) = .init(&room);
    const is_local =
        std.ascii.eqlIgnoreCase(name.bytes, "localhost") or !std.meta.isError(IpAddress.parse(name.bytes, 0));
    const arguments = .{ name, &found, options };
    const outcome = if (call.task.checkCancel())
        if (is_local) call.direct("netLookup", arguments) else call.offload("netLookup", arguments)
    else |err|
        err;
    const plain = Call.uncontrolled(&call.runtime.threaded);
    var results: [room.len]net.HostName.LookupResult = undefined;
    const count = found.getUncancelable(plain, &results, 0) catch 0;
    try call.outside(deliver, .{ call.io(), resolved, results[0..count] });
    return outcome;
}

fn deliver(
    io: Io,
    resolved: *Io.Queue(net.HostName.LookupResult),
    results: []const net.HostName.LookupResult,
) Io.Cancelable!void {
    defer resolved.close(io);
    resolved.putAll(io, results) catch |err| if (err == error.Canceled) return error.Canceled;
}
