//! What a process asks about itself or does to itself.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const system = conformance.posix.system;
const customary = conformance.customary;
const contract = conformance.contract;
const Channel = @import("../fixtures/Channel.zig");
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const zig_version = @import("../fixtures/zig_version.zig");
const Case = conformance.Case;

pub const cases = scene.around(&.{
    contract("process/current-path", "process.currentPath", currentPath),
    contract("process/current-path-does-not-fit", "process.CurrentPathError", currentPathDoesNotFit),
    contract("process/current-path-was-deleted", "process.CurrentPathError", currentPathDeleted).onlyOnPosix(),
    contract("process/current-path-heeds-pending-cancel", "process.currentPath", currentPathHeedsCancel),
    contract("process/set-current-dir", "process.setCurrentDir", moves).with(.{.dir}),
    contract("process/set-current-path", "process.setCurrentPath", moves).with(.{.path}),
    contract("process/set-current-dir-heeds-pending-cancel", "process.setCurrentDir", moveHeedsCancel).with(.{.dir}),
    contract("process/set-current-path-heeds-pending-cancel", "process.setCurrentPath", moveHeedsCancel).with(.{.path}),
    customary("process/set-current-path-names-the-fault", "process.SetCurrentPathError", moveNamesFault).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    contract("process/executable-path", "process.executablePath", executablePath),
    contract("process/executable-path-does-not-fit", "process.ExecutablePathError", executablePathDoesNotFit),
    contract("process/executable-opens", "process.openExecutable", executableOpens).onlyOnLinux(),
    contract("process/executable-calls-heed-pending-cancel", "process.openExecutable", executableHeedsCancel),
    contract("process/replace-becomes-the-program", "process.replace", replaces).with(.{"path"}).onlyOnLinux(),
    contract("process/replace-searches-the-path", "process.replace", replaces).with(.{"search"}).onlyOnLinux(),
    contract("process/replace-from-a-task", "process.replace", replacesFromTask).onlyOnLinux(),
    contract("process/replace-from-a-dir", "process.replace", replaces).with(.{"dir"}).onlyOnLinux(),
    contract("process/replace-sets-the-environment", "process.ReplaceOptions.environ_map", replaceSetsEnvironment).onlyOnLinux(),
    contract("process/replace-sets-the-working-dir", "process.ReplaceOptions.cwd", replaceSetsWorkingDir).whereDeclared().onlyOnLinux(),
    contract("process/failed-replace-returns", "process.ReplaceError", failedReplace).onlyOnPosix(),
    contract("process/failed-replace-from-a-dir-returns", "process.ReplaceError", failedReplaceFromDir).onlyOnPosix(),
    contract("process/replace-heeds-pending-cancel", "process.replace", replaceHeedsCancel).onlyOnPosix(),
    customary("process/progress-file-is-named-by-the-parent", "Io.VTable.progressParentFile", progressFile).prepared(withEnvironment("ZIG_PROGRESS=42"))
        .onlyOnPosix(),
    customary("process/progress-file-is-missing", "Progress.ParentFileError", noProgressFile).with(.{error.EnvironmentVariableMissing}).prepared(withEnvironment("OTHER=1"))
        .onlyOnPosix(),
    customary("process/progress-file-is-garbled", "Progress.ParentFileError", noProgressFile).with(.{error.UnrecognizedFormat}).prepared(withEnvironment("ZIG_PROGRESS=-x"))
        .onlyOnPosix(),
    contract("process/inherited-file-is-adopted", "Io.VTable.inheritParentFile", adoptsFile).whereDeclared()
        .onlyOnPosix(),
    contract("process/inherited-dir-is-adopted", "Io.VTable.inheritParentDir", adoptsDir).whereDeclared().onlyOnPosix(),
}) ++
    [_]Case{
        contract("process/replace-expands-the-name-if-told", "process.ReplaceOptions.expand_arg0", replaceExpandsName).onlyOnLinux(),
        contract("process/replace-passes-arguments-as-given", "process.ReplaceOptions.argv", replaceArguments).onlyOnLinux(),
    };

