//! The options of opening and creating a file, and closing it. Paths are in dir/paths.zig.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");

const open = "Io.Dir.OpenFileOptions.";
const create = "Io.Dir.CreateFileOptions.";

pub const cases = scene.around(&.{
    contract("open/read-only", open ++ "mode", opensWith).with(.{.read_only}),
    contract("open/write-only", open ++ "mode", opensWith).with(.{.write_only}),
    contract("open/read-write", open ++ "mode", opensWith).with(.{.read_write}),
    contract("open/mode-needs-only-its-permission", open ++ "mode", modePermissions).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    contract("open/never-creates", "Io.Dir.openFile", neverCreates),
    contract("open/directory-is-allowed", open ++ "allow_directory", directoryAllowed),
    contract("open/directory-is-refused", open ++ "allow_directory", directoryRefused),
    contract("open/path-only-does-not-touch-the-file", open ++ "path_only", pathOnly).prepared(sandbox.unprivileged).onlyOnLinux(),
    contract("open/path-only-combines", open ++ "path_only", pathOnlyCombines).onlyOnLinux(),
    contract("open/follows-a-link-unless-told", open ++ "follow_symlinks", followsLink).onlyOnPosix(),
    contract("open/resolve-beneath", open ++ "resolve_beneath", resolveBeneath).onlyOnPosix(),
    customary("open/socket-file-is-no-device", "Io.File.OpenError", socketFile).onlyOnLinux(),
    customary("open/running-program-is-busy", "Io.File.OpenError", runningProgram).onlyOnLinux(),
    customary("open/without-descriptors", "Io.File.OpenError", withoutDescriptors).onlyOnPosix(),
    customary("open/files-are-close-on-exec", "Io.Dir.openFile", eachWayToOpen).with(.{expectPrivate}).onlyOnLinux(),
    contract("open/flags-describe-the-descriptor", "Io.File.Flags.nonblocking", eachWayToOpen).with(.{kernel.expectTruthfulFlags}).onlyOnLinux(),
    customary("open/handles-have-their-own-position", "Io.Dir.openFile", ownPosition),
    customary("open/many-tasks-get-their-own-files", "Io.Dir.openFile", manyTasks),
    contract("open/racing-cancel-leaves-nothing-open", "Io.Dir.openFile", racingCancel),
    contract("create/is-write-only", create ++ "read", createsWith).with(.{false}),
    contract("create/can-be-readable", create ++ "read", createsWith).with(.{true}),
    contract("create/truncates-in-place", create ++ "truncate", truncates),
    contract("create/can-keep-the-contents", create ++ "truncate", keepsContents),
    contract("create/exclusive-refuses-what-exists", create ++ "exclusive", exclusive),
    contract("create/exclusive-has-one-winner", create ++ "exclusive", oneWinner),
    customary("create/permissions-meet-the-umask", create ++ "permissions", permissions).onlyOnPosix(),
    customary("create/existing-file-keeps-its-permissions", create ++ "permissions", keepsPermissions).onlyOnPosix(),
    customary("create/goes-through-a-dangling-link", "Io.Dir.createFile", throughLink).onlyOnPosix(),
    contract("create/over-a-directory", "Io.File.OpenError", overDirectory),
    contract("create/racing-cancel-is-all-or-nothing", "Io.Dir.createFile", createRacingCancel),
    contract("close/releases-each-descriptor", "Io.File.closeMany", closesEach),
    contract("close/is-no-cancelation-point", "Io.File.close", closeWithCancelPending),
    contract("open/options-combine", "Io.Dir.OpenFileOptions", openCombines).onlyOnPosix(),
    contract("create/options-combine", "Io.Dir.CreateFileOptions", createCombines).onlyOnPosix(),
});

const Mode = Io.Dir.OpenFileOptions.Mode;

fn openOnce(t: *Context, name: []const u8, options: Io.Dir.OpenFileOptions) anyerror!void {
    (try t.dir.openFile(t.io, name, options)).close(t.io);
}

