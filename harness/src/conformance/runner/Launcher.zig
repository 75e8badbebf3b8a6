//! Starts the keeper of an attempt, and tells the host's trouble from the runtime's faults.
//!
//! The host is checked after every attempt that does not pass. An attempt that shows a sign of
//! shortage is also made again while no other runs, since other cases may have caused the shortage.

const std = @import("std");
const Io = std.Io;
const Attempt = @import("Attempt.zig");
const Complaint = @import("Complaint.zig");
const host = @import("host.zig");
const keeper = @import("keeper.zig");
const Launcher = @This();

io: Io,
arena: std.mem.Allocator,
executable: []const u8,
environ: *const std.process.Environ.Map,
/// Attempts share it, and a second attempt holds it alone. That one may use the fields below.
machine: Io.RwLock = .init,
complaint: *Complaint,
/// How often each of `host.signs` has come back on a host that had no shortage.
runtimes_own: [host.signs.len]u8 = @splat(0),

/// After so many times, a sign is taken for the runtime's doing, and only the quick check follows.
const convincing = 3;

/// Fails if the host cannot run the cases.
pub fn checkHost(launcher: *Launcher, check: host.Check) Complaint.Error!void {
    const trouble = try launcher.hostTrouble(check) orelse return;
    return launcher.blameHost(trouble);
}

pub fn attempt(launcher: *Launcher, request: Attempt.Request) Complaint.Error!Attempt {
    const first = first: {
        launcher.machine.lockSharedUncancelable(launcher.io);
        defer launcher.machine.unlockShared(launcher.io);
        const kept = try launcher.keep(request);
        if (kept == .done and !try launcher.isSuspect(kept.done)) return kept.done;
        break :first kept;
    };
    launcher.machine.lockUncancelable(launcher.io);
    defer launcher.machine.unlock(launcher.io);
    try launcher.checkHost(.quick);
    var second = switch (try launcher.keep(request)) {
        .done => |done| done,
        .broken => |cause| {
            try launcher.checkHost(.capacity);
            return launcher.blameHost(cause);
        },
    };
    if (second.outcome == .pass) {
        if (first == .done) second.message = try std.fmt.allocPrint(launcher.arena, "passed alone, after this beside other cases: {s}", .{first.done.message});
    } else if (launcher.newSign(second)) |sign| {
        try launcher.checkHost(.capacity);
        launcher.runtimes_own[sign] += 1;
    } else try launcher.checkHost(.quick);
    return second;
}

fn isSuspect(launcher: *Launcher, done: Attempt) !bool {
    if (done.outcome == .pass) return false;
    return launcher.newSign(done) != null or try launcher.hostTrouble(.quick) != null;
}

fn newSign(launcher: *Launcher, done: Attempt) ?usize {
    for (host.signs, launcher.runtimes_own, 0..) |sign, count, index| {
        if (count < convincing and done.mentions(sign)) return index;
    }
    return null;
}

fn blameHost(launcher: *Launcher, cause: []const u8) Complaint.Error {
    return launcher.complaint.raise("this machine cannot run the conformance cases: {s}", .{cause});
}

const Kept = union(enum) { done: Attempt, broken: []const u8 };

fn keep(launcher: *Launcher, request: Attempt.Request) !Kept {
    const child = launcher.start(keeper.flag, try std.json.Stringify.valueAlloc(launcher.arena, request, .{})) catch |err|
        return .{ .broken = try launcher.cannotStart(err) };
    if (child.term != .exited) return .{ .done = .{ .outcome = .crash, .message = "the process that watched the case was killed, as by SIGKILL" } };
    return .{ .done = std.json.parseFromSliceLeaky(Attempt, launcher.arena, child.stdout, .{}) catch return .{ .broken = child.stderr } };
}

fn hostTrouble(launcher: *Launcher, check: host.Check) !?[]const u8 {
    const child = launcher.start(host.flag, @tagName(check)) catch |err| return try launcher.cannotStart(err);
    if (child.term == .exited and child.term.exited == 0) return null;
    return if (child.stderr.len > 0) child.stderr else host.no_memory;
}

fn start(launcher: *Launcher, flag: []const u8, argument: []const u8) !std.process.RunResult {
    return std.process.run(launcher.arena, launcher.io, .{ .argv = &.{ launcher.executable, flag, argument }, .environ_map = launcher.environ });
}

fn cannotStart(launcher: *Launcher, err: anyerror) ![]const u8 {
    return std.fmt.allocPrint(launcher.arena, "cannot start a process: {t}. Check the limits on processes (ulimit -u), open files (ulimit -n) and memory.", .{err});
}