pub const programs = [_]conformance.Program{
    .{ .name = "become", .main = become, .on_runtime = true },
    .{ .name = "become-tool", .main = becomeTool, .on_runtime = true },
};

fn expectCurrent(t: *Context, expected: []const u8) !void {
    var buffer: [Io.Dir.max_path_bytes]u8 = @splat('?');
    t.expectBytes("the working directory", expected, buffer[0..try process.currentPath(t.io, &buffer)]);
}

fn currentPath(t: *Context) !void {
    try expectCurrent(t, Io.Dir.path.dirname(t.path).?);
    try process.setCurrentPath(t.plain, if (scene.has_links) "scene/dirlink" else "scene/full");
    try expectCurrent(t, scene.absolute(t, "full"));
}

fn currentPathDoesNotFit(t: *Context) !void {
    var buffer: [2]u8 = undefined;
    t.expectError(error.NameTooLong, process.currentPath(t.io, &buffer));
}

fn currentPathDeleted(t: *Context) !void {
    try process.setCurrentPath(t.plain, "scene/empty");
    try t.dir.deleteDir(t.plain, "empty");
    t.expectError(error.CurrentDirUnlinked, expectCurrent(t, ""));
}

fn currentPathHeedsCancel(t: *Context) !void {
    try t.expectCanceledBefore(expectCurrent, .{ t, Io.Dir.path.dirname(t.path).? });
}

const By = enum { dir, path };

fn enterScene(t: *Context, by: By) anyerror!void {
    return if (by == .dir) process.setCurrentDir(t.io, t.dir) else process.setCurrentPath(t.io, "scene and more"[0..5]);
}

/// For the whole process, whichever thread made the call.
fn moves(t: *Context, by: By) !void {
    var moving = try t.io.concurrent(enterScene, .{ t, by });
    try moving.await(t.io);
    try expectCurrent(t, t.path);
    for ([_]Io{ t.io, t.plain }) |io| try Io.Dir.cwd().access(io, "full/inner", .{});
}

fn moveHeedsCancel(t: *Context, by: By) !void {
    try t.expectCanceledBefore(enterScene, .{ t, by });
    try expectCurrent(t, Io.Dir.path.dirname(t.path).?);
    try try t.whileProtected(enterScene, .{ t, by });
}

fn moveNamesFault(t: *Context) !void {
    try scene.setMode(t, "empty", 0o600);
    const paths = [_][]const u8{ "scene/missing", "scene/file", "scene/loop", "scene/empty", "scene\x00x", scene.repeat(t, "n", 5000) };
    for (paths, [_]anyerror{ error.FileNotFound, error.NotDir, error.SymLinkLoop, error.AccessDenied, error.BadPathName, error.NameTooLong }) |path, expected| {
        t.expectError(expected, process.setCurrentPath(t.io, path));
    }
}

fn executablePath(t: *Context) !void {
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    t.expectBytes("the path", t.executable, buffer[0..try process.executablePath(t.io, &buffer)]);
}

fn executablePathDoesNotFit(t: *Context) !void {
    var buffer: [2]u8 = undefined;
    t.expectError(error.NameTooLong, process.executablePath(t.io, &buffer));
}

fn executableOpens(t: *Context) !void {
    const end: Channel.End = .{ .file = try process.openExecutable(t.io, .{}) };
    defer end.close(t);
    t.expectEqual("the inode", scene.stat(t, t.executable).inode, (try end.file.stat(t.plain)).inode);
    try end.expectNext(t, "\x7fELF");
    kernel.expectCloseOnExec(t, "the executable", end.handle());
    const path_only = try process.openExecutable(t.io, .{ .path_only = true });
    defer path_only.close(t.io);
    t.expect(kernel.statusFlags(t, path_only.handle).PATH, "the options were not heeded", .{});
}

fn executableHeedsCancel(t: *Context) !void {
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    try t.expectCanceledBefore(process.executablePath, .{ t.io, &buffer });
    try t.expectCanceledBefore(process.openExecutable, .{ t.io, .{} });
}

