//! A child that the program forks by itself. A check that fails in it ends the case, with its message.

const std = @import("std");
const process = std.process;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const posix = conformance.posix;
const system = conformance.posix.system;
const kernel = @import("../../fixtures/kernel.zig");
const chores = @import("chores.zig");
const Fork = @This();

t: *Context,
id: posix.Pid,

/// The child calls `function`, and exits with 0 when that returns.
pub fn start(t: *Context, function: anytype, args: std.meta.ArgsTuple(@TypeOf(function))) Fork {
    const id = kernel.granted(t, "fork", system.fork());
    if (id != 0) return .{ .t = t, .id = @intCast(id) };
    @as(anyerror!void, @call(.auto, function, args)) catch |err| t.endWith(err);
    process.exit(0);
}

/// Waits without the `Io`. `what` names the child's work, as in "its timers".
pub fn expectExit(fork: Fork, what: []const u8, expected: u8) void {
    const t = fork.t;
    var waited_ms: u32 = 0;
    while (!kernel.hasEnded(fork.id)) : (waited_ms += 1) {
        if (waited_ms == 4000) t.fail("the program's forked child hangs in {s}", .{what});
        chores.holdThread(1);
    }
    var ending: u32 = 0;
    if (posix.errno(posix.waitpid(fork.id, &ending, 0)) != .SUCCESS)
        t.fail("the runtime reaped a child that the program had forked itself", .{});
    if (ending & 0x7f != 0) t.fail("signal {d} ended the program's forked child in {s}", .{ ending & 0x7f, what });
    t.expectEqual("the exit status of the program's forked child", expected, ending >> 8);
}
