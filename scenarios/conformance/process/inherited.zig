//! What a parent can leave to the process before the runtime starts: ignored and blocked signals,
//! and standard streams that are closed or nonblocking. Shells, `nohup` and service managers do.

const std = @import("std");
const Io = std.Io;
const SIG = std.posix.SIG;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const system = conformance.posix.system;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");
const tasks = @import("../concurrency/tasks.zig");

const stdio = "process.SpawnOptions.StdIo";

pub const cases = Case.allNeeding(.posix, [_]Case{
    customary("cancel/works-with-inherited-ignored-signals", "Io.Future.cancel", cancels).prepared(ignoring(common_signals)),
    customary("cancel/works-with-inherited-blocked-signals", "Io.Future.cancel", cancels).prepared(blocking(common_signals)),
    customary("pipe/breaks-with-inherited-ignored-sigpipe", "Io.Operation.FileWriteStreaming.Error", pipeBreaks).prepared(ignoring(.{.PIPE})),
    customary("child/wait-works-with-inherited-blocked-sigchld", "process.Child.wait", waits).prepared(blocking(.{.CHLD})),
    customary("child/wait-ends-with-inherited-ignored-sigchld", "process.Child.wait", waitEnds).prepared(ignoring(.{.CHLD})),
    customary("child/kill-ends-with-inherited-ignored-sigchld", "process.Child.kill", killEnds).prepared(ignoring(.{.CHLD})),
    customary("spawn/passes-on-inherited-ignored-signals", "process.spawn", passesOnIgnored).prepared(ignoring(.{ .HUP, .INT })),
    customary("open/works-with-inherited-closed-streams", "Io.Dir.openFile", filesWork).prepared(closeStreams),
    customary("tcp/works-with-inherited-closed-streams", "Io.net.Stream", socketsWork).prepared(closeStreams),
    customary("stdio/pipes-work-with-inherited-closed-streams", stdio ++ ".pipe", childPipes).prepared(closeStreams),
    customary("stdio/files-work-with-inherited-closed-streams", stdio ++ ".file", childFiles).prepared(closeStreams),
    customary("stdio/ignoring-works-with-inherited-closed-streams", stdio ++ ".ignore", childIgnores).prepared(closeStreams),
    customary("spawn/failure-shows-with-inherited-closed-streams", "process.SpawnError", spawnFails).prepared(closeStreams),
    customary("pipe/read-works-on-inherited-nonblocking-input", "Io.File.stdin", nonblockingInput).prepared(withNonblockingInput),
});

/// Those that a runtime might use to interrupt a thread.
const common_signals = .{ .IO, .URG, .PIPE, .USR1, .USR2, .ALRM, .HUP, .INT };

fn ignoring(comptime signals: anytype) fn (*Context) anyerror!void {
    return struct {
        fn prepare(_: *Context) anyerror!void {
            conformance.offer.require(.real_handles);
            for (@as([signals.len]SIG, signals)) |signal| std.posix.sigaction(signal, &.{ .handler = .{ .handler = SIG.IGN }, .mask = std.posix.sigemptyset(), .flags = 0 }, null);
        }
    }.prepare;
}

fn blocking(comptime signals: anytype) fn (*Context) anyerror!void {
    return struct {
        fn prepare(_: *Context) anyerror!void {
            conformance.offer.require(.real_handles);
            var set = std.posix.sigemptyset();
            for (@as([signals.len]SIG, signals)) |signal| std.posix.sigaddset(&set, signal);
            std.posix.sigprocmask(SIG.BLOCK, &set, null);
        }
    }.prepare;
}

/// The runtime's own descriptors, or the case's first ones, then get the numbers 0 to 2.
fn closeStreams(_: *Context) !void {
    conformance.offer.require(.real_handles);
    for (0..3) |handle| _ = system.close(@intCast(handle));
}

fn cancels(t: *Context) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.close(t);
    var ended: tasks.Counter = .{};
    var canceling = try t.io.concurrent(struct {
        fn task(context: *Context, end: Channel.End, done: *tasks.Counter) !void {
            defer done.add();
            try context.expectCanceledDuring(Channel.End.expectNext, .{ end, context, "x" });
            try context.expectCanceledDuring(tasks.sleepLong, .{context.io});
        }
    }.task, .{ t, channel.reader, &ended });
    ended.await(t, "a cancel ended a read and a sleep", 1);
    try canceling.await(t.io);
}

fn pipeBreaks(t: *Context) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.writer.close(t);
    channel.reader.close(t);
    t.expectError(error.BrokenPipe, channel.writer.writeAll(t, "x"));
}

