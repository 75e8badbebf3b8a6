//! What a program changes for its whole process while its runtime is at work. A runtime that keeps a copy
//! from its start, or has a helper with a state of its own, goes on with the old one.

const std = @import("std");
const Io = std.Io;
const SIG = std.posix.SIG;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const system = conformance.posix.system;
const children = @import("../../fixtures/children.zig");
const kernel = @import("../../fixtures/kernel.zig");
const sandbox = @import("../../fixtures/sandbox.zig");
const scene = @import("../../fixtures/scene.zig");
const status = @import("../../fixtures/status.zig");
const tasks = @import("../../concurrency/tasks.zig");
const chores = @import("chores.zig");
const signals = @import("signals.zig");

pub const cases = Case.allOnlyOnLinux([_]Case{
    customary("setting/working-dir-holds-for-file-calls", "Io.Dir.cwd", workingDir),
    customary("setting/working-dir-holds-for-children", "process.spawn", workingDirOfChildren),
    customary("setting/root-dir-holds-for-file-calls", "Io.Dir.openFileAbsolute", confined).with(.{readInNewRoot})
        .prepared(sandbox.ownMounts),
    customary("setting/root-dir-needs-no-proc-or-dev", "Io.File", confined).with(.{workInNewRoot})
        .prepared(sandbox.ownMounts),
    customary("setting/umask-holds-for-file-calls", "Io.Dir.createFile", umask),
    customary("setting/umask-holds-for-children", "process.spawn", umaskOfChildren),
    customary("setting/file-size-limit-holds-for-writes", "Io.File.writePositional", sizeLimit),
    customary("setting/raised-descriptor-limit-can-be-used", "Io.File.readStreaming", raisedLimit)
        .prepared(withFewDescriptors),
    customary("setting/limits-hold-for-children", "process.spawn", limitsOfChildren),
    customary("setting/limits-are-left-alone", "Io.concurrent", limitsLeftAlone).prepared(withFewDescriptors),
    customary("setting/redirected-output-holds-for-writes", "Io.File.stdout", redirectedOutput),
    customary("setting/redirected-output-holds-for-children", "process.spawn", redirectedOutputOfChildren),
});

/// Once before the first task and once after it, with a different `round` each time.
fn changeTwice(
    t: *Context,
    comptime change: fn (*Context, round: usize) anyerror!void,
    comptime check: fn (*Context, round: usize) anyerror!void,
    comptime where: enum { every_task, one_task },
) !void {
    offer.require(.real_handles);
    try chores.withoutTasks(t);
    for (0..2) |round| {
        try change(t, round);
        try check(t, round);
        try if (where == .every_task)
            chores.inEveryTask(t, check, .{ t, round })
        else
            tasks.together(t, 1, check, .{ t, round });
    }
}

const folders = [_][:0]const u8{ "first", "second" };

fn enterFolder(t: *Context, round: usize) anyerror!void {
    try t.dir.createDir(t.plain, folders[round], .default_dir);
    try process.setCurrentPath(t.plain, scene.absolute(t, folders[round]));
}

fn expectIn(t: *Context, round: usize, name: []const u8) void {
    t.dir.access(t.plain, scene.print(t, "{s}/{s}", .{ folders[round], name }), .{}) catch
        t.fail("a file was not made in the directory that the program had changed to", .{});
}

fn workingDir(t: *Context) !void {
    try changeTwice(t, enterFolder, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            const name = chores.freshName(context);
            (try Io.Dir.cwd().createFile(context.io, name, .{})).close(context.io);
            expectIn(context, round, name);
            _ = try Io.Dir.cwd().statFile(context.io, name, .{});
            const path = try process.currentPathAlloc(context.io, context.arena);
            context.expectBytes("the working directory", scene.absolute(context, folders[round]), path);
        }
    }.check, .every_task);
}

fn workingDirOfChildren(t: *Context) !void {
    try changeTwice(t, enterFolder, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            const path = try children.output(context, .{ .argv = context.command("show-link", &.{"/proc/self/cwd"}) });
            context.expectBytes("the child's working directory", scene.absolute(context, folders[round]), path);
        }
    }.check, .one_task);
}

