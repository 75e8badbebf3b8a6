//! A program may fork before its first task, as a daemon does, and use the runtime on both sides. After a
//! later fork the child only executes a program or exits, and the parent must not notice.

const std = @import("std");
const Io = std.Io;
const net = std.Io.net;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const offer = conformance.offer;
const posix = conformance.posix;
const linux = conformance.posix.linux;
const system = conformance.posix.system;
const Channel = @import("../../fixtures/Channel.zig");
const kernel = @import("../../fixtures/kernel.zig");
const scene = @import("../../fixtures/scene.zig");
const sockets = @import("../../fixtures/sockets.zig");
const zig_version = @import("../../fixtures/zig_version.zig");
const Bystanders = @import("Bystanders.zig");
const Fork = @import("Fork.zig");
const Watchdog = @import("Watchdog.zig");
const chores = @import("chores.zig");
const printed = @import("printed.zig");
const signals = @import("signals.zig");

const concurrent = "Io.concurrent";

pub const cases = Case.allOnlyOnLinux([_]Case{
    customary("fork/early-child-has-timers", "Io.sleep", childWorks).with(.{.timers}),
    customary("fork/early-child-has-sockets", "Io.net.Stream", childWorks).with(.{.sockets}),
    customary("fork/early-child-has-files", "Io.File", childWorks).with(.{.files}),
    customary("fork/early-child-has-futexes", "Io.futexWait", childWorks).with(.{.futexes}),
    customary("fork/early-child-has-cancels", "Io.Future.cancel", childWorks).with(.{.cancels}),
    customary("fork/early-child-has-children", "process.spawn", childWorks).with(.{.children}),
    customary("fork/early-child-accepts-on-the-parents-listener", "Io.net.Server.accept", childAccepts),
    customary("fork/early-child-and-parent-work-at-once", concurrent, bothWork),
    customary("fork/early-child-leaves-the-parent-working", concurrent, parentWorksAfterwards),
    customary("fork/early-child-outlives-the-parents-exit", concurrent, daemon).with(.{.parent_exits}),
    customary("fork/early-child-outlives-the-parents-shutdown", concurrent, daemon).with(.{.parent_shuts_down}),
    customary("fork/early-childs-shutdown-spares-the-parent", concurrent, daemon).with(.{.child_shuts_down}),
    customary("fork/random-bytes-differ", "Io.random", randomDiffers).with(.{.plain}),
    customary("fork/random-secure-bytes-differ", "Io.randomSecure", randomDiffers).with(.{.secure}),
    customary("fork/late-child-that-exits-spares-the-parent", concurrent, late).with(.{ exitAtOnce, false }),
    customary("fork/late-child-that-executes-spares-the-parent", concurrent, late).with(.{ execute, false }),
    customary("fork/late-child-of-a-task-that-exits-spares-the-parent", concurrent, late).with(.{ exitAtOnce, true }),
    customary("fork/late-child-of-a-task-that-executes-spares-the-parent", concurrent, late).with(.{ execute, true }),
    customary("fork/late-child-that-lingers-spares-the-parent", concurrent, lingers),
    customary("fork/own-child-is-not-reaped", "process.Child.wait", notReaped),
    customary("fork/own-child-is-not-signaled", "process.Child.kill", notSignaled),
    customary("fork/own-child-raises-sigchld", "process.Child.wait", raisesSigchld),
});

pub const programs = if (posix.is_linux) [_]conformance.Program{
    .{ .name = "daemonize", .main = daemonize, .on_runtime = true },
} else [_]conformance.Program{};

fn beforeEarlyFork(t: *Context) !void {
    chores.requireMainThread(t);
    try chores.withoutTasks(t);
}

fn childWorks(t: *Context, chore: chores.Chore) !void {
    try beforeEarlyFork(t);
    Fork.start(t, chores.do, .{ t, chore }).expectExit(scene.print(t, "its work with {t}", .{chore}), 0);
}

