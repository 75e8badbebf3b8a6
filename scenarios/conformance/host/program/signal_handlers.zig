//! The program's handlers, timers and alternate stack remain its own. Threaded takes only SIGIO and SIGPIPE.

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
const kernel = @import("../../fixtures/kernel.zig");
const scene = @import("../../fixtures/scene.zig");
const tasks = @import("../../concurrency/tasks.zig");
const Bystanders = @import("Bystanders.zig");
const Watchdog = @import("Watchdog.zig");
const chores = @import("chores.zig");
const signals = @import("signals.zig");

const concurrent = "Io.concurrent";

pub const cases = Case.allOnlyOnLinux(installed(.@"before-init") ++ installed(.@"after-init") ++
    installed(.@"after-tasks") ++ [_]Case{
    customary("handler/runs-while-every-task-waits", concurrent, runsWhileIdle),
    customary("handler/is-not-installed-for-signals-that-end-a-program", concurrent, defaultsStay),
    customary("handler/interval-timers-keep-running", "Io.sleep", timersStay),
    customary("handler/alternate-stack-is-kept-by-init", concurrent, stackKeptByInit).prepared(withAlternateStack),
    customary("handler/alternate-stack-is-kept-by-calls", concurrent, stackKeptByCalls),
    customary("handler/runs-on-a-tasks-stack", concurrent, runsOnTaskStack),
    customary("handler/spares-the-stacks-of-switching-tasks", concurrent, sparesSwitchingTasks),
});

const When = enum { @"before-init", @"after-init", @"after-tasks" };

fn installed(comptime when: When) [3]Case {
    const name = "handler/installed-" ++ @tagName(when);
    var all = [_]Case{
        customary(name ++ "-stays", concurrent, stays),
        customary(name ++ "-runs", concurrent, runs),
        customary(name ++ "-gets-no-signal-from-the-runtime", concurrent, getsNoSignal),
    };
    for (&all) |*case| {
        case.* = case.with(.{when});
        if (when == .@"before-init") case.* = case.prepared(handleUsual);
    }
    return all;
}

fn handleUsual(_: *Context) !void {
    signals.handle(&signals.usual);
}

/// Also keeps threads while others have work, which is when a runtime would signal them.
fn work(t: *Context) !void {
    try chores.allButChildren(t);
    const bystanders = try Bystanders.start(t);
    const dog = try Watchdog.start(t, "after tasks had kept their threads for a moment");
    defer dog.stop();
    var holders: Io.Group = .init;
    for (0..t.threads) |_| try holders.concurrent(t.io, chores.holdThread, .{25});
    chores.holdThread(15);
    try bystanders.finish(dog);
    try holders.await(t.io);
}

fn installAndWork(t: *Context, when: When) !void {
    if (when == .@"after-tasks") try chores.allButChildren(t);
    if (when != .@"before-init") try handleUsual(t);
    try work(t);
}

fn stays(t: *Context, when: When) !void {
    try installAndWork(t, when);
    if (offer.has(.processes)) try chores.do(t, .children);
    signals.expectHandled(t, &signals.usual);
}

fn runs(t: *Context, when: When) !void {
    try installAndWork(t, when);
    for (signals.usual) |signal| {
        const before = signals.calls(signal).get();
        try std.posix.kill(system.getpid(), signal);
        signals.calls(signal).await(t, scene.print(t, "the program's handler for SIG{t} ran", .{signal}), before + 1);
    }
}

fn getsNoSignal(t: *Context, when: When) !void {
    try installAndWork(t, when);
    for (signals.usual) |signal| if (signals.calls(signal).reached(1))
        t.fail("the program's handler for SIG{t} ran, although the program never sent it", .{signal});
}

/// A runtime that blocks signals while it sleeps delays them until something else wakes it.
fn runsWhileIdle(t: *Context) !void {
    try handleUsual(t);
    try chores.do(t, .timers);
    var handled: Io.Event = .unset;
    const sender = try t.startThread(struct {
        fn main(context: *Context, done: *Io.Event) void {
            signals.block(&signals.usual);
            chores.holdThread(10);
            for (signals.usual) |signal| {
                _ = system.kill(system.getpid(), signal);
                var waited_ms: u32 = 0;
                while (!signals.calls(signal).reached(1)) : (waited_ms += 1) {
                    if (waited_ms == 4000)
                        context.fail("the handler for SIG{t} did not run while the program waited", .{signal});
                    chores.holdThread(1);
                }
            }
            done.set(context.io);
        }
    }.main, .{ t, &handled });
    defer sender.join();
    try handled.wait(t.io);
}