/// The new root has no /proc and no /dev, as a daemon's has none.
fn confined(t: *Context, comptime work: fn (*Context) anyerror!void) !void {
    const root = try Io.Dir.openDirAbsolute(t.plain, "/", .{});
    defer root.close(t.plain);
    try t.dir.createDir(t.plain, folders[0], .default_dir);
    try chores.withoutTasks(t);
    _ = kernel.granted(t, "chroot", linux.chroot(folders[0]));
    try scene.put(t, folders[0] ++ "/inside-the-new-root", "inside");
    try work(t);
    // The runner needs /proc.
    try process.setCurrentDir(t.plain, root);
    _ = kernel.granted(t, "chroot", linux.chroot("."));
    try process.setCurrentDir(t.plain, t.dir);
}

fn readInNewRoot(t: *Context) anyerror!void {
    try chores.inEveryTask(t, struct {
        fn check(context: *Context) !void {
            var buffer: [16]u8 = undefined;
            const text = Io.Dir.cwd().readFile(context.io, "/inside-the-new-root", &buffer) catch |err|
                context.fail("after chroot, a file in the new root cannot be read: error.{t}", .{err});
            context.expectBytes("the file", "inside", text);
        }
    }.check, .{t});
}

/// Not a real path, nor a link to an open file: Threaded too needs /proc for those.
fn workInNewRoot(t: *Context) anyerror!void {
    const io = t.io;
    try chores.allButChildren(t);
    var bytes: [16]u8 = undefined;
    try io.randomSecure(&bytes);
    const dir = try Io.Dir.cwd().createDirPathOpen(io, "/made/here", .{ .open_options = .{ .iterate = true } });
    defer dir.close(io);
    var atomic = try dir.createFileAtomic(io, "file", .{ .replace = true });
    defer atomic.deinit(io);
    try atomic.replace(io);
    const file = try dir.openFile(io, "file", .{ .mode = .read_write, .lock = .exclusive });
    defer file.close(io);
    inline for (.{ file, dir }) |handle| {
        try handle.setPermissions(io, .fromMode(0o750));
        try handle.setOwner(io, system.geteuid(), system.getegid());
        t.expectEqual("the mode", 0o750, (try handle.stat(io)).permissions.toMode() & 0o777);
    }
    try file.setLength(io, 5);
    try file.setTimestampsNow(io);
    try file.downgradeLock(io);
    t.expectEqual("the length", 5, try file.length(io));
    var map = try file.createMemoryMap(io, .{ .len = 5 });
    map.destroy(io);
    try dir.setFilePermissions(io, "file", .fromMode(0o600), .{});
    try dir.access(io, "file", .{ .read = true });
    try dir.hardLink("file", dir, "twin", io, .{});
    try dir.symLink(io, "twin", "link", .{});
    t.expectBytes("the link's target", "twin", bytes[0..try dir.readLink(io, "link", &bytes)]);
    try dir.renamePreserve("twin", dir, "moved", io);
    try Io.Dir.cwd().deleteTree(io, "/made");
}

const masks = [_]u32{ 0o077, 0o002 };

fn setUmask(_: *Context, round: usize) anyerror!void {
    kernel.setUmask(masks[round]);
}

fn umask(t: *Context) !void {
    try changeTwice(t, setUmask, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            const file, const dir = .{ chores.freshName(context), chores.freshName(context) };
            (try context.dir.createFile(context.io, file, .{ .permissions = .fromMode(0o666) })).close(context.io);
            scene.expectMode(context, file, 0o666 & ~masks[round]);
            try context.dir.createDir(context.io, dir, .fromMode(0o777));
            const mode = scene.stat(context, dir).permissions.toMode() & 0o777;
            context.expectEqual("the mode of a new directory", 0o777 & ~masks[round], mode);
        }
    }.check, .every_task);
}

fn umaskOfChildren(t: *Context) !void {
    try changeTwice(t, setUmask, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            const expected = scene.print(context, "{o:0>4}", .{masks[round]});
            context.expectBytes("the child's umask", expected, try status.ofChild(context, "Umask"));
        }
    }.check, .one_task);
}

