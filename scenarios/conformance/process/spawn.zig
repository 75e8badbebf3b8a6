//! Starting a child: finding the program, and what it is given.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const posix = conformance.posix;
const system = posix.system;
const contract = conformance.contract;
const customary = conformance.customary;
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const status = @import("../fixtures/status.zig");
const zig_version = @import("../fixtures/zig_version.zig");

const spawn = "process.spawn";
const option = "process.SpawnOptions.";

pub const cases = scene.around(&.{
    contract("spawn/passes-arguments-as-given", option ++ "argv", arguments).onlyOnLinux(),
    contract("spawn/inherits-the-environment", option ++ "environ_map", inheritsEnvironment).prepared(withSearchPath).onlyOnLinux(),
    contract("spawn/replaces-the-environment", option ++ "environ_map", replacesEnvironment).prepared(withSearchPath).onlyOnLinux(),
    contract("spawn/searches-the-parents-path", spawn, searchesPath).prepared(withSearchPath).onlyOnPosix(),
    contract("spawn/does-not-search-for-a-path", spawn, doesNotSearch).prepared(withSearchPath).onlyOnPosix(),
    contract("spawn/expands-the-name-if-told", option ++ "expand_arg0", expandsName).prepared(withSearchPath).onlyOnLinux(),
    contract("spawn/finds-the-program-in-a-dir", spawn, fromDir).onlyOnPosix(),
    contract("spawn/runs-an-open-file", option ++ "exe", otherWaysToName).whereDeclared().onlyOnLinux(),
    contract("spawn/sets-the-working-dir", option ++ "cwd", workingDir).onlyOnLinux(),
    customary("spawn/names-what-is-wrong", "process.SpawnError", namesFault).onlyOnPosix(),
    customary("spawn/without-descriptors", "process.SpawnError", withoutDescriptors).onlyOnPosix(),
    customary("spawn/failure-leaves-no-zombie", spawn, failureLeavesNoZombie),
    customary("spawn/failure-leaves-no-pipes", spawn, failureLeavesNoPipes),
    contract("spawn/heeds-pending-cancel", spawn, heedsCancel),
    contract("spawn/works-under-protection", spawn, underProtection),
    contract("spawn/sets-the-process-group", option ++ "pgid", processGroup).onlyOnPosix(),
    contract("spawn/sets-user-and-group", option ++ "uid", userAndGroup).prepared(sandbox.privileged).onlyOnLinux(),
    contract("spawn/cannot-become-another-user", option ++ "uid", cannotBecome).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    contract("spawn/starts-suspended", option ++ "start_suspended", suspended).onlyOnLinux(),
    customary("spawn/child-has-default-signals", spawn, defaultSignals).prepared(noteSignals).onlyOnLinux(),
    contract("spawn/passes-variables-as-given", "process.SpawnOptions.environ_map", passesVariables).onlyOnLinux(),
});

fn shown(t: *Context, program: []const u8, path: []const u8, options: process.SpawnOptions) ![]u8 {
    var with_argv = options;
    with_argv.argv = t.command(program, &.{path});
    return children.output(t, with_argv);
}

fn arguments(t: *Context) !void {
    const many = try t.arena.alloc([]const u8, 1500);
    @memset(many, "m");
    const odd = [_][]const u8{ "/proc/self/cmdline", "", "two words", "$HOME *;'\"\\", "\xff\n", "cut off"[0..3], scene.repeat(t, "long", 20_000) };
    const argv = t.command("show", try std.mem.concat(t.arena, []const u8, &.{ &odd, many }));
    const expected = scene.print(t, "{s}\x00", .{try std.mem.join(t.arena, "\x00", argv[@intFromBool(t.emulator != null)..])});
    t.expectBytes("the child's arguments", expected, try children.output(t, .{ .argv = argv }));
}

/// The program is in the last directory of PATH, behind three that must be passed over.
fn withSearchPath(t: *Context) !void {
    for ([_][]const u8{ "blocked", "bin" }) |name| try t.dir.createDir(t.plain, name, .default_dir);
    try scene.put(t, "blocked/tool", "not executable");
    try t.dir.symLink(t.plain, t.executable, "bin/tool", .{});
    try sandbox.setEnvironment(t, &.{ "MARK=a=b", search_path });
}

const search_path = "PATH=missing:blocked/tool:blocked:bin";

fn inheritsEnvironment(t: *Context) !void {
    t.expectBytes("the child's environment", "MARK=a=b\x00" ++ search_path ++ "\x00", try shown(t, "show", "/proc/self/environ", .{ .argv = &.{} }));
}

fn replacesEnvironment(t: *Context) !void {
    var map: process.Environ.Map = .init(t.arena);
    t.expectBytes("an empty environment", "", try shown(t, "show", "/proc/self/environ", .{ .argv = &.{}, .environ_map = &map }));
    try map.put("ONLY", "this one");
    t.expectBytes("the child's environment", "ONLY=this one\x00", try shown(t, "show", "/proc/self/environ", .{ .argv = &.{}, .environ_map = &map }));
}

