//! A program blocks signals in order to take them when it is ready. One thread of the runtime that leaves
//! such a signal unblocked takes it instead, and for most signals that ends the process.

const std = @import("std");
const Io = std.Io;
const SIG = std.posix.SIG;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const system = conformance.posix.system;
const Channel = @import("../../fixtures/Channel.zig");
const kernel = @import("../../fixtures/kernel.zig");
const scene = @import("../../fixtures/scene.zig");
const status = @import("../../fixtures/status.zig");
const tasks = @import("../../concurrency/tasks.zig");
const Watchdog = @import("Watchdog.zig");
const chores = @import("chores.zig");
const signals = @import("signals.zig");

const concurrent = "Io.concurrent";

pub const cases = Case.allOnlyOnLinux([_]Case{
    customary("mask/signals-blocked-before-init-stay-pending", concurrent, thenDiscard).with(.{stayPending})
        .prepared(blockUsual),
    customary("mask/signals-blocked-after-init-stay-pending", concurrent, blockThen).with(.{stayPending}),
    customary("mask/signalfd-gets-the-blocked-signals", "Io.File.readStreaming", blockThen).with(.{signalfd}),
    customary("mask/signalfd-wakes-a-waiting-task", "Io.File.readStreaming", blockThen).with(.{signalfdInTask}),
    customary("mask/sigwait-gets-the-blocked-signals", concurrent, blockThen).with(.{sigwait}),
    customary("mask/tasks-block-what-the-program-blocked", concurrent, blockThen).with(.{tasksBlock}),
    customary("mask/tasks-can-handle-their-own-faults", concurrent, tasksTakeFaults),
    customary("mask/child-of-the-caller-has-the-programs", "process.spawn", childHasMask).with(.{false})
        .prepared(signals.blockSome),
    customary("mask/child-of-a-task-has-the-programs", "process.spawn", childHasMask).with(.{true})
        .prepared(signals.blockSome),
    customary("mask/of-the-caller-is-kept-by-init", concurrent, keptByInit).prepared(signals.blockSome),
    customary("mask/of-the-caller-is-kept-by-calls", concurrent, keptByCalls),
});

/// These have a handler, so that the case can say which one was taken. The others are dropped by a
/// thread that takes them.
const fatal = [_]SIG{ .INT, .TERM, .HUP, .USR1, .USR2, .ALRM, .PROF, .VTALRM };

fn blockUsual(_: *Context) !void {
    signals.handle(&fatal);
    signals.block(&signals.usual);
}

fn blockThen(t: *Context, comptime body: fn (*Context) anyerror!void) !void {
    chores.requireMainThread(t);
    try chores.withoutTasks(t);
    try blockUsual(t);
    try thenDiscard(t, body);
}

/// Ignoring a signal discards it, so that none is pending when the runtime shuts down.
fn thenDiscard(t: *Context, comptime body: fn (*Context) anyerror!void) !void {
    try body(t);
    for (fatal) |signal| signals.install(signal, SIG.IGN);
}

/// Returns once a thread that could take a signal has had the time to.
fn sendUsual(t: *Context) !void {
    try chores.allButChildren(t);
    for (signals.usual) |signal| try std.posix.kill(system.getpid(), signal);
    try chores.inEveryTask(t, tasks.nothing, .{});
    t.settle();
}

fn failTaken(t: *Context, signal: SIG) noreturn {
    t.fail("a thread of the runtime took SIG{t}, which the program had blocked before its first task", .{signal});
}

fn expectPending(t: *Context) void {
    var pending = linux.sigemptyset();
    _ = linux.syscall2(.rt_sigpending, @intFromPtr(&pending), linux.NSIG / 8);
    for (signals.usual) |signal| if (!linux.sigismember(&pending, signal)) failTaken(t, signal);
}

fn stayPending(t: *Context) anyerror!void {
    try sendUsual(t);
    expectPending(t);
}

fn openSignalfd(t: *Context) Io.File {
    const opened = linux.signalfd(-1, &signals.setOf(&signals.usual), linux.SFD.CLOEXEC);
    return kernel.blockingFile(@intCast(kernel.granted(t, "a signalfd", opened)));
}

