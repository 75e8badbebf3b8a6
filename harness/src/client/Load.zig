//! Sends requests over many connections from one thread, and times and checks each reply. A
//! connection has at most one request in flight.

const std = @import("std");
const linux = std.os.linux;
const Dialogue = @import("../scenario/Dialogue.zig");
const Histogram = @import("../scenario/Histogram.zig");
const Response = @import("Response.zig");
const Socket = @import("Socket.zig");
const now = @import("../scenario/Reading.zig").now;
const Load = @This();

epoll: linux.fd_t,
address: Socket.Address,
waiting: Waiting,
connections: std.ArrayList(Connection),
/// Those without a request, the longest free first, so that all are used.
free: std.Deque(*Connection),
/// From when a request was due until its reply was whole. This and the next two cover one `run`.
latency: Histogram = .{},
/// The client's own part of that: how long after it could have sent a request it did.
lag: Histogram = .{},
/// Time in which there was nothing to send and nothing to read.
idle_ns: u64 = 0,
/// What a user's HTTP server has answered, since the first connection.
answer: ?Answer = null,
inbox: [256 * 1024]u8 = undefined,

/// Spinning keeps time better and spares the server the cost of waking us, but takes a core.
pub const Waiting = enum { spin, sleep };

pub const Answer = struct {
    status: u10,
    /// The digest of the body. Null if the bodies have differed.
    body: ?u64,
    /// Whether the server has closed a connection with a request on it, which was then sent again.
    drops_requests: bool = false,
};

pub const Exchange = union(enum) {
    /// With a server whose every byte is known.
    exact: Dialogue,
    /// With any HTTP server, which may also close a connection between two requests.
    http: struct { request: []const u8, response: Response },
};

const Connection = struct {
    /// Null after an HTTP server has closed it, until the next request.
    socket: ?Socket = null,
    exchange: Exchange,
    /// Whether this socket has carried a whole reply.
    is_reused: bool = false,
    /// Null while the connection is free.
    due_ns: ?u64 = null,
    free_since_ns: u64 = 0,
    sent: usize = 0,
    received: usize = 0,
    awaits_room: bool = false,
};

const Error = Socket.Error || Response.Error || error{ WrongReply, StatusChanged };

/// Small, so that a request which falls due does not wait behind many replies.
const events_max = 16;
/// Connections that await their first reply. Below any kernel's limit on a listener's backlog.
const unanswered_max = 64;

pub fn create(arena: std.mem.Allocator, address: Socket.Address, connections: usize, waiting: Waiting) !*Load {
    // By default the kernel may end a sleep 50 us late.
    _ = linux.prctl(@intFromEnum(linux.PR.SET_TIMERSLACK), 1, 0, 0, 0);
    const load = try arena.create(Load);
    load.* = .{
        .epoll = @intCast(try Socket.checked(linux.epoll_create1(0))),
        .address = address,
        .waiting = waiting,
        .connections = try .initCapacity(arena, connections),
        .free = try .initCapacity(arena, connections),
    };
    return load;
}

/// Opens a connection and makes its first request. `finish` waits for the last replies.
pub fn connect(load: *Load, exchange: Exchange) !void {
    const connection = load.connections.addOneAssumeCapacity();
    connection.* = .{ .exchange = exchange };
    try load.ask(connection, now());
    while (load.inFlight() >= unanswered_max) try load.poll(null);
}

pub fn finish(load: *Load) !void {
    while (load.inFlight() > 0) try load.poll(null);
}

fn inFlight(load: *const Load) usize {
    return load.connections.items.len - load.free.len;
}

/// Makes `requests` requests, and returns the time that they took. At a `rate` a second they fall
/// due evenly, whatever became of earlier ones. At zero, each is due when a connection is free.
pub fn run(load: *Load, requests: u64, rate: u64) !u64 {
    load.latency = .{};
    load.lag = .{};
    load.idle_ns = 0;
    const start_ns = now();
    var asked: u64 = 0;
    while (asked < requests or load.inFlight() > 0) {
        var next_due_ns: ?u64 = null;
        while (asked < requests and load.free.len > 0) : (asked += 1) {
            const now_ns = now();
            const due_ns = if (rate == 0) now_ns else start_ns + asked * std.time.ns_per_s / rate;
            if (due_ns > now_ns) {
                next_due_ns = due_ns;
                break;
            }
            const connection = load.free.popFront().?;
            if (rate > 0) load.lag.record(now_ns - @max(due_ns, connection.free_since_ns));
            try load.ask(connection, due_ns);
        }
        try load.poll(next_due_ns);
    }
    return now() - start_ns;
}