fn searchesPath(t: *Context) !void {
    var map: process.Environ.Map = .init(t.arena);
    try map.put("PATH", "elsewhere");
    const argv = children.renamed(t, "tool", t.command("exit", &.{"7"}));
    try children.expectExit(t, 7, .{ .argv = argv });
    try children.expectExit(t, 7, .{ .argv = argv, .environ_map = &map });
}

fn doesNotSearch(t: *Context) !void {
    const argv = t.command("exit", &.{"7"});
    try children.expectExit(t, 7, .{ .argv = children.renamed(t, "bin/tool", argv) });
    t.expectError(error.FileNotFound, process.spawn(t.io, .{ .argv = children.renamed(t, "./tool", argv) }));
    // Nor is the working directory searched.
    try Io.Dir.cwd().symLink(t.plain, t.executable, "local", .{});
    t.expectAnyError(&.{ error.FileNotFound, error.NotDir }, process.spawn(t.io, .{ .argv = children.renamed(t, "local", argv) }));
}

fn expandsName(t: *Context) !void {
    const argv = children.renamed(t, "tool", t.command("show", &.{"/proc/self/cmdline"}));
    t.expectBytes("argv[0]", "tool", std.mem.sliceTo(try children.output(t, .{ .argv = argv }), 0));
    t.expectBytes("argv[0], expanded", "bin/tool", std.mem.sliceTo(try children.output(t, .{ .argv = argv, .expand_arg0 = .expand }), 0));
}

fn fromDir(t: *Context) !void {
    try t.dir.symLink(t.plain, t.executable, "tool", .{});
    var child = try zig_version.spawnFrom(t.io, t.dir, .{ .argv = children.renamed(t, "tool", t.command("exit", &.{"7"})), .cwd = .{ .path = "scene/empty" } });
    try children.expectTerm(t, .{ .exited = 7 }, &child);
    t.expectError(error.FileNotFound, zig_version.spawnFrom(t.io, t.dir, .{ .argv = &.{"true"} }));
}

fn otherWaysToName(t: *Context) !void {
    try t.dir.symLink(t.plain, t.executable, "tool", .{});
    const file = try t.dir.openFile(t.io, "tool", .{});
    defer file.close(t.io);
    const argv = children.renamed(t, "any name", t.command("show", &.{"/proc/self/cmdline"}));
    for ([_]process.ReplaceOptions.Exe{ .{ .file = file }, .{ .explicit = .{ .dir = t.dir, .path = "tool" } } }) |exe| {
        t.expectBytes("argv[0]", "any name", std.mem.sliceTo(try children.output(t, .{ .exe = exe, .argv = argv }), 0));
    }
}

fn workingDir(t: *Context) !void {
    const own = Io.Dir.path.dirname(t.path).?;
    const rows = [_]struct { process.Child.Cwd, []const u8 }{
        .{ .{ .dir = t.dir }, t.path },
        .{ .{ .path = "scene/full and more"[0..10] }, scene.absolute(t, "full") },
        .{ .inherit, own },
    };
    for (rows) |row| t.expectBytes("the child's directory", row[1], try shown(t, "show-link", "/proc/self/cwd", .{ .argv = &.{}, .cwd = row[0] }));
}

fn namesFault(t: *Context) !void {
    try t.dir.writeFile(t.plain, .{ .sub_path = "garbage", .data = "\x00not a program", .flags = .{ .permissions = .executable_file } });
    t.dir.access(t.plain, "garbage", .{ .execute = true }) catch t.skip("TMPDIR is mounted with noexec", .{});
    const paths = [_][]const u8{ "scene/missing", "scene/file", "scene/file/x", "scene/garbage" };
    for (paths, [_]anyerror{ error.FileNotFound, error.AccessDenied, error.NotDir, error.InvalidExe }) |path, expected| {
        t.expectError(expected, process.spawn(t.io, .{ .argv = &.{path} }));
    }
    t.expectError(error.FileNotFound, process.spawn(t.io, .{ .argv = t.command("exit", &.{"0"}), .cwd = .{ .path = "missing" } }));
    t.expectError(error.SystemResources, process.spawn(t.io, .{ .argv = t.command("exit", &.{ "0", scene.repeat(t, "too long", 300_000) }) }));
}

fn withoutDescriptors(t: *Context) !void {
    try kernel.expectDescriptorQuota(t, children.expectExit, .{ t, 0, .{ .argv = t.command("exit", &.{"0"}), .stdout = .pipe } });
}

fn failureLeavesNoZombie(t: *Context) !void {
    t.expectError(error.FileNotFound, process.spawn(t.io, .{ .argv = &.{"./missing"} }));
    t.expect(!kernel.hasChildren(), "the failed spawn left a child that nobody can wait for", .{});
}

/// The runner counts the descriptors when the runtime has ended.
fn failureLeavesNoPipes(t: *Context) !void {
    t.expectError(error.FileNotFound, process.spawn(t.io, .{ .argv = &.{"./missing"}, .stdin = .pipe, .stdout = .pipe, .stderr = .pipe }));
}

