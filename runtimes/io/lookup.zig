//! Name lookup, by std's resolver on the blocking pool.
//!
//! The resolver fills a queue through `Threaded`'s futexes, which our tasks do not wait on. So it
//! gets a queue of its own, and the caller's task passes the results on.

const std = @import("std");
const Io = std.Io;
const HostName = Io.net.HostName;
const blocking = @import("blocking.zig");
const interface = @import("vtable.zig").interface;
const Services = @import("Services.zig");

const Queue = Io.Queue(HostName.LookupResult);

/// The contract promises not to block on a queue that holds this many.
const capacity_promised = 16;

const Answer = struct {
    addresses: std.ArrayList(HostName.LookupResult) = .empty,
    /// The resolver gives one for each name that it tries. The last is that of the answer.
    canonical_name: ?HostName = null,
};

pub fn netLookup(caller: anytype, name: HostName, resolved: *Queue, options: HostName.LookupOptions) HostName.LookupError!void {
    const io = interface(caller.scheduler);
    defer resolved.close(io);
    var answer: Answer = .{};
    defer answer.addresses.deinit(caller.services().gpa);
    try blocking.call(caller, .long, resolve, .{ caller.services(), withoutLocalPrefix(name), options, &answer });
    deliver(io, answer, resolved) catch |err| switch (err) {
        error.Canceled => |e| return e,
        error.Closed => unreachable, // The contract forbids closing it before we return.
    };
}

fn deliver(io: Io, answer: Answer, resolved: *Queue) (Io.Cancelable || Io.QueueClosedError)!void {
    const addresses = answer.addresses.items;
    const room = @max(resolved.capacity(), capacity_promised) - @intFromBool(answer.canonical_name != null);
    try resolved.putAll(io, addresses[0..@min(addresses.len, room)]);
    if (answer.canonical_name) |canonical| try resolved.putOne(io, .{ .canonical_name = canonical });
}

/// Every name under `localhost` is the loopback (RFC 6761), and must not reach a name server.
fn withoutLocalPrefix(name: HostName) HostName {
    const is_local = std.ascii.endsWithIgnoreCase(std.mem.trimEnd(u8, name.bytes, "."), ".localhost");
    return if (is_local) .{ .bytes = "localhost" } else name;
}

/// The resolver runs beside this, because it may have more results than any queue holds.
fn resolve(services: *Services, name: HostName, options: HostName.LookupOptions, answer: *Answer) HostName.LookupError!void {
    const threaded = services.threaded.io();
    var buffer: [32]HostName.LookupResult = undefined;
    var queue: Queue = .init(&buffer);
    var resolver = threaded.concurrent(HostName.lookup, .{ name, threaded, &queue, options }) catch return error.SystemResources;
    defer resolver.cancel(threaded) catch {};
    while (queue.getOne(threaded)) |result| switch (result) {
        .address => answer.addresses.append(services.gpa, result) catch return error.SystemResources,
        .canonical_name => |canonical| answer.canonical_name = canonical,
    } else |err| return switch (err) {
        error.Canceled => |e| e,
        error.Closed => resolver.await(threaded),
    };
}
