//! Options for opening and mapping files that a runtime could ignore while every ordinary call still works.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const system = conformance.posix.system;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");
const tasks = @import("../concurrency/tasks.zig");

const open = "Io.Dir.OpenFileOptions.";
const map = "Io.File.MemoryMap.CreateOptions.";

pub const cases = scene.around(&Case.allOnlyOnLinux([_]Case{
    contract("beneath/open-refuses-each-way-out", open ++ "resolve_beneath", openStaysBeneath),
    contract("beneath/create-refuses-each-way-out", "Io.Dir.CreateFileOptions.resolve_beneath", createStaysBeneath),
    contract("beneath/holds-beside-other-options", open ++ "resolve_beneath", beneathCombines),
    contract("beneath/admits-each-way-inside", open ++ "resolve_beneath", admitsInside),
    contract("open/takes-a-controlling-terminal-only-if-told", open ++ "allow_ctty", controllingTerminal)
        .prepared(leadSession),
    contract("process/executable-opens-in-the-given-mode", "process.openExecutable", executableMode),
    contract("process/executable-opens-with-a-lock", "process.openExecutable", executableLock),
    contract("process/executable-lock-need-not-wait", "process.openExecutable", refusesToWait).with(.{.executable}),
    contract("open/lock-need-not-wait", open ++ "lock_nonblocking", refusesToWait).with(.{.open}),
    contract("create/lock-need-not-wait", "Io.Dir.CreateFileOptions.lock_nonblocking", refusesToWait).with(.{.create}),
    contract("dir/create-path-open-follows-a-link-unless-told", "Io.Dir.OpenOptions.follow_symlinks", pathOpenLink),
    customary("map/has-the-given-protection", map ++ "protection", protection),
    customary("map/is-populated-only-if-told", map ++ "populate", populate),
}));

/// Opens "full". std lets a system that cannot confine a path ignore the option, and Linux can from 5.6.
fn confine(t: *Context) !Io.Dir {
    offer.require(.real_handles);
    const how = [3]u64{ @as(u32, @bitCast(linux.O{ .PATH = true, .CLOEXEC = true })), 0, 0x08 };
    const probe = linux.syscall4(.openat2, @intCast(t.dir.handle), @intFromPtr("file"), @intFromPtr(&how), 24);
    _ = linux.close(@intCast(kernel.granted(t, "openat2 with RESOLVE_BENEATH", probe)));
    const inner = try t.dir.openDir(t.plain, "full", .{});
    try inner.createDir(t.plain, "deep", .default_dir);
    for ([_][2][]const u8{
        .{ "../file", "relative-link" }, .{ scene.absolute(t, "file"), "absolute-link" },
        .{ "..", "parent-link" },        .{ "../new", "dangling-link" },
        .{ "../inner", "deep/link" },
    }) |link| try inner.symLink(t.plain, link[0], link[1], .{});
    return inner;
}

fn waysOut(t: *Context) [7][]const u8 {
    return .{
        "../file",       "deep/../../file",  "../full/inner",           "relative-link",
        "absolute-link", "parent-link/file", scene.absolute(t, "file"),
    };
}

fn expectRefused(t: *Context, path: []const u8, result: Io.File.OpenError!Io.File) void {
    if (!std.meta.isError(result)) t.fail("\"{s}\" led out of its directory, despite resolve_beneath", .{path});
    t.expectError(error.AccessDenied, result);
}

fn openStaysBeneath(t: *Context) !void {
    const inner = try confine(t);
    defer inner.close(t.plain);
    for (waysOut(t)) |path| expectRefused(t, path, inner.openFile(t.io, path, .{ .resolve_beneath = true }));
}

fn createStaysBeneath(t: *Context) !void {
    const inner = try confine(t);
    defer inner.close(t.plain);
    for (waysOut(t) ++ [_][]const u8{ "../new", "dangling-link", "parent-link/new" }) |path|
        expectRefused(t, path, inner.createFile(t.io, path, .{ .resolve_beneath = true }));
    // A runtime that checks after it has opened would have done the damage.
    scene.expectContents(t, "file", scene.digits);
    scene.expectAbsent(t, "new");
}

