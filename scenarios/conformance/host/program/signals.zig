//! The signals that programs use for themselves, and the state that a thread or a process has for them.

const std = @import("std");
const SIG = std.posix.SIG;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const kernel = @import("../../fixtures/kernel.zig");
const tasks = @import("../../concurrency/tasks.zig");

pub const usual = [_]SIG{ .INT, .TERM, .HUP, .USR1, .USR2, .CHLD, .ALRM, .URG, .WINCH, .PROF, .VTALRM };

var call_counts: [65]tasks.Counter = @splat(.{});

/// How often the handler of `handle` has run.
pub fn calls(signal: SIG) *tasks.Counter {
    return &call_counts[@intFromEnum(signal)];
}

fn count(signal: SIG) callconv(.c) void {
    calls(signal).add();
}

/// Installs a handler that counts its calls.
pub fn handle(list: []const SIG) void {
    for (list) |signal| install(signal, count);
}

/// The handler runs on the stack that it interrupts.
pub fn install(signal: SIG, handler: ?std.posix.Sigaction.handler_fn) void {
    offer.require(.real_handles);
    const none, const flags = .{ std.posix.sigemptyset(), std.posix.SA.RESTART };
    std.posix.sigaction(signal, &.{ .handler = .{ .handler = handler }, .mask = none, .flags = flags }, null);
}

pub fn actionOf(signal: SIG) std.posix.Sigaction {
    var action: std.posix.Sigaction = undefined;
    std.posix.sigaction(signal, null, &action);
    return action;
}

/// What `handle` installed is still there.
pub fn expectHandled(t: *Context, list: []const SIG) void {
    for (list) |signal| {
        const action = actionOf(signal);
        t.expect(action.handler.handler == &count, "the program's handler for SIG{t} was replaced", .{signal});
        t.expect(action.flags & std.posix.SA.RESTART != 0, "the handler for SIG{t} lost SA_RESTART", .{signal});
    }
}

pub fn setOf(list: []const SIG) linux.sigset_t {
    var set = linux.sigemptyset();
    for (list) |signal| linux.sigaddset(&set, signal);
    return set;
}

pub fn block(list: []const SIG) void {
    offer.require(.real_handles);
    _ = linux.sigprocmask(linux.SIG.BLOCK, &setOf(list), null);
}

pub fn unblock(list: []const SIG) void {
    _ = linux.sigprocmask(linux.SIG.UNBLOCK, &setOf(list), null);
}

/// As `blockSome` left it.
pub var mask_before_init: linux.sigset_t = undefined;

/// For `Case.prepared`.
pub fn blockSome(_: *Context) !void {
    block(&.{ .USR2, .WINCH });
    mask_before_init = mask();
}

/// That of the calling thread.
pub fn mask() linux.sigset_t {
    var set = linux.sigemptyset();
    _ = linux.sigprocmask(linux.SIG.BLOCK, null, &set);
    return set;
}

pub fn expectMask(t: *Context, when: []const u8, expected: linux.sigset_t) void {
    const found = mask();
    for (1..65) |number| {
        const is_blocked = linux.sigismember(&found, @enumFromInt(number));
        if (is_blocked == linux.sigismember(&expected, @enumFromInt(number))) continue;
        const change = if (is_blocked) "blocked" else "unblocked";
        t.fail("{s}, signal {d} has been {s} on the program's thread", .{ when, number, change });
    }
}

/// That of the calling thread, or null.
pub fn alternateStack() ?[]u8 {
    var stack: linux.stack_t = undefined;
    _ = linux.sigaltstack(null, &stack);
    return if (stack.flags & linux.SS.DISABLE != 0) null else stack.sp[0..stack.size];
}

/// Gives the calling thread a new one.
pub fn setAlternateStack(t: *Context) ![]u8 {
    const memory = try t.arena.alloc(u8, 256 * 1024);
    const stack: linux.stack_t = .{ .sp = memory.ptr, .flags = 0, .size = memory.len };
    _ = kernel.granted(t, "an alternate signal stack", linux.sigaltstack(&stack, null));
    return memory;
}

pub fn expectAlternateStack(t: *Context, when: []const u8, expected: ?[]u8) void {
    const is_same = std.meta.eql(expected, alternateStack());
    t.expect(is_same, "{s}, the alternate signal stack is not as the program left it", .{when});
}
