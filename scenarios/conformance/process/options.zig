//! Options for starting a program that its more common ways and uses leave untried. Zig 0.16 has separate
//! calls for a program in a directory, and a runtime may have separate code for them.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const posix = conformance.posix;
const system = conformance.posix.system;
const Channel = @import("../fixtures/Channel.zig");
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const status = @import("../fixtures/status.zig");
const zig_version = @import("../fixtures/zig_version.zig");

const replace_option = "process.ReplaceOptions.";

pub const cases = scene.around(&Case.allOnlyOnLinux([_]Case{
    contract("spawn/gives-the-child-a-progress-pipe", "process.SpawnOptions.progress_node", progress)
        .with(.{Way.usual}).prepared(withProgressParent),
    fromDir("arguments", arguments),
    fromDir("environment", environment),
    fromDir("working-dir", workingDir),
    fromDir("streams", streams),
    fromDir("process-group", processGroup),
    fromDir("user-and-group", userAndGroup).prepared(sandbox.privileged),
    fromDir("request-for-usage", resourceUsage),
    fromDir("suspension", suspended),
    fromDir("progress-node", progress).with(.{Way.from_dir}).prepared(withProgressParent),
    contract("process/replace-from-a-dir-sets-the-environment", "process.replacePath", replaceEnvironment)
        .whereDeclared(),
    contract("process/replace-keeps-named-files", replace_option ++ "inherit_files", replaceKeeps).with(.{"file"})
        .whereDeclared(),
    contract("process/replace-keeps-named-dirs", replace_option ++ "inherit_dirs", replaceKeeps).with(.{"full"})
        .whereDeclared(),
    contract("process/replace-starts-suspended", replace_option ++ "start_suspended", replaceSuspended)
        .whereDeclared(),
}));

pub const programs = if (posix.is_linux) [_]conformance.Program{
    .{ .name = "become-with", .main = becomeWith, .on_runtime = true },
} else [_]conformance.Program{};

fn fromDir(comptime what: []const u8, body: anytype) Case {
    return contract("spawn/from-a-dir-takes-the-" ++ what, "process.spawnPath", body).whereDeclared();
}

const Way = enum { usual, from_dir };

/// Starts the runner through /proc/self, which any user can reach.
fn start(t: *Context, way: Way, options: process.SpawnOptions) !process.Child {
    if (way == .usual) return process.spawn(t.io, options);
    const dir = try Io.Dir.openDirAbsolute(t.plain, "/proc/self", .{});
    defer dir.close(t.plain);
    var renamed = options;
    renamed.argv = children.renamed(t, "exe", options.argv);
    return zig_version.spawnFrom(t.io, dir, renamed);
}

/// Returns once the child runs its program, which waits for input.
fn startWaiting(t: *Context, way: Way, options: process.SpawnOptions) !process.Child {
    var piped = options;
    piped.argv = t.command("relay", options.argv);
    piped.stdin = .pipe;
    piped.stdout = .pipe;
    const child = try start(t, way, piped);
    const input, const output = .{ child.stdin orelse missing(t, "stdin"), child.stdout orelse missing(t, "stdout") };
    try input.writeStreamingAll(t.io, "x");
    try Channel.End.expectNext(.{ .file = output }, t, "x");
    return child;
}

fn missing(t: *Context, stream: []const u8) noreturn {
    t.fail("the child has no pipe for {s}", .{stream});
}

fn about(t: *Context, child: process.Child, name: []const u8) []const u8 {
    return scene.print(t, "/proc/{d}/{s}", .{ child.id.?, name });
}

fn linkOf(t: *Context, child: process.Child, name: []const u8) []const u8 {
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    return scene.print(t, "{s}", .{buffer[0 .. t.dir.readLink(t.plain, about(t, child, name), &buffer) catch 0]});
}

fn arguments(t: *Context) !void {
    var child = try start(t, .from_dir, .{ .argv = t.command("exit", &.{"7"}) });
    try children.expectTerm(t, .{ .exited = 7 }, &child);
}

fn newEnvironment(t: *Context) !process.Environ.Map {
    var map: process.Environ.Map = .init(t.arena);
    try map.put("NEW", "yes");
    return map;
}

fn environment(t: *Context) !void {
    var child = try startWaiting(t, .from_dir, .{ .argv = &.{}, .environ_map = &try newEnvironment(t) });
    defer child.kill(t.io);
    t.expectBytes("the child's environment", "NEW=yes\x00", scene.contents(t, about(t, child, "environ")));
}

fn workingDir(t: *Context) !void {
    var child = try startWaiting(t, .from_dir, .{ .argv = &.{}, .cwd = .{ .dir = t.dir } });
    defer child.kill(t.io);
    t.expectBytes("the child's directory", t.path, linkOf(t, child, "cwd"));
}

fn streams(t: *Context) !void {
    var child = try startWaiting(t, .from_dir, .{ .argv = &.{}, .stderr = .ignore });
    defer child.kill(t.io);
    t.expectBytes("the child's stderr", "/dev/null", linkOf(t, child, "fd/2"));
}

fn processGroup(t: *Context) !void {
    var child = try startWaiting(t, .from_dir, .{ .argv = &.{}, .pgid = 0 });
    defer child.kill(t.io);
    t.expectEqual("the child's group", child.id.?, @as(posix.Pid, @intCast(posix.getpgid(child.id.?))));
}

