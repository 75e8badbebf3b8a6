//! The host knows nothing of virtual handles or of simulated time. For an `Io` that has those, the
//! case's folder is opened through it, and it stands in for `t.plain` in the calls concerned.

const std = @import("std");
const Io = std.Io;
const forward = @import("forward");
const Context = @import("Context.zig");
const offer = @import("offer.zig");

var host_io: Io = undefined;
var tested_io: Io = undefined;
var host_dir: Io.Dir = undefined;
/// Is told of each entry that stands in, and given "" once that has succeeded. The runner sets it.
pub var note_call: *const fn (entry: []const u8) void = undefined;

/// Call it once `t.io` is set.
pub fn enter(t: *Context) void {
    if (offer.has(.real_handles) and offer.has(.real_time)) return;
    host_io = t.plain;
    tested_io = t.io;
    host_dir = t.dir;
    t.plain = .{ .userdata = null, .vtable = &mixed };
    if (offer.has(.real_handles)) return;
    t.dir = if (offer.has(.files)) Io.Dir.cwd().openDir(t.plain, ".", .{ .iterate = true }) catch .cwd() else .cwd();
}

pub fn leave(t: *Context) void {
    if (t.plain.vtable != &mixed) return;
    if (!offer.has(.real_handles)) {
        if (t.dir.handle != Io.Dir.cwd().handle) t.dir.close(t.io);
        t.dir = host_dir;
    }
    t.plain = host_io;
}

const mixed = forward.vtable(struct {
    pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
        const is_time = comptime std.meta.stringToEnum(enum { now, sleep, clockResolution }, name) != null;
        const is_hosts = offer.has(if (is_time) .real_time else .real_handles);
        if (is_hosts) return forward.to(host_io, name, arguments);
        // A case closes things on its way out, after the call that stopped it.
        if (comptime std.mem.endsWith(u8, name, "Close")) return forward.to(tested_io, name, arguments);
        note_call(name);
        const result = forward.to(tested_io, name, arguments);
        if (@typeInfo(@TypeOf(result)) != .error_union or !std.meta.isError(result)) note_call("");
        return result;
    }
});
