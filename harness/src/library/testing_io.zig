//! What `std.testing.io` is under `iobench test`. It must be known at compile time, and a runtime
//! is not, so it passes each call on.

const std = @import("std");
const iobench = @import("iobench");
const forward = iobench.forward;
const Context = iobench.conformance.Context;
const Marks = Context.Marks;

pub const io: std.Io = .{ .userdata = &std.testing.io_instance, .vtable = &vtable };

/// Set before the test starts.
pub var runtime: std.Io = .failing;

var unwatched: Marks = .{};
var current_marks: *volatile Marks = &unwatched;
/// Any thread may mark, and the marks are read after the process has ended. The accesses are volatile, because
/// `chaos` would take each atomic one for a step of the test.
const marks: *volatile *volatile Marks = &current_marks;

/// What happens from now on is noted in `noted`, or nowhere.
pub fn watch(noted: ?*Marks) void {
    marks.* = noted orelse &unwatched;
}

/// `std.Io.Threaded.init` calls this.
pub fn noteThreaded() void {
    marks.*.own_threaded = true;
}

/// Only Threaded has the settings of `std.testing.io_instance`, so on another runtime a test that
/// changes them cannot be judged. From now on, a call that they would affect skips the test.
pub fn skipIfTuned(t: *Context) void {
    untuned = .{ .t = t, .settings = .ofInstance() };
}

/// Set before the test starts.
var untuned: ?struct { t: *Context, settings: Settings } = null;

const Settings = struct {
    tasks: struct { std.Io.Limit, std.Io.Limit, usize, *const std.mem.Allocator.VTable },
    processes: std.process.Environ,

    fn ofInstance() Settings {
        const t = &std.testing.io_instance;
        return .{
            .tasks = .{ t.async_limit, t.concurrent_limit, t.stack_size, t.allocator.vtable },
            .processes = t.environ.process_environ,
        };
    }
};

/// The field of `Settings` that affects a vtable entry.
fn settingsOf(comptime name: []const u8) ?[]const u8 {
    for ([_][]const u8{ "async", "concurrent", "groupAsync", "groupConcurrent" }) |each| {
        if (std.mem.eql(u8, name, each)) return "tasks";
    }
    return if (std.mem.startsWith(u8, name, "processSpawn")) "processes" else null;
}

const vtable = forward.vtable(struct {
    pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
        marks.*.used_io = true;
        if (comptime settingsOf(name)) |field| if (untuned) |start| {
            if (!std.meta.eql(@field(start.settings, field), @field(Settings.ofInstance(), field)))
                start.t.skip("it changes std.testing.io_instance, which only the runtime threaded follows", .{});
        };
        return forward.to(runtime, name, arguments);
    }
});
