//! Puts the vtable together. Each entry is, in this order of preference:
//! a function of its name in one of `modules`, which gets a `Caller` in place of `userdata`;
//! `Threaded`'s, on the calling thread, if it is listed in `immediate`;
//! or `Threaded`'s, on the blocking pool. So an entry that a new Zig adds works at once.

const std = @import("std");
const Io = std.Io;
const forward = @import("forward");
const blocking = @import("blocking.zig");
const Caller = @import("caller.zig").Caller;

const modules = .{
    @import("spawn.zig"),
    @import("groups.zig"),
    @import("waiting.zig"),
    @import("operations.zig"),
    @import("sockets.zig"),
    @import("lookup.zig"),
    @import("files.zig"),
    @import("paths.zig"),
    @import("maps.zig"),
    @import("copies.zig"),
    @import("children.zig"),
    @import("Stderr.zig"),
    @import("zig_version.zig").entries,
};

/// These wait for no disk, peer or process. Those of the pool must all be cancelable.
const immediate = .{
    "now",                         "clockResolution",    "random",
    "randomSecure",                "dirClose",           "fileSeekBy",
    "fileSeekTo",                  "fileIsTty",          "fileEnableAnsiEscapeCodes",
    "fileSupportsAnsiEscapeCodes", "fileUnlock",         "fileMemoryMapDestroy",
    "fileMemoryMapSetLength",      "processCurrentPath", "progressParentFile",
    "inheritParentDir",            "inheritParentFile",  "netListenIp",
    "netClose",                    "netShutdown",        "netInterfaceNameResolve",
};

pub fn interface(scheduler: anytype) Io {
    const Table = struct {
        const vtable = forward.vtable(Dispatch(@TypeOf(scheduler.*)));
    };
    return .{ .userdata = scheduler, .vtable = &Table.vtable };
}

fn Dispatch(comptime Scheduler: type) type {
    return struct {
        pub inline fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
            const scheduler: *Scheduler = @ptrCast(@alignCast(userdata));
            inline for (modules) |module| if (@hasDecl(module, name)) {
                return @call(.auto, @field(module, name), .{Caller(Scheduler).of(scheduler)} ++ arguments);
            };
            inline for (immediate) |listed| if (comptime std.mem.eql(u8, listed, name)) {
                if (comptime blocking.isCancelable(forward.Result(name))) try Caller(Scheduler).of(scheduler).checkpoint();
                return forward.to(scheduler.services.threaded.io(), name, arguments);
            };
            return blocking.callEntry(Caller(Scheduler).of(scheduler), name, arguments);
        }
    };
}
