//! Tasks that wait for something other than the disk, and that must go on while it blocks a call.

const std = @import("std");
const Io = std.Io;
const Context = @import("iobench").conformance.Context;
const tasks = @import("../../concurrency/tasks.zig");
const sockets = @import("../../fixtures/sockets.zig");
const Rig = @import("Rig.zig");
const Site = @import("Site.zig");
const Bystanders = @This();

rig: *const Rig,
/// Several of each kind, so that some are likely to share a thread with the blocked call.
each: [3]Set = undefined,
begun: tasks.Counter = .{},
/// A runtime may give each kind of call a pool or a lock of its own, so the same call is made here.
healthy: *Site,

const Set = struct {
    sockets: [2]Io.net.Socket,
    event: Io.Event = .unset,
    receiver: Io.Future(anyerror!void) = undefined,
    waiter: Io.Future(anyerror!void) = undefined,
    /// It is there to be canceled.
    idler: Io.Future(anyerror!void) = undefined,
};

pub fn start(bystanders: *Bystanders, rig: *const Rig) !void {
    const t = rig.t;
    bystanders.* = .{ .rig = rig, .healthy = try .openHealthy(rig) };
    for (&bystanders.each) |*set| {
        set.* = .{ .sockets = .{ try sockets.udp(t, .ip4), try sockets.udp(t, .ip4) } };
        set.receiver = try t.io.concurrent(receive, .{ bystanders, set.sockets[0] });
        set.waiter = try t.io.concurrent(wait, .{ bystanders, &set.event });
        set.idler = try t.io.concurrent(receive, .{ bystanders, set.sockets[1] });
    }
    bystanders.begun.await(t, "the tasks began", 3 * bystanders.each.len);
}

fn receive(bystanders: *Bystanders, socket: Io.net.Socket) anyerror!void {
    var buffer: [1]u8 = undefined;
    bystanders.begun.add();
    _ = try socket.receive(bystanders.rig.t.io, &buffer);
}

/// It sleeps once it is woken, so that timers are tried on its thread.
fn wait(bystanders: *Bystanders, event: *Io.Event) anyerror!void {
    bystanders.begun.add();
    try event.wait(bystanders.rig.t.io);
    try tasks.nap(bystanders.rig.t.io);
}

/// Ends them all, while the disk holds its requests.
pub fn expectProgress(bystanders: *Bystanders) !void {
    const t = bystanders.rig.t;
    bystanders.expectInTime("a task that was ready or asleep");
    for (&bystanders.each) |*set| set.event.set(t.io);
    for (&bystanders.each) |*set| try set.waiter.await(t.io);
    bystanders.expectInTime("a task that was woken and then slept");
    for (&bystanders.each) |*set| try set.sockets[1].send(t.io, &set.sockets[0].address, "x");
    for (&bystanders.each) |*set| try set.receiver.await(t.io);
    bystanders.expectInTime("a receive on a socket");
    for (&bystanders.each) |*set| t.expectError(error.Canceled, set.idler.cancel(t.io));
    bystanders.expectInTime("the cancel of another task");
    // A runtime that has reached its limit may refuse, but must not wait.
    var newcomers: Io.Group = .init;
    newcomers.concurrent(t.io, tasks.nothing, .{}) catch {};
    try newcomers.await(t.io);
    bystanders.expectInTime("a new task");
    for (&bystanders.each) |*set| for (set.sockets) |socket| socket.close(t.io);
    try useHealthyDisk(t);
    bystanders.expectInTime("a file call on another disk");
    try bystanders.healthy.call();
    bystanders.healthy.close();
    bystanders.expectInTime("the same call on another disk");
}

fn useHealthyDisk(t: *Context) !void {
    var buffer: [8]u8 = undefined;
    const file = try t.dir.createFile(t.io, "healthy", .{ .read = true, .truncate = false });
    defer file.close(t.io);
    try file.writeStreamingAll(t.io, "saved");
    t.expectBytes("a file on another disk", "saved", buffer[0..try file.readPositionalAll(t.io, &buffer, 0)]);
}

fn expectInTime(bystanders: *Bystanders, what: []const u8) void {
    const rig = bystanders.rig;
    rig.t.expect(!rig.disk.gaveUp(), "{s} was held up for as long as the disk blocked a call", .{what});
}