fn createOnce(t: *Context, name: []const u8, options: Io.Dir.CreateFileOptions) anyerror!void {
    (try t.dir.createFile(t.io, name, options)).close(t.io);
}

fn expectAccess(t: *Context, file: Io.File, mode: Mode) !void {
    var byte: [1]u8 = undefined;
    if (mode == .read_only) {
        t.expectAnyError(Channel.not_for_writing, file.writeStreamingAll(t.io, "x"));
        t.expectAnyError(Channel.not_for_writing, file.writePositionalAll(t.io, "y", 1));
    } else {
        try file.writeStreamingAll(t.io, "x");
        try file.writePositionalAll(t.io, "y", 1);
    }
    if (mode == .write_only) {
        t.expectAnyError(Channel.not_for_reading, Channel.End.read(.{ .file = file }, t, &byte));
        t.expectAnyError(Channel.not_for_reading, file.readPositional(t.io, &.{&byte}, 0));
    } else {
        t.expectEqual("bytes read", 1, try file.readPositional(t.io, &.{&byte}, 0));
    }
}

/// No mode truncates or appends.
fn opensWith(t: *Context, mode: Mode) !void {
    const file = try scene.openFile(t, mode);
    defer file.close(t.io);
    try expectAccess(t, file, mode);
    scene.expectContents(t, "file", if (mode == .read_only) scene.digits else "xy23456789");
}

fn modePermissions(t: *Context) !void {
    for ([_]u32{ 0o400, 0o200 }, [_]Mode{ .read_only, .write_only }) |bits, allowed| {
        try scene.setMode(t, "file", bits);
        for (std.enums.values(Mode)) |mode| {
            const result = openOnce(t, "file", .{ .mode = mode });
            if (mode == allowed) try result else t.expectError(error.AccessDenied, result);
        }
    }
}

fn neverCreates(t: *Context) !void {
    for (std.enums.values(Mode)) |mode| for (scene.withLinks(&.{"missing"}, &.{"dangling"})) |name| {
        t.expectError(error.FileNotFound, openOnce(t, name, .{ .mode = mode }));
    };
    scene.expectAbsent(t, "missing");
}

fn directoryAllowed(t: *Context) !void {
    const file = try t.dir.openFile(t.io, "full", .{});
    defer file.close(t.io);
    t.expectEqual("the kind", .directory, (try file.stat(t.io)).kind);
    if (kernel.readsDirectories(t)) return;
    var byte: [1]u8 = undefined;
    t.expectError(error.IsDir, Channel.End.read(.{ .file = file }, t, &byte));
    t.expectError(error.IsDir, file.readPositional(t.io, &.{&byte}, 0));
}

fn directoryRefused(t: *Context) !void {
    try openOnce(t, "file", .{ .allow_directory = false });
    for (scene.withLinks(&.{ "full", "." }, &.{"dirlink"})) |name| {
        t.expectError(error.IsDir, openOnce(t, name, .{ .allow_directory = false }));
        t.expectError(error.IsDir, openOnce(t, name, .{ .mode = .write_only }));
    }
}

/// So it needs no permission, and does not wait for a FIFO's other end.
fn pathOnly(t: *Context) !void {
    try scene.setMode(t, "file", 0);
    kernel.makeFifo(t, "fifo");
    for ([_][]const u8{ "file", "fifo" }) |name| {
        const file = try t.dir.openFile(t.io, name, .{ .path_only = true });
        defer file.close(t.io);
        t.expectEqual("the inode", scene.stat(t, name).inode, (try file.stat(t.io)).inode);
    }
}

fn pathOnlyCombines(t: *Context) !void {
    const fields = &.{ "mode", "allow_directory", "follow_symlinks", "resolve_beneath" };
    for (try scene.combinations(t, Io.Dir.OpenFileOptions{ .path_only = true }, fields)) |options| {
        openOnce(t, "file", options) catch |err| t.fail("error.{t} with {any}", .{ err, options });
    }
}

