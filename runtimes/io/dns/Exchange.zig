//! Asks the name servers for the addresses of one name.
//!
//! There is a question for each family. As in musl, it goes to all servers at once, the first
//! answer settles it, and the attempts share the timeout. A server that fails one question is
//! still asked the other, and the exchange ends early when no server is left to wait for.
//!
//! Each server has a new, connected socket. So the kernel picks a random port, drops datagrams
//! from any other source, and reports a server that is not there.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const net = Io.net;
const Error = net.HostName.LookupError;
const Answer = @import("Answer.zig");
const Config = @import("Config.zig");
const Query = @import("Query.zig");
const Reply = @import("Reply.zig");
const tcp = @import("tcp.zig");
const Exchange = @This();

io: Io,
name: []const u8,
answer: *Answer,
deadline: Io.Clock.Timestamp,
questions: std.ArrayList(Question),
servers: std.ArrayList(Server),
/// Whether any server has replied to any question.
has_heard: bool = false,

/// Where the two questions end differently, the later in this list is the outcome.
pub const Outcome = enum { no_address, no_such_name, failed, silent, found };

/// How often a server may fail a question before it is no longer asked.
const failures_max = 3;

const Question = struct {
    query: Query,
    outcome: ?Outcome = null,
    /// For each server.
    failures: [Config.servers_max]u8 = @splat(0),

    fn awaits(question: *const Question, server: usize) bool {
        return question.outcome == null and question.failures[server] < failures_max;
    }
};

const Server = struct {
    address: net.IpAddress,
    socket: net.Socket,
    message: [1]net.IncomingMessage = .{.init},
    /// A reply should have at most 512 bytes, but some servers send more.
    buffer: [1500]u8 = undefined,

    fn receive(server: *Server) Io.Operation {
        server.message = .{.init};
        return .{ .net_receive = .{
            .socket_handle = server.socket.handle,
            .message_buffer = &server.message,
            .data_buffer = &server.buffer,
            .flags = .{},
        } };
    }
};

/// Adds what it finds to `answer`.
pub fn run(io: Io, config: *const Config, name: []const u8, answer: *Answer) Error!Outcome {
    assert(answer.isEmpty());
    const timeout_ms = config.timeout_s * std.time.ms_per_s;
    var questions: [2]Question = undefined;
    var exchange: Exchange = .{
        .io = io,
        .name = name,
        .answer = answer,
        .deadline = after(io, timeout_ms),
        .questions = .initBuffer(&questions),
        .servers = std.ArrayList(Server).initCapacity(answer.gpa, config.servers().len) catch
            return error.SystemResources,
    };
    defer exchange.servers.deinit(answer.gpa);
    for ([_]net.IpAddress.Family{ .ip4, .ip6 }) |family| if (answer.wants(family)) {
        var id: u16 = undefined;
        io.random(std.mem.asBytes(&id));
        exchange.questions.appendAssumeCapacity(.{ .query = Query.init(id, name, family) orelse return .no_such_name });
    };
    defer for (exchange.servers.items) |*server| server.socket.close(io);
    for (config.servers()) |address| try exchange.connect(address);
    try exchange.converse(config.attempts, timeout_ms / config.attempts);
    return exchange.conclude();
}

fn after(io: Io, ms: u32) Io.Clock.Timestamp {
    return .fromNow(io, .{ .raw = .fromMilliseconds(ms), .clock = .awake });
}

fn connect(exchange: *Exchange, address: net.IpAddress) Error!void {
    const stream = address.connect(exchange.io, .{ .mode = .dgram }) catch |err| return switch (err) {
        error.Canceled => |e| e,
        error.SystemResources, error.ProcessFdQuotaExceeded, error.SystemFdQuotaExceeded => |e| {
            if (exchange.servers.items.len == 0) return e;
        },
        else => {}, // The host has no route to this server, or lacks its family.
    };
    exchange.servers.appendAssumeCapacity(.{ .address = address, .socket = stream.socket });
}

