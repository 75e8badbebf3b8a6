//! Every call on an open file or directory is a cancelation point. With a request pending it does
//! nothing; under protection it works.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const os = conformance.os;
const system = conformance.posix.system;
const contract = conformance.contract;
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");

pub const cases = scene.around(&.{
    heeds("file/streaming-read", "Io.File.readStreaming", .read_streaming),
    heeds("file/streaming-write", "Io.File.writeStreaming", .write_streaming),
    heeds("file/positional-read", "Io.File.readPositional", .read_positional),
    heeds("file/positional-write", "Io.File.writePositional", .write_positional),
    heeds("seek/to", "Io.VTable.fileSeekTo", .seek_to),
    heeds("seek/by", "Io.VTable.fileSeekBy", .seek_by),
    heeds("stat/file", "Io.File.stat", .stat),
    heeds("stat/dir", "Io.Dir.stat", .stat_dir),
    heeds("length/reading", "Io.File.length", .length),
    heeds("length/setting", "Io.File.setLength", .set_length),
    heeds("sync/file", "Io.File.sync", .sync),
    heeds("permissions/file", "Io.File.setPermissions", .set_permissions),
    heeds("permissions/dir", "Io.Dir.setPermissions", .set_dir_permissions),
    heeds("owner/file", "Io.File.setOwner", .set_owner).onlyOnPosix(),
    heeds("owner/dir", "Io.Dir.setOwner", .set_dir_owner).onlyOnPosix(),
    heeds("times/file", "Io.File.setTimestamps", .set_times),
    heeds("terminal/is-tty", "Io.File.isTty", .is_tty),
    heeds("terminal/supports-ansi", "Io.File.supportsAnsiEscapeCodes", .supports_ansi),
    heeds("terminal/enable-ansi", "Io.File.enableAnsiEscapeCodes", .enable_ansi),
    heeds("lock/lock", "Io.File.lock", .lock),
    heeds("lock/try", "Io.File.tryLock", .try_lock),
    heeds("real-path/file", "Io.File.realPath", .real_path),
    heeds("real-path/dir", "Io.Dir.realPath", .real_path_dir),
    heeds("iterate/read", "Io.Dir.Reader.read", .iterate),
    heeds("copy/streaming", "Io.VTable.fileWriteFileStreaming", .copy_streaming),
    heeds("copy/positional", "Io.VTable.fileWriteFilePositional", .copy_positional),
    heeds("map/create", "Io.File.MemoryMap.create", .map),
});

const Call = enum {
    read_streaming,
    write_streaming,
    read_positional,
    write_positional,
    seek_to,
    seek_by,
    stat,
    stat_dir,
    length,
    set_length,
    sync,
    set_permissions,
    set_dir_permissions,
    set_owner,
    set_dir_owner,
    set_times,
    is_tty,
    supports_ansi,
    enable_ansi,
    lock,
    try_lock,
    real_path,
    real_path_dir,
    iterate,
    copy_streaming,
    copy_positional,
    map,
};

fn heeds(comptime name: []const u8, cites: []const u8, comptime call: Call) Case {
    return contract(name ++ "-heeds-pending-cancel", cites, heedsCancel).with(.{call});
}

fn heedsCancel(t: *Context, call: Call) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    const dir = try t.dir.openDir(t.io, "full", .{ .iterate = true });
    defer dir.close(t.io);
    const before = try scene.listing(t, t.dir);
    try t.expectCanceledBefore(make, .{ t, call, file, dir });
    try scene.expectUnchanged(t, before);
    t.expectEqual("the position", 0, kernel.position(t, file));
    (try t.dir.openFile(t.io, "file", .{ .lock = .exclusive, .lock_nonblocking = true })).close(t.io);
    try try t.whileProtected(make, .{ t, call, file, dir });
}

fn make(t: *Context, call: Call, file: Io.File, dir: Io.Dir) anyerror!void {
    const io = t.io;
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    var source = file.reader(io, &.{});
    switch (call) {
        .read_streaming => _ = try file.readStreaming(io, &.{&buffer}),
        .write_streaming => try file.writeStreamingAll(io, "x"),
        .read_positional => _ = try file.readPositional(io, &.{&buffer}, 0),
        .write_positional => try file.writePositionalAll(io, "x", 0),
        .seek_to => try io.vtable.fileSeekTo(io.userdata, file, 1),
        .seek_by => try io.vtable.fileSeekBy(io.userdata, file, 1),
        .stat => _ = try file.stat(io),
        .stat_dir => _ = try dir.stat(io),
        .length => _ = try file.length(io),
        .set_length => try file.setLength(io, 1),
        .sync => try file.sync(io),
        .set_permissions => try file.setPermissions(io, scene.permissions(0o600)),
        .set_dir_permissions => try dir.setPermissions(io, scene.permissions(0o700)),
        .set_owner => if (!os.is_windows) try file.setOwner(io, system.geteuid(), null),
        .set_dir_owner => if (!os.is_windows) try dir.setOwner(io, system.geteuid(), null),
        .set_times => try file.setTimestamps(io, .{ .modify_timestamp = .{ .new = .zero } }),
        .is_tty => _ = try file.isTty(io),
        .supports_ansi => _ = try file.supportsAnsiEscapeCodes(io),
        .enable_ansi => file.enableAnsiEscapeCodes(io) catch |err| if (err != error.NotTerminalDevice) return err,
        .lock => try file.lock(io, .exclusive),
        .try_lock => _ = try file.tryLock(io, .exclusive),
        .real_path => _ = try file.realPath(io, &buffer),
        .real_path_dir => _ = try dir.realPath(io, &buffer),
        .iterate => {
            var entries = dir.iterate();
            _ = try entries.next(io);
        },
        .copy_streaming, .copy_positional => {
            var writer = if (call == .copy_streaming) file.writerStreaming(io, &buffer) else file.writer(io, &buffer);
            try source.seekTo(5);
            _ = writer.interface.sendFile(&source, .limited(3)) catch |err| switch (err) {
                error.Unimplemented => try io.checkCancel(),
                else => return writer.err orelse (source.err orelse err),
            };
        },
        .map => {
            var map = try file.createMemoryMap(io, .{ .len = 10 });
            map.destroy(io);
        },
    }
}