fn waits(t: *Context) !void {
    try children.expectExit(t, 7, .{ .argv = t.command("exit", &.{"7"}) });
}

/// The kernel reaps the child itself, so its status may be lost. A status must not be made up.
fn waitEnds(t: *Context) !void {
    var child = try process.spawn(t.io, .{ .argv = t.command("exit", &.{"7"}) });
    const term = child.wait(t.io) catch return;
    if (term != .unknown) t.expectEqual("how the child ended", process.Child.Term{ .exited = 7 }, term);
}

fn killEnds(t: *Context) !void {
    var child = try process.spawn(t.io, .{ .argv = t.command("rest", &.{}) });
    child.kill(t.io);
    t.expect(!kernel.hasChildren(), "the child is still running", .{});
}

/// `nohup` relies on this.
fn passesOnIgnored(t: *Context) !void {
    for ([_]SIG{ .HUP, .INT }) |signal| try children.expectExit(t, 0, .{ .argv = t.command("raise", &.{scene.print(t, "{d}", .{@intFromEnum(signal)})}) });
}

fn filesWork(t: *Context) !void {
    var files: [3]Io.File = undefined;
    for (&files, [_][]const u8{ "a", "b", "c" }) |*file, name| {
        file.* = try t.dir.createFile(t.io, name, .{});
        try file.writeStreamingAll(t.io, name);
        scene.expectContents(t, name, name);
    }
    Io.File.closeMany(t.io, &files);
    for (files) |file| t.expect(!kernel.isOpen(file.handle), "descriptor {d} is still open", .{file.handle});
}

fn socketsWork(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    var reading = try t.startBlocked(Channel.End.readToEnd, .{ channel.reader, t });
    try channel.writer.writeAllAndClose(t, "x");
    t.expectBytes("what arrived", "x", try reading.await(t.io));
}

/// A pipe's end that has its number already keeps close-on-exec, because `dup2` then does nothing.
fn childPipes(t: *Context) !void {
    var child = try process.spawn(t.io, .{ .argv = t.command("relay", &.{}), .stdin = .pipe, .stdout = .pipe, .stderr = .pipe });
    const input: Channel.End = .{ .file = child.stdin.? };
    child.stdin = null;
    input.writeAllAndClose(t, "x") catch {}; // The output shows whether the child got it.
    t.expectBytes("what the child relayed", "x", try Channel.End.readToEnd(.{ .file = child.stdout.? }, t));
    try children.expectTerm(t, .{ .exited = 0 }, &child);
}

fn childFiles(t: *Context) !void {
    try t.dir.writeFile(t.plain, .{ .sub_path = "input", .data = "x" });
    const files = [_]Io.File{ try t.dir.createFile(t.io, "output", .{}), try t.dir.openFile(t.io, "input", .{}) };
    defer Io.File.closeMany(t.io, &files);
    try children.expectExit(t, 0, .{ .argv = t.command("relay", &.{}), .stdout = .{ .file = files[0] }, .stdin = .{ .file = files[1] }, .stderr = .ignore });
    scene.expectContents(t, "output", "x");
}

fn childIgnores(t: *Context) !void {
    for ([_][]const []const u8{ t.command("relay", &.{}), t.command("flood", &.{"1"}) }) |argv|
        try children.expectExit(t, 0, .{ .argv = argv, .stdin = .ignore, .stdout = .ignore, .stderr = .ignore });
}

/// The pipe on which a child reports a failed exec may have a standard stream's number.
fn spawnFails(t: *Context) !void {
    t.expectError(error.FileNotFound, process.spawn(t.io, .{ .argv = &.{"./missing"}, .stdin = .ignore, .stdout = .ignore, .stderr = .ignore }));
}

var input_writer: Io.File = undefined;

fn withNonblockingInput(t: *Context) !void {
    const ends = kernel.pipe(t, .{ .nonblocking = true });
    defer ends[0].close(t.plain);
    _ = kernel.granted(t, "dup2", system.dup2(ends[0].handle, 0));
    input_writer = ends[1];
}

/// `File.stdin` says that the descriptor blocks, which another process may have changed.
fn nonblockingInput(t: *Context) !void {
    const input: Channel.End = .{ .file = .stdin() };
    var reading = try t.startBlocked(Channel.End.expectNext, .{ input, t, "x" });
    try input_writer.writeStreamingAll(t.plain, "x");
    reading.await(t.io) catch |err| if (err == error.WouldBlock) try input.expectNext(t, "x") else return err;
    t.expect(kernel.statusFlags(t, 0).NONBLOCK, "the runtime changed the flags of a descriptor that it shares with its parent", .{});
}
