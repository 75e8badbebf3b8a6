//! A cancel that meets a call while it waits for the disk. The call may end with `error.Canceled`,
//! or wait for its result, because few file systems can be interrupted.

const std = @import("std");
const Io = std.Io;
const Counter = @import("../../concurrency/tasks.zig").Counter;
const scene = @import("../../fixtures/scene.zig");
const SlowDisk = @import("../../fixtures/slow_disk/SlowDisk.zig");
const Rig = @import("Rig.zig");
const Site = @import("Site.zig");

pub const cases = Rig.casesOf(&.{
    .{ .area = "slow-disk", .suffix = "loses-nothing-to-a-cancel", .basis = .contract, .body = canceled },
});

fn canceled(rig: *const Rig) anyerror!void {
    for (rig.stages()) |stage| for ([_]SlowDisk.Wait{ .held, .hung }) |wait| {
        try Round.play(rig, stage, .{ .wait = wait }, .unblocked);
    };
    try Round.play(rig, .work, .{ .wait = .held }, .blocked);
    if (rig.call.canFail()) try Round.play(rig, .work, .{ .wait = .hung, .errno = .IO }, .unblocked);
    rig.t.eventually("all that the canceled calls had opened was closed", allAreClosed, .{rig.disk});
}

fn allAreClosed(disk: SlowDisk) bool {
    return disk.openCount() == 0;
}

const Round = struct {
    site: *Site,
    protection: Io.CancelProtection,
    when: []const u8,
    /// For how long the disk goes on holding the request after the cancel.
    hold_ms: u32,
    canceling: Counter = .{},
    returned: Counter = .{},
    /// The disk still had a request when the call returned.
    was_left_behind: bool = false,

    fn play(rig: *const Rig, stage: Rig.Stage, fault: SlowDisk.Fault, protection: Io.CancelProtection) !void {
        const t = rig.t;
        const site: *Site = try .open(rig);
        const waits = if (fault.wait == .hung) "hangs" else "can be interrupted";
        const kind = if (fault.errno != .SUCCESS) "fails" else waits;
        const when = scene.print(t, "with a cancel{s} on a disk that {s}", .{ stage.describe(), kind });
        // A runtime may wait a while for a call that hangs, and then leave it behind with its buffer.
        const is_long = stage == .work and fault.wait == .hung and fault.errno == .SUCCESS;
        const hold_ms: u32 = if (!is_long) 8 else if (rig.call.movesData()) 300 else 100;
        var round: Round = .{ .site = site, .protection = protection, .when = when, .hold_ms = hold_ms };
        rig.inject(stage.aim(rig, fault));
        const healer = try std.Thread.spawn(.{}, healSoon, .{&round});
        var task = try t.io.concurrent(call, .{&round});
        while (!round.hasBegun()) try t.io.sleep(.fromMicroseconds(300), .awake);
        round.canceling.add();
        const result = task.cancel(t.io);
        healer.join();
        defer site.close();

        const dropped = rig.disk.interruptCount(.{ .request = .flush, .wait = .held });
        t.expect(dropped == 0, "the cancel interrupted the flush in a close, which cannot report that", .{});
        // What a call that meets an error returns is the subject of other cases.
        if (fault.errno != .SUCCESS) return;
        result catch |err| {
            t.expect(err == error.Canceled, "{s}, the call returned error.{t}", .{ when, err });
            try round.retry();
        };
        try site.expectDone(when);
    }

    fn retry(round: *Round) !void {
        const site = round.site;
        const row = site.rig.call;
        site.t.expect(round.protection == .unblocked, "a protected call returned error.Canceled", .{});
        // A request that was left behind takes effect now.
        if (round.was_left_behind) site.t.settle();
        try site.expectUndone(round.when);
        if (row.traits.has_steps and row.effect != .copies) try site.rewind();
        try site.call();
    }

    fn hasBegun(round: *Round) bool {
        return round.site.rig.disk.strikeCount() != 0 or round.returned.get() != 0;
    }

    fn call(round: *Round) anyerror!void {
        const t = round.site.t;
        const is_protected = round.protection == .blocked;
        if (is_protected) _ = t.io.swapCancelProtection(.blocked);
        const result = round.site.call();
        round.was_left_behind = round.site.rig.disk.heldCount() != 0;
        round.returned.add();
        if (is_protected) _ = t.io.swapCancelProtection(.unblocked);
        result catch |err| if (err == error.Canceled) {
            round.site.poisonBuffer();
            t.io.checkCancel() catch t.fail("{s}, one cancel request was delivered twice", .{round.when});
            return err;
        };
        t.io.sleep(.fromSeconds(4), .awake) catch return result;
        t.io.checkCancel() catch return result; // The machine stalled for as long as the sleep.
        t.fail("{s}, the cancel request was lost", .{round.when});
    }

    /// Gives the cancel time to act. A runtime whose only thread is blocked never gets to send it.
    fn healSoon(round: *Round) void {
        defer round.site.rig.heal();
        while (!round.hasBegun()) Rig.pauseThread(300);
        for (0..100) |_| if (round.canceling.get() == 0) Rig.pauseThread(500);
        for (0..round.hold_ms) |_| if (round.returned.get() == 0) Rig.pauseThread(1000);
    }
};
