//! Wakes the inspectors of the process: for a signal that asks for a dump, or to stop.

const std = @import("std");
const linux = std.os.linux;
const ThreadLock = @import("fiber").ThreadLock;
const clock = @import("loop").clock;

/// A futex word. Ringing releases and `rings` acquires, which publishes the reason.
var word: std.atomic.Value(u32) = .init(0);

var lock: ThreadLock = .{};
var signals: [linux.NSIG]struct {
    arrived_count: std.atomic.Value(u32) = .init(0),
    listener_count: u32 = 0,
    earlier: linux.Sigaction = undefined,
} = @splat(.{});

pub fn rings() u32 {
    return word.load(.acquire);
}

pub fn ring() void {
    _ = word.fetchAdd(1, .release);
    _ = linux.futex_3arg(&word, .{ .cmd = .WAKE, .private = true }, std.math.maxInt(i32));
}

/// Returns at once if it has rung since `rings` gave `seen`.
pub fn wait(seen: u32, limit_ns: ?u64) void {
    _ = linux.futex_4arg(&word, .{ .cmd = .WAIT, .private = true }, seen, if (limit_ns) |ns| &clock.timespec(ns) else null);
}

pub fn arrivals(signal: linux.SIG) u32 {
    return signals[@intFromEnum(signal)].arrived_count.load(.monotonic);
}

pub fn listen(signal: linux.SIG) error{InvalidDumpSignal}!void {
    // The runtime has its own uses for the last three.
    for ([_]linux.SIG{ .KILL, .STOP, .SEGV, .IO, .PIPE, .URG }) |taken| if (signal == taken) return error.InvalidDumpSignal;
    if (@intFromEnum(signal) == 0 or @intFromEnum(signal) >= signals.len) return error.InvalidDumpSignal;
    lock.acquire();
    defer lock.release();
    const slot = &signals[@intFromEnum(signal)];
    const action: linux.Sigaction = .{ .handler = .{ .handler = arrive }, .mask = linux.sigemptyset(), .flags = linux.SA.ONSTACK | linux.SA.RESTART };
    if (slot.listener_count == 0 and linux.sigaction(signal, &action, &slot.earlier) != 0) return error.InvalidDumpSignal;
    slot.listener_count += 1;
}

pub fn unlisten(signal: linux.SIG) void {
    lock.acquire();
    defer lock.release();
    const slot = &signals[@intFromEnum(signal)];
    slot.listener_count -= 1;
    if (slot.listener_count == 0) _ = linux.sigaction(signal, &slot.earlier, null);
}

fn arrive(signal: linux.SIG) callconv(.c) void {
    _ = signals[@intFromEnum(signal)].arrived_count.fetchAdd(1, .monotonic);
    ring();
}
