//! The faultless runtime under a mutant, and short ways to call it.

const std = @import("std");
const Io = std.Io;
const forward = @import("iobench").forward;
const zig_version = @import("zig_version.zig");

pub var io: Io = undefined;
pub var gpa: std.mem.Allocator = undefined;
/// True on the adapter's thread, and on those where a mutant's `runTask` has run.
pub threadlocal var runs_tasks = false;

/// Calls a vtable entry.
pub fn call(comptime entry: @EnumLiteral(), args: anytype) Result(entry) {
    return forward.to(io, @tagName(entry), args);
}

/// Calls a vtable entry, which then neither notices a cancel request nor uses it up.
pub fn callProtected(comptime entry: @EnumLiteral(), args: anytype) Result(entry) {
    const before = io.swapCancelProtection(.blocked);
    defer _ = io.swapCancelProtection(before);
    return call(entry, args);
}

pub fn Result(comptime entry: @EnumLiteral()) type {
    return forward.Result(@tagName(entry));
}

/// A copy of `options` with one field changed.
pub fn with(
    options: anytype,
    comptime field: @EnumLiteral(),
    value: @FieldType(@TypeOf(options), @tagName(field)),
) @TypeOf(options) {
    var changed = options;
    @field(changed, @tagName(field)) = value;
    return changed;
}

pub fn fileReadStreaming(read: Io.Operation.FileReadStreaming) !usize {
    return (try io.operate(.{ .file_read_streaming = read })).file_read_streaming;
}

pub fn fileWriteStreaming(write: Io.Operation.FileWriteStreaming) !usize {
    return (try io.operate(.{ .file_write_streaming = write })).file_write_streaming;
}

pub fn netReceive(receive: Io.Operation.NetReceive) Io.Cancelable!Io.Operation.NetReceive.Result {
    return (try io.operate(.{ .net_receive = receive })).net_receive;
}

pub const netRead = zig_version.netRead;
pub const netWrite = zig_version.netWrite;
pub const netSend = zig_version.netSend;
pub const Sent = zig_version.Sent;

pub fn isUnix(socket: Io.net.Socket.Handle) bool {
    const linux = std.os.linux;
    var domain: i32 = 0;
    var len: linux.socklen_t = @sizeOf(i32);
    _ = linux.getsockopt(socket, linux.SOL.SOCKET, linux.SO.DOMAIN, std.mem.asBytes(&domain), &len);
    return domain == linux.AF.UNIX;
}

pub fn isRegular(file: Io.File) bool {
    return (callProtected(.fileStat, .{file}) catch return false).kind == .file;
}

/// Sleeps for a millisecond, and is no cancelation point.
pub fn pause() void {
    @import("iobench").conformance.os.pause(1);
}
