//! Right result: a lookup returns the answer or error.Timeout, and never hangs.
//! After a timeout nobody receives from the unbuffered reply queue, so the lookup task can never finish.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Service = struct { name: []const u8, port: u16 };

const Request = struct {
    name: []const u8,
    answered: Io.Event = .unset,
    reply: Io.Queue(u16) = .init(&.{}),
};

pub const Resolver = struct {
    services: []const Service,
    patience: Io.Duration = .fromMilliseconds(200),

    pub fn resolve(self: *const Resolver, io: Io, name: []const u8) !u16 {
        var request: Request = .{ .name = name };
        var task = try io.concurrent(search, .{ self, io, &request });
        defer task.await(io);
        defer if (fixed) request.reply.close(io);
        try request.answered.waitTimeout(io, .{ .duration = .{ .raw = self.patience, .clock = .awake } });
        return request.reply.getOneUncancelable(io) catch error.UnknownService;
    }

    fn search(self: *const Resolver, io: Io, request: *Request) void {
        defer request.reply.close(io);
        const found = for (self.services) |service| {
            if (std.mem.eql(u8, service.name, request.name)) break service.port;
        } else null;
        request.answered.set(io);
        if (found) |port| request.reply.putOneUncancelable(io, port) catch {};
    }
};

test "a known service resolves unless time runs out" {
    const io = std.testing.io;
    const resolver: Resolver = .{ .services = &.{
        .{ .name = "mail", .port = 25 },
        .{ .name = "web", .port = 80 },
    } };
    const port = resolver.resolve(io, "web") catch |err| switch (err) {
        error.Timeout => return,
        else => return err,
    };
    try std.testing.expectEqual(80, port);
}