fn followsLink(t: *Context) !void {
    try openOnce(t, "link", .{});
    t.expectError(error.SymLinkLoop, openOnce(t, "link", .{ .follow_symlinks = false }));
    // Only the last component is meant.
    try openOnce(t, "dirlink/inner", .{ .follow_symlinks = false });
}

/// A runtime may ignore the option, but must not apply it unasked or to paths that stay inside.
fn resolveBeneath(t: *Context) !void {
    try openOnce(t, "dirlink/inner", .{ .resolve_beneath = true });
    try createOnce(t, "full/../new", .{ .resolve_beneath = true });
    try openOnce(t, "../scene/file", .{});
    try createOnce(t, "../scene/new", .{});
    openOnce(t, "../scene/file", .{ .resolve_beneath = true }) catch |err| t.expectError(error.AccessDenied, err);
    createOnce(t, "../scene/new", .{ .resolve_beneath = true }) catch |err| t.expectError(error.AccessDenied, err);
}

fn socketFile(t: *Context) !void {
    kernel.makeSocketFile(t, "socket");
    t.expectError(error.NoDevice, openOnce(t, "socket", .{}));
    t.expectError(error.NoDevice, createOnce(t, "socket", .{}));
}

fn runningProgram(t: *Context) !void {
    if (t.dir.openFile(t.plain, t.executable, .{ .mode = .write_only })) |_| {
        t.skip("this kernel lets a running program be written", .{});
    } else |err| if (err != error.FileBusy) t.skip("the runner cannot be opened for writing: {t}", .{err});
    t.expectError(error.FileBusy, openOnce(t, t.executable, .{ .mode = .write_only }));
}

fn withoutDescriptors(t: *Context) !void {
    try kernel.expectDescriptorQuota(t, openOnce, .{ t, "file", .{} });
    try kernel.expectDescriptorQuota(t, createOnce, .{ t, "file", .{} });
}

fn expectPrivate(t: *Context, file: Io.File) void {
    kernel.expectCloseOnExec(t, "an opened file", file.handle);
}

fn eachWayToOpen(t: *Context, check: fn (*Context, Io.File) void) !void {
    kernel.makeFifo(t, "fifo");
    var atomic = try t.dir.createFileAtomic(t.io, "atomic", .{});
    defer atomic.deinit(t.io);
    check(t, atomic.file);
    const files = [_]Io.File{
        try t.dir.openFile(t.io, "file", .{}),
        try t.dir.openFile(t.io, "file", .{ .path_only = true }),
        try t.dir.openFile(t.io, "fifo", .{ .mode = .read_write }),
        try t.dir.openFile(t.io, "file", .{ .mode = .read_write, .lock = .shared, .lock_nonblocking = true }),
        try t.dir.createFile(t.io, "new", .{}),
        try t.dir.createFile(t.io, "newer", .{ .exclusive = true, .lock = .exclusive, .lock_nonblocking = true }),
    };
    defer Io.File.closeMany(t.io, &files);
    for (files) |file| check(t, file);
}

fn ownPosition(t: *Context) !void {
    const ends = [_]Channel.End{ .{ .file = try scene.openFile(t, .read_only) }, .{ .file = try scene.openFile(t, .read_only) } };
    for (ends) |end| try end.expectNext(t, "012");
    ends[0].close(t);
    try ends[1].expectNext(t, "345");
    ends[1].close(t);
}

fn manyTasks(t: *Context) !void {
    var tasks: [16]Io.Future(anyerror!void) = undefined;
    for (&tasks, 0..) |*task, i| task.* = try t.io.concurrent(writeAndReadOwnName, .{ t, scene.print(t, "task-{d}", .{i}) });
    for (&tasks) |*task| try task.await(t.io);
}

fn writeAndReadOwnName(t: *Context, name: []const u8) anyerror!void {
    var buffer: [16]u8 = undefined;
    for (0..10) |_| {
        try t.dir.writeFile(t.io, .{ .sub_path = name, .data = name, .flags = .{ .truncate = false } });
        t.expectBytes("a task's own file", name, try t.dir.readFile(t.io, name, &buffer));
    }
}

