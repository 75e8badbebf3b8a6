//! Waiting for a child, and killing it.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const os = conformance.os;
const system = conformance.posix.system;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");
const waiting = @import("../fixtures/waiting.zig");

const wait = "process.Child.wait";
const kill = "process.Child.kill";

pub const cases = [_]Case{
    contract("child/wait-gives-the-exit-status", "process.Child.Term.exited", exitStatus),
    contract("child/wait-gives-the-signal", "process.Child.Term.signal", signal).onlyOnPosix(),
    contract("child/wait-cleans-up", wait, waitCleansUp),
    contract("child/wait-after-the-child-ended", wait, waitAfterEnd).needing(kernel.sees_ends),
    contract("child/wait-takes-only-its-own-child", wait, onlyOwnChild).onlyOnLinux(),
    contract("child/wait-outlasts-a-stop", wait, outlastsStop).onlyOnPosix(),
    customary("child/wait-gives-resource-usage", "process.SpawnOptions.request_resource_usage_statistics", resourceUsage),
    contract("child/wait-heeds-pending-cancel", wait, waitHeedsCancel).needing(kernel.sees_ends),
    customary("child/canceled-wait-leaves-no-orphan", wait, canceledWaitThenKill),
    contract("child/kill-ends-and-cleans-up", kill, killCleansUp),
    contract("child/kill-after-the-child-ended", kill, killAfterEnd).needing(kernel.sees_ends),
    contract("child/kill-is-no-cancelation-point", kill, killWithCancelPending),
    // std's text says "forcibly", but its own implementation takes that to mean SIGTERM.
    customary("child/kill-is-forcible", kill, killIsForcible).onlyOnPosix(),
    customary("child/kill-spares-the-group", kill, killSparesGroup).onlyOnPosix(),
    customary("child/many-tasks-spawn-at-once", wait, manyTasks),
    customary("child/children-leak-nothing", wait, leakNothing),
    customary("child/resource-usage-is-the-childs-own", "process.Child.ResourceUsageStatistics", ownUsage),
} ++ waiting.cases("child/wait", wait, contract, Wait, .{});

pub const programs = if (os.is_windows) [_]conformance.Program{} else [_]conformance.Program{
    .{ .name = "stubborn", .main = stubborn },
};

/// A child that runs until `input` is closed. The input is not the `Child`'s to close.
const Wait = struct {
    child: process.Child,
    id: process.Child.Id,
    input: Io.File,

    pub fn init(t: *Context) !Wait {
        var child = try process.spawn(t.io, .{ .argv = t.command("relay", &.{}), .stdin = .pipe });
        const input = child.stdin.?;
        child.stdin = null;
        return .{ .child = child, .id = child.id.?, .input = input };
    }

    /// A canceled wait may give the child up, and then there is nothing to call again.
    pub fn call(running: *Wait, t: *Context) !void {
        if (running.child.id == null) return;
        try children.expectTerm(t, .{ .exited = 0 }, &running.child);
    }

    pub fn release(running: *Wait, t: *Context) !void {
        running.input.close(t.io);
    }

    pub fn finish(running: *Wait, _: *Context) !void {
        kernel.reap(running.id);
    }
};

fn startPiped(t: *Context, program: []const u8, args: []const []const u8) !process.Child {
    return process.spawn(t.io, .{ .argv = t.command(program, args), .stdin = .pipe, .stdout = .pipe, .stderr = .pipe });
}

/// `started` is a copy of `child` from when it was spawned.
fn expectCleanedUp(t: *Context, started: process.Child, child: process.Child) void {
    t.expect(child.id == null and child.stdin == null and child.stdout == null and child.stderr == null, "the child's fields are still set", .{});
    t.expect(!kernel.hasChildren(), "the child still runs, or was not reaped", .{});
    for ([_]?Io.File{ started.stdin, started.stdout, started.stderr }) |file| t.expect(!kernel.isPipe(t, file.?.handle), "a pipe is still open", .{});
}

fn exitStatus(t: *Context) !void {
    inline for (.{ "0", "1", "127", "128", "137", "255" }) |status| {
        try children.expectExit(t, try std.fmt.parseInt(u8, status, 10), .{ .argv = t.command("exit", &.{status}) });
    }
}

fn signal(t: *Context) !void {
    inline for (.{ .{ "9", .KILL }, .{ "15", .TERM }, .{ "14", .ALRM } }) |row| {
        var child = try process.spawn(t.io, .{ .argv = t.command("raise", &.{row[0]}) });
        try children.expectTerm(t, .{ .signal = row[1] }, &child);
    }
}

fn waitCleansUp(t: *Context) !void {
    const started = try startPiped(t, "exit", &.{"0"});
    var child = started;
    _ = try child.wait(t.io);
    expectCleanedUp(t, started, child);
}

fn waitAfterEnd(t: *Context) !void {
    var child = try startPiped(t, "exit", &.{"3"});
    t.eventually("the child ended", kernel.hasEnded, .{child.id.?});
    try children.expectTerm(t, .{ .exited = 3 }, &child);
}

/// The other child is not even the runtime's, as when a library starts one.
fn onlyOwnChild(t: *Context) !void {
    var other = try process.spawn(t.plain, .{ .argv = t.command("exit", &.{"3"}) });
    t.eventually("the other child ended", kernel.hasEnded, .{other.id.?});
    try children.expectExit(t, 4, .{ .argv = t.command("exit", &.{"4"}) });
    t.expect(system.kill(other.id.?, .CONT) == 0, "a child that the runtime did not start was reaped", .{});
    t.expectEqual("how the other child ended", process.Child.Term{ .exited = 3 }, try other.wait(t.plain));
}

