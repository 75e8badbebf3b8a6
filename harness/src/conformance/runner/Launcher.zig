//! Starts the keeper of an attempt, and tells the host's trouble from the runtime's faults.
//!
//! The host is checked after every attempt that does not pass. An attempt that shows a sign of
//! shortage is made again. If the host is short of something, other cases may be using it, so the
//! check and the attempt are repeated while no other case runs.

const std = @import("std");
const Io = std.Io;
const Attempt = @import("Attempt.zig");
const Complaint = @import("Complaint.zig");
const host = @import("host.zig");
const keeper = @import("keeper.zig");
const questions = @import("search/questions.zig");
const Launcher = @This();

io: Io,
arena: std.mem.Allocator,
executable: []const u8,
/// See `os.emulatorPath`.
emulator: ?[]const u8 = null,
environ: *const std.process.Environ.Map,
/// Attempts share it, and one that must run alone holds it.
machine: Io.RwLock = .init,
/// Used only while `machine` is held alone, or before the cases start.
complaint: *Complaint,
/// How often each of `host.signs` has come back on a host that had no shortage. Only a count, so monotonic.
runtimes_own: [host.signs.len]std.atomic.Value(u32) = @splat(.init(0)),

/// What an attempt of a library's test needs from its job.
pub const Support = struct {
    /// Names and values to add to the attempt's environment.
    variables: []const [2][]const u8 = &.{},
    answerer: ?questions.Answerer = null,
};

/// After so many times, a sign is taken for the runtime's doing, and only the quick check follows.
const convincing = 3;

/// Fails if the host cannot run the cases.
pub fn checkHost(launcher: *Launcher, check: host.Check) Complaint.Error!void {
    const trouble = try launcher.hostTrouble(check) orelse return;
    return launcher.blameHost(trouble);
}

pub fn attempt(launcher: *Launcher, request: Attempt.Request, support: Support) Complaint.Error!Attempt {
    {
        launcher.machine.lockSharedUncancelable(launcher.io);
        defer launcher.machine.unlockShared(launcher.io);
        const shared = try launcher.checkedAttempt(request, support);
        if (shared == .done) return shared.done;
    }
    launcher.machine.lockUncancelable(launcher.io);
    defer launcher.machine.unlock(launcher.io);
    return switch (try launcher.checkedAttempt(request, support)) {
        .done => |done| done,
        .trouble => |cause| launcher.blameHost(try launcher.hostTrouble(.quick) orelse cause),
    };
}

fn checkedAttempt(launcher: *Launcher, request: Attempt.Request, support: Support) !Kept {
    var kept = try launcher.keep(request, support);
    if (kept == .trouble or kept.done.outcome == .pass) return kept;
    // A library's test may provoke such an error, and `zig test` gives it no second try.
    if (!request.is_library_test and launcher.newSign(kept.done) != null) {
        const first = kept.done.message;
        kept = try launcher.keep(request, support);
        if (kept == .trouble) return kept;
        if (kept.done.outcome == .pass) {
            const format = "passed at the second try, after what looked like a shortage: {s}";
            kept.done.message = try std.fmt.allocPrint(launcher.arena, format, .{first});
            return kept;
        }
    }
    const sign = launcher.newSign(kept.done);
    if (try launcher.hostTrouble(if (sign == null) .quick else .capacity)) |cause| return .{ .trouble = cause };
    if (sign) |index| _ = launcher.runtimes_own[index].fetchAdd(1, .monotonic);
    return kept;
}

fn newSign(launcher: *Launcher, done: Attempt) ?usize {
    for (host.signs, &launcher.runtimes_own, 0..) |sign, *count, index| {
        if (count.load(.monotonic) < convincing and done.mentions(sign)) return index;
    }
    return null;
}

fn blameHost(launcher: *Launcher, cause: []const u8) Complaint.Error {
    return launcher.complaint.raise("this machine cannot run the conformance cases: {s}", .{cause});
}

const Kept = union(enum) { done: Attempt, trouble: []const u8 };

fn keep(launcher: *Launcher, request: Attempt.Request, support: Support) !Kept {
    const json = try std.json.Stringify.valueAlloc(launcher.arena, request, .{});
    const child = launcher.start(keeper.flag, json, support) catch |err|
        return .{ .trouble = try launcher.cannotStart(err) };
    const killed = "the process that watched the case was killed, as by SIGKILL";
    if (child.term != .exited) return .{ .done = .{ .outcome = .crash, .message = killed } };
    const parsed = std.json.parseFromSliceLeaky(Attempt, launcher.arena, child.stdout, .{});
    return if (parsed) |done| .{ .done = done } else |_| .{ .trouble = child.stderr };
}

fn hostTrouble(launcher: *Launcher, check: host.Check) !?[]const u8 {
    const child = launcher.start(host.flag, @tagName(check), .{}) catch |err| return try launcher.cannotStart(err);
    if (child.term == .exited and child.term.exited == 0) return null;
    return if (child.stderr.len > 0) child.stderr else host.no_memory;
}

fn start(launcher: *Launcher, flag: []const u8, argument: []const u8, support: Support) !std.process.RunResult {
    var environ = try launcher.environ.clone(std.heap.smp_allocator);
    defer environ.deinit();
    for (support.variables) |variable| try environ.put(variable[0], variable[1]);
    const words = [_][]const u8{ launcher.emulator orelse "", launcher.executable, flag, argument };
    const argv = words[@intFromBool(launcher.emulator == null)..];
    const options: std.process.RunOptions = .{ .argv = argv, .environ_map = &environ };
    if (support.answerer) |answerer| return questions.converse(launcher.arena, launcher.io, options, answerer);
    return std.process.run(launcher.arena, launcher.io, options);
}

fn cannotStart(launcher: *Launcher, err: anyerror) ![]const u8 {
    const advice = "Check the limits on processes (ulimit -u), open files (ulimit -n) and memory.";
    return std.fmt.allocPrint(launcher.arena, "cannot start a process: {t}. " ++ advice, .{err});
}