/// A descriptor that was dropped would keep its lock.
fn racingCancel(t: *Context) !void {
    var rounds = t.rounds(150);
    while (rounds.next()) |_| {
        const result = try t.raceCancel(openOnce, .{ t, "file", .{ .lock = .exclusive, .lock_nonblocking = true } }, Io.checkCancel, .{t.io});
        result catch |err| if (err != error.Canceled) return err;
    }
}

fn createsWith(t: *Context, read: bool) !void {
    const file = try t.dir.createFile(t.io, "new", .{ .read = read });
    defer file.close(t.io);
    try expectAccess(t, file, if (read) .read_write else .write_only);
    scene.expectContents(t, "new", "xy");
}

fn truncates(t: *Context) !void {
    try scene.hardLink(t, "file", "twin");
    for ([_]Io.Dir.CreateFileOptions{ .{}, .{ .read = true }, .{ .lock = .exclusive } }) |options| {
        try scene.put(t, "file", scene.digits);
        try createOnce(t, "file", options);
        scene.expectContents(t, "twin", "");
    }
}

fn keepsContents(t: *Context) !void {
    for ([_][]const u8{ "file", "new" }) |name| try t.dir.writeFile(t.io, .{ .sub_path = name, .data = "ab", .flags = .{ .truncate = false } });
    scene.expectContents(t, "file", "ab23456789");
    scene.expectContents(t, "new", "ab");
}

fn exclusive(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    for (scene.withLinks(&.{"file"}, &.{ "empty", "link", "dangling" })) |name| for ([_]bool{ true, false }) |truncate| {
        t.expectError(error.PathAlreadyExists, createOnce(t, name, .{ .exclusive = true, .truncate = truncate }));
    };
    try scene.expectUnchanged(t, before);
}

fn oneWinner(t: *Context) !void {
    var rounds = t.rounds(40);
    while (rounds.next()) |round| {
        const name = scene.print(t, "prize-{d}", .{round});
        var tasks: [4]Io.Future(anyerror!void) = undefined;
        for (&tasks) |*task| task.* = try t.io.concurrent(createOnce, .{ t, name, Io.Dir.CreateFileOptions{ .exclusive = true } });
        var winners: usize = 0;
        for (&tasks) |*task| {
            if (task.await(t.io)) winners += 1 else |err| t.expectError(error.PathAlreadyExists, err);
        }
        t.expectEqual("tasks that created the file", 1, winners);
    }
}

fn permissions(t: *Context) !void {
    // The mode asked for, the umask, and the mode that results.
    for ([_][3]u16{ .{ 0o666, 0o022, 0o644 }, .{ 0o666, 0, 0o666 }, .{ 0o751, 0o022, 0o751 }, .{ 0o777, 0o077, 0o700 }, .{ 0, 0, 0 } }) |row| {
        const name = scene.print(t, "{o}-{o}", .{ row[0], row[1] });
        kernel.setUmask(row[1]);
        try createOnce(t, name, .{ .permissions = .fromMode(row[0]) });
        scene.expectMode(t, name, row[2]);
    }
}

fn keepsPermissions(t: *Context) !void {
    try createOnce(t, "file", .{ .permissions = .fromMode(0o700) });
    scene.expectMode(t, "file", 0o644);
}

fn throughLink(t: *Context) !void {
    try createOnce(t, "dangling", .{});
    scene.expectContents(t, "missing", "");
}

fn overDirectory(t: *Context) !void {
    t.expectError(error.IsDir, createOnce(t, "empty", .{}));
    // Other systems name other errors for this.
    if (conformance.posix.is_linux) t.expectError(error.IsDir, createOnce(t, "new/", .{}));
}

fn createRacingCancel(t: *Context) !void {
    var rounds = t.rounds(100);
    while (rounds.next()) |round| {
        const name = scene.print(t, "raced-{d}", .{round});
        const result = try t.raceCancel(createOnce, .{ t, name, .{} }, Io.checkCancel, .{t.io});
        if (result) scene.expectContents(t, name, "") else |err| if (err == error.Canceled) scene.expectAbsent(t, name) else return err;
    }
}