const size_limits = [_]u32{ 8192, 300 * 1024 };

fn limitSize(t: *Context, round: usize) anyerror!void {
    signals.install(.XFSZ, SIG.IGN);
    _ = kernel.setLimit(t, .FSIZE, size_limits[round]);
}

fn sizeLimit(t: *Context) !void {
    try changeTwice(t, limitSize, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            const file = try context.dir.createFile(context.io, chores.freshName(context), .{});
            defer file.close(context.io);
            context.expectError(error.FileTooBig, file.writePositionalAll(context.io, chores.long_text, 0));
            context.expectEqual("the file's length", size_limits[round], try file.length(context.plain));
        }
    }.check, .one_task);
}

const few_descriptors = 256;

fn withFewDescriptors(t: *Context) !void {
    _ = kernel.setLimit(t, .NOFILE, few_descriptors);
}

/// A runtime may have sized a table by the limit at its start.
fn raisedLimit(t: *Context) !void {
    const fillers = try kernel.fillLowDescriptors(t);
    defer Io.File.closeMany(t.plain, fillers);
    try chores.allButChildren(t);
}

fn lowerLimit(t: *Context, round: usize) anyerror!void {
    _ = kernel.setLimit(t, .NOFILE, 500 + round);
}

fn limitsOfChildren(t: *Context) !void {
    try changeTwice(t, lowerLimit, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            const limits = try children.output(context, .{ .argv = status.showing(context, "/proc/self/limits") });
            _, const rest = std.mem.cut(u8, limits, "Max open files") orelse
                context.skip("this kernel does not report the limit on open files", .{});
            var words = std.mem.tokenizeScalar(u8, rest, ' ');
            const expected = scene.print(context, "{d}", .{500 + round});
            context.expectBytes("the child's limit on open files", expected, words.next() orelse "");
        }
    }.check, .one_task);
}

/// A runtime may raise a limit as it starts, but from then on the limit is the program's.
fn limitsLeftAlone(t: *Context) !void {
    try lowerLimit(t, 0);
    try chores.all(t);
    t.expectEqual("the limit on open files", 500, (try std.posix.getrlimit(.NOFILE)).cur);
}

/// A file and then a pipe, so that what a runtime has learnt about the descriptor is out of date.
var outputs: [2]Io.File = undefined;

fn redirect(t: *Context, round: usize) anyerror!void {
    const ends: [2]Io.File = if (round == 1) kernel.pipe(t, .{ .nonblocking = false }) else .{
        kernel.open(t, "log", .{ .CREAT = true }),
        kernel.open(t, "log", .{ .ACCMODE = .WRONLY }),
    };
    defer ends[1].close(t.plain);
    _ = kernel.granted(t, "dup2", system.dup2(ends[1].handle, 1));
    outputs[round] = ends[0];
}

fn expectOutput(t: *Context, round: usize, expected: []const u8) !void {
    var buffer: [64]u8 = undefined;
    const handle = outputs[round].handle;
    const len = if (kernel.isReadable(handle)) try std.posix.read(handle, &buffer) else 0;
    t.expectBytes("what reached the program's new standard output", expected, buffer[0..len]);
}

fn redirectedOutput(t: *Context) !void {
    offer.require(.real_handles);
    try Io.File.stdout().writeStreamingAll(t.io, "\n");
    try changeTwice(t, redirect, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            try Io.File.stdout().writeStreamingAll(context.io, "text");
            try expectOutput(context, round, "text");
        }
    }.check, .one_task);
    Io.File.closeMany(t.plain, &outputs);
}

fn redirectedOutputOfChildren(t: *Context) !void {
    try changeTwice(t, redirect, struct {
        fn check(context: *Context, round: usize) anyerror!void {
            try children.expectExit(context, 0, .{ .argv = context.command("flood", &.{"3"}) });
            try expectOutput(context, round, "ooo");
        }
    }.check, .one_task);
    Io.File.closeMany(t.plain, &outputs);
}
