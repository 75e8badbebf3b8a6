//! A thread that takes the turn from a task that has stopped making steps, so that the others go on.

const std = @import("std");
const linux = std.os.linux;
const clock = @import("loop").clock;
const Scheduler = @import("Scheduler.zig");
const Watchdog = @This();

/// Any thread may start it, so the first to change this does. Nothing else depends on it.
state: std.atomic.Value(State) = .init(.absent),
thread: ?std.Thread = null,

const State = enum(u32) { absent, running, stopping };

const tick_ns = 500 * std.time.ns_per_us;
/// A task may wait for a disk for so long, and compute for so long in code that makes no steps.
const disk_ns = 200 * std.time.ns_per_ms;
const computing_ns = .{ .instrumented = 200 * std.time.ns_per_ms, .plain = 10 * std.time.ns_per_ms };

pub fn start(watchdog: *Watchdog, s: *Scheduler) void {
    if (watchdog.state.cmpxchgStrong(.absent, .running, .monotonic, .monotonic) != null) return;
    watchdog.thread = std.Thread.spawn(.{}, run, .{ watchdog, s }) catch
        return watchdog.state.store(.absent, .monotonic);
}

pub fn isStarted(watchdog: *const Watchdog) bool {
    return watchdog.state.load(.monotonic) != .absent;
}

pub fn stop(watchdog: *Watchdog) void {
    watchdog.state.store(.stopping, .monotonic);
    _ = linux.futex_3arg(&watchdog.state, .{ .cmd = .WAKE, .private = true }, 1);
    if (watchdog.thread) |thread| thread.join();
}

fn run(watchdog: *Watchdog, s: *Scheduler) void {
    Scheduler.is_helper = true;
    var seen: struct { ticket: u64 = 0, at_ns: u64 = 0, cpu_ns: u64 = 0 } = .{};
    // The run is then out of control, and patience gains nothing.
    var has_sent_away = false;
    while (watchdog.state.load(.monotonic) == .running) {
        const running = @intFromEnum(State.running);
        _ = linux.futex_4arg(&watchdog.state, .{ .cmd = .WAIT, .private = true }, running, &clock.timespec(tick_ns));
        s.pickUpTurn();
        const ticket = s.ticket.load(.acquire);
        if (ticket == 0 or ticket == Scheduler.lying) continue;
        const thread = s.running_thread.load(.monotonic);
        const now_ns, const cpu_ns = .{ clock.nowNs(), clock.threadCpuNs(thread) };
        if (ticket != seen.ticket) {
            seen = .{ .ticket = ticket, .at_ns = now_ns, .cpu_ns = cpu_ns };
            continue;
        }
        const most_ns: u64 = if (s.hooks == null) computing_ns.plain else computing_ns.instrumented;
        const is_stuck = cpu_ns -| seen.cpu_ns > most_ns or switch (stateOf(thread)) {
            'S' => true,
            'D' => has_sent_away or now_ns - seen.at_ns > disk_ns,
            else => false,
        };
        if (is_stuck and s.ticket.cmpxchgStrong(ticket, 0, .acquire, .monotonic) == null) {
            has_sent_away = true;
            s.sendAway();
        }
    }
}

/// The letter that `ps` shows. Without /proc, every thread seems to sleep.
fn stateOf(thread: linux.pid_t) u8 {
    var buffer: [64]u8 = undefined;
    const path = std.fmt.bufPrintSentinel(&buffer, "/proc/self/task/{d}/stat", .{thread}, 0) catch unreachable;
    const opened = linux.open(path, .{ .CLOEXEC = true }, 0);
    if (linux.errno(opened) != .SUCCESS) return 'S';
    defer _ = linux.close(@intCast(opened));
    const len = linux.read(@intCast(opened), &buffer, buffer.len);
    if (linux.errno(len) != .SUCCESS) return '?';
    const name_end = std.mem.findScalarLast(u8, buffer[0..len], ')') orelse return '?';
    return if (name_end + 2 < len) buffer[name_end + 2] else '?';
}
