//! Faults in directories and links.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const Dir = Io.Dir;
const File = Io.File;

/// Only the last directory of a new path gets the permissions that were asked for.
pub const parents_get_default_permissions = struct {
    pub fn dirCreateDirPath(dir: Dir, path: []const u8, permissions: Dir.Permissions) !Dir.CreatePathStatus {
        if (Dir.path.dirname(path)) |parent|
            _ = real.callProtected(.dirCreateDirPath, .{ dir, parent, Dir.Permissions.default_dir }) catch {};
        return dir.createDirPathStatus(real.io, path, permissions);
    }
};

/// `openDir` follows a symbolic link, though told not to.
pub const open_dir_always_follows = struct {
    pub fn dirOpenDir(dir: Dir, path: []const u8, options: Dir.OpenOptions) !Dir {
        return dir.openDir(real.io, path, real.with(options, .follow_symlinks, true));
    }
};

/// `access` does not ask about execution.
pub const access_ignores_execute = struct {
    pub fn dirAccess(dir: Dir, path: []const u8, options: Dir.AccessOptions) !void {
        return dir.access(real.io, path, real.with(options, .execute, false));
    }
};

/// A reader that is reset goes on from where the descriptor stands.
pub const reset_does_not_rewind = struct {
    pub fn dirRead(reader: *Dir.Reader, entries: []Dir.Entry) !usize {
        if (reader.state == .reset) reader.state = .reading;
        return reader.read(real.io, entries);
    }
};

/// A listing knows files, directories and links, and calls all else a file.
pub const listing_calls_special_files_files = struct {
    pub fn dirRead(reader: *Dir.Reader, entries: []Dir.Entry) !usize {
        const count = try reader.read(real.io, entries);
        for (entries[0..count]) |*entry| switch (entry.kind) {
            .directory, .sym_link => {},
            else => entry.kind = .file,
        };
        return count;
    }
};

/// Skipping `.` and `..` skips every name that begins with two dots.
pub const listing_skips_dot_dot_names = struct {
    pub fn dirRead(reader: *Dir.Reader, entries: []Dir.Entry) !usize {
        var kept: usize = 0;
        for (entries[0..try reader.read(real.io, entries)]) |entry| {
            if (std.mem.startsWith(u8, entry.name, "..")) continue;
            entries[kept] = entry;
            kept += 1;
        }
        return kept;
    }
};

/// `renamePreserve` looks for the target and then renames, so a dangling link is replaced.
pub const rename_preserve_checks_first = struct {
    pub fn dirRenamePreserve(old_dir: Dir, old: []const u8, new_dir: Dir, new: []const u8) !void {
        return old_dir.renamePreserve(old, new_dir, new, real.io) catch |err| {
            if (err != error.PathAlreadyExists) return err;
            new_dir.access(real.io, new, .{}) catch return old_dir.rename(old, new_dir, new, real.io) catch err;
            return err;
        };
    }
};

/// A hard link's new name is resolved in the old name's directory.
pub const hard_link_mixes_up_directories = struct {
    pub fn dirHardLink(old_dir: Dir, old: []const u8, _: Dir, new: []const u8, options: Dir.HardLinkOptions) !void {
        return old_dir.hardLink(old, old_dir, new, real.io, options);
    }
};

/// A link's target goes through a buffer of 255 bytes.
pub const read_link_stops_at_255 = struct {
    pub fn dirReadLink(dir: Dir, path: []const u8, buffer: []u8) !usize {
        return dir.readLink(real.io, path, buffer[0..@min(buffer.len, 255)]);
    }
};

/// ELOOP is reported as ENOENT.
pub const stat_calls_a_loop_missing = struct {
    pub fn dirStatFile(dir: Dir, path: []const u8, options: Dir.StatFileOptions) !File.Stat {
        return dir.statFile(real.io, path, options) catch |err| if (err == error.SymLinkLoop) error.FileNotFound else err;
    }
};

/// Timestamps are set through `utimes`, in microseconds.
pub const timestamps_lose_nanoseconds = struct {
    pub fn dirSetTimestamps(dir: Dir, path: []const u8, options: Dir.SetTimestampsOptions) !void {
        var changed = options;
        if (changed.modify_timestamp == .new)
            changed.modify_timestamp.new.nanoseconds -= @mod(options.modify_timestamp.new.nanoseconds, 1000);
        return dir.setTimestamps(real.io, path, changed);
    }
};

/// `stat` of a directory is `fstat`, which does not know the handle of the working directory.
pub const stat_refuses_the_working_dir = struct {
    pub fn dirStat(dir: Dir) !Dir.Stat {
        return if (dir.handle == Dir.cwd().handle) error.Unexpected else dir.stat(real.io);
    }
};

/// A real path goes through a buffer of 1 KiB.
pub const real_path_stops_at_1024 = struct {
    pub fn dirRealPathFile(dir: Dir, path: []const u8, buffer: []u8) !usize {
        const len = try dir.realPathFile(real.io, path, buffer);
        return if (len > 1024) error.NameTooLong else len;
    }
};

/// Without following links, `access` is an `lstat`: it only looks whether the name exists.
pub const unfollowed_access_ignores_rights = struct {
    pub fn dirAccess(dir: Dir, path: []const u8, options: Dir.AccessOptions) !void {
        return dir.access(real.io, path, if (options.follow_symlinks) options else .{ .follow_symlinks = false });
    }
};

/// Paths are tidied as text before use, so a slash at the end no longer demands a directory.
pub const delete_drops_trailing_slash = struct {
    pub fn dirDeleteFile(dir: Dir, path: []const u8) !void {
        return dir.deleteFile(real.io, std.mem.trimEnd(u8, path, "/"));
    }
};
