//! The entries that wait for other tasks or for time, and those that steer cancelation.

const std = @import("std");
const Io = std.Io;
const signal = @import("caller.zig").signal;
const Deadline = @import("Deadline.zig");
const FutexTable = @import("FutexTable.zig");

/// One for the process, so that a wake through one runtime reaches a waiter in another.
var table: FutexTable = .{};

pub fn sleep(caller: anytype, timeout: Io.Timeout) Io.Cancelable!void {
    return caller.sleep(.from(timeout));
}

/// Inlined so that the usual wait, which has no timeout, compiles to code without one.
pub inline fn futexWait(caller: anytype, word: *const u32, expected: u32, timeout: Io.Timeout) Io.Cancelable!void {
    if (timeout == .none) return waitUntil(caller, word, expected, .never);
    return waitTimed(caller, word, expected, .from(timeout));
}

noinline fn waitTimed(caller: anytype, word: *const u32, expected: u32, deadline: Deadline) Io.Cancelable!void {
    return waitUntil(caller, word, expected, deadline);
}

/// A wake that races a cancel wins, and the cancel stays pending. Otherwise the wake would be
/// used up, and the next waiter of a mutex stranded.
inline fn waitUntil(caller: anytype, word: *const u32, expected: u32, deadline: Deadline) Io.Cancelable!void {
    try caller.task.checkCancel();
    var waiter: FutexTable.Waiter = .{ .task = caller.task };
    if (!table.add(word, expected, &waiter)) return caller.spend();
    defer std.debug.assert(waiter.place == .outside); // The table must not point into a frame that has ended.
    const outcome = caller.wait(deadline);
    if (outcome == .signaled) return;
    if (!table.remove(word, &waiter)) return caller.awaitSignal();
    if (outcome == .canceled) return caller.task.acknowledgeCancel();
}

pub fn futexWaitUncancelable(caller: anytype, word: *const u32, expected: u32) void {
    var waiter: FutexTable.Waiter = .{ .task = caller.task };
    if (table.add(word, expected, &waiter)) caller.awaitSignal() else caller.spend();
}

/// Gives way only where it wakes nobody. Otherwise the caller may hold a lock that the woken want.
pub inline fn futexWake(caller: anytype, word: *const u32, count_max: u32) void {
    if (!wake(caller, word, count_max)) caller.spend();
}

/// Returns whether there was a waiter.
pub inline fn wake(caller: anytype, word: *const u32, count_max: u32) bool {
    var taken = table.take(word, count_max);
    const any = taken.count != 0;
    while (taken.pop()) |task| signal(caller.scheduler, task);
    return any;
}

pub fn checkCancel(caller: anytype) Io.Cancelable!void {
    return caller.checkpoint();
}

pub fn recancel(caller: anytype) void {
    caller.task.recancel();
}

pub fn swapCancelProtection(caller: anytype, new: Io.CancelProtection) Io.CancelProtection {
    caller.spend();
    defer caller.task.protection = new;
    return caller.task.protection;
}
