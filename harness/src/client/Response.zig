//! Reads an HTTP response that may have any form, as its bytes arrive, and keeps only a digest of its body.

const std = @import("std");
const http = std.http;
const Response = @This();

/// Room for the head, which is parsed once it is whole.
head: std.ArrayList(u8),
state: union(enum) {
    head: http.HeadParser,
    /// How many bytes of the body are left.
    sized: u64,
    chunks: http.ChunkParser,
    trailers: http.HeadParser,
    until_close,
    whole,
} = .{ .head = .{} },
status: http.Status = .ok,
keep_alive: bool = true,
body: std.hash.XxHash64 = .init(0),

pub const head_max = 64 * 1024;
pub const Error = error{NotHttp};

/// Makes it ready for the next response.
pub fn reset(response: *Response) void {
    response.* = .{ .head = response.head };
    response.head.clearRetainingCapacity();
}

pub fn hasBegun(response: Response) bool {
    return response.head.items.len > 0;
}

/// Returns whether the response is now whole. No byte may follow it.
pub fn feed(response: *Response, bytes: []const u8) Error!bool {
    var rest = bytes;
    while (rest.len > 0) rest = rest[try response.take(rest)..];
    return response.state == .whole;
}

/// Returns how many of the bytes belong to the present part.
fn take(response: *Response, bytes: []const u8) Error!usize {
    switch (response.state) {
        .head => |*parser| {
            const length = parser.feed(bytes);
            response.head.appendSliceBounded(bytes[0..length]) catch return error.NotHttp;
            if (!std.mem.startsWith(u8, "HTTP/", response.head.items[0..@min(5, response.head.items.len)])) {
                return error.NotHttp;
            }
            if (parser.state == .finished) try response.beginBody();
            return length;
        },
        .sized => |*left| {
            const length = response.takeBody(bytes, left);
            if (left.* == 0) response.state = .whole;
            return length;
        },
        .chunks => |*parser| {
            if (parser.state == .data) {
                const length = response.takeBody(bytes, &parser.chunk_len);
                if (parser.chunk_len == 0) parser.state = .data_suffix;
                return length;
            }
            const length = parser.feed(bytes);
            if (parser.state == .invalid) return error.NotHttp;
            // The last chunk's line has ended, so an empty line ends the trailers.
            if (parser.state == .data and parser.chunk_len == 0) response.state = .{ .trailers = .{ .state = .seen_rn } };
            return length;
        },
        .trailers => |*parser| {
            const length = parser.feed(bytes);
            if (parser.state == .finished) response.state = .whole;
            return length;
        },
        .until_close => {
            response.body.update(bytes);
            return bytes.len;
        },
        .whole => return error.NotHttp,
    }
}

fn beginBody(response: *Response) Error!void {
    const head = http.Client.Response.Head.parse(response.head.items) catch return error.NotHttp;
    if (head.status.class() == .informational) return response.reset();
    response.status = head.status;
    response.keep_alive = head.keep_alive;
    const length = if (head.status == .no_content or head.status == .not_modified) 0 else head.content_length;
    response.state = if (head.transfer_encoding == .chunked)
        .{ .chunks = .init }
    else if (length) |bytes| (if (bytes == 0) .whole else .{ .sized = bytes }) else .until_close;
}

fn takeBody(response: *Response, bytes: []const u8, left: *u64) usize {
    const length: usize = @intCast(@min(bytes.len, left.*));
    response.body.update(bytes[0..length]);
    left.* -= length;
    return length;
}

test "a response reads the same wherever it is cut" {
    const forms = [_][]const u8{
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
        "HTTP/1.1 200 \r\ntransfer-encoding: chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\nsum: 1\r\n\r\n",
        "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello",
    };
    var storage: [256]u8 = undefined;
    var response: Response = .{ .head = .initBuffer(&storage) };
    var generator: std.Random.DefaultPrng = .init(34);
    for (forms) |form| for (0..200) |_| {
        response.reset();
        var rest = form;
        while (rest.len > 0) {
            const length = generator.random().intRangeAtMost(usize, 1, @min(rest.len, 20));
            try std.testing.expectEqual(length == rest.len, try response.feed(rest[0..length]));
            rest = rest[length..];
        }
        try std.testing.expectEqual(.ok, response.status);
        try std.testing.expectEqual(std.hash.XxHash64.hash(0, "hello"), response.body.final());
    };
}

test "what has no body, what ends with the connection, and what is no response" {
    var storage: [256]u8 = undefined;
    var response: Response = .{ .head = .initBuffer(&storage) };
    try std.testing.expect(try response.feed("HTTP/1.1 204 No Content\r\n\r\n"));
    try std.testing.expectError(error.NotHttp, response.feed("more"));
    response.reset();
    try std.testing.expect(!try response.feed("HTTP/1.0 200 OK\r\n\r\nhello"));
    try std.testing.expect(response.state == .until_close and !response.keep_alive);
    response.reset();
    try std.testing.expectError(error.NotHttp, response.feed("+PONG\r\n"));
}