fn heedsCancel(t: *Context) !void {
    try t.expectCanceledBefore(process.spawn, .{ t.io, .{ .argv = t.command("exit", &.{"0"}) } });
    t.expect(!kernel.hasChildren(), "the canceled spawn started a child", .{});
}

fn underProtection(t: *Context) !void {
    try try t.whileProtected(children.expectExit, .{ t, 7, .{ .argv = t.command("exit", &.{"7"}) } });
}

fn processGroup(t: *Context) !void {
    const argv = t.command("relay", &.{});
    var plain = try process.spawn(t.io, .{ .argv = argv, .stdin = .pipe });
    defer plain.kill(t.io);
    var leader = try process.spawn(t.io, .{ .argv = argv, .stdin = .pipe, .pgid = 0 });
    defer leader.kill(t.io);
    var member = try process.spawn(t.io, .{ .argv = argv, .stdin = .pipe, .pgid = leader.id });
    defer member.kill(t.io);
    t.expectEqual("the group by default", posix.getpgid(0), posix.getpgid(plain.id.?));
    for ([_]process.Child{ leader, member }) |child| t.expectEqual("the group", leader.id.?, @as(posix.Pid, @intCast(posix.getpgid(child.id.?))));
}

fn userAndGroup(t: *Context) !void {
    if (scene.stat(t, t.executable).permissions.toMode() & 0o001 == 0) t.skip("other users may not execute the runner", .{});
    const argv = status.showing(t, "/proc/self/status");
    const text = try children.output(t, .{ .argv = argv, .uid = 1001, .gid = 1002, .cwd = .{ .path = "/" } });
    t.expectBytes("the user ids", "1001\t1001\t1001\t1001", status.line(t, text, "Uid"));
    t.expectBytes("the group ids", "1002\t1002\t1002\t1002", status.line(t, text, "Gid"));
}

fn cannotBecome(t: *Context) !void {
    const refusals = [_]anyerror{ error.PermissionDenied, error.InvalidUserId };
    t.expectAnyError(&refusals, process.spawn(t.io, .{ .argv = t.command("exit", &.{"0"}), .uid = system.geteuid() + 1 }));
    t.expectAnyError(&refusals, process.spawn(t.io, .{ .argv = t.command("exit", &.{"0"}), .gid = system.getegid() + 1 }));
}

/// The child gets a group of its own, because Zig 0.16 stops the child's whole group.
fn suspended(t: *Context) !void {
    var returned: std.atomic.Value(bool) = .init(false);
    var spawning = try t.io.concurrent(spawnSuspended, .{ t, &returned });
    var stopped: std.posix.pid_t = 0;
    t.eventually("the child stopped", kernel.findStoppedChild, .{&stopped});
    const watch = t.stopwatch();
    while (!returned.load(.acquire) and watch.elapsed().toMilliseconds() < 2000) t.settle();
    const returned_while_stopped = returned.load(.acquire);
    _ = system.kill(stopped, .CONT);
    var child = try spawning.await(t.io);
    try children.expectTerm(t, .{ .exited = 7 }, &child);
    t.expect(returned_while_stopped, "spawn waited for the suspended child, whose id the caller needs to resume it", .{});
}

fn spawnSuspended(t: *Context, returned: *std.atomic.Value(bool)) !process.Child {
    defer returned.store(true, .release);
    return process.spawn(t.io, .{ .argv = t.command("exit", &.{"7"}), .start_suspended = true, .pgid = 0 });
}

var status_before_runtime: []const u8 = "";

fn noteSignals(t: *Context) !void {
    status_before_runtime = scene.contents(t, "/proc/self/status");
}

/// Signals that the runtime blocks or ignores for its own sake stay so across exec, unless reset.
fn defaultSignals(t: *Context) !void {
    var showing = try t.io.concurrent(shown, .{ t, "show", "/proc/self/status", process.SpawnOptions{ .argv = &.{} } });
    const text = try showing.await(t.io);
    inline for (.{ "SigBlk", "SigIgn" }) |key|
        t.expectBytes(key, status.line(t, status_before_runtime, key), status.line(t, text, key));
}

/// In any order.
fn passesVariables(t: *Context) !void {
    var map: process.Environ.Map = .init(t.arena);
    try map.put("EMPTY", "");
    try map.put("EQUALS", "=a=b");
    try map.put("odd name\xff", " \n\"$HOME\"\xff");
    try map.put("LONG", scene.repeat(t, "long", 20_000));
    for (0..300) |i| try map.put(scene.print(t, "V{d}", .{i}), "v");
    const output = try children.output(t, .{ .argv = t.command("show", &.{"/proc/self/environ"}), .environ_map = &map });
    var found = std.mem.tokenizeScalar(u8, output, 0);
    while (found.next()) |variable| {
        const name, const value = std.mem.cutScalar(u8, variable, '=') orelse
            t.fail("a variable has no value: {s}", .{variable});
        t.expectBytes(name, map.get(name) orelse t.fail("the child has {s} twice, or unasked", .{name}), value);
        _ = map.swapRemove(name);
    }
    if (map.count() > 0) t.fail("the child lacks the variable {s}", .{map.keys()[0]});
}
