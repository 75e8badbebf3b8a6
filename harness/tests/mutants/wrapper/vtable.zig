//! Puts a mutant's functions into a vtable. A mutant is a struct, and each of its public functions
//! is named for what it replaces:
//!
//! - a vtable entry, without its `userdata`;
//! - `fileReadStreaming`, `fileWriteStreaming` or `netReceive`: that kind of `operate`;
//! - `netRead`, `netWrite` or `netSend`, in the form that `real` gives them, on either Zig;
//! - `runTask`: the call of a task's function. See Task.zig.

const std = @import("std");
const Io = std.Io;
const forward = @import("iobench").forward;
const Task = @import("Task.zig");
const zig_version = @import("zig_version.zig");

const Hook = enum { fileReadStreaming, fileWriteStreaming, netReceive, netRead, netWrite, netSend, runTask };

pub fn install(comptime Mutant: type, table: *Io.VTable) void {
    inline for (comptime zig_version.declarations(Mutant)) |name| {
        if (@hasField(Io.VTable, name)) {
            @field(table, name) = forward.entry(name, Calling(Mutant));
        } else switch (@field(Hook, name)) {
            .runTask => Task.install(Mutant.runTask, table),
            else => table.operate = forward.entry("operate", Calling(Operations(Mutant))),
        }
    }
}

fn Operations(comptime Mutant: type) type {
    return struct {
        pub fn operate(operation: Io.Operation) Io.Cancelable!Io.Operation.Result {
            if (@hasDecl(Mutant, "fileReadStreaming") and operation == .file_read_streaming)
                return .{ .file_read_streaming = Mutant.fileReadStreaming(operation.file_read_streaming) catch |err|
                    if (err == error.Canceled) return error.Canceled else @errorCast(err) };
            if (@hasDecl(Mutant, "fileWriteStreaming") and operation == .file_write_streaming)
                return .{ .file_write_streaming = Mutant.fileWriteStreaming(operation.file_write_streaming) catch |err|
                    if (err == error.Canceled) return error.Canceled else @errorCast(err) };
            if (@hasDecl(Mutant, "netReceive") and operation == .net_receive)
                return .{ .net_receive = try Mutant.netReceive(operation.net_receive) };
            return zig_version.operateOnSocket(Mutant, operation);
        }
    };
}

fn Calling(comptime Functions: type) type {
    return struct {
        pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
            return @call(.auto, @field(Functions, name), arguments);
        }
    };
}