fn childAccepts(t: *Context) !void {
    try beforeEarlyFork(t);
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    // The runtime has used the listener before the fork, and may have registered it somewhere.
    (try sockets.connect(t, server.socket.address)).close(t.io);
    (try server.accept(t.io)).close(t.io);
    const child: Fork = .start(t, struct {
        fn main(context: *Context, listener: *net.Server) !void {
            try Channel.End.expectNext(.{ .stream = try listener.accept(context.io) }, context, "hello");
        }
    }.main, .{ t, &server });
    chores.holdThread(10);
    const client = try server.socket.address.connect(t.plain, .{ .mode = .stream });
    defer client.close(t.plain);
    _ = try zig_version.writeStream(t.plain, client, "", &.{"hello"}, 1);
    child.expectExit("accepting a connection", 0);
}

fn workWatched(t: *Context, circumstance: []const u8) anyerror!void {
    const dog = try Watchdog.start(t, circumstance);
    defer dog.stop();
    dog.expect("tasks began to wait");
    const bystanders = try Bystanders.start(t);
    dog.expect("timers, files, futexes, cancels and sockets worked");
    try chores.allButChildren(t);
    try bystanders.finish(dog);
}

/// If the two share a ring or an epoll instance, each takes events that are the other's.
fn bothWork(t: *Context) !void {
    try beforeEarlyFork(t);
    const child: Fork = .start(t, workWatched, .{ t, "in the child of a fork before the first task" });
    try workWatched(t, "in the parent of a fork before the first task");
    child.expectExit("its work", 0);
}

fn parentWorksAfterwards(t: *Context) !void {
    try beforeEarlyFork(t);
    Fork.start(t, chores.allButChildren, .{t}).expectExit("its work", 0);
    try workWatched(t, "after a forked child had used the runtime");
}

const Parting = enum { parent_exits, parent_shuts_down, child_shuts_down };
const success = "the work is done\n";

/// `daemonize PARTING` forks. One side leaves, and then the other works.
fn daemonize(t: *Context, args: []const [:0]const u8) !u8 {
    const parting = std.meta.stringToEnum(Parting, args[0]).?;
    try chores.withoutTasks(t);
    const lifeline = kernel.pipe(t, .{ .nonblocking = false });
    const is_child = kernel.granted(t, "fork", system.fork()) == 0;
    if (is_child == (parting == .child_shuts_down)) return if (parting == .parent_exits) process.exit(0) else 0;
    lifeline[1].close(t.plain);
    const dog = try Watchdog.start(t, "after the fork");
    dog.expect("the other side shut its runtime down and exited");
    var byte: [1]u8 = undefined;
    _ = try std.posix.read(lifeline[0].handle, &byte);
    dog.stop();
    if (is_child) _ = system.setsid();
    try workWatched(t, "once the other side of a fork had gone");
    try Io.File.stdout().writeStreamingAll(t.plain, success);
    return 0;
}

fn daemon(t: *Context, parting: Parting) !void {
    chores.requireMainThread(t);
    // The program does not know what the `Io` leaves out, so the same calls come first here.
    try chores.withoutTasks(t);
    try chores.do(t, .sockets);
    const ends = kernel.pipe(t, .{ .nonblocking = false });
    defer ends[0].close(t.plain);
    const output: process.SpawnOptions.StdIo = .{ .file = ends[1] };
    const argv = t.command("daemonize", &.{@tagName(parting)});
    var program = try process.spawn(t.plain, .{ .argv = argv, .stdout = output, .stderr = output });
    defer program.kill(t.plain);
    ends[1].close(t.plain);
    const text = try printed.readUntil(t, ends[0].handle, success);
    if (std.mem.find(u8, text, success) == null)
        t.fail("after a fork before the first task ({t}), the program failed: {s}", .{ parting, text });
}

const Source = enum { plain, secure };

fn draw(t: *Context, source: Source, bytes: *[16]u8) !void {
    if (source == .secure) try t.io.randomSecure(bytes) else t.io.random(bytes);
}

/// Threaded seeds `random` at its first use, so only `randomSecure` is used before the fork.
fn randomDiffers(t: *Context, source: Source) !void {
    chores.requireMainThread(t);
    var own: [16]u8 = undefined;
    if (source == .secure) try draw(t, source, &own);
    const ends = kernel.pipe(t, .{ .nonblocking = false });
    defer Io.File.closeMany(t.plain, &ends);
    Fork.start(t, struct {
        fn main(context: *Context, from: Source, to: Io.File) !void {
            var bytes: [16]u8 = undefined;
            try draw(context, from, &bytes);
            try to.writeStreamingAll(context.plain, &bytes);
        }
    }.main, .{ t, source, ends[1] }).expectExit("drawing random bytes", 0);
    var childs: [16]u8 = undefined;
    _ = try std.posix.read(ends[0].handle, &childs);
    try draw(t, source, &own);
    t.expect(!std.mem.eql(u8, &own, &childs), "a parent and its forked child got the same random bytes", .{});
}