fn defaultsStay(t: *Context) !void {
    try chores.all(t);
    for ([_]SIG{ .INT, .TERM, .HUP }) |signal| if (signals.actionOf(signal).handler.handler != SIG.DFL)
        t.fail("SIG{t} no longer has its default action, which ends the program", .{signal});
}

fn timersStay(t: *Context) !void {
    // The interval, and then the time that is left, each in seconds and microseconds.
    const Setting = [4]isize;
    const hourly: Setting = .{ 3600, 0, 3600, 0 };
    const names = [_][]const u8{ "ITIMER_REAL", "ITIMER_VIRTUAL", "ITIMER_PROF" };
    for (0..names.len) |timer|
        _ = kernel.granted(t, "a timer", linux.syscall3(.setitimer, timer, @intFromPtr(&hourly), 0));
    try work(t);
    for (names, 0..) |name, timer| {
        var found: Setting = undefined;
        _ = kernel.witnessed(t, "a timer", linux.syscall2(.getitimer, timer, @intFromPtr(&found)));
        t.expect(found[0] == 3600 and found[2] > 3000, "the program's {s} was changed", .{name});
    }
}

var stack_before_init: []u8 = undefined;

fn withAlternateStack(t: *Context) !void {
    stack_before_init = try signals.setAlternateStack(t);
}

fn stackKeptByInit(t: *Context) !void {
    chores.requireMainThread(t);
    signals.expectAlternateStack(t, "after init", stack_before_init);
}

fn stackKeptByCalls(t: *Context) !void {
    chores.requireMainThread(t);
    const stack = try signals.setAlternateStack(t);
    try chores.all(t);
    signals.expectAlternateStack(t, "after calls to the Io", stack);
}

/// Uses as much stack as POSIX's traditional SIGSTKSZ.
fn scribble(signal: SIG) callconv(.c) void {
    var frame: [8 * 1024]u8 = @splat(0x5c);
    std.mem.doNotOptimizeAway(&frame);
    signals.calls(signal).add();
}

/// A runtime may block the program's signals on its threads, so the task unblocks this one for a moment.
fn takeSignalHere() void {
    const before = signals.mask();
    signals.unblock(&.{.USR1});
    _ = linux.tgkill(linux.getpid(), linux.gettid(), .USR1);
    _ = linux.sigprocmask(linux.SIG.SETMASK, &before, null);
}

fn runsOnTaskStack(t: *Context) !void {
    signals.install(.USR1, scribble);
    try chores.inEveryTask(t, signalAtEachDepth, .{ t, 24 });
}

/// Where a stack grows on faults, the kernel cannot push a signal's frame past the part that has grown.
noinline fn signalAtEachDepth(t: *Context, levels: u8) void {
    var frame: [3000]u8 = @splat(levels);
    std.mem.doNotOptimizeAway(&frame);
    const before = signals.calls(.USR1).get();
    takeSignalHere();
    t.expect(signals.calls(.USR1).get() > before, "a signal that a task sent to its own thread was not handled", .{});
    if (levels > 0) signalAtEachDepth(t, levels - 1);
    t.expect(std.mem.allEqual(u8, &frame, levels), "a signal handler overwrote a task's frame", .{});
}

/// Signals come at any instant, also amid a switch from one stack to another.
fn sparesSwitchingTasks(t: *Context) !void {
    // No runtime can block this one, since it also reports faults.
    signals.install(.SYS, scribble);
    var storm: Storm = .{};
    const sender = try t.startThread(Storm.send, .{&storm});
    try tasks.together(t, 4, Storm.endure, .{ &storm, t });
    storm.is_over.store(true, .monotonic);
    sender.join();
}

/// Its fields publish nothing, so monotonic.
const Storm = struct {
    /// The thread on which a task last ran.
    target: std.atomic.Value(linux.pid_t) = .init(0),
    is_over: std.atomic.Value(bool) = .init(false),

    fn send(storm: *Storm) void {
        while (!storm.is_over.load(.monotonic)) {
            _ = linux.tgkill(linux.getpid(), storm.target.load(.monotonic), .SYS);
            _ = linux.nanosleep(&.{ .sec = 0, .nsec = 10 * std.time.ns_per_us }, null);
        }
    }

    fn endure(storm: *Storm, t: *Context) !void {
        var frame: [4096]u8 = @splat(0xa7);
        std.mem.doNotOptimizeAway(&frame);
        const watch = t.stopwatch();
        var number: usize = 0;
        while (watch.elapsed().toMilliseconds() < 50) : (number += 1) {
            storm.target.store(linux.gettid(), .monotonic);
            var task = try t.io.concurrent(tasks.double, .{number});
            t.expectEqual("a task's result, amid signals", 2 * number, task.await(t.io));
        }
        t.expect(std.mem.allEqual(u8, &frame, 0xa7), "a signal handler overwrote a task's frame", .{});
    }
};