/// A signalfd refuses a read of less than one record, so this is a single operation on whole ones.
fn readSignal(t: *Context, file: Io.File) anyerror!u32 {
    var info: linux.signalfd_siginfo = undefined;
    const len = try Channel.End.read(.{ .file = file }, t, std.mem.asBytes(&info));
    t.expectEqual("bytes read from a signalfd", @sizeOf(linux.signalfd_siginfo), len);
    return info.signo;
}

fn signalfd(t: *Context) anyerror!void {
    const file = openSignalfd(t);
    defer file.close(t.io);
    try stayPending(t);
    var seen = linux.sigemptyset();
    for (signals.usual) |_| linux.sigaddset(&seen, @enumFromInt(try readSignal(t, file)));
    t.expectEqual("the signals that were read", signals.setOf(&signals.usual), seen);
}

/// The usual graceful shutdown.
fn signalfdInTask(t: *Context) anyerror!void {
    const file = openSignalfd(t);
    defer file.close(t.io);
    const dog = try Watchdog.start(t, "after the program blocked SIGTERM and sent it");
    defer dog.stop();
    for (0..3) |_| {
        var reading = try t.startBlocked(readSignal, .{ t, file });
        dog.expect("a task read it from a signalfd");
        try std.posix.kill(system.getpid(), .TERM);
        t.settle();
        if (signals.calls(.TERM).reached(1)) failTaken(t, .TERM);
        t.expectEqual("the signal", @intFromEnum(SIG.TERM), try reading.await(t.io));
    }
}

fn sigwait(t: *Context) anyerror!void {
    try sendUsual(t);
    const thread = try t.startThread(struct {
        fn main(context: *Context) void {
            const no_wait: linux.timespec = .{ .sec = 0, .nsec = 0 };
            for (signals.usual) |signal| {
                const set = signals.setOf(&.{signal});
                const size = linux.NSIG / 8;
                const taken = linux.syscall4(.rt_sigtimedwait, @intFromPtr(&set), 0, @intFromPtr(&no_wait), size);
                if (taken != @intFromEnum(signal)) failTaken(context, signal);
            }
        }
    }.main, .{t});
    thread.join();
}

/// A task may block more than the program does.
fn tasksBlock(t: *Context) anyerror!void {
    try chores.inEveryTask(t, struct {
        fn check(context: *Context) void {
            for (signals.usual) |signal| if (!linux.sigismember(&signals.mask(), signal))
                context.fail("SIG{t} is unblocked in a task, although the program blocked it first", .{signal});
        }
    }.check, .{t});
}

/// If the signal of a fault is blocked, the kernel ends the process without calling any handler.
fn tasksTakeFaults(t: *Context) !void {
    offer.require(.real_handles);
    try chores.inEveryTask(t, struct {
        fn check(context: *Context) void {
            for ([_]SIG{ .SEGV, .BUS, .FPE, .ILL, .TRAP, .SYS }) |signal| {
                if (!linux.sigismember(&signals.mask(), signal)) continue;
                context.fail("SIG{t} is blocked in a task, so no handler can run for its faults", .{signal});
            }
        }
    }.check, .{t});
}

fn childHasMask(t: *Context, from_task: bool) !void {
    chores.requireMainThread(t);
    signals.unblock(&.{.USR2});
    signals.block(&.{.USR1});
    const check = struct {
        fn check(context: *Context, expected: []const u8) !void {
            context.expectBytes("the child's blocked signals", expected, try status.ofChild(context, "SigBlk"));
        }
    }.check;
    const expected = scene.print(t, "{x:0>16}", .{@as(u64, @bitCast(signals.setOf(&.{ .USR1, .WINCH })))});
    if (from_task) return tasks.together(t, 3, check, .{ t, expected });
    try check(t, expected);
    try chores.do(t, .timers);
    try check(t, expected);
}

fn keptByInit(t: *Context) !void {
    chores.requireMainThread(t);
    signals.expectMask(t, "after init", signals.mask_before_init);
}

/// The mask changes between the calls, so that one which is saved once and put back later shows.
fn keptByCalls(t: *Context) !void {
    chores.requireMainThread(t);
    for (std.enums.values(chores.Chore), signals.usual[0..6]) |chore, signal| {
        signals.block(&.{signal});
        defer signals.unblock(&.{signal});
        const expected = signals.mask();
        try chores.do(t, chore);
        signals.expectMask(t, scene.print(t, "after work with {t}", .{chore}), expected);
    }
}