/// `become HOW PROGRAM ARGUMENT` replaces itself with that program. It finds "tool" in "bin".
fn become(t: *Context, args: []const [:0]const u8) !u8 {
    const How = enum { path, search, task, dir, environment, cwd };
    const argv = t.command(args[1], &.{args[2]});
    var map: process.Environ.Map = .init(t.arena);
    try map.put("NEW", "yes");
    switch (std.meta.stringToEnum(How, args[0]).?) {
        .path => return process.replace(t.io, .{ .argv = argv }),
        .search => return process.replace(t.io, .{ .argv = children.renamed(t, "tool", argv), .environ_map = &map }),
        .environment => return process.replace(t.io, .{ .argv = argv, .environ_map = &map }),
        .dir => return zig_version.replaceFrom(t.io, try t.dir.openDir(t.io, "bin", .{}), children.renamed(t, "tool", argv)),
        .cwd => return zig_version.replaceIn(t.io, "bin", argv),
        .task => {
            var replacing = try t.io.concurrent(process.replace, .{ t.io, process.ReplaceOptions{ .argv = argv } });
            return replacing.await(t.io);
        },
    }
}

/// Runs `become` with PATH as its whole environment, and returns its id and what it printed.
fn outputOfReplaced(t: *Context, args: []const []const u8) !struct { std.posix.pid_t, []const u8 } {
    if (std.mem.eql(u8, args[0], "search") or std.mem.eql(u8, args[0], "dir")) children.requireDirectStart(t);
    try t.dir.createDirPath(t.plain, "bin");
    t.dir.symLink(t.plain, t.executable, "bin/tool", .{}) catch |err| if (err != error.PathAlreadyExists) return err;
    var map: process.Environ.Map = .init(t.arena);
    try map.put("PATH", "bin");
    var child = try process.spawn(t.io, .{ .argv = t.command("become", args), .cwd = .{ .dir = t.dir }, .environ_map = &map, .stdout = .pipe });
    const id = child.id.?;
    const output = try Channel.End.readToEnd(.{ .file = child.stdout.? }, t);
    try children.expectTerm(t, .{ .exited = 0 }, &child);
    return .{ id, output };
}

fn replacesFromTask(t: *Context) !void {
    // From a task here too, so that a runtime without concurrency counts as unsupported.
    var task = try t.io.concurrent(replaces, .{ t, "task" });
    try task.await(t.io);
}

/// The program runs in the same process, and not in a child of it.
fn replaces(t: *Context, how: []const u8) !void {
    const id, const output = try outputOfReplaced(t, &.{ how, "show-link", "/proc/self" });
    t.expectBytes("the id of the new program's process", scene.print(t, "{d}", .{id}), output);
}

fn replaceSetsEnvironment(t: *Context) !void {
    t.expectBytes("the environment, kept", "PATH=bin\x00", (try outputOfReplaced(t, &.{ "path", "show", "/proc/self/environ" }))[1]);
    t.expectBytes("the environment, replaced", "NEW=yes\x00", (try outputOfReplaced(t, &.{ "environment", "show", "/proc/self/environ" }))[1]);
}

fn replaceSetsWorkingDir(t: *Context) !void {
    t.expectBytes("the working directory", scene.absolute(t, "bin"), (try outputOfReplaced(t, &.{ "cwd", "show-link", "/proc/self/cwd" }))[1]);
}

fn failedReplace(t: *Context) !void {
    t.expectError(error.FileNotFound, process.replace(t.io, .{ .argv = &.{"scene/missing"} }));
    t.expectError(error.AccessDenied, process.replace(t.io, .{ .argv = &.{"scene/file"} }));
    try children.expectExit(t, 7, .{ .argv = t.command("exit", &.{"7"}) });
}

fn failedReplaceFromDir(t: *Context) !void {
    t.expectError(error.FileNotFound, zig_version.replaceFrom(t.io, t.dir, &.{"missing"}));
    t.expectError(error.AccessDenied, zig_version.replaceFrom(t.io, t.dir, &.{"file"}));
}