fn closesEach(t: *Context) !void {
    var files: [70]Io.File = undefined;
    for (&files) |*file| file.* = try scene.openFile(t, .read_only);
    Io.File.closeMany(t.io, files[0..0]);
    Io.File.closeMany(t.io, files[1..]);
    for (files, 0..) |file, i| t.expect(kernel.isOpen(file.handle) == (i == 0), "file {d} is wrongly open or closed", .{i});
    files[0].close(t.io);
    t.expect(!kernel.isOpen(files[0].handle), "the file is still open when close has returned", .{});
}

fn closeWithCancelPending(t: *Context) !void {
    try t.expectCanceledBefore(closeThenCheck, .{ t, try scene.openFile(t, .read_only), try t.dir.openDir(t.io, "full", .{}) });
}

fn closeThenCheck(t: *Context, file: Io.File, dir: Io.Dir) !void {
    file.close(t.io);
    dir.close(t.io);
    t.expect(!kernel.isOpen(file.handle) and !kernel.isOpen(dir.handle), "a canceled task could not close a file or a directory", .{});
    try t.io.checkCancel();
}

fn accessMode(t: *Context, file: Io.File) Io.Dir.OpenFileOptions.Mode {
    return switch (kernel.statusFlags(t, file.handle).ACCMODE) {
        .RDONLY => .read_only,
        .WRONLY => .write_only,
        .RDWR => .read_write,
    };
}

fn openCombines(t: *Context) !void {
    const fields = &.{ "mode", "allow_directory", "follow_symlinks", "lock", "lock_nonblocking", "resolve_beneath" };
    const names = [_][:0]const u8{ "file", "link", "full" };
    for (try scene.combinations(t, Io.Dir.OpenFileOptions{}, fields)) |options| for (names) |name| {
        const what = scene.print(t, "\"{s}\" with {any}", .{ name, options });
        const is_refused = switch (scene.stat(t, name).kind) {
            .sym_link => !options.follow_symlinks,
            .directory => !options.allow_directory or options.isWrite(),
            else => false,
        };
        const file = t.dir.openFile(t.io, name, options) catch |err| {
            t.expect(is_refused, "{s}: {t}", .{ what, err });
            continue;
        };
        defer file.close(t.io);
        t.expect(!is_refused, "{s} was opened", .{what});
        t.expectEqual(what, options.mode, accessMode(t, file));
        t.expectEqual(what, options.lock, kernel.heldLock(t, name));
        kernel.expectCloseOnExec(t, what, file.handle);
    };
    scene.expectContents(t, "file", scene.digits);
}

fn createCombines(t: *Context) !void {
    const base: Io.Dir.CreateFileOptions = .{ .permissions = .fromMode(0o751) };
    const fields = &.{ "read", "truncate", "exclusive", "lock", "lock_nonblocking", "resolve_beneath" };
    for (try scene.combinations(t, base, fields)) |options| for ([_]bool{ false, true }) |exists| {
        const what = scene.print(t, "{s} file with {any}", .{ if (exists) "an old" else "a new", options });
        if (exists) try scene.put(t, "made", scene.digits);
        defer t.dir.deleteFile(t.plain, "made") catch {};
        const file = t.dir.createFile(t.io, "made", options) catch |err| {
            t.expect(exists and options.exclusive and err == error.PathAlreadyExists, "{s}: {t}", .{ what, err });
            continue;
        };
        defer file.close(t.io);
        t.expect(!exists or !options.exclusive, "{s} was opened", .{what});
        const stat = scene.stat(t, "made");
        t.expectEqual(what, options.read, accessMode(t, file) == .read_write);
        t.expectEqual(what, exists and !options.truncate, stat.size > 0);
        t.expectEqual(what, @as(u32, if (exists) 0o644 else 0o751), stat.permissions.toMode() & 0o7777);
        t.expectEqual(what, options.lock, kernel.heldLock(t, "made"));
        kernel.expectCloseOnExec(t, what, file.handle);
    };
}