fn beneathCombines(t: *Context) !void {
    const inner = try confine(t);
    defer inner.close(t.plain);
    const path = "../file";
    const opening: Io.Dir.OpenFileOptions = .{ .resolve_beneath = true };
    const open_fields = &.{ "mode", "allow_directory", "path_only", "lock", "lock_nonblocking", "follow_symlinks" };
    for (try scene.combinations(t, opening, open_fields)) |options|
        expectRefused(t, path, inner.openFile(t.io, path, options));
    const creating: Io.Dir.CreateFileOptions = .{ .resolve_beneath = true };
    for (try scene.combinations(t, creating, &.{ "read", "truncate", "exclusive", "lock" })) |options|
        expectRefused(t, "../new", inner.createFile(t.io, "../new", options));
    try process.setCurrentDir(t.plain, inner);
    expectRefused(t, path, Io.Dir.cwd().openFile(t.io, path, opening));
}

fn admitsInside(t: *Context) !void {
    const inner = try confine(t);
    defer inner.close(t.plain);
    for ([_][]const u8{ "inner", "./inner", "deep/../inner", "deep/link" }) |path| {
        try inner.writeFile(t.io, .{ .sub_path = path, .data = path, .flags = .{ .resolve_beneath = true } });
        const end: Channel.End = .{ .file = try inner.openFile(t.io, path, .{ .resolve_beneath = true }) };
        defer end.close(t);
        try end.expectNext(t, path);
    }
    t.expectError(error.FileNotFound, inner.openFile(t.io, "missing", .{ .resolve_beneath = true }));
}

/// Only the leader of a session can take a terminal, and the leader of a group cannot start a session.
fn leadSession(t: *Context) !void {
    offer.require(.real_handles);
    _ = linux.setpgid(0, @intCast(linux.getpgid(linux.getppid())));
    _ = kernel.granted(t, "a new session", system.setsid());
    // It comes when the terminal is closed.
    kernel.disarm(.HUP);
}

fn controllingTerminal(t: *Context) !void {
    const terminal = try kernel.terminal(t);
    defer terminal.master.close(t.plain);
    for ([_]bool{ false, true }) |allowed| {
        const file = try t.dir.openFile(t.io, terminal.path, .{ .mode = .read_write, .allow_ctty = allowed });
        defer file.close(t.io);
        var group: linux.pid_t = 0;
        const controls = linux.ioctl(file.handle, linux.T.IOCGPGRP, @intFromPtr(&group)) == 0;
        t.expectEqual("whether the terminal became the controlling one", allowed, controls);
    }
}

/// Most kernels refuse to let a running program be written, so a refusal also shows that the mode arrived.
fn executableMode(t: *Context) !void {
    offer.require(.real_handles);
    const file = process.openExecutable(t.io, .{ .mode = .read_write }) catch |err| return t.expectAnyError(
        &.{ error.FileBusy, error.AccessDenied, error.PermissionDenied, error.ReadOnlyFileSystem },
        err,
    );
    defer file.close(t.io);
    t.expectEqual("the access mode", .RDWR, kernel.statusFlags(t, file.handle).ACCMODE);
}

/// Other cases run the same executable, so none may ever get an exclusive lock on that.
fn holdSharedLock(t: *Context, path: [:0]const u8) Io.File {
    const file = kernel.open(t, path, .{});
    _ = kernel.granted(t, "a file lock", linux.flock(file.handle, std.posix.LOCK.SH | std.posix.LOCK.NB));
    return file;
}

fn listsLock(t: *Context, file: Io.File) bool {
    const info = scene.contents(t, scene.print(t, "/proc/self/fdinfo/{d}", .{file.handle}));
    return std.mem.find(u8, info, "FLOCK") != null;
}

fn executableLock(t: *Context) !void {
    const own = holdSharedLock(t, "/proc/self/exe");
    defer own.close(t.plain);
    if (!listsLock(t, own)) t.skip("this kernel does not list a descriptor's locks", .{});
    const file = try process.openExecutable(t.io, .{ .lock = .shared });
    defer file.close(t.io);
    t.expect(listsLock(t, file), "the executable was opened without the lock", .{});
}

const Opening = enum { open, create, executable };

