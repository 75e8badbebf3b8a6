//! Tells whether a program used its `Io`, at no cost to the calls that are timed: the first call replaces every
//! entry of the vtable with the runtime's own.

const std = @import("std");
const forward = @import("iobench").forward;

// Set before the program starts.
var runtime: std.Io = .failing;
var is_used: *volatile bool = undefined;

var vtable = forward.vtable(struct {
    pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
        stepAside();
        return forward.to(runtime, name, arguments);
    }
});

/// An `Io` that is `io`, and that sets `used` at its first call.
pub fn watch(io: std.Io, used: *volatile bool) std.Io {
    runtime = io;
    is_used = used;
    return .{ .userdata = io.userdata, .vtable = &vtable };
}

noinline fn stepAside() void {
    is_used.* = true;
    // Another thread may call through the table meanwhile. It finds the old entry or the new one, and both work.
    inline for (comptime std.meta.fieldNames(std.Io.VTable)) |name| {
        const Entry = @FieldType(std.Io.VTable, name);
        @atomicStore(Entry, &@field(vtable, name), @field(runtime.vtable, name), .monotonic);
    }
}
