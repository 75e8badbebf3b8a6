//! A stub resolver, written against `std.Io` alone. It starts no task or thread and keeps nothing
//! between lookups, so a change to a file in /etc holds from the next one.
//!
//! The first of these that gives an address decides: the name as a literal address, the hosts
//! file, the loopback for `localhost` and the names under it, and the name servers.

const std = @import("std");
const Io = std.Io;
const Error = Io.net.HostName.LookupError;
const Config = @import("Config.zig");
const Exchange = @import("Exchange.zig");
const hosts = @import("hosts.zig");
const Query = @import("Query.zig");
const Search = @import("Search.zig");
const text = @import("text.zig");

pub const Answer = @import("Answer.zig");

/// On success `answer` has a canonical name and at least one address.
pub fn resolve(io: Io, name: []const u8, answer: *Answer) Error!void {
    if (try text.address(io, name)) |literal| {
        try answer.add(literal, name);
        return if (answer.isEmpty()) error.UnknownHostName;
    }
    try hosts.find(io, name, answer);
    if (!answer.isEmpty()) return;
    if (!isLocal(name)) return askServers(io, name, answer);
    try answer.add(.{ .ip6 = .loopback(0) }, "localhost");
    try answer.add(.{ .ip4 = .loopback(0) }, "localhost");
}

/// Such a name must not reach a name server (RFC 6761).
fn isLocal(name: []const u8) bool {
    var labels = std.mem.splitBackwardsScalar(u8, text.withoutRoot(name), '.');
    return std.ascii.eqlIgnoreCase(labels.first(), "localhost");
}

fn askServers(io: Io, name: []const u8, answer: *Answer) Error!void {
    const source = try Config.read(io, answer.gpa);
    defer answer.gpa.free(source);
    const config: Config = try .parse(io, source);
    var search: Search = .init(name, config.domains, config.ndots);
    var failure: Error = error.UnknownHostName;
    var buffer: [Query.name_len_max]u8 = undefined;
    while (search.next(&buffer)) |candidate| switch (try Exchange.run(io, &config, candidate, answer)) {
        .found => return,
        .no_such_name => {},
        .no_address => if (failure == error.UnknownHostName) {
            failure = error.NoAddressReturned;
        },
        // The name may exist, so the caller must learn that another try can help.
        .failed => failure = error.NameServerFailure,
        .silent => {
            failure = error.NameServerFailure;
            // Each further domain would cost a whole timeout.
            search.skipDomains();
        },
    };
    return failure;
}

test isLocal {
    for ([_][]const u8{ "localhost", "LocalHost.", "a.b.localhost" }) |name| try std.testing.expect(isLocal(name));
    for ([_][]const u8{ "notlocalhost", "localhost.test", "" }) |name| try std.testing.expect(!isLocal(name));
}

test {
    _ = .{ Answer, Config, hosts, Query, Search, @import("Reply.zig") };
}
