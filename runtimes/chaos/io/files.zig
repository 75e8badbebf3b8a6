//! Files and directories are the kernel's. Here are the calls that can wait, or that have a liberty.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Map = Io.File.MemoryMap;
const system = @import("io").system;
const Call = @import("Call.zig");
const descriptors = @import("../descriptors.zig");

/// Notes what any call about files means for other runs, and for the clock.
pub fn note(call: Call, comptime name: []const u8, arguments: anytype) void {
    const facts = call.s.facts;
    if (comptime mentions(name, .{ "Create", "Delete", "Rename", "SymLink", "HardLink", "Set", "Write" })) {
        facts.changed_files = true;
        if (arguments.len > 1 and @TypeOf(arguments[1]) == []const u8) {
            // A test's temporary folder has a random name.
            if (!facts.used_random or Io.Dir.path.isAbsolute(arguments[1])) facts.is_exclusive = true;
        }
    }
    if (comptime mentions(name, .{"Stat"})) if (call.task.pauses == 0) {
        call.runtime.has_read_file_times = true;
        if (facts.epoch != null) call.s.goOutside(.file_times);
    };
}

fn mentions(name: []const u8, words: anytype) bool {
    @setEvalBranchQuota(100_000);
    inline for (words) |word| if (std.mem.find(u8, name, word) != null) return true;
    return false;
}

pub fn dirOpenFile(
    call: Call,
    dir: Io.Dir,
    path: []const u8,
    options: Io.Dir.OpenFileOptions,
) Io.File.OpenError!Io.File {
    return open(call, "dirOpenFile", dir, path, options);
}

pub fn dirCreateFile(
    call: Call,
    dir: Io.Dir,
    path: []const u8,
    options: Io.Dir.CreateFileOptions,
) Io.File.OpenError!Io.File {
    return open(call, "dirCreateFile", dir, path, options);
}

fn open(
    call: Call,
    comptime name: []const u8,
    dir: Io.Dir,
    path: []const u8,
    options: anytype,
) Io.File.OpenError!Io.File {
    try call.task.checkCancel();
    // Opening a named pipe waits for its other end.
    if (descriptors.isPipeAt(dir.handle, path)) return call.offload(name, .{ dir, path, options });
    var unlocked = options;
    if (!options.lock_nonblocking) unlocked.lock = .none;
    const file = try call.direct(name, .{ dir, path, unlocked });
    errdefer _ = linux.close(file.handle);
    if (unlocked.lock != options.lock) try fileLock(call, file, options.lock);
    return file;
}

pub fn fileLock(call: Call, file: Io.File, lock: Io.File.Lock) Io.File.LockError!void {
    try call.task.checkCancel();
    while (!try fileTryLock(call, file, lock)) _ = try call.wait(.{ .cause = .file_lock });
}

pub fn fileTryLock(call: Call, file: Io.File, lock: Io.File.Lock) Io.File.LockError!bool {
    try call.task.checkCancel();
    const is_locked = try call.direct("fileTryLock", .{ file, lock });
    // It may have given up a stronger lock.
    if (is_locked) call.s.wakeAll(.file_lock, 0);
    return is_locked;
}

pub fn fileUnlock(call: Call, file: Io.File) void {
    call.direct("fileUnlock", .{file});
    call.s.wakeAll(.file_lock, 0);
}

pub fn fileDowngradeLock(call: Call, file: Io.File) Io.File.DowngradeLockError!void {
    try call.task.checkCancel();
    try call.direct("fileDowngradeLock", .{file});
    call.s.wakeAll(.file_lock, 0);
}

pub fn fileClose(call: Call, files: []const Io.File) void {
    for (files) |file| descriptors.keepForWaiters(call.s, call.task, file.handle);
    call.direct("fileClose", .{files});
    call.s.wakeAll(.file_lock, 0);
}

pub fn dirRead(call: Call, reader: *Io.Dir.Reader, entries: []Io.Dir.Entry) Io.Dir.Reader.Error!usize {
    try call.task.checkCancel();
    const is_single = call.strictLiberty(.single, @intFromBool(entries.len > 1)) != null;
    return call.direct("dirRead", .{ reader, if (is_single) entries[0..1] else entries });
}

// std then copies through buffers, with calls that are under control.

pub fn fileWriteFileStreaming(
    _: Call,
    _: Io.File,
    _: []const u8,
    _: *Io.File.Reader,
    _: Io.Limit,
) Io.File.Writer.WriteFileError!usize {
    return error.Unimplemented;
}

pub fn fileWriteFilePositional(
    _: Call,
    _: Io.File,
    _: []const u8,
    _: *Io.File.Reader,
    _: Io.Limit,
    _: u64,
) Io.File.WriteFilePositionalError!usize {
    return error.Unimplemented;
}

pub fn netWriteFile(
    call: Call,
    socket: Io.net.Socket.Handle,
    header: []const u8,
    source: *Io.File.Reader,
    limit: Io.Limit,
) Io.net.Stream.Writer.WriteFileError!usize {
    if (comptime system.errors.contains(Io.net.Stream.Writer.WriteFileError, error.Unimplemented))
        return error.Unimplemented;
    // Zig 0.16 has no name for that, and never makes the call.
    return call.direct("netWriteFile", .{ socket, header, source, limit });
}

/// `Threaded` forgets this check where it maps a file by reading it.
pub fn fileMemoryMapCreate(call: Call, file: Io.File, options: Map.CreateOptions) Map.CreateError!Map {
    try call.task.checkCancel();
    if (options.protection.write and system.flagsOf(file.handle).ACCMODE != .RDWR) return error.AccessDenied;
    return call.direct("fileMemoryMapCreate", .{ file, options });
}