/// The new user may not follow this process's links in /proc, so this starts from the runner's folder.
fn userAndGroup(t: *Context) !void {
    const opened = try Io.Dir.openDirAbsolute(t.plain, Io.Dir.path.dirname(t.executable).?, .{});
    defer opened.close(t.plain);
    for ([_]Io.File.Stat{ try opened.stat(t.plain), scene.stat(t, t.executable) }) |found|
        if (found.permissions.toMode() & 0o001 == 0) t.skip("other users may not execute the runner", .{});
    const argv = children.renamed(t, Io.Dir.path.basename(t.executable), t.command("show", &.{"/proc/self/status"}));
    const options: process.SpawnOptions =
        .{ .argv = argv, .uid = 1001, .gid = 1002, .cwd = .{ .path = "/" }, .stdout = .pipe };
    var child = try zig_version.spawnFrom(t.io, opened, options);
    const text = try Channel.End.readToEnd(.{ .file = child.stdout orelse missing(t, "stdout") }, t);
    try children.expectTerm(t, .{ .exited = 0 }, &child);
    t.expectBytes("the user ids", "1001\t1001\t1001\t1001", status.line(t, text, "Uid"));
    t.expectBytes("the group ids", "1002\t1002\t1002\t1002", status.line(t, text, "Gid"));
}

fn resourceUsage(t: *Context) !void {
    const argv = t.command("exit", &.{"0"});
    var child = try start(t, .from_dir, .{ .argv = argv, .request_resource_usage_statistics = true });
    _ = try child.wait(t.io);
    t.expect(child.resource_usage_statistics.getMaxRss() != null, "the child's resource usage is missing", .{});
}

/// Waits until a child has stopped, and resumes it.
fn resumeStopped(t: *Context) void {
    var stopped: posix.Pid = 0;
    t.eventually("the new program was stopped", kernel.findStoppedChild, .{&stopped});
    _ = system.kill(stopped, .CONT);
}

/// In a task and in a group of its own, for the reasons that `spawn/starts-suspended` shows.
fn suspended(t: *Context) !void {
    const options: process.SpawnOptions = .{ .argv = t.command("exit", &.{"7"}), .start_suspended = true, .pgid = 0 };
    var starting = try t.io.concurrent(start, .{ t, .from_dir, options });
    resumeStopped(t);
    var child = try starting.await(t.io);
    try children.expectTerm(t, .{ .exited = 7 }, &child);
}

/// `std.Progress` makes nodes only if it has somewhere to report to.
fn withProgressParent(t: *Context) !void {
    const sink = kernel.open(t, "/dev/null", .{ .ACCMODE = .WRONLY, .NONBLOCK = true });
    try t.setEnv("ZIG_PROGRESS", scene.print(t, "{d}", .{sink.handle}));
}

fn progress(t: *Context, way: Way) !void {
    const root = std.Progress.start(t.io, .{});
    defer root.end();
    if (root.index == .none) t.unsupported("std.Progress does not start on this runtime", .{});
    const node = root.start("child", 0);
    defer node.end();
    var child = try startWaiting(t, way, .{ .argv = &.{}, .progress_node = node });
    defer child.kill(t.io);
    _, const rest = std.mem.cut(u8, scene.contents(t, about(t, child, "environ")), "ZIG_PROGRESS=") orelse
        t.fail("the child's environment lacks ZIG_PROGRESS", .{});
    const target = linkOf(t, child, scene.print(t, "fd/{s}", .{std.mem.sliceTo(rest, 0)}));
    t.expect(std.mem.startsWith(u8, target, "pipe:"), "the child's ZIG_PROGRESS names \"{s}\", not a pipe", .{target});
}

/// `become-with OPTION` replaces itself with a program that shows the option's effect. It runs in the scene.
fn becomeWith(t: *Context, args: []const [:0]const u8) !u8 {
    var options: process.ReplaceOptions = .{ .argv = t.command("exit", &.{"7"}) };
    const Option = enum { environment, file, full, suspended };
    switch (std.meta.stringToEnum(Option, args[0]).?) {
        .environment => {
            const map = try newEnvironment(t);
            options.argv = children.renamed(t, "tool", t.command("show", &.{"/proc/self/environ"}));
            options.environ_map = &map;
            return zig_version.replaceFromWith(t.io, t.dir, options);
        },
        .file, .full => |kind| if (@hasField(process.ReplaceOptions, "inherit_files")) {
            const file = try t.dir.openFile(t.io, args[0], .{});
            options.argv = t.command("show-link", &.{scene.print(t, "/proc/self/fd/{d}", .{file.handle})});
            const files, const dirs = .{ [_]Io.File{file}, [_]Io.Dir{.{ .handle = file.handle }} };
            if (kind == .file) options.inherit_files = &files else options.inherit_dirs = &dirs;
            return process.replace(t.io, options);
        },
        .suspended => if (@hasField(process.ReplaceOptions, "start_suspended")) {
            options.start_suspended = true;
        },
    }
    return process.replace(t.io, options);
}

fn becoming(t: *Context, option: []const u8) process.SpawnOptions {
    return .{ .argv = t.command("become-with", &.{option}), .cwd = .{ .dir = t.dir }, .pgid = 0 };
}

fn replaceEnvironment(t: *Context) !void {
    children.requireDirectStart(t);
    try t.dir.symLink(t.plain, t.executable, "tool", .{});
    t.expectBytes("the environment", "NEW=yes\x00", try children.output(t, becoming(t, "environment")));
}

fn replaceKeeps(t: *Context, name: []const u8) !void {
    t.expectBytes("what the descriptor leads to", scene.absolute(t, name), try children.output(t, becoming(t, name)));
}

fn replaceSuspended(t: *Context) !void {
    var child = try process.spawn(t.io, becoming(t, "suspended"));
    resumeStopped(t);
    try children.expectTerm(t, .{ .exited = 7 }, &child);
}
