//! Signals that meet a call while it waits for the disk: the program's own, and the runtime's.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const kernel = @import("../../fixtures/kernel.zig");
const scene = @import("../../fixtures/scene.zig");
const sockets = @import("../../fixtures/sockets.zig");
const Rig = @import("Rig.zig");
const Site = @import("Site.zig");
const Successor = @import("Successor.zig");

/// Only a flag, so monotonic.
const Flag = std.atomic.Value(bool);

pub const cases = Rig.casesOf(&.{
    .{ .area = "slow-disk", .suffix = "survives-a-signal", .basis = .customary, .body = signaled },
    .{ .area = "slow-disk", .suffix = "works-beside-busy-sockets", .basis = .customary, .body = besideTraffic },
});

fn signaled(rig: *const Rig) anyerror!void {
    for (rig.stages()) |stage| for ([_]Rig.Maker{ .task, .caller }) |maker| {
        try maker.run(rig.t, callUnderSignals, .{ rig, stage });
    };
}

fn callUnderSignals(rig: *const Rig, stage: Rig.Stage) anyerror!void {
    const t = rig.t;
    const site: *Site = try .open(rig);
    var successor: Successor = .of(site);
    var returned: Flag = .init(false);
    rig.inject(stage.aim(rig, .{ .wait = .held }));
    const signaler = try std.Thread.spawn(.{}, signalThenHeal, .{ rig, &returned, &successor });
    const result = site.call();
    returned.store(true, .monotonic);
    signaler.join();
    const when = scene.print(t, "with a signal{s}", .{stage.describe()});
    result catch |err| t.fail("{s}, the call returned error.{t}", .{ when, err });
    // The kernel gives up a flush that is interrupted, and a close cannot be made again.
    if (rig.call.effect == .closes) successor.expectOpen(when) else try site.expectDone(when);
    site.close();
}

/// Interrupts the call several times, so that one retry is not enough. A runtime may block the signal.
fn signalThenHeal(rig: *const Rig, returned: *const Flag, successor: *Successor) void {
    defer rig.heal();
    while (rig.disk.strikeCount() == 0 and !returned.load(.monotonic)) Rig.pauseThread(200);
    successor.claim();
    for (0..8) |_| {
        if (returned.load(.monotonic) or rig.disk.strikeCount() > 4) return;
        kernel.interruptThreads(rig.t) catch |err| rig.t.endWith(err);
        Rig.pauseThread(500);
    }
}

/// Nobody signals and nobody cancels. But a runtime may signal its own threads, and a ring's
/// completions interrupt the thread that owns it.
fn besideTraffic(rig: *const Rig) anyerror!void {
    const t = rig.t;
    var receivers: [12]Io.net.Socket = undefined;
    var drains: Io.Group = .init;
    for (&receivers) |*socket| {
        socket.* = try sockets.udp(t, .ip4);
        try drains.concurrent(t.io, drain, .{ t, socket.* });
    }
    var stop: Flag = .init(false);
    const feeder = try std.Thread.spawn(.{}, feed, .{ t, &receivers, &stop });
    // The caller and several tasks, so that each of the runtime's threads is likely to make one of the calls.
    var sites: [4]*Site = undefined;
    for (&sites) |*site| site.* = try .open(rig);
    // Whether a signal meets a call is a matter of chance, and a lost write or flush costs the most.
    const saves = rig.call.effect == .closes or (rig.call.effect == .writes and !rig.call.traits.is_large);
    for (0..if (!saves) 1 else if (rig.call.traits.has_steps) 2 else 6) |_| try callSlowly(rig, &sites);
    for (sites) |site| site.close();
    stop.store(true, .monotonic);
    feeder.join();
    drains.cancel(t.io);
    for (receivers) |socket| socket.close(t.io);
}

fn callSlowly(rig: *const Rig, sites: []const *Site) !void {
    const t = rig.t;
    rig.inject(.{ .wait = .slow, .times = @intCast(sites.len) });
    var group: Io.Group = .init;
    for (sites[1..]) |site| try group.concurrent(t.io, callAfterQuickOnes, .{site});
    callAfterQuickOnes(sites[0]);
    try group.await(t.io);
    rig.heal();
    const dropped = rig.disk.interruptCount(.{ .request = .flush });
    t.expect(dropped == 0, "the flush in a close was interrupted, although the program sent no signal", .{});
    for (sites) |site| try site.expectDone("beside busy sockets");
    for (sites) |site| try site.rewind();
}

fn callAfterQuickOnes(site: *Site) void {
    const t = site.t;
    t.io.sleep(.fromMilliseconds(2), .awake) catch |err| t.endWith(err);
    site.rig.makeQuickCalls() catch |err| t.endWith(err);
    site.call() catch |err| t.fail("beside busy sockets, the call returned error.{t}", .{err});
}

fn drain(t: *Context, socket: Io.net.Socket) Io.Cancelable!void {
    var buffer: [1]u8 = undefined;
    while (true) _ = socket.receive(t.io, &buffer) catch |err| {
        return if (err == error.Canceled) error.Canceled else t.endWith(err);
    };
}

fn feed(t: *Context, receivers: []const Io.net.Socket, stop: *const Flag) void {
    var own: Io.Threaded = .init_single_threaded;
    const io = own.io();
    const sender = sockets.loopback(t, .ip4).bind(io, .{ .mode = .dgram }) catch |err| t.endWith(err);
    defer sender.close(io);
    while (!stop.load(.monotonic)) {
        for (receivers) |socket| sender.send(io, &socket.address, "x") catch |err| t.endWith(err);
        Rig.pauseThread(3000);
    }
}
