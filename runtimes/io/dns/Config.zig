//! What resolv.conf says. As in the C libraries, a line that makes no sense is ignored. std's
//! parser instead fails on it, on a long line and on a missing final newline.

const std = @import("std");
const Io = std.Io;
const IpAddress = Io.net.IpAddress;
const Error = Io.net.HostName.LookupError;
const text = @import("text.zig");
const Config = @This();

server_buffer: [servers_max]IpAddress = undefined,
server_count: usize = 0,
/// The search list, with blanks between its domains. It points into the parsed text.
domains: []const u8 = "",
/// A name with at least this many dots is tried as it is before the search list.
ndots: u32 = 1,
/// The time for one name, which its attempts share.
timeout_s: u32 = 5,
attempts: u32 = 2,

pub const servers_max = 3;
const port = 53;
const file_len_max = 1024 * 1024;

/// The caller frees the text. A host without the file has an empty one.
pub fn read(io: Io, gpa: std.mem.Allocator) Error![]const u8 {
    return Io.Dir.cwd().readFileAlloc(io, "/etc/resolv.conf", gpa, .limited(file_len_max)) catch |err| switch (err) {
        error.FileNotFound, error.NotDir, error.AccessDenied, error.PermissionDenied => "",
        error.Canceled, error.SystemResources, error.ProcessFdQuotaExceeded, error.SystemFdQuotaExceeded => |e| e,
        error.OutOfMemory => error.SystemResources,
        error.StreamTooLong => error.ResolvConfParseFailed,
        else => error.DetectingNetworkConfigurationFailed,
    };
}

pub fn parse(io: Io, source: []const u8) Io.Cancelable!Config {
    var config: Config = .{};
    var lines = std.mem.splitScalar(u8, source, '\n');
    while (lines.next()) |line| {
        var words = std.mem.tokenizeAny(u8, line[0 .. std.mem.findAny(u8, line, "#;") orelse line.len], text.blanks);
        const Keyword = enum { nameserver, search, domain, options };
        switch (std.meta.stringToEnum(Keyword, words.next() orelse continue) orelse continue) {
            .nameserver => config.addServer(try text.address(io, words.next() orelse continue) orelse continue),
            .search, .domain => config.domains = words.rest(),
            .options => while (words.next()) |option| config.setOption(option),
        }
    }
    if (config.server_count == 0) config.addServer(.{ .ip4 = .loopback(port) });
    return config;
}

pub fn servers(config: *const Config) []const IpAddress {
    return config.server_buffer[0..config.server_count];
}

fn addServer(config: *Config, address: IpAddress) void {
    if (config.server_count == servers_max) return;
    config.server_buffer[config.server_count] = address;
    config.server_buffer[config.server_count].setPort(port);
    config.server_count += 1;
}

fn setOption(config: *Config, option: []const u8) void {
    const name, const digits = std.mem.cutScalar(u8, option, ':') orelse return;
    const value = std.fmt.parseUnsigned(u32, digits, 10) catch |err|
        if (err == error.Overflow) std.math.maxInt(u32) else return;
    switch (std.meta.stringToEnum(enum { ndots, timeout, attempts }, name) orelse return) {
        .ndots => config.ndots = @min(value, 15),
        .timeout => config.timeout_s = std.math.clamp(value, 1, 60),
        .attempts => config.attempts = std.math.clamp(value, 1, 10),
    }
}

test "odd lines are ignored, and values are kept within bounds" {
    const config = try parse(std.testing.io,
        \\; nameserver 10.0.0.9
        \\nameserver
        \\nameserver nonsense
        \\nameserver fd00::53 # the first
        \\nameserver 10.0.0.2
        \\nameserver 10.0.0.3
        \\nameserver 10.0.0.4
        \\domain old.test
        \\search a.test b.test
        \\options edns0 ndots:99999999999 attempts:0 timeout:x
    );
    try std.testing.expectEqual(3, config.servers().len);
    try std.testing.expect(config.servers()[0].eql(&try .parse("fd00::53", 53)));
    try std.testing.expectEqualStrings("a.test b.test", config.domains);
    try std.testing.expectEqual(.{ 15, 1, 5 }, [3]u32{ config.ndots, config.attempts, config.timeout_s });
}

test "without a server, the host's own is asked" {
    try std.testing.expect((try parse(std.testing.io, "")).servers()[0].eql(&try .parse("127.0.0.1", 53)));
}
