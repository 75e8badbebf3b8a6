//! Child processes, standard error and random bytes.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const Call = @import("Call.zig");

pub fn processSpawn(call: Call, options: process.SpawnOptions) process.SpawnError!process.Child {
    return spawn(call, "processSpawn", .{options});
}

/// Only in Zig 0.16.
pub fn processSpawnPath(call: Call, dir: Io.Dir, options: process.SpawnOptions) process.SpawnError!process.Child {
    return spawn(call, "processSpawnPath", .{ dir, options });
}

fn spawn(call: Call, comptime name: []const u8, arguments: anytype) process.SpawnError!process.Child {
    try call.task.checkCancel();
    call.s.goOutside(.child_process);
    call.s.facts.changed_files = true;
    call.communicate(null);
    return call.direct(name, arguments);
}

pub fn childWait(call: Call, child: *process.Child) process.Child.WaitError!process.Child.Term {
    defer call.communicate(null);
    return call.offload("childWait", .{child});
}

/// The lock is `Threaded`'s. No switch is forced on a task that holds it, so no other task blocks at it, and
/// what a test prints does not change its schedule.
pub fn lockStderr(call: Call, mode: ?Io.Terminal.Mode) Io.Cancelable!Io.LockedStderr {
    try call.task.checkCancel();
    const locked = try call.direct("lockStderr", .{mode});
    call.task.pauses += 1;
    return locked;
}

pub fn tryLockStderr(call: Call, mode: ?Io.Terminal.Mode) Io.Cancelable!?Io.LockedStderr {
    const locked = try call.direct("tryLockStderr", .{mode}) orelse return null;
    call.task.pauses += 1;
    return locked;
}

pub fn unlockStderr(call: Call) void {
    call.direct("unlockStderr", .{});
    call.task.pauses -|= 1;
}

pub fn random(call: Call, buffer: []u8) void {
    if (!fillSeeded(call, buffer)) call.direct("random", .{buffer});
}

pub fn randomSecure(call: Call, buffer: []u8) Io.RandomSecureError!void {
    try call.task.checkCancel();
    if (!fillSeeded(call, buffer)) return call.direct("randomSecure", .{buffer});
}

fn fillSeeded(call: Call, buffer: []u8) bool {
    const generator = &(call.runtime.generator orelse return false);
    generator.fill(buffer);
    call.s.facts.used_random = true;
    return true;
}
