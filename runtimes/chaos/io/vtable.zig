//! Puts the vtables together. Each call is a step on the way in and on the way out. In between, the function of
//! the entry's name in one of `modules` makes it, or else `Threaded` does.

const std = @import("std");
const Io = std.Io;
const forward = @import("forward");
const system = @import("io").system;
const Call = @import("Call.zig");
const Runtime = @import("../Runtime.zig");
const Scheduler = @import("../Scheduler.zig");
const Task = @import("../Task.zig");
const isOneOf = Call.isOneOf;
const observe = @import("../faults/observe.zig");
const files = @import("files.zig");

const modules = .{
    @import("tasks.zig"),
    @import("waits.zig"),
    @import("operations.zig"),
    @import("transfers.zig"),
    @import("sockets.zig"),
    files,
    @import("process.zig"),
};

/// The runtime's own `Io`.
pub const strict = forward.vtable(Dispatch(.strict));
/// For a `Threaded` of the program's, which is the `userdata`.
pub const own = forward.vtable(Dispatch(.own));

fn Dispatch(comptime whose: enum { strict, own }) type {
    return struct {
        pub inline fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
            const threaded: ?*Io.Threaded = if (whose == .own) @ptrCast(@alignCast(userdata)) else null;
            return dispatch(name, threaded, @frameAddress(), arguments);
        }
    };
}

fn dispatch(comptime name: []const u8, threaded: ?*Io.Threaded, frame: usize, arguments: anytype) forward.Result(name) {
    if (comptime isOneOf(name, .{"crashHandler"})) Runtime.halt();
    const runtime = &Runtime.instance;
    const s = &runtime.scheduler;
    var visitor: Task = undefined;
    const task = Runtime.caller() orelse visit: {
        const is_visit = Scheduler.current == null and !Scheduler.is_helper and Runtime.active() != null;
        if (!is_visit or comptime isOneOf(name, .{ "swapCancelProtection", "checkCancel", "unlockStderr" }))
            return forward.to(Call.uncontrolled(threaded orelse &runtime.threaded), name, arguments);
        visitor = .{ .watched = .{ .id = 0 }, .role = .visitor, .frame = frame };
        s.arrive(&visitor);
        break :visit &visitor;
    };
    const is_visit = task == &visitor;
    if (!is_visit) s.enter(task, frame);
    defer if (is_visit) s.endVisit(task) else s.leave(task);

    // No other task can tell when these happen.
    const has_steps = comptime !isOneOf(name, .{ "swapCancelProtection", "recancel", "clockResolution" }) and
        !std.mem.endsWith(u8, name, "Stderr");
    const address = if (comptime std.mem.startsWith(u8, name, "futex")) @intFromPtr(arguments[0]) else 0;
    if (has_steps and !is_visit) s.step(task, address);
    // std asserts that a group is still empty when these two return.
    defer if (has_steps and !is_visit and comptime !isOneOf(name, .{ "groupAwait", "groupCancel" }))
        s.stepAfter(task, address);
    const call: Call = .{ .runtime = runtime, .s = s, .task = task, .own = threaded };
    return if (s.watch) |watch| observe.around(watch, name, call, arguments, make) else make(name, call, arguments);
}

fn make(comptime name: []const u8, call: Call, arguments: anytype) forward.Result(name) {
    const is_about_files = comptime std.mem.startsWith(u8, name, "dir") or std.mem.startsWith(u8, name, "file");
    if (is_about_files) files.note(call, name, arguments);
    defer if (is_about_files) call.communicate(null);
    inline for (modules) |module| if (@hasDecl(module, name)) {
        return @call(.auto, @field(module, name), .{call} ++ arguments);
    };
    if (comptime system.isCancelable(forward.Result(name))) try call.task.checkCancel();
    return call.direct(name, arguments);
}
