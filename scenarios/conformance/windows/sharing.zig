//! Files that are open. On Windows each handle says what others may do meanwhile, and Threaded allows
//! everything, as POSIX does. Other programs may allow nothing.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const windows = conformance.windows;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");
const win32 = @import("../fixtures/win32.zig");

pub const cases = Case.allNeeding(.windows, scene.around(&.{
    customary("sharing/opened-file-admits-everyone", "Io.Dir.openFile", admitsEveryone).with(.{.open}),
    customary("sharing/created-file-admits-everyone", "Io.Dir.createFile", admitsEveryone).with(.{.create}),
    customary("sharing/opened-dir-admits-everyone", "Io.Dir.openDir", admitsEveryone).with(.{.dir}),
    customary("sharing/file-is-opened-beside-a-writer", "Io.Dir.openFile", besideWriter),
    customary("sharing/open-file-can-be-deleted", "Io.Dir.deleteFile", deletesOpenFile),
    customary("sharing/name-of-a-deleted-file-is-free-at-once", "Io.Dir.deleteFile", nameIsFree),
    customary("sharing/open-file-can-be-renamed", "Io.Dir.rename", renamesOpenFile),
    customary("sharing/open-file-can-be-replaced", "Io.Dir.rename", replacesOpenFile),
    customary("sharing/held-file-is-not-opened", "Io.File.OpenError", held).with(.{.open}),
    customary("sharing/held-file-is-not-truncated", "Io.File.OpenError", held).with(.{.create}),
    customary("sharing/held-file-is-not-deleted", "Io.Dir.DeleteFileError", held).with(.{.delete}),
    customary("sharing/held-file-is-not-renamed", "Io.Dir.RenameError", held).with(.{.rename}),
    customary("sharing/held-file-is-not-replaced", "Io.Dir.RenameError", held).with(.{.replace}),
    customary("sharing/held-file-is-found", "Io.Dir.access", heldIsFound),
    contract("lock/bars-reads-through-other-handles", "Io.File.ReadPositionalError", lockBarsReads),
    contract("permissions/set-the-attributes-of-a-file", "Io.File.setPermissions", setsAttributes).with(.{.file}),
    contract("permissions/set-the-attributes-of-a-path", "Io.Dir.setFilePermissions", setsAttributes).with(.{.path}),
    customary("open/files-are-not-inherited", "Io.Dir.openFile", eachWayToOpen).with(.{expectPrivate}),
    contract("open/flags-describe-the-handle", "Io.File.Flags.nonblocking", eachWayToOpen)
        .with(.{kernel.expectTruthfulFlags}),
}));

const everything = windows.generic_read | windows.generic_write | delete;
const delete = 0x1_0000;

fn admitsEveryone(t: *Context, comptime way: enum { open, create, dir }) !void {
    const ours = try switch (way) {
        .open => scene.openFile(t, .read_write),
        .create => t.dir.createFile(t.io, "file", .{}),
        .dir => t.dir.openDir(t.io, "empty", .{ .iterate = true }),
    };
    defer ours.close(t.io);
    const theirs = win32.open(t, if (way == .dir) "empty" else "file", everything, windows.share.all) orelse
        t.fail("while the runtime has it open, nobody else can read, write and delete it", .{});
    theirs.close(t.plain);
}

fn hold(t: *Context, sharing: u32) Io.File {
    return win32.open(t, "file", everything, sharing) orelse t.skip("another program holds a new file", .{});
}

/// As a log is read while it is written.
fn besideWriter(t: *Context) !void {
    const theirs = hold(t, windows.share.all);
    defer theirs.close(t.plain);
    var buffer: [16]u8 = undefined;
    t.expectBytes("the file", scene.digits, try t.dir.readFile(t.io, "file", &buffer));
    t.expectEqual("the size", scene.digits.len, (try t.dir.statFile(t.io, "file", .{})).size);
}

fn deletesOpenFile(t: *Context) !void {
    const open: Channel.End = .{ .file = try scene.openFile(t, .read_only) };
    try t.dir.deleteFile(t.io, "file");
    try open.expectNext(t, scene.digits);
    open.close(t);
    scene.expectAbsent(t, "file");
}