/// Follows a fork in a process with threads, so it allocates nothing and takes no lock.
const Ending = fn (argv: [*:null]const ?[*:0]const u8) void;

fn exitAtOnce(_: [*:null]const ?[*:0]const u8) void {
    linux.exit_group(7);
}

fn execute(argv: [*:null]const ?[*:0]const u8) void {
    _ = linux.execve(argv[0].?, argv, &[_:null]?[*:0]const u8{});
    linux.exit_group(127);
}

fn forkAndEnd(t: *Context, ending: *const Ending) !Fork {
    const words = t.command("exit", &.{"7"});
    const argv = try t.arena.allocSentinel(?[*:0]const u8, words.len, null);
    for (argv, words) |*slot, word| slot.* = scene.print(t, "{s}", .{word});
    return .start(t, struct {
        fn main(end: *const Ending, line: [*:null]const ?[*:0]const u8) void {
            end(line);
        }
    }.main, .{ ending, argv });
}

fn late(t: *Context, ending: *const Ending, from_task: bool) !void {
    offer.require(.real_handles);
    const bystanders = try Bystanders.start(t);
    const child = if (from_task) child: {
        var forking = try t.io.concurrent(forkAndEnd, .{ t, ending });
        break :child try forking.await(t.io);
    } else try forkAndEnd(t, ending);
    child.expectExit("its exit", 7);
    const dog = try Watchdog.start(t, "after the program had forked a child that ended");
    defer dog.stop();
    try bystanders.finish(dog);
}

/// A child that stays until `dismiss`.
const Lingering = struct {
    fork: Fork,
    lifeline: Io.File,

    fn start(t: *Context) Lingering {
        const ends = kernel.pipe(t, .{ .nonblocking = false });
        defer ends[0].close(t.plain);
        return .{ .fork = .start(t, wait, .{ends}), .lifeline = ends[1] };
    }

    fn wait(ends: [2]Io.File) void {
        _ = linux.close(ends[1].handle);
        var byte: [1]u8 = undefined;
        linux.exit_group(if (linux.read(ends[0].handle, &byte, 1) == 0) 7 else 1);
    }

    fn dismiss(child: Lingering) void {
        child.lifeline.close(child.fork.t.plain);
        child.fork.expectExit("its wait", 7);
    }
};

/// The child keeps the old sockets open while the parent gives their numbers to new ones.
fn lingers(t: *Context) !void {
    offer.require(.real_handles);
    const bystanders = try Bystanders.start(t);
    const child: Lingering = .start(t);
    const circumstance = "while a forked child held copies of the descriptors";
    const dog = try Watchdog.start(t, circumstance);
    try bystanders.finish(dog);
    dog.stop();
    try workWatched(t, circumstance);
    child.dismiss();
}

fn startWaitAndKill(t: *Context) !void {
    try chores.do(t, .children);
    var resting = try process.spawn(t.io, .{ .argv = t.command("rest", &.{}) });
    resting.kill(t.io);
    try chores.do(t, .timers);
}

/// One ends before the runtime has had a child, and one afterwards.
fn notReaped(t: *Context) !void {
    var own: [2]Fork = undefined;
    for (&own) |*child| {
        child.* = try forkAndEnd(t, exitAtOnce);
        t.eventually("the program's forked child ended", kernel.hasEnded, .{child.id});
        try startWaitAndKill(t);
    }
    for (own) |child| child.expectExit("its exit", 7);
}

fn notSignaled(t: *Context) !void {
    const child: Lingering = .start(t);
    try startWaitAndKill(t);
    try chores.do(t, .cancels);
    child.dismiss();
}

fn raisesSigchld(t: *Context) !void {
    signals.handle(&.{.CHLD});
    try startWaitAndKill(t);
    t.settle();
    const before = signals.calls(.CHLD).get();
    const child = try forkAndEnd(t, exitAtOnce);
    signals.calls(.CHLD).await(t, "the program's handler for SIGCHLD ran for its own child", before + 1);
    child.expectExit("its exit", 7);
}
