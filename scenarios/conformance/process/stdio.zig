//! The descriptors that a child starts with.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const system = conformance.posix.system;
const linux = conformance.posix.linux;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");
const Case = conformance.Case;

const stdio = "process.SpawnOptions.StdIo.";

pub const cases = scene.around(&.{
    contract("stdio/inherits-each-stream", stdio ++ "inherit", connects).with(.{.inherit}).prepared(withOwnStdin).onlyOnLinux(),
    contract("stdio/ignores-each-stream", stdio ++ "ignore", connects).with(.{.ignore}).prepared(withOwnStdin).onlyOnLinux(),
    contract("stdio/closes-each-stream", stdio ++ "close", connects).with(.{.close}).revised(2).prepared(withOwnStdin).onlyOnLinux(),
    contract("stdio/takes-a-file-for-each-stream", stdio ++ "file", connects).with(.{.file}).prepared(withOwnStdin).onlyOnLinux(),
    contract("stdio/pipes-each-stream", stdio ++ "pipe", connects).with(.{.pipe}).prepared(withOwnStdin).onlyOnLinux(),
    contract("stdio/ignored-streams-can-be-used", stdio ++ "ignore", ignoredStreamsWork),
    contract("stdio/one-file-for-both-outputs", stdio ++ "file", oneFileForBoth),
    contract("stdio/pipes-carry-bytes-both-ways", stdio ++ "pipe", pipesCarryBytes),
    customary("stdio/pipes-are-private-and-block-for-the-child", stdio ++ "pipe", pipeFlags).onlyOnLinux(),
    customary("stdio/child-gets-no-other-descriptors", "process.spawn", noOtherDescriptors).with(.{.pipe}).prepared(noteDescriptors).onlyOnLinux(),
    customary("stdio/ignoring-leaves-no-descriptor-to-inherit", stdio ++ "ignore", noOtherDescriptors).with(.{.ignore}).prepared(noteDescriptors).onlyOnLinux(),
    contract("stdio/child-inherits-named-handles", "process.SpawnOptions.inherit_files", inheritsHandles).whereDeclared().onlyOnLinux(),
    contract("stdio/run-collects-both-outputs", "process.run", runCollects),
    contract("stdio/run-stops-at-the-limit", "process.RunOptions.stdout_limit", runStopsAtLimit),
    contract("stdio/run-times-out", "process.RunOptions.timeout", runTimesOut),
    contract("stdio/run-is-canceled", "process.run", runIsCanceled),
}) ++
    [_]Case{
        contract("stdio/takes-the-parents-own-streams-crosswise", "process.SpawnOptions.StdIo.file", crosswise)
            .prepared(withOwnOutputs).onlyOnPosix(),
    };

/// So that an inherited input differs from an ignored one.
fn withOwnStdin(t: *Context) !void {
    const file = try t.dir.createFile(t.plain, "input", .{ .read = true });
    defer file.close(t.plain);
    _ = kernel.granted(t, "dup2", system.dup2(file.handle, 0));
}

/// What a descriptor of a process leads to; empty if it is closed.
fn target(t: *Context, pid: std.posix.pid_t, handle: std.posix.fd_t) []const u8 {
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    return scene.print(t, "{s}", .{buffer[0 .. t.dir.readLink(t.plain, scene.print(t, "/proc/{d}/fd/{d}", .{ pid, handle }), &buffer) catch 0]});
}

/// Under the free number, the child opens its directory, and for a moment each shared library.
fn isClosed(t: *Context, child: process.Child, handle: std.posix.fd_t) bool {
    const found = target(t, child.id.?, handle);
    return found.len == 0 or (t.dir.statFile(t.plain, found, .{}) catch return false).kind == .directory;
}

fn hasBegun(t: *Context, child: process.Child) bool {
    return std.mem.endsWith(u8, scene.contents(t, scene.print(t, "/proc/{d}/cmdline", .{child.id.?})), "rest\x00");
}