fn converse(exchange: *Exchange, attempts: u32, attempt_ms: u32) Error!void {
    const io = exchange.io;
    const servers = exchange.servers.items;
    if (servers.len == 0) return;
    var storage: [Config.servers_max]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(storage[0..servers.len]);
    defer batch.cancel(io);
    for (servers, 0..) |*server, index| batch.addAt(@intCast(index), server.receive());
    for (0..attempts) |_| {
        const until = after(io, attempt_ms);
        for (0..servers.len) |server| for (exchange.questions.items) |*question| try exchange.send(server, question);
        // The clock is read, or a flood of other datagrams could keep this from timing out.
        while (exchange.isWaiting() and until.durationFromNow(io).raw.nanoseconds > 0) {
            batch.awaitConcurrent(io, .{ .deadline = until }) catch |err| switch (err) {
                error.Timeout => break,
                error.Canceled => |e| return e,
                error.ConcurrencyUnavailable => return error.SystemResources,
            };
            while (batch.next()) |done| {
                const failure, _ = done.result.net_receive;
                if (failure == null) try exchange.hear(done.index) else exchange.dismiss(done.index);
                batch.addAt(done.index, servers[done.index].receive());
            }
        }
        if (exchange.deadline.durationFromNow(io).raw.nanoseconds <= 0) return;
    }
}

fn isWaiting(exchange: *const Exchange) bool {
    for (0..exchange.servers.items.len) |server| for (exchange.questions.items) |*question|
        if (question.awaits(server)) return true;
    return false;
}

fn send(exchange: *Exchange, index: usize, question: *const Question) Io.Cancelable!void {
    if (!question.awaits(index)) return;
    const server = &exchange.servers.items[index];
    server.socket.send(exchange.io, &server.address, question.query.datagram()) catch |err| switch (err) {
        error.Canceled => |e| return e,
        error.SystemResources => {}, // It is lost, like any datagram.
        else => exchange.dismiss(index),
    };
}

/// For a server that cannot be reached.
fn dismiss(exchange: *Exchange, server: usize) void {
    for (exchange.questions.items) |*question| question.failures[server] = failures_max;
}

fn hear(exchange: *Exchange, server: usize) Error!void {
    const message = &exchange.servers.items[server].message[0];
    for (exchange.questions.items) |*question| {
        if (!question.awaits(server)) continue;
        const reply = Reply.init(message.data, &question.query) orelse continue;
        exchange.has_heard = true;
        const is_partial = reply.status == .answered and (reply.is_truncated or message.flags.trunc);
        if (is_partial) return exchange.fetchWhole(server, question, reply);
        try exchange.take(server, question, reply);
        if (reply.status == .server_failure) try exchange.send(server, question);
    }
}

fn fetchWhole(exchange: *Exchange, server: usize, question: *Question, partial: Reply) Error!void {
    const gpa = exchange.answer.gpa;
    const address = exchange.servers.items[server].address;
    if (try tcp.ask(exchange.io, gpa, address, &question.query, .{ .deadline = exchange.tcpDeadline() })) |packet| {
        defer gpa.free(packet);
        if (Reply.init(packet, &question.query)) |whole| try exchange.take(server, question, whole);
        if (question.outcome != null) return;
    }
    // Some networks block TCP, and then the addresses that did fit are better than none.
    try exchange.take(server, question, partial);
    if (question.outcome != .found) question.outcome = null;
    question.failures[server] = failures_max;
}

/// Half of the time that is left, so that the other replies are still read if TCP stays silent.
fn tcpDeadline(exchange: *const Exchange) Io.Clock.Timestamp {
    const left_ms = exchange.deadline.durationFromNow(exchange.io).raw.toMilliseconds();
    return after(exchange.io, @intCast(@max(left_ms, 0) / 2));
}

fn take(exchange: *Exchange, server: usize, question: *Question, reply: Reply) Error!void {
    assert(question.outcome == null); // The first answer settles it.
    switch (reply.status) {
        .no_such_name => question.outcome = .no_such_name,
        .server_failure => question.failures[server] += 1,
        .refused => question.failures[server] = failures_max,
        .answered => {
            question.outcome = try exchange.collect(reply);
            if (question.outcome == null) question.failures[server] = failures_max;
        },
    }
}

/// Null if the reply is malformed before its first address.
fn collect(exchange: *Exchange, reply: Reply) Error!?Outcome {
    var records = reply;
    var is_found = false;
    var buffer: [net.HostName.max_len]u8 = undefined;
    while (records.next() catch return if (is_found) .found else null) |record| : (is_found = true) {
        const owner = if (exchange.answer.isEmpty()) reply.owner(record, &buffer) else null;
        try exchange.answer.add(record.address, owner orelse exchange.name);
    }
    return if (is_found) .found else .no_address;
}

fn conclude(exchange: *const Exchange) Outcome {
    var overall: Outcome = .no_address;
    for (exchange.questions.items) |*question| {
        const outcome = question.outcome orelse
            if (exchange.isWaiting() and !exchange.has_heard) Outcome.silent else .failed;
        if (@intFromEnum(outcome) > @intFromEnum(overall)) overall = outcome;
    }
    assert((overall == .found) != exchange.answer.isEmpty());
    return overall;
}
