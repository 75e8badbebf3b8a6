//! Work that needs the process's own means: threads, timers, entropy, descriptors and children.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const Channel = @import("../../../fixtures/Channel.zig");
const kernel = @import("../../../fixtures/kernel.zig");
const scene = @import("../../../fixtures/scene.zig");
const sockets = @import("../../../fixtures/sockets.zig");
const Trial = @import("../Trial.zig");
const Work = Trial.Work;

pub const tasks: Work = .{ .name = "tasks", .cites = "Io.concurrent", .run = schedules };
pub const random: Work =
    .{ .name = "random", .cites = "Io.randomSecure", .run = draws, .declines = &.{error.EntropyUnavailable} };
pub const close: Work = .{ .name = "close", .cites = "Io.File.closeMany", .run = closes };
pub const spawn: Work = .{ .name = "spawn", .cites = "process.Child.wait", .run = spawns };
pub const kill: Work = .{ .name = "kill", .cites = "process.Child.kill", .run = kills };

/// No whole number of milliseconds, which is all that the older calls take.
const brief: Io.Duration = .fromMicroseconds(1500);

fn schedules(t: *Context, _: Trial) !void {
    for ([_]Context.TimeoutKind{ .awake_duration, .boot_deadline, .real_deadline }) |kind| {
        const watch = t.stopwatch();
        try t.timeout(kind, brief).sleep(t.io);
        watch.expectAtLeast(brief);
    }
    const socket = try sockets.udp(t, .ip4);
    defer socket.close(t.io);
    var buffer: [8]u8 = undefined;
    const watch = t.stopwatch();
    // Other cases check a timeout to the millisecond.
    const limit: Io.Duration = .fromNanoseconds(brief.nanoseconds + std.time.ns_per_ms);
    t.expectError(error.Timeout, socket.receiveTimeout(t.io, &buffer, t.timeout(.awake_duration, limit)));
    watch.expectAtLeast(brief);

    var word: std.atomic.Value(u32) = .init(0);
    try t.io.futexWaitTimeout(u32, &word.raw, 0, t.timeout(.awake_duration, brief));
    var waiters: [4]Io.Future(Io.Cancelable!void) = undefined;
    for (&waiters) |*waiter| waiter.* = try t.io.concurrent(awaitChange, .{ t.io, &word });
    var sleeper = try t.io.concurrent(Io.sleep, .{ t.io, .fromSeconds(3600), .awake });
    try t.io.sleep(brief, .awake);
    t.expectError(error.Canceled, waiters[0].cancel(t.io));
    t.expectError(error.Canceled, sleeper.cancel(t.io));
    word.store(1, .release);
    t.io.futexWake(u32, &word.raw, waiters.len);
    for (waiters[1..]) |*waiter| try waiter.await(t.io);
}

fn awaitChange(io: Io, word: *std.atomic.Value(u32)) Io.Cancelable!void {
    while (word.load(.acquire) == 0) try io.futexWait(u32, &word.raw, 0);
}

fn draws(t: *Context, trial: Trial) !void {
    var blocks: [64]u128 = @splat(0);
    t.io.random(std.mem.sliceAsBytes(blocks[0..30]));
    const is_secure = trial.judge(t.io.randomSecure(std.mem.sliceAsBytes(blocks[32..62]))) == .done;
    // A seed that is the same each time shows only beside another process.
    for (blocks[30..32]) |*block| block.* = try drawnElsewhere(t, "plain");
    if (is_secure) for (blocks[62..]) |*block| {
        block.* = try drawnElsewhere(t, "secure");
    };
    const drawn: []const u128 = if (is_secure) &blocks else blocks[0..32];
    for (drawn, 0..) |block, index| {
        t.expect(block != 0, "16 random bytes were all zero", .{});
        t.expect(std.mem.findScalar(u128, drawn[0..index], block) == null, "16 random bytes came twice", .{});
    }
}

fn drawnElsewhere(t: *Context, which: []const u8) !u128 {
    var child = try process.spawn(t.plain, .{ .argv = t.command("print-random", &.{which}), .cwd = .{ .dir = t.dir } });
    t.expectEqual("how the child ended", process.Child.Term{ .exited = 0 }, try child.wait(t.plain));
    return std.mem.bytesToValue(u128, scene.contents(t, "drawn")[0..16]);
}

/// The numbers are consecutive, which invites closing them as a range.
fn closes(t: *Context, _: Trial) !void {
    const ends = kernel.pipe(t, .{ .nonblocking = false });
    var files: [8]Io.File = @splat(ends[1]);
    for (files[1..]) |*file| file.handle = kernel.copyOf(t, ends[1].handle);
    Io.File.closeMany(t.io, &files);
    t.eventually("every copy of the pipe's end was closed", kernel.isReadable, .{ends[0].handle});
    ends[0].close(t.io);
}

/// The child ends only once it has seen the end of its input, which a leaked descriptor would prevent.
fn spawns(t: *Context, trial: Trial) !void {
    const options: process.SpawnOptions = .{ .argv = t.command("relay", &.{}), .stdin = .pipe, .stdout = .pipe };
    var child = trial.value(process.spawn(t.io, options)) orelse
        return t.expect(!kernel.hasChildren(), "spawning failed, but left a child", .{});
    const input: Channel.End, const output: Channel.End = .{ .{ .file = child.stdin.? }, .{ .file = child.stdout.? } };
    child.stdin = null;
    try input.writeAll(t, "relayed");
    try output.expectNext(t, "relayed");
    var closing = try t.io.concurrent(closeSoon, .{ t, input });
    defer closing.await(t.io);
    try expectExit(trial, &child, 0);
    var failing = trial.value(process.spawn(t.io, .{ .argv = t.command("exit", &.{"7"}) })) orelse return;
    try expectExit(trial, &failing, 7);
}

fn closeSoon(t: *Context, end: Channel.End) void {
    t.io.sleep(brief, .awake) catch {};
    end.close(t);
}

fn expectExit(trial: Trial, child: *process.Child, status: u8) !void {
    const term = trial.value(child.wait(trial.t.io)) orelse return child.kill(trial.t.io);
    trial.t.expectEqual("how the child ended", process.Child.Term{ .exited = status }, term);
    trial.t.expect(!kernel.hasChildren(), "the child was not reaped", .{});
}

fn kills(t: *Context, trial: Trial) !void {
    var child = trial.value(process.spawn(t.io, .{ .argv = t.command("rest", &.{}) })) orelse return;
    child.kill(t.io);
    t.expect(!kernel.hasChildren(), "the child is still there after kill", .{});
}