fn startResting(t: *Context, options: process.SpawnOptions) !process.Child {
    var resting = options;
    resting.argv = t.command("rest", &.{});
    const child = try process.spawn(t.io, resting);
    t.eventually("the child began its program", hasBegun, .{ t, child });
    return child;
}

fn connects(t: *Context, how: std.meta.Tag(process.SpawnOptions.StdIo)) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    const own = system.getpid();
    inline for (.{ "stdin", "stdout", "stderr" }, 0..) |name, number| {
        var options: process.SpawnOptions = .{ .argv = &.{} };
        @field(options, name) = switch (how) {
            .file => .{ .file = file },
            inline else => |known| known,
        };
        var child = try startResting(t, options);
        defer child.kill(t.io);
        t.expectEqual("whether child." ++ name ++ " is set", how == .pipe, @field(child, name) != null);
        const found = target(t, child.id.?, number);
        switch (how) {
            .inherit => t.expectBytes(name, target(t, own, number), found),
            .ignore => t.expectBytes(name, "/dev/null", found),
            .file => t.expectBytes(name, scene.absolute(t, "file"), found),
            .pipe => t.expectBytes(name, target(t, own, @field(child, name).?.handle), found),
            .close => t.eventually("the child's " ++ name ++ " was closed", isClosed, .{ t, child, number }),
        }
        for (0..3) |other| if (other != number) t.expectBytes("another stream", target(t, own, @intCast(other)), target(t, child.id.?, @intCast(other)));
    }
}

fn ignoredStreamsWork(t: *Context) !void {
    try children.expectExit(t, 0, .{ .argv = t.command("flood", &.{"100000"}), .stdout = .ignore, .stderr = .ignore });
    t.expectBytes("the ignored input", "", try children.output(t, .{ .argv = t.command("relay", &.{}), .stdin = .ignore }));
}

/// The child shares the file's position, and the file remains the parent's.
fn oneFileForBoth(t: *Context) !void {
    const file = try t.dir.createFile(t.io, "log", .{});
    defer file.close(t.io);
    try file.writeStreamingAll(t.io, "<");
    try children.expectExit(t, 0, .{ .argv = t.command("flood", &.{"2"}), .stdout = .{ .file = file }, .stderr = .{ .file = file } });
    try file.writeStreamingAll(t.io, ">");
    scene.expectContents(t, "log", "<eeoo>");
    kernel.expectCloseOnExec(t, "a file that was lent to a child", file.handle);
}

fn pipesCarryBytes(t: *Context) !void {
    var child = try process.spawn(t.io, .{ .argv = t.command("relay", &.{}), .stdin = .pipe, .stdout = .pipe });
    const input: Channel.End = .{ .file = child.stdin.? };
    const output: Channel.End = .{ .file = child.stdout.? };
    child.stdin = null;
    const payload = Channel.overfull(t);
    var reading = try t.startBlocked(Channel.End.expectNext, .{ output, t, payload });
    try input.writeAllAndClose(t, payload);
    try reading.await(t.io);
    output.expectEnd(t);
    try children.expectTerm(t, .{ .exited = 0 }, &child);
}

fn pipeFlags(t: *Context) !void {
    var child = try startResting(t, .{ .argv = &.{}, .stdin = .pipe, .stdout = .pipe, .stderr = .pipe });
    defer child.kill(t.io);
    for ([_]Io.File{ child.stdin.?, child.stdout.?, child.stderr.? }, 0..) |file, number| {
        kernel.expectCloseOnExec(t, "the parent's end of a pipe", file.handle);
        kernel.expectTruthfulFlags(t, file);
        const info = scene.contents(t, scene.print(t, "/proc/{d}/fdinfo/{d}", .{ child.id.?, number }));
        const flags: linux.O = @bitCast(try std.fmt.parseInt(u32, std.mem.sliceTo(std.mem.cut(u8, info, "flags:\t").?[1], '\n'), 8));
        t.expect(!flags.NONBLOCK, "the child's end of pipe {d} is nonblocking", .{number});
    }
}