fn refusesToWait(t: *Context, way: Opening) !void {
    const own = holdSharedLock(t, if (way == .executable) "/proc/self/exe" else "file");
    defer own.close(t.plain);
    var returned: tasks.Counter = .{};
    var opening = try t.io.concurrent(struct {
        fn task(context: *Context, how: Opening, done: *tasks.Counter) void {
            const io, const dir = .{ context.io, context.dir };
            const options: Io.Dir.OpenFileOptions = .{ .lock = .exclusive, .lock_nonblocking = true };
            context.expectError(error.WouldBlock, switch (how) {
                .open => dir.openFile(io, "file", options),
                .create => dir.createFile(io, "file", .{ .lock = .exclusive, .lock_nonblocking = true }),
                .executable => process.openExecutable(io, options),
            });
            done.add();
        }
    }.task, .{ t, way, &returned });
    returned.await(t, "the call returned without the lock", 1);
    opening.await(t.io);
}

fn pathOpenLink(t: *Context) !void {
    const followed = try t.dir.createDirPathOpen(t.io, "dirlink", .{});
    defer followed.close(t.io);
    try followed.access(t.plain, "inner", .{});
    const unfollowed = t.dir.createDirPathOpen(t.io, "dirlink", .{ .open_options = .{ .follow_symlinks = false } });
    t.expectAnyError(&.{ error.SymLinkLoop, error.NotDir }, unfollowed);
}

/// The permissions of the mapping of "file" that starts at the map's memory, such as "r--". Null for a map
/// that is a copy, which std allows.
fn permissionsOf(t: *Context, memory_map: Io.File.MemoryMap) ?[]const u8 {
    const start = scene.print(t, "{x:0>8}-", .{@intFromPtr(memory_map.memory.ptr)});
    var lines = std.mem.tokenizeScalar(u8, scene.contents(t, "/proc/self/maps"), '\n');
    while (lines.next()) |line| {
        if (!std.mem.startsWith(u8, line, start) or !std.mem.endsWith(u8, line, "/file")) continue;
        return std.mem.cutScalar(u8, line, ' ').?[1][0..3];
    }
    return null;
}

fn protection(t: *Context) !void {
    const file = kernel.open(t, "file", .{ .ACCMODE = .RDWR });
    defer file.close(t.plain);
    for ([_][]const u8{ "r--", "rw-", "-w-", "r-x" }) |wanted| {
        const rights: process.MemoryProtection =
            .{ .read = wanted[0] == 'r', .write = wanted[1] == 'w', .execute = wanted[2] == 'x' };
        if (rights.execute) {
            const flags: linux.MAP = .{ .TYPE = .SHARED };
            const probe = linux.mmap(null, 1, .{ .READ = true, .EXEC = true }, flags, file.handle, 0);
            _ = linux.munmap(@ptrFromInt(kernel.granted(t, "an executable map of a file in TMPDIR", probe)), 1);
        }
        var memory_map = try file.createMemoryMap(t.io, .{ .len = scene.digits.len, .protection = rights });
        defer memory_map.destroy(t.io);
        if (permissionsOf(t, memory_map)) |found| t.expectBytes("the protection of the map", wanted, found);
    }
}

fn isPresent(t: *Context, memory: []const u8) bool {
    const pages = kernel.open(t, "/proc/self/pagemap", .{});
    defer pages.close(t.plain);
    var entry: u64 = 0;
    const offset = @intFromPtr(memory.ptr) / std.heap.pageSize() * @sizeOf(u64);
    _ = kernel.granted(t, "reading pagemap", linux.pread(pages.handle, std.mem.asBytes(&entry), 8, @intCast(offset)));
    return entry >> 63 == 1;
}

/// A program that maps a huge file in order to touch a few pages relies on this.
fn populate(t: *Context) !void {
    const file = kernel.open(t, "file", .{ .ACCMODE = .RDWR });
    defer file.close(t.plain);
    for ([_]bool{ false, true }) |wanted| {
        var memory_map = try file.createMemoryMap(t.io, .{ .len = scene.digits.len, .populate = wanted });
        defer memory_map.destroy(t.io);
        if (permissionsOf(t, memory_map) == null) continue;
        t.expectEqual("whether the map's page is present", wanted, isPresent(t, memory_map.memory));
    }
}
