//! Puts the vtable together. An entry is the function of its name in one of `modules`, which gets
//! a `Caller` in place of `userdata`, or else `Threaded`'s. So one that a new Zig adds works at once.

const std = @import("std");
const Io = std.Io;
const forward = @import("forward");
const blocking = @import("blocking.zig");
const Caller = @import("caller.zig").Caller;
const Resident = @import("Resident.zig");
const Task = @import("Task.zig");

const modules = .{
    @import("spawn.zig"),
    @import("groups.zig"),
    @import("waiting.zig"),
    @import("operations.zig"),
    @import("sockets.zig"),
    @import("lookup.zig"),
    @import("files.zig"),
    @import("metadata.zig"),
    @import("opening.zig"),
    @import("paths.zig"),
    @import("making.zig"),
    @import("renaming.zig"),
    @import("refusals.zig"),
    @import("maps.zig"),
    @import("copies.zig"),
    @import("children.zig"),
    @import("stderr.zig"),
    @import("zig_version.zig").entries,
};

/// For those of `Threaded`'s entries that can be canceled. Null is one that waits for nothing.
fn waitOf(name: []const u8) ?blocking.Wait {
    if (startsWithAny(name, .{ "fileSeek", "fileMemoryMap" })) return null;
    if (startsWithAny(name, .{ "dir", "file", "processSetCurrent" })) return .seldom;
    if (startsWithAny(name, .{ "random", "processCurrentPath", "progress", "inherit" })) return null;
    if (startsWithAny(name, .{ "netShutdown", "netInterface" })) return null;
    return .long;
}

pub fn interface(scheduler: anytype) Io {
    const Table = struct {
        const vtable = forward.vtable(Dispatch(@TypeOf(scheduler.*)));
    };
    return .{ .userdata = scheduler, .vtable = &Table.vtable };
}

/// These use what is particular to the runtime that was named: its threads, its allocator or its
/// environment. All other calls by another runtime's task go to that task's own runtime.
const particular = .{ "async", "concurrent", "groupAsync", "groupConcurrent" } ++
    .{ "processSpawn", "processReplace", "fileMemoryMap" };

/// Their arguments may name something on a file server.
const file_entries = .{ "dir", "file", "processSetCurrent", "netListenUnix", "netConnectUnix" };

fn Dispatch(comptime Scheduler: type) type {
    return struct {
        pub inline fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
            const scheduler: *Scheduler = @ptrCast(@alignCast(userdata));
            if (comptime !std.mem.eql(u8, name, "crashHandler")) scheduler.services.checkLineage(scheduler);
            // The lock on standard error knows its owner by the task, so that must not depend on the `io`.
            const named = if (comptime std.mem.endsWith(u8, name, "Stderr")) null else &scheduler.services;
            const task = if (Resident.serving(named)) |resident| task: {
                if (resident.services == &scheduler.services) break :task scheduler.current(resident);
                if (comptime !startsWithAny(name, particular)) return forward.to(resident.services.io, name, arguments);
                if (comptime blocking.isCancelable(forward.Result(name))) try resident.services.io.checkCancel();
                break :task Task.foreign();
            } else Task.foreign();
            const caller: Caller(Scheduler) = .{ .scheduler = scheduler, .task = task };

            const takes_files = comptime startsWithAny(name, file_entries);
            if (takes_files and blocking.mustForesee(caller))
                task.calls_server = scheduler.services.mounts.servesAny(arguments);
            defer if (takes_files) {
                task.calls_server = false;
            };

            inline for (modules) |module| if (@hasDecl(module, name)) {
                return @call(.auto, @field(module, name), .{caller} ++ arguments);
            };
            if (comptime !blocking.isCancelable(forward.Result(name))) {
                caller.spend();
            } else if (comptime waitOf(name)) |wait| {
                return blocking.callEntry(caller, wait, name, arguments);
            } else try caller.checkpoint();
            return forward.to(scheduler.services.threaded.io(), name, arguments);
        }
    };
}

fn startsWithAny(name: []const u8, prefixes: anytype) bool {
    @setEvalBranchQuota(100_000);
    inline for (prefixes) |prefix| if (std.mem.startsWith(u8, name, prefix)) return true;
    return false;
}