var open_before_runtime: [128]bool = undefined;

fn noteDescriptors(_: *Context) !void {
    for (&open_before_runtime, 0..) |*open, handle| open.* = kernel.isOpen(@intCast(handle));
}

/// Neither what the runtime keeps for itself, nor another child's pipe.
fn noOtherDescriptors(t: *Context, sibling_output: process.SpawnOptions.StdIo) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    try t.expectCanceledDuring(Channel.End.readToEnd, .{ channel.reader, t });
    var sibling = try startResting(t, .{ .argv = &.{}, .stdin = .pipe, .stdout = sibling_output });
    defer sibling.kill(t.io);
    var child = try startResting(t, .{ .argv = &.{}, .stdout = .pipe });
    defer child.kill(t.io);
    for (open_before_runtime, 0..) |was_open, handle| {
        const found = target(t, child.id.?, @intCast(handle));
        // The child opens its own working directory.
        const own = found.len == 0 or std.mem.eql(u8, found, Io.Dir.path.dirname(t.path).?);
        t.expect(was_open or own, "the child has descriptor {d}: {s}", .{ handle, found });
    }
}

fn inheritsHandles(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    var child = try startResting(t, .{ .argv = &.{}, .inherit_files = &.{file}, .inherit_dirs = &.{t.dir} });
    defer child.kill(t.io);
    t.expectBytes("the inherited file", scene.absolute(t, "file"), target(t, child.id.?, file.handle));
    t.expectBytes("the inherited directory", t.path, target(t, child.id.?, t.dir.handle));
    kernel.expectCloseOnExec(t, "a file that one child inherited", file.handle);
}

/// Each output is more than a pipe holds, so reading one to its end first would deadlock.
fn runCollects(t: *Context) !void {
    const result = try process.run(t.arena, t.io, .{ .argv = t.command("flood", &.{"200000"}) });
    t.expectEqual("how the child ended", process.Child.Term{ .exited = 0 }, result.term);
    t.expectBytes("stdout", scene.repeat(t, "o", 200_000), result.stdout);
    t.expectBytes("stderr", scene.repeat(t, "e", 200_000), result.stderr);
}

fn expectNoChildren(t: *Context) void {
    t.expect(!kernel.hasChildren(), "the child was left behind", .{});
}

fn runStopsAtLimit(t: *Context) !void {
    t.expectError(error.StreamTooLong, process.run(t.arena, t.io, .{ .argv = t.command("flood", &.{"200000"}), .stdout_limit = .limited(1000) }));
    expectNoChildren(t);
}

fn runTimesOut(t: *Context) !void {
    const timeout = t.timeout(.awake_duration, .fromMilliseconds(20));
    t.expectError(error.Timeout, process.run(t.arena, t.io, .{ .argv = t.command("rest", &.{}), .timeout = timeout }));
    expectNoChildren(t);
}

fn runIsCanceled(t: *Context) !void {
    try t.expectCanceledDuring(process.run, .{ t.arena, t.io, .{ .argv = t.command("rest", &.{}) } });
    expectNoChildren(t);
}

fn withOwnOutputs(t: *Context) !void {
    for ([_][]const u8{ "stdout", "stderr" }, 1..) |name, number| {
        const file = try t.dir.createFile(t.plain, name, .{});
        defer file.close(t.plain);
        _ = kernel.granted(t, "dup2", system.dup2(file.handle, @intCast(number)));
    }
}

/// Copying the descriptors into place one after another overwrites the second's source.
fn crosswise(t: *Context) !void {
    const argv = t.command("flood", &.{"2"});
    try children.expectExit(t, 0, .{ .argv = argv, .stdout = .{ .file = .stderr() }, .stderr = .{ .file = .stdout() } });
    scene.expectContents(t, "stdout", "ee");
    scene.expectContents(t, "stderr", "oo");
}