fn ask(load: *Load, connection: *Connection, due_ns: u64) Error!void {
    if (connection.socket == null) {
        connection.* = .{ .socket = try .connect(load.address), .exchange = connection.exchange };
        try load.watch(connection, linux.EPOLL.CTL_ADD);
    }
    switch (connection.exchange) {
        .exact => |*dialogue| dialogue.advance(),
        .http => |*http| http.response.reset(),
    }
    connection.due_ns = due_ns;
    connection.sent = 0;
    connection.received = 0;
    try load.sendRest(connection);
}

fn sendRest(load: *Load, connection: *Connection) Error!void {
    const request = switch (connection.exchange) {
        inline else => |*exchange| exchange.request,
    };
    connection.sent += connection.socket.?.send(request[connection.sent..]) catch |err| return load.lose(connection, err);
    if (connection.awaits_room != (connection.sent < request.len)) {
        connection.awaits_room = !connection.awaits_room;
        try load.watch(connection, linux.EPOLL.CTL_MOD);
    }
}

fn receive(load: *Load, connection: *Connection) Error!void {
    const socket = connection.socket orelse return;
    const bytes = socket.receive(&load.inbox) catch |err| return load.lose(connection, err);
    if (bytes.len == 0) return;
    if (connection.due_ns == null) return error.WrongReply;
    switch (connection.exchange) {
        .exact => |*dialogue| {
            if (!std.mem.startsWith(u8, dialogue.reply[connection.received..], bytes)) return error.WrongReply;
            connection.received += bytes.len;
            if (connection.received == dialogue.reply.len) load.complete(connection);
        },
        .http => |*http| if (try http.response.feed(bytes)) {
            try load.compare(&http.response);
            if (!http.response.keep_alive) hangUp(connection);
            load.complete(connection);
        },
    }
}

fn complete(load: *Load, connection: *Connection) void {
    connection.free_since_ns = now();
    load.latency.record(connection.free_since_ns - connection.due_ns.?);
    connection.due_ns = null;
    connection.is_reused = true;
    load.free.pushBackAssumeCapacity(connection);
}

/// Every response must have the status of the first.
fn compare(load: *Load, response: *Response) Error!void {
    const body = response.body.final();
    const status = @intFromEnum(response.status);
    if (load.answer == null) load.answer = .{ .status = status, .body = body };
    const answer = &load.answer.?;
    if (answer.body != body) answer.body = null;
    if (answer.status == status) return;
    answer.status = status;
    return error.StatusChanged;
}

/// HTTP lets a server close a connection to end a body, and before it has begun to answer a later request.
fn lose(load: *Load, connection: *Connection, err: Socket.Error) Error!void {
    if (err != error.Closed or connection.exchange != .http) return err;
    hangUp(connection);
    const due_ns = connection.due_ns orelse return;
    const response = &connection.exchange.http.response;
    if (response.state == .until_close) {
        try load.compare(response);
        return load.complete(connection);
    }
    if (response.hasBegun() or !connection.is_reused) return err;
    load.answer.?.drops_requests = true;
    try load.ask(connection, due_ns);
}

fn hangUp(connection: *Connection) void {
    connection.socket.?.close();
    connection.socket = null;
}

/// Deals with the connections that are ready. If none is, it may wait for one, until `deadline_ns`.
fn poll(load: *Load, deadline_ns: ?u64) !void {
    var events: [events_max]linux.epoll_event = undefined;
    const start_ns = now();
    const count = try Socket.checked(linux.epoll_wait(load.epoll, &events, events.len, 0));
    if (count == 0) {
        if (load.waiting == .sleep) try load.sleep(if (deadline_ns) |ns| ns -| now() else null);
        load.idle_ns += now() - start_ns;
    }
    for (events[0..count]) |event| {
        const connection: *Connection = @ptrFromInt(event.data.ptr);
        if (event.events & linux.EPOLL.OUT != 0) try load.sendRest(connection);
        if (event.events != linux.EPOLL.OUT) try load.receive(connection);
    }
}

/// By `ppoll`, because `epoll_wait` counts whole milliseconds.
fn sleep(load: *Load, timeout_ns: ?u64) !void {
    var ready = [1]linux.pollfd{.{ .fd = load.epoll, .events = linux.POLL.IN, .revents = 0 }};
    const ns: isize = @intCast(timeout_ns orelse std.time.ns_per_hour);
    var timeout: linux.timespec = .{ .sec = @divTrunc(ns, std.time.ns_per_s), .nsec = @mod(ns, std.time.ns_per_s) };
    _ = try Socket.checked(linux.ppoll(&ready, 1, &timeout, null));
}

fn watch(load: *Load, connection: *Connection, operation: u32) !void {
    var event: linux.epoll_event = .{
        .events = linux.EPOLL.IN | @as(u32, if (connection.awaits_room) linux.EPOLL.OUT else 0),
        .data = .{ .ptr = @intFromPtr(connection) },
    };
    _ = try Socket.checked(linux.epoll_ctl(load.epoll, operation, connection.socket.?.fd, &event));
}
