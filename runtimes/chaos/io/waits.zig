//! Futexes, sleeps and clocks.

const std = @import("std");
const Io = std.Io;
const Call = @import("Call.zig");
const Task = @import("../Task.zig");

/// A stray wake comes within this time, so that it costs little where time is real.
const stray_us = .{ .virtual = std.time.us_per_s, .real = 4 * std.time.us_per_ms };

/// Longer than most timeouts that a program keeps by reading the clock.
const stall_ns = 100 * std.time.ns_per_s;

pub fn futexWait(call: Call, word: *const u32, expected: u32, timeout: Io.Timeout) Io.Cancelable!void {
    try call.task.checkCancel();
    _ = try call.wait(waitFor(call, word, expected, timeout) orelse return);
}

pub fn futexWaitUncancelable(call: Call, word: *const u32, expected: u32) void {
    _ = call.s.block(call.task, waitFor(call, word, expected, .none) orelse return);
}

/// Null if the word has changed.
pub fn waitFor(call: Call, word: *const u32, expected: u32, timeout: Io.Timeout) ?Task.Wait {
    const s = call.s;
    const now_ns = s.clock.now_ns;
    var deadline_ns = call.deadline(timeout);
    // The turn orders this after the stores of all the tasks that are under control.
    const has_changed = @atomicLoad(u32, word, .monotonic) != expected;
    call.task.watched.was_idle = has_changed or deadline_ns == now_ns;
    if (has_changed) return null;
    // Up to a little after the next thing that is due to happen.
    var most_us: u64 = if (s.clock.isReal()) stray_us.real else stray_us.virtual;
    most_us = @min(most_us, 2 * (s.untilNextDeadlineUs() orelse 0) + 100);
    if (deadline_ns) |ns| most_us = @min(most_us, (ns -| s.clock.now_ns) / std.time.ns_per_us);
    if (call.liberty(.stray, most_us)) |us| deadline_ns = now_ns + @as(u64, us - 1) * std.time.ns_per_us;
    return .{ .cause = .futex, .key = @intFromPtr(word), .deadline_ns = deadline_ns, .expected = expected };
}

pub fn futexWake(call: Call, word: *const u32, count_max: u32) void {
    var count: u32 = 0;
    var tasks = call.s.waiters();
    while (tasks.next()) |task| count += @intFromBool(waitsAt(task, word));
    var to_skip = call.liberty(.wake, count -| count_max) orelse 0;
    var left = count_max;
    tasks = call.s.waiters();
    while (tasks.next()) |task| if (left > 0 and waitsAt(task, word)) {
        if (to_skip == 0) {
            call.s.wake(task, .event);
            left -= 1;
        } else to_skip -= 1;
    };
}

fn waitsAt(task: *const Task, word: *const u32) bool {
    return task.wait.?.cause == .futex and task.wait.?.key == @intFromPtr(word);
}

pub fn sleep(call: Call, timeout: Io.Timeout) Io.Cancelable!void {
    const deadline_ns = call.deadline(timeout);
    call.task.watched.was_idle = deadline_ns == call.s.clock.now_ns;
    _ = try call.wait(.{ .cause = .sleep, .deadline_ns = deadline_ns });
}

pub fn now(call: Call, clock: Io.Clock) Io.Timestamp {
    const s = call.s;
    s.facts.profile.uses_time = true;
    call.task.watched.was_idle = true;
    if (clock == .real) {
        s.facts.epoch = s.clock.epoch_ns;
        if (call.runtime.has_read_file_times) s.goOutside(.file_times);
    }
    s.clock.spend(0);
    if (s.watch) |watch| if (watch.offer(call.task, .stall, &.{}) != null) s.stall(stall_ns);
    return .fromNanoseconds(s.clock.read(clock, call.task.cpu_ns));
}