fn outlastsStop(t: *Context) !void {
    var running: Wait = try .init(t);
    var waiter = try t.startBlocked(Wait.call, .{ &running, t });
    for ([_]std.posix.SIG{ .STOP, .CONT }) |sent| {
        _ = system.kill(running.id, sent);
        t.settle();
    }
    try running.release(t);
    try waiter.await(t.io);
}

fn resourceUsage(t: *Context) !void {
    const argv = t.command("flood", &.{"4000000"});
    var child = try process.spawn(t.io, .{ .argv = argv, .stdout = .ignore, .stderr = .ignore, .request_resource_usage_statistics = true });
    try children.expectTerm(t, .{ .exited = 0 }, &child);
    const peak = child.resource_usage_statistics.getMaxRss() orelse t.unsupported("the runtime gives no resource usage", .{});
    t.expect(peak >= 2_000_000 and peak < 1 << 30, "the child filled 4 MB, but its peak is given as {d} bytes", .{peak});
}

fn waitHeedsCancel(t: *Context) !void {
    var child = try process.spawn(t.io, .{ .argv = t.command("exit", &.{"3"}) });
    const id = child.id.?;
    t.eventually("the child ended", kernel.hasEnded, .{id});
    try t.expectCanceledBefore(process.Child.wait, .{ &child, t.io });
    if (child.id != null) try children.expectTerm(t, .{ .exited = 3 }, &child) else kernel.reap(id);
}

/// `defer child.kill(io)` before a wait is how std itself makes sure that a child ends.
fn canceledWaitThenKill(t: *Context) !void {
    var running: Wait = try .init(t);
    try t.expectCanceledDuring(Wait.call, .{ &running, t });
    running.child.kill(t.io);
    t.expect(!kernel.hasChildren(), "after a canceled wait, kill left the child running", .{});
    try running.release(t);
}

fn killCleansUp(t: *Context) !void {
    const started = try startPiped(t, "rest", &.{});
    var child = started;
    child.kill(t.io);
    expectCleanedUp(t, started, child);
}

fn killAfterEnd(t: *Context) !void {
    const started = try startPiped(t, "exit", &.{"0"});
    var child = started;
    t.eventually("the child ended", kernel.hasEnded, .{child.id.?});
    child.kill(t.io);
    expectCleanedUp(t, started, child);
}

fn killWithCancelPending(t: *Context) !void {
    const started = try startPiped(t, "rest", &.{});
    var child = started;
    try t.expectCanceledBefore(killThenCheck, .{ t, &child });
    expectCleanedUp(t, started, child);
}

fn killThenCheck(t: *Context, child: *process.Child) !void {
    child.kill(t.io);
    try t.io.checkCancel();
}

/// Shrugs off SIGTERM, and leaves a file if it lives for two seconds more.
fn stubborn(t: *Context, _: []const [:0]const u8) !u8 {
    kernel.disarm(.TERM);
    try Io.File.stdout().writeStreamingAll(t.io, "ready");
    try t.io.sleep(.fromSeconds(2), .awake);
    try scene.put(t, "survived", "");
    return 0;
}

fn killIsForcible(t: *Context) !void {
    var child = try startPiped(t, "stubborn", &.{});
    try Channel.End.expectNext(.{ .file = child.stdout.? }, t, "ready");
    child.kill(t.io);
    t.expect(std.meta.isError(t.dir.access(t.plain, "survived", .{})), "a child that handles SIGTERM ran to its end, and kill waited for it", .{});
}

fn killSparesGroup(t: *Context) !void {
    var leader = try process.spawn(t.io, .{ .argv = t.command("relay", &.{}), .stdin = .pipe, .pgid = 0 });
    var member = try process.spawn(t.io, .{ .argv = t.command("relay", &.{}), .stdin = .pipe, .pgid = leader.id });
    leader.kill(t.io);
    member.stdin.?.close(t.io);
    member.stdin = null;
    try children.expectTerm(t, .{ .exited = 0 }, &member);
}

/// A pipe that slipped into a sibling would keep its reader from seeing the end.
fn manyTasks(t: *Context) !void {
    var tasks: [8]Io.Future(anyerror!void) = undefined;
    for (&tasks, 0..) |*task, i| task.* = try t.io.concurrent(runOwnChild, .{ t, i });
    for (&tasks) |*task| try task.await(t.io);
    t.expect(!kernel.hasChildren(), "a child was left behind", .{});
}

fn runOwnChild(t: *Context, len: usize) anyerror!void {
    const output = try children.output(t, .{ .argv = t.command("flood", &.{scene.print(t, "{d}", .{len})}), .stderr = .ignore });
    t.expectBytes("a task's own output", "oooooooo"[0..len], output);
}

fn leakNothing(t: *Context) !void {
    try t.expectNoLeak(children.expectExit, .{ t, 0, .{ .argv = t.command("exit", &.{"0"}), .stdin = .ignore, .stdout = .pipe } });
}

fn peakOfChild(t: *Context, filled_bytes: []const u8) !usize {
    var child = try process.spawn(t.io, .{
        .argv = t.command("flood", &.{filled_bytes}),
        .stdout = .ignore,
        .stderr = .ignore,
        .request_resource_usage_statistics = true,
    });
    try children.expectTerm(t, .{ .exited = 0 }, &child);
    return child.resource_usage_statistics.getMaxRss() orelse t.unsupported("the runtime gives no resource usage", .{});
}

/// A child's peak starts at its parent's size, so the first must be far larger than that.
fn ownUsage(t: *Context) !void {
    const large = try peakOfChild(t, "48000000");
    const small = try peakOfChild(t, "1");
    t.expect(small < large, "a child that filled one byte has the peak of one that filled 48 MB: {d} bytes", .{small});
}
