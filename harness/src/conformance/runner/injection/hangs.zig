//! Tells a library's deadlock from a test that waits for something which the fault has prevented.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Runs = @import("../search/Runs.zig");
const Trace = @import("Code.zig").Trace;
const Verdict = @import("Verdict.zig");
const leaks = @import("leaks.zig");

/// A wait with so much time left is not part of a loop that polls, and will end by itself.
const long_wait_ns = std.time.ns_per_s;

pub fn judge(verdict: *Verdict) !void {
    const evidence = verdict.evidence;
    const tasks = evidence.tasks.slice();
    const is_unwinding = try verdict.isUnwinding();
    if (evidence.injected == null or tasks.len == 0) return;
    for (tasks) |task| if (task.mutex) |lock| {
        if (try isAbandoned(verdict, lock, task, is_unwinding))
            return leaks.add(verdict, lock, ", and a task waits for it for ever");
    };
    if (try verdict.isUnaskedCancel()) return;

    const of_test = try verdict.testTrace();
    const fault = try verdict.faultTrace();
    // The test had a part to play, and has dropped it.
    if (is_unwinding and (!of_test.isInLibrary() or try verdict.hasSkippedCleanup())) return;
    if (!is_unwinding and !fault.hasLibrary()) return;
    if (evidence.injected.?.at.task == 0 and !is_unwinding and try verdict.mayHaveIgnoredFault()) {
        const present = of_test.innermost(.@"test") orelse return;
        if (present.number != (try verdict.faultCaller()).?.number) return;
    }
    const stuck = try stuckTask(verdict, tasks[0], tasks.len) orelse return;
    const trace = try verdict.traceOf(stuck.at);
    if (stuck.wait_left_ns) |ns| if (ns > long_wait_ns or Runs.ranOutOfTime(verdict.attempt)) return;
    if (try isBehindTest(verdict, stuck, trace, fault)) return;
    try verdict.add("hang", trace.entry().?, .timeout, verdict.attempt.message, &.{});
}

/// Whether the library has left the lock held, in a task that has ended or that now waits for it again.
fn isAbandoned(verdict: *const Verdict, lock: Evidence.Left, waiter: Evidence.Unfinished, is_unwinding: bool) !bool {
    for (verdict.evidence.tasks.slice()) |task| if (task.at.task == lock.made.task and task.at.task != waiter.at.task) {
        // A holder that is still in the library is stuck itself, for some other reason.
        if ((try verdict.traceOf(task.at)).hasLibrary()) return false;
    };
    const duty = try verdict.duties.dutyFor(verdict, lock, is_unwinding);
    return duty != .skipped and duty != .none;
}

/// Follows the waits for other tasks to one that waits for something else, in the library's code.
fn stuckTask(verdict: *const Verdict, task: Evidence.Unfinished, steps_left: usize) !?Evidence.Unfinished {
    if (task.cause != .task and task.cause != .group)
        return if ((try verdict.traceOf(task.at)).isInLibrary()) task else null;
    if (steps_left == 0) return null;
    var found: ?Evidence.Unfinished = null;
    for (verdict.evidence.tasks.slice()) |other| {
        if (task.awaited != if (task.cause == .task) other.at.task else other.group) continue;
        // If one member waits in the test's code, the others may be waiting for that one.
        found = try stuckTask(verdict, other, steps_left - 1) orelse return null;
    }
    return found;
}

/// Whether `stuck` waits for a task of the test's that the fault has ended, or for a peer that the test plays.
fn isBehindTest(verdict: *const Verdict, stuck: Evidence.Unfinished, trace: Trace, fault: Trace) !bool {
    const evidence = verdict.evidence;
    const faulted = evidence.injected.?.at.task;
    // A test's own peer seldom expects a second connection.
    if (evidence.has_reconnected) for (evidence.tasks.slice()) |task| if (task.cause == .descriptors) return true;
    for (evidence.ended.slice()) |ended| {
        if (!try verdict.isSpawnedByTest(ended.origin)) continue;
        if (stuck.cause == .descriptors or stuck.cause == .helper or evidence.has_reconnected) return true;
        if (!ended.has_failed and !(ended.task == faulted and fault.innermost(.@"test") != null)) continue;
        // Two callers of one function share something, and are no partners.
        if (ended.task != faulted or !(fault.entry() orelse return true).isInFunctionOf(trace.entry().?)) return true;
    }
    return false;
}
