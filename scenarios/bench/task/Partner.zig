//! A task that answers each number with the next, over two queues that hold one number each.
//! Asking it is the cheapest way to make a task wait. It must not move after `start`.

const std = @import("std");
const Io = std.Io;
const Partner = @This();

/// Aligned, so that partners on different threads share no cache line.
io: Io align(std.atomic.cache_line),
ping: Io.Queue(u64),
pong: Io.Queue(u64),
ping_slot: [1]u64 = undefined,
pong_slot: [1]u64 = undefined,
answering: Io.Future(void) = undefined,

pub fn start(partner: *Partner, io: Io) !void {
    partner.* = .{ .io = io, .ping = .init(&partner.ping_slot), .pong = .init(&partner.pong_slot) };
    partner.answering = try io.concurrent(answer, .{ io, &partner.ping, &partner.pong });
}

pub fn stop(partner: *Partner) void {
    partner.ping.close(partner.io);
    partner.answering.await(partner.io);
}

pub fn startMany(gpa: std.mem.Allocator, io: Io, count: usize) ![]Partner {
    const partners = try gpa.alloc(Partner, count);
    errdefer gpa.free(partners);
    for (partners, 0..) |*partner, started| {
        errdefer for (partners[0..started]) |*earlier| earlier.stop();
        try partner.start(io);
    }
    return partners;
}

pub fn stopMany(gpa: std.mem.Allocator, partners: []Partner) void {
    for (partners) |*partner| partner.stop();
    gpa.free(partners);
}

/// Makes one round trip, and returns the next number.
pub inline fn exchange(partner: *Partner, number: u64) !u64 {
    try partner.ping.putOne(partner.io, number);
    return partner.pong.getOne(partner.io);
}

fn answer(io: Io, ping: *Io.Queue(u64), pong: *Io.Queue(u64)) void {
    defer pong.close(io);
    while (true) {
        const number = ping.getOne(io) catch return;
        pong.putOne(io, number + 1) catch return;
    }
}
