//! Puts a mutant's functions into a vtable. A mutant is a struct, and each of its public functions
//! is named for what it replaces:
//!
//! - a vtable entry, without its `userdata`;
//! - `fileReadStreaming`, `fileWriteStreaming` or `netReceive`: that kind of `operate`;
//! - `netRead`, `netWrite` or `netSend`, in the form that `real` gives them, on either Zig;
//! - `runTask`: the call of a task's function. See Task.zig;
//! - `aroundCall`: nothing. It is called before and after every entry, with that entry's name;
//! - `init` or `deinit`: nothing. They are called when the runtime starts and when it shuts down.

const std = @import("std");
const Io = std.Io;
const forward = @import("iobench").forward;
const Task = @import("Task.zig");
const zig_version = @import("zig_version.zig");

const Hook = enum {
    fileReadStreaming,
    fileWriteStreaming,
    netReceive,
    netRead,
    netWrite,
    netSend,
    runTask,
    aroundCall,
    init,
    deinit,
};

pub const Moment = enum { before, after };

/// The installed mutant's, if it has one.
pub var deinit: ?*const fn () void = null;

pub fn install(comptime Mutant: type, table: *Io.VTable) void {
    inline for (comptime zig_version.declarations(Mutant)) |name| {
        if (@hasField(Io.VTable, name)) {
            @field(table, name) = forward.entry(name, Calling(Mutant));
        } else switch (@field(Hook, name)) {
            .runTask => Task.install(Mutant.runTask, table),
            .aroundCall => {},
            .init => Mutant.init(),
            .deinit => deinit = Mutant.deinit,
            else => table.operate = forward.entry("operate", Calling(Operations(Mutant))),
        }
    }
    if (@hasDecl(Mutant, "aroundCall")) Around(Mutant).install(table);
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

fn Around(comptime Mutant: type) type {
    return struct {
        var inner: Io.VTable = undefined;

        fn install(table: *Io.VTable) void {
            inner = table.*;
            table.* = comptime forward.vtable(@This());
        }
        pub fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
            Mutant.aroundCall(name, .before);
            defer Mutant.aroundCall(name, .after);
            return forward.to(.{ .userdata = userdata, .vtable = &inner }, name, arguments);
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
