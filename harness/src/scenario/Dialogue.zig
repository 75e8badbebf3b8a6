//! What a client sends on one connection, and the very bytes that must come back. Each request
//! has a new stamp that its reply repeats, so a stale reply or another connection's is noticed.

const std = @import("std");
const Dialogue = @This();

request: []u8,
/// For `echo`, the same memory as `request`.
reply: []u8,
request_stamp: []u8,
reply_stamp: []u8,
serial: u32,
/// How many messages `request` holds.
pipeline: usize,

pub const Protocol = enum {
    echo,
    /// The target is a slash and the stamp. The body starts with as much of the stamp as fits.
    http,
    /// As `http`, with a stamp of one digit, so that a file for each of the `digits` holds every body.
    files,
};

pub const stamp_len = 8;
pub const digits = "0123456789abcdef";
const before_stamp = "GET /";
const http_request = before_stamp ++ "{s} HTTP/1.1\r\nhost: localhost\r\n\r\n";
const http_head = "HTTP/1.1 200 OK\r\ncontent-length: {d}\r\n\r\n";

/// `bytes` is the size of an echoed message or of an HTTP body. Call `advance` before each request.
pub fn init(arena: std.mem.Allocator, protocol: Protocol, bytes: usize, connection: usize) !Dialogue {
    return initPipelined(arena, protocol, bytes, 1, connection);
}

/// With `pipeline` messages in each request and in its reply. More than one needs `.echo`.
pub fn initPipelined(arena: std.mem.Allocator, protocol: Protocol, bytes: usize, pipeline: usize, connection: usize) !Dialogue {
    std.debug.assert(pipeline == 1 or protocol == .echo);
    var head_storage: [64]u8 = undefined;
    const head = if (protocol == .echo) "" else try std.fmt.bufPrint(&head_storage, http_head, .{bytes});
    const reply = try arena.alloc(u8, head.len + bytes * pipeline);
    @memcpy(reply[0..head.len], head);
    fill(reply[head.len..]);
    const len: usize = if (protocol == .files) 1 else stamp_len;
    const reply_stamp = reply[head.len..][0..@min(bytes, len)];
    const request = if (protocol == .echo) reply else try std.fmt.allocPrint(arena, http_request, .{digits[0..len]});
    return .{
        .request = request,
        .reply = reply,
        .request_stamp = if (protocol == .echo) reply_stamp else request[before_stamp.len..][0..len],
        .reply_stamp = reply_stamp,
        .serial = @truncate(connection *% 0x9e3779b9),
        .pipeline = pipeline,
    };
}

/// What follows the stamp. Its period is odd, so that a block which is out of place shows.
pub fn fill(payload: []u8) void {
    for (payload, 0..) |*byte, i| byte.* = @intCast('a' + i % 23);
}

pub fn advance(dialogue: *Dialogue) void {
    dialogue.serial +%= 1;
    dialogue.writeStamp(dialogue.request_stamp);
    dialogue.writeStamp(dialogue.reply_stamp);
    for (1..dialogue.pipeline) |message| {
        dialogue.serial +%= 1;
        const start = message * (dialogue.request.len / dialogue.pipeline);
        dialogue.writeStamp(dialogue.request[start..][0..dialogue.request_stamp.len]);
    }
}

fn writeStamp(dialogue: *const Dialogue, stamp: []u8) void {
    // The digit that changes most comes first, for messages shorter than a stamp.
    for (stamp, 0..) |*digit, i| digit.* = digits[dialogue.serial >> @intCast(4 * i) & 15];
}

test "each message of a pipeline has a stamp of its own" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var dialogue: Dialogue = try .initPipelined(arena.allocator(), .echo, 9, 2, 0);
    for (0..2) |_| dialogue.advance();
    try std.testing.expectEqualStrings("30000000i40000000r", dialogue.request);
}

test "an HTTP reply repeats its request's stamp" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var dialogue: Dialogue = try .init(arena.allocator(), .http, 10, 0);
    for (0..0x1a) |_| dialogue.advance();
    try std.testing.expectStringStartsWith(dialogue.request, "GET /a1000000 HTTP/1.1\r\n");
    try std.testing.expectStringEndsWith(dialogue.reply, "content-length: 10\r\n\r\na1000000ij");
}

test "even a message of one byte differs from the one before, and from its neighbour's" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var ours: Dialogue = try .init(arena.allocator(), .echo, 1, 0);
    var theirs: Dialogue = try .init(arena.allocator(), .echo, 1, 1);
    for (0..40) |_| {
        const before = ours.reply[0];
        ours.advance();
        theirs.advance();
        try std.testing.expect(ours.reply[0] != before and ours.reply[0] != theirs.reply[0]);
    }
}
