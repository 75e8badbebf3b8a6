//! The folders in which cases run.

const std = @import("std");
const Io = std.Io;
const os = @import("iobench").conformance.os;
const windows = @import("iobench").conformance.windows;
const Process = @import("subject.zig").Process;

/// The variable that names `root`.
pub const variable = if (os.is_windows) "TMP" else "TMPDIR";

pub fn root(process: Process) []const u8 {
    const given = process.environ.getAlloc(process.arena, variable) catch "";
    return if (given.len > 0) given else if (os.is_windows) "." else "/tmp";
}

/// Returns the path of a new folder.
pub fn make(process: Process) ![]const u8 {
    var id: u64 = undefined;
    process.plain.random(std.mem.asBytes(&id));
    const format = "{s}" ++ Io.Dir.path.sep_str ++ "iobench-case-{x:0>16}";
    const path = try std.fmt.allocPrint(process.arena, format, .{ root(process), id });
    try Io.Dir.cwd().createDir(process.plain, path, .default_dir);
    return path;
}

/// A file that has no name in the folder at `path`, and that goes when it is closed.
pub fn namelessFile(process: Process, path: []const u8) !Io.File {
    const name = try std.mem.concat(process.arena, u8, &.{ path, ".output" });
    if (os.is_windows) {
        const access, const create_new, const delete_on_close =
            .{ windows.generic_read | windows.generic_write, 1, 0x0400_0000 };
        const wide = windows.wide(process.arena, name);
        const handle = windows.CreateFileW(wide, access, windows.share.all, null, create_new, delete_on_close, null);
        if (handle == windows.invalid) return error.AccessDenied;
        return .{ .handle = handle, .flags = .{ .nonblocking = false } };
    }
    const file = try Io.Dir.cwd().createFile(process.plain, name, .{ .read = true, .exclusive = true });
    errdefer file.close(process.plain);
    try Io.Dir.cwd().deleteFile(process.plain, name);
    return file;
}

pub fn remove(io: Io, parent: Io.Dir, path: []const u8) void {
    parent.deleteTree(io, path) catch if (os.is_windows) insist(io, parent, path) else unlock(io, parent, path);
}

/// A case took away permissions. This gives them back, level by level.
fn unlock(io: Io, parent: Io.Dir, path: []const u8) void {
    parent.setFilePermissions(io, path, .fromMode(0o700), .{}) catch return;
    const dir = parent.openDir(io, path, .{ .iterate = true, .follow_symlinks = false }) catch return;
    defer dir.close(io);
    var entries = dir.iterate();
    while (entries.next(io) catch null) |entry| {
        if (entry.kind == .directory) remove(io, dir, entry.name);
    }
    parent.deleteTree(io, path) catch {};
}

/// Windows closes the files of a process some time after its end, and a virus scanner opens others.
fn insist(io: Io, parent: Io.Dir, path: []const u8) void {
    for (0..40) |_| {
        os.pause(50);
        return parent.deleteTree(io, path) catch continue;
    }
}
