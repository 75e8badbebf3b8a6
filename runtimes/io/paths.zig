//! Calls on paths where `Threaded` panics or departs from the contract.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const Stat = File.Stat;
const linux = std.os.linux;
const forward = @import("forward");
const statx = @import("loop").statx;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const Gate = @import("Gate.zig");
const Task = @import("Task.zig");

const PathBuffer = [linux.PATH_MAX]u8;

/// Gives what `call(dir, path, rest...)` returned, or its error.
fn callAt(caller: anytype, comptime Error: type, call: anytype, dir: Dir, path: []const u8, rest: anytype) Error!usize {
    const Call = struct {
        fn run(task: *const Task, at: Dir, sub_path: []const u8, arguments: @TypeOf(rest)) Error!usize {
            var buffer: PathBuffer = undefined;
            const terminated = try Io.Threaded.pathToPosix(sub_path, &buffer);
            return errors.check(Error, try Gate.call(task, call, .{ at.handle, terminated.ptr } ++ arguments));
        }
    };
    return blocking.call(caller, .seldom, Call.run, .{ caller.task, dir, path, rest });
}

fn followFlag(options: anytype) u32 {
    return if (options.follow_symlinks) 0 else linux.AT.SYMLINK_NOFOLLOW;
}

pub fn dirStatFile(caller: anytype, dir: Dir, path: []const u8, options: Dir.StatFileOptions) Dir.StatFileError!Stat {
    var status = std.mem.zeroes(linux.Statx);
    const flags = followFlag(options) | linux.AT.NO_AUTOMOUNT;
    const rest = .{ flags, Io.Threaded.linux_statx_request, &status };
    _ = try callAt(caller, Dir.StatFileError, statx, dir, path, rest);
    return Io.Threaded.statFromLinux(&status);
}

pub fn dirSetFileOwner(
    caller: anytype,
    dir: Dir,
    path: []const u8,
    owner: ?File.Uid,
    group: ?File.Gid,
    options: Dir.SetFileOwnerOptions,
) Dir.SetFileOwnerError!void {
    const unchanged = std.math.maxInt(u32);
    const rest = .{ owner orelse unchanged, group orelse unchanged, followFlag(options) };
    _ = try callAt(caller, Dir.SetFileOwnerError, linux.fchownat, dir, path, rest);
}

pub fn dirSetTimestamps(
    caller: anytype,
    dir: Dir,
    path: []const u8,
    options: Dir.SetTimestampsOptions,
) Dir.SetTimestampsError!void {
    const times = [2]linux.timespec{
        Io.Threaded.setTimestampToPosix(clamp(options.access_timestamp)),
        Io.Threaded.setTimestampToPosix(clamp(options.modify_timestamp)),
    };
    _ = try callAt(caller, Dir.SetTimestampsError, linux.utimensat, dir, path, .{ &times, followFlag(options) });
}

pub fn fileSetTimestamps(caller: anytype, file: File, options: File.SetTimestampsOptions) File.SetTimestampsError!void {
    var clamped = options;
    clamped.access_timestamp = clamp(options.access_timestamp);
    clamped.modify_timestamp = clamp(options.modify_timestamp);
    return blocking.callEntry(caller, .seldom, "fileSetTimestamps", .{ file, clamped });
}

/// To what the kernel takes. It clamps further, to what the file system can store.
fn clamp(time: File.SetTimestamp) File.SetTimestamp {
    const limit_ns = std.math.maxInt(i64) * std.time.ns_per_s;
    if (time != .new) return time;
    return .{ .new = .fromNanoseconds(std.math.clamp(time.new.nanoseconds, -limit_ns, limit_ns)) };
}

pub fn dirRealPath(caller: anytype, dir: Dir, out: []u8) Dir.RealPathError!usize {
    if (dir.handle != linux.AT.FDCWD) return wholePath(caller, "dirRealPath", .{dir}, out);
    return dirRealPathFile(caller, dir, ".", out) catch |err| errors.narrow(Dir.RealPathError, err);
}

pub fn dirRealPathFile(caller: anytype, dir: Dir, path: []const u8, out: []u8) Dir.RealPathFileError!usize {
    const flags: linux.O = .{ .PATH = true, .CLOEXEC = true };
    const opened = try callAt(caller, Dir.RealPathFileError, linux.openat, dir, path, .{ flags, 0 });
    const file: File = .{ .handle = @intCast(opened), .flags = .{ .nonblocking = false } };
    defer _ = linux.close(file.handle);
    return fileRealPath(caller, file, out);
}

pub fn fileRealPath(caller: anytype, file: File, out: []u8) File.RealPathError!usize {
    return wholePath(caller, "fileRealPath", .{file}, out);
}

pub fn processExecutablePath(caller: anytype, out: []u8) std.process.ExecutablePathError!usize {
    return wholePath(caller, "processExecutablePath", .{}, out);
}

/// `Threaded` cuts a path that does not fit, and so names some other file.
fn wholePath(caller: anytype, comptime entry: []const u8, arguments: anytype, out: []u8) forward.Result(entry) {
    var buffer: PathBuffer = undefined;
    const len = try blocking.callEntry(caller, .seldom, entry, arguments ++ .{@as([]u8, &buffer)});
    if (len > out.len) return error.NameTooLong;
    @memcpy(out[0..len], buffer[0..len]);
    return len;
}