fn replaceHeedsCancel(t: *Context) !void {
    try t.expectCanceledBefore(process.replace, .{ t.io, .{ .argv = t.command("exit", &.{"1"}) } });
}

fn withEnvironment(comptime variable: []const u8) fn (*Context) anyerror!void {
    return struct {
        fn prepare(t: *Context) anyerror!void {
            try sandbox.setEnvironment(t, &.{variable});
        }
    }.prepare;
}

fn progressFile(t: *Context) !void {
    t.expectEqual("the file", Io.File{ .handle = 42, .flags = .{ .nonblocking = true } }, try t.io.vtable.progressParentFile(t.io.userdata));
}

fn noProgressFile(t: *Context, expected: anyerror) !void {
    t.expectError(expected, t.io.vtable.progressParentFile(t.io.userdata));
}

/// A copy of a descriptor is not close-on-exec, just as one that came from a parent.
fn asIfInherited(t: *Context, handle: std.posix.fd_t) std.posix.fd_t {
    return @intCast(kernel.granted(t, "dup", system.dup(handle)));
}

fn adoptsFile(t: *Context) !void {
    for ([_]Io.File.Flags{ .{ .nonblocking = false }, .{ .nonblocking = true } }) |flags| {
        const ends = kernel.pipe(t, flags);
        defer Io.File.closeMany(t.plain, &ends);
        const adopted: Channel.End = .{ .file = try t.io.vtable.inheritParentFile(t.io.userdata, asIfInherited(t, ends[0].handle), flags) };
        defer adopted.close(t);
        kernel.expectCloseOnExec(t, "an adopted file", adopted.handle());
        kernel.expectTruthfulFlags(t, adopted.file);
        try ends[1].writeStreamingAll(t.plain, "x");
        try adopted.expectNext(t, "x");
    }
}

fn adoptsDir(t: *Context) !void {
    const dir = try t.io.vtable.inheritParentDir(t.io.userdata, asIfInherited(t, t.dir.handle));
    defer dir.close(t.io);
    kernel.expectCloseOnExec(t, "an adopted directory", dir.handle);
    try dir.access(t.io, "full/inner", .{});
}

fn commandLineOfTool(t: *Context, args: []const []const u8) ![]const u8 {
    children.requireDirectStart(t);
    try t.dir.createDirPath(t.plain, "bin");
    t.dir.symLink(t.plain, t.executable, "bin/tool", .{}) catch |err| if (err != error.PathAlreadyExists) return err;
    var map: process.Environ.Map = .init(t.arena);
    try map.put("PATH", "bin");
    return children.output(t, .{ .argv = t.command("become-tool", args), .environ_map = &map });
}

fn replaceExpandsName(t: *Context) !void {
    t.expectBytes("argv[0]", "tool", std.mem.sliceTo(try commandLineOfTool(t, &.{"no_expand"}), 0));
    t.expectBytes("argv[0], expanded", "bin/tool", std.mem.sliceTo(try commandLineOfTool(t, &.{"expand"}), 0));
}

fn replaceArguments(t: *Context) !void {
    const line = try commandLineOfTool(t, &.{ "no_expand", "", "two words", "$HOME *\xff\n", "" });
    _, const arguments = std.mem.cut(u8, line, "cmdline") orelse t.fail("the first argument is missing", .{});
    t.expectBytes("the arguments", "\x00\x00two words\x00$HOME *\xff\n\x00\x00", arguments);
}

/// `become-tool EXPANSION ARGUMENT...` becomes "tool", which shows its own command line.
fn becomeTool(t: *Context, args: []const [:0]const u8) !u8 {
    var shown: std.ArrayList([]const u8) = .empty;
    try shown.append(t.arena, "/proc/self/cmdline");
    for (args[1..]) |arg| try shown.append(t.arena, arg);
    return process.replace(t.io, .{
        .argv = children.renamed(t, "tool", t.command("show", shown.items)),
        .expand_arg0 = std.meta.stringToEnum(process.ArgExpansion, args[0]).?,
    });
}