/// NTFS does this on request since Windows 10 1709. Otherwise the name stays until the last handle is closed.
fn nameIsFree(t: *Context) !void {
    const model = try t.dir.openFile(t.plain, "full/inner", .{});
    defer model.close(t.plain);
    try t.dir.deleteFile(t.plain, "full/inner");
    if (!win32.create(t, "full/inner")) t.skip("this host keeps the name of a deleted file that is open", .{});
    const open = try scene.openFile(t, .read_only);
    defer open.close(t.io);
    try t.dir.deleteFile(t.io, "file");
    t.expect(win32.create(t, "file"), "the name of the deleted file is still taken", .{});
}

fn renamesOpenFile(t: *Context) !void {
    const open = try scene.openFile(t, .read_write);
    defer open.close(t.io);
    try t.dir.rename("file", t.dir, "moved", t.io);
    try open.writePositionalAll(t.io, "ab", 0);
    scene.expectContents(t, "moved", "ab23456789");
}

fn replacesOpenFile(t: *Context) !void {
    const open: Channel.End = .{ .file = try scene.openFile(t, .read_only) };
    defer open.close(t);
    try t.dir.rename("full/inner", t.dir, "file", t.io);
    scene.expectContents(t, "file", "inner");
    try open.expectNext(t, scene.digits);
}

/// A runtime may try again for a while, since virus scanners hold files briefly. Threaded does for 4 seconds.
fn held(t: *Context, call: enum { open, create, delete, rename, replace }) !void {
    const theirs = hold(t, 0);
    const permitted = &[_]anyerror{ error.FileBusy, error.AccessDenied };
    switch (call) {
        .open => t.expectAnyError(permitted, scene.openFile(t, .read_only)),
        .create => t.expectAnyError(permitted, t.dir.createFile(t.io, "file", .{})),
        .delete => t.expectAnyError(permitted, t.dir.deleteFile(t.io, "file")),
        .rename => t.expectAnyError(permitted, t.dir.rename("file", t.dir, "moved", t.io)),
        .replace => t.expectAnyError(permitted, t.dir.rename("full/inner", t.dir, "file", t.io)),
    }
    theirs.close(t.plain);
    scene.expectContents(t, "file", scene.digits);
    scene.expectContents(t, "full/inner", "inner");
}

fn heldIsFound(t: *Context) !void {
    const theirs = hold(t, 0);
    defer theirs.close(t.plain);
    try t.dir.access(t.io, "file", .{});
}

/// The locks of Windows are not advisory.
fn lockBarsReads(t: *Context) !void {
    const holder = try t.dir.openFile(t.plain, "file", .{ .lock = .exclusive });
    defer holder.close(t.plain);
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    var buffer: [4]u8 = undefined;
    t.expectError(error.LockViolation, file.readPositional(t.io, &.{&buffer}, 0));
}

fn setsAttributes(t: *Context, way: enum { file, path }) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    var is_read_only: [2]bool = undefined;
    // The check comes last, so that a failure does not leave a file that cannot be deleted.
    for (&is_read_only, [_]u32{ win32.attribute.read_only, win32.attribute.normal }) |*found, wanted| {
        const permissions: Io.File.Permissions = @enumFromInt(wanted);
        try if (way == .file) file.setPermissions(t.io, permissions) else t.dir.setFilePermissions(t.io, "file", permissions, .{});
        found.* = win32.attributes(t, "file").? & win32.attribute.read_only != 0;
    }
    t.expectEqual("whether the file was read-only after each call", [2]bool{ true, false }, is_read_only);
}

fn expectPrivate(t: *Context, file: Io.File) void {
    kernel.expectCloseOnExec(t, "an opened file", file.handle);
}

fn eachWayToOpen(t: *Context, check: fn (*Context, Io.File) void) !void {
    var atomic = try t.dir.createFileAtomic(t.io, "atomic", .{});
    defer atomic.deinit(t.io);
    check(t, atomic.file);
    const files = [_]Io.File{
        try scene.openFile(t, .read_write),
        try t.dir.openFile(t.io, "file", .{ .follow_symlinks = false }),
        try t.dir.createFile(t.io, "new", .{}),
    };
    defer Io.File.closeMany(t.io, &files);
    for (files) |file| check(t, file);
}
