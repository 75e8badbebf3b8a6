//! Name lookup. The resolver in `dns/` runs in the caller's task, on the runtime's own `Io`.

const std = @import("std");
const Io = std.Io;
const HostName = Io.net.HostName;
const dns = @import("dns/dns.zig");
const interface = @import("vtable.zig").interface;

const Queue = Io.Queue(HostName.LookupResult);
const Options = HostName.LookupOptions;

/// The contract promises not to block on a queue that holds this many.
const capacity_promised = 16;

pub fn netLookup(caller: anytype, name: HostName, resolved: *Queue, options: Options) HostName.LookupError!void {
    const io = interface(caller.scheduler);
    defer resolved.close(io);
    try caller.checkpoint();
    var answer: dns.Answer = .{ .gpa = caller.services().gpa, .port = options.port, .family = options.family };
    defer answer.deinit();
    try dns.resolve(io, name.bytes, &answer);
    deliver(io, &answer, resolved, options.canonical_name_buffer) catch |err| switch (err) {
        error.Canceled => |e| return e,
        error.Closed => unreachable, // The contract forbids closing it before we return.
    };
}

fn deliver(io: Io, answer: *dns.Answer, resolved: *Queue, name_buffer: ?*[HostName.max_len]u8) !void {
    std.debug.assert(!answer.isEmpty());
    answer.keepAtMost(@max(resolved.capacity(), capacity_promised) - @intFromBool(name_buffer != null));
    for (answer.addresses.items) |address| try resolved.putOne(io, .{ .address = address });
    const canonical = (name_buffer orelse return)[0..answer.name().len];
    @memcpy(canonical, answer.name());
    try resolved.putOne(io, .{ .canonical_name = .{ .bytes = canonical } });
}
