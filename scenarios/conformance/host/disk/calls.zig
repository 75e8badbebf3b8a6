//! Every call that reaches a file system. Each kind of case about the disk is generated from this table.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const process = std.process;
const SlowDisk = @import("../../fixtures/slow_disk/SlowDisk.zig");
const Call = @import("Call.zig");
const Site = @import("Site.zig");
const handles = @import("handle_calls.zig");
const paths = @import("path_calls.zig");
const transfers = @import("transfer_calls.zig");

const Read = Io.Operation.FileReadStreaming.Error;
const Write = Io.Operation.FileWriteStreaming.Error;
const ReadAt = File.ReadPositionalError;
const WriteAt = File.WritePositionalError;
const Unix = Io.net.UnixAddress;

const by_path: Call.Traits = .{ .has_path = true };
const path_steps: Call.Traits = .{ .has_path = true, .has_steps = true };
const streams: Call.Traits = .{ .streams = true };
const steps: Call.Traits = .{ .has_steps = true };
const stream_steps: Call.Traits = .{ .streams = true, .has_steps = true };
const mapped: Call.Traits = .{ .has_steps = true, .is_map = true, .needs = .map };

// zig fmt: off
pub const all = [_]Row{
    row("create-dir", "Io.Dir.createDir", paths.createDir, Dir.CreateDirError,
        &.{.mkdir}, .{ .creates = .directory }, by_path),
    row("create-path", "Io.Dir.createDirPath", paths.createPath, Dir.CreateDirPathError,
        &.{.mkdir}, .{ .creates = .directory }, path_steps),
    row("create-existing-path", "Io.Dir.createDirPathStatus", paths.createExistingPath, Dir.CreateDirPathError,
        &.{.getattr}, .none, by_path),
    row("create-path-open", "Io.Dir.createDirPathOpen", paths.createPathOpen, Dir.CreateDirPathOpenError,
        &.{.mkdir}, .{ .creates = .directory }, path_steps),
    row("open-dir", "Io.Dir.openDir", paths.openDir, Dir.OpenError, &.{.opendir}, .served, by_path),
    row("stat-path", "Io.Dir.statFile", paths.stat, Dir.StatFileError, &.{.getattr}, .none, by_path),
    row("access", "Io.Dir.access", paths.access, Dir.AccessError, &.{.access}, .none, by_path),
    row("create-file", "Io.Dir.createFile", paths.createFile, File.OpenError,
        &.{.create}, .{ .creates = .file }, by_path),
    row("create-truncating", "Io.Dir.createFile", paths.truncate, File.OpenError, &.{.setattr}, .served, by_path),
    row("create-locked", "Io.Dir.createFile", paths.createLocked, File.OpenError, &.{.lock}, .served, by_path),
    row("open-file", "Io.Dir.openFile", paths.openFile, File.OpenError, &.{.open}, .served, by_path),
    row("open-locked", "Io.Dir.openFile", paths.openLocked, File.OpenError, &.{.lock}, .served, by_path),
    row("create-atomic", "Io.Dir.createFileAtomic", paths.createAtomic, Dir.CreateFileAtomicError,
        &.{.create}, .served, by_path),
    row("replace-atomic", "Io.File.Atomic.replace", paths.replaceAtomic, File.Atomic.ReplaceError,
        &.{.rename}, .{ .creates = .file }, .{ .has_path = true, .needs = .atomic_file }),
    row("real-path", "Io.Dir.realPathFile", paths.realPath, Dir.RealPathFileError, &.{.lookup}, .none, by_path),
    row("delete-file", "Io.Dir.deleteFile", paths.deleteFile, Dir.DeleteFileError,
        &.{.unlink}, .{ .deletes = "spare" }, by_path),
    row("delete-dir", "Io.Dir.deleteDir", paths.deleteDir, Dir.DeleteDirError,
        &.{.rmdir}, .{ .deletes = "sub" }, by_path),
    row("rename", "Io.Dir.rename", paths.rename, Dir.RenameError, &.{.rename}, .moves, by_path),
    row("rename-preserve", "Io.Dir.renamePreserve", paths.renamePreserve, Dir.RenamePreserveError,
        &.{ .rename, .link }, .moves, by_path),
    row("symlink", "Io.Dir.symLink", paths.symLink, Dir.SymLinkError, &.{.symlink}, .{ .creates = .sym_link }, by_path),
    row("read-link", "Io.Dir.readLink", paths.readLink, Dir.ReadLinkError, &.{.readlink}, .none, by_path),
    row("link-path", "Io.Dir.hardLink", paths.hardLink, Dir.HardLinkError, &.{.link}, .{ .creates = .file }, by_path),
    row("set-path-owner", "Io.Dir.setFileOwner", paths.setOwner, Dir.SetFileOwnerError,
        &.{.setattr}, .served, by_path),
    row("set-path-mode", "Io.Dir.setFilePermissions", paths.setMode, Dir.SetFilePermissionsError,
        &.{.setattr}, .{ .sets_mode = "file" }, by_path),
    row("set-path-times", "Io.Dir.setTimestamps", paths.setTimes, Dir.SetTimestampsError,
        &.{.setattr}, .sets_time, by_path),
    row("enter-path", "process.setCurrentPath", paths.enter, process.SetCurrentPathError,
        &.{.access}, .served, by_path),
    row("listen-unix", "Io.net.UnixAddress.listen", paths.listen, Unix.ListenError,
        &.{.mknod}, .{ .creates = .unix_domain_socket }, path_steps),
    row("connect-unix", "Io.net.UnixAddress.connect", paths.connect, Unix.ConnectError,
        &.{.lookup}, .none, .{ .has_path = true, .needs = .listener }),
    row("spawn-in", "process.spawn", paths.spawnIn, process.SpawnError,
        &.{.access}, .served, .{ .has_path = true, .spawns = true }),

    row("stat-dir", "Io.Dir.stat", handles.statDir, Dir.StatError, &.{.getattr}, .none, .{}),
    row("set-dir-owner", "Io.Dir.setOwner", handles.setDirOwner, Dir.SetOwnerError, &.{.setattr}, .served, .{}),
    row("set-dir-mode", "Io.Dir.setPermissions", handles.setDirMode, Dir.SetPermissionsError,
        &.{.setattr}, .{ .sets_mode = "." }, .{}),
    row("enter-dir", "process.setCurrentDir", handles.enter, process.SetCurrentDirError, &.{.access}, .served, .{}),
    row("list", "Io.Dir.Iterator.next", handles.list, Dir.Reader.Error, &.{.readdir}, .lists, .{}),
    row("stat-file", "Io.File.stat", handles.stat, File.StatError, &.{.getattr}, .none, .{}),
    row("length", "Io.File.length", handles.length, File.LengthError, &.{.getattr}, .none, .{}),
    row("sync", "Io.File.sync", handles.sync, File.SyncError, &.{.fsync}, .served, .{}),
    row("set-length", "Io.File.setLength", handles.setLength, File.SetLengthError, &.{.setattr}, .sets_length, .{}),
    row("set-file-owner", "Io.File.setOwner", handles.setOwner, File.SetOwnerError, &.{.setattr}, .served, .{}),
    row("set-file-mode", "Io.File.setPermissions", handles.setMode, File.SetPermissionsError,
        &.{.setattr}, .{ .sets_mode = "file" }, .{}),
    row("set-file-times", "Io.File.setTimestamps", handles.setTimes, File.SetTimestampsError,
        &.{.setattr}, .sets_time, .{}),
    row("link-file", "Io.File.hardLink", handles.hardLink, File.HardLinkError, &.{.link}, .{ .creates = .file }, .{}),
    row("lock", "Io.File.lock", handles.lock, File.LockError, &.{.lock}, .served, .{}),
    row("try-lock", "Io.File.tryLock", handles.tryLock, File.LockError, &.{.lock}, .served, .{}),
    row("downgrade-lock", "Io.File.downgradeLock", handles.downgradeLock, File.DowngradeLockError,
        &.{.lock}, .served, .{ .lock = .exclusive }),
    row("unlock", "Io.File.unlock", handles.unlock, error{}, &.{.lock}, .served, .{ .lock = .exclusive }),
    row("is-tty", "Io.File.isTty", handles.isTty, Io.Cancelable, &.{.ioctl}, .none, .{}),
    row("close", "Io.File.close", handles.close, error{}, &.{.flush}, .closes, .{}),

    row("read-at", "Io.File.readPositional", transfers.readAt, ReadAt, &.{.read}, .reads, .{}),
    row("read-at-cached", "Io.File.readPositional", transfers.readAt, ReadAt,
        &.{.read}, .reads, .{ .is_cached = true }),
    row("read-at-large", "Io.File.readPositional", transfers.readAt, ReadAt, &.{.read}, .reads, .{ .is_large = true }),
    row("read-at-all", "Io.File.readPositionalAll", transfers.readAtAll, ReadAt, &.{.read}, .reads, steps),
    row("read-stream", "Io.File.readStreaming", transfers.read, Read, &.{.read}, .reads, streams),
    row("read-stream-cached", "Io.File.readStreaming", transfers.read, Read,
        &.{.read}, .reads, .{ .streams = true, .is_cached = true }),
    row("read-timed", "Io.operateTimeout", transfers.readTimed, Read, &.{.read}, .reads, streams),
    row("read-batched", "Io.Batch.awaitAsync", transfers.readBatched, Read, &.{.read}, .reads, streams),
    row("write-at", "Io.File.writePositional", transfers.writeAt, WriteAt, &.{.write}, .writes, .{}),
    row("write-at-cached", "Io.File.writePositional", transfers.writeAt, WriteAt,
        &.{.write}, .writes, .{ .is_cached = true }),
    row("write-at-large", "Io.File.writePositional", transfers.writeAt, WriteAt,
        &.{.write}, .writes, .{ .is_large = true }),
    row("write-at-all", "Io.File.writePositionalAll", transfers.writeAtAll, WriteAt, &.{.write}, .writes, steps),
    row("write-stream", "Io.File.writeStreaming", transfers.write, Write, &.{.write}, .writes, streams),
    row("write-stream-all", "Io.File.writeStreamingAll", transfers.writeAll, Write, &.{.write}, .writes, stream_steps),
    row("write-timed", "Io.operateTimeout", transfers.writeTimed, Write, &.{.write}, .writes, streams),
    row("write-batched", "Io.Batch.awaitAsync", transfers.writeBatched, Write, &.{.write}, .writes, streams),
    row("copy-from-at", "Io.VTable.fileWriteFilePositional", transfers.copy, ReadAt,
        &.{.read}, .{ .copies = .from_disk }, steps),
    row("copy-from-stream", "Io.VTable.fileWriteFileStreaming", transfers.copy, Read,
        &.{.read}, .{ .copies = .from_disk }, stream_steps),
    row("copy-to-at", "Io.VTable.fileWriteFilePositional", transfers.copy, WriteAt,
        &.{.write}, .{ .copies = .to_disk }, steps),
    row("copy-to-stream", "Io.VTable.fileWriteFileStreaming", transfers.copy, Write,
        &.{.write}, .{ .copies = .to_disk }, stream_steps),
    row("copy-within-at", "Io.VTable.fileWriteFilePositional", transfers.copy, WriteAt,
        &.{ .copy, .write }, .{ .copies = .within_disk }, steps),
    row("copy-within-stream", "Io.VTable.fileWriteFileStreaming", transfers.copy, Write,
        &.{ .copy, .write }, .{ .copies = .within_disk }, stream_steps),
    // Zig 0.16 never calls this entry.
    row("copy-to-socket", "Io.VTable.netWriteFile", transfers.copy, ReadAt,
        &.{.read}, .{ .copies = .to_socket }, .{ .has_steps = true, .first_zig_minor = 17 }),
    row("map-create", "Io.File.MemoryMap.create", transfers.createMap, ReadAt,
        &.{.read}, .reads, .{ .has_steps = true, .is_map = true }),
    row("map-read", "Io.File.MemoryMap.read", transfers.readMap, ReadAt, &.{.read}, .reads, mapped),
    row("map-write", "Io.File.MemoryMap.write", transfers.writeMap, WriteAt, &.{.write}, .writes, mapped),
};
// zig fmt: on

const Make = fn (*Site) anyerror!void;

/// It has a function and not a pointer, so that the call is compiled only where its cases are.
const Row = struct { call: Call, make: Make };

fn row(
    name: []const u8,
    cites: []const u8,
    make: Make,
    Error: type,
    requests: []const SlowDisk.Request,
    effect: Call.Effect,
    traits: Call.Traits,
) Row {
    @setEvalBranchQuota(100_000);
    return .{ .make = make, .call = .{
        .name = name,
        .cites = cites,
        .errors = std.meta.fieldNames(Error),
        .requests = .initMany(requests),
        .effect = effect,
        .traits = traits,
    } };
}

pub fn get(index: usize) struct { Call, *const Make } {
    inline for (all, 0..) |each, place| if (place == index) return .{ each.call, each.make };
    unreachable;
}
