//! What `std.testing.io` is under `iobench test`. It must be known at compile time, and a runtime
//! is not, so it passes each call on.

const std = @import("std");
const iobench = @import("iobench");
const forward = iobench.forward;
const Marks = iobench.conformance.Context.Marks;

pub const io: std.Io = .{ .userdata = null, .vtable = &vtable };

/// Set before the test starts.
pub var runtime: std.Io = .failing;

var unwatched: Marks = .{};
/// Any thread may mark, and the marks are read after the process has ended, so all is monotonic.
var marks: std.atomic.Value(*Marks) = .init(&unwatched);

/// What happens from now on is noted in `noted`, or nowhere.
pub fn watch(noted: ?*Marks) void {
    marks.store(noted orelse &unwatched, .monotonic);
}

/// `std.Io.Threaded.init` calls this.
pub fn noteThreaded() void {
    @atomicStore(bool, &marks.load(.monotonic).own_threaded, true, .monotonic);
}

const vtable = forward.vtable(struct {
    pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
        @atomicStore(bool, &marks.load(.monotonic).used_io, true, .monotonic);
        return forward.to(runtime, name, arguments);
    }
});
