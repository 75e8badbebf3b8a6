//! Ends the waits that no task ends: those for time, for descriptors and for helper threads.
//!
//! While no task is ready, virtual time skips to the next deadline, and with no deadline there is a deadlock.
//! Both hold only if nothing outside can still end a wait, so that is checked first.

const std = @import("std");
const linux = std.os.linux;
const timespec = @import("loop").clock.timespec;
const Journal = @import("Journal.zig");
const Scheduler = @import("Scheduler.zig");
const Task = @import("Task.zig");

/// Deadlines this close together end at once, as with the kernel's timer slack. Their tasks then race.
const slack_ns = 50 * std.time.ns_per_us;
/// No one system call waits for descriptors, the bell and other processes' locks, so they are looked at in turn.
const glance_ns = 250 * std.time.ns_per_us;
/// The kernel sends a backlog within this time, if the reader has made room.
const backlog_ns = std.time.ns_per_s;

/// Readies the tasks whose waits have ended, without waiting.
pub fn collect(s: *Scheduler) void {
    if (s.arrivals.load(.monotonic) != null) s.admitArrivals();
    if (s.must_poll) look(s, 0);
    if (s.next_deadline_ns) |ns| if (ns <= s.clock.now_ns) expire(s);
}

/// Returns once a task is ready.
pub fn awaitReady(s: *Scheduler) void {
    s.must_poll = s.must_poll or s.ready.items.len == 0 or s.clock.isReal();
    while (true) {
        const bell = s.bell.load(.acquire);
        s.clock.spend(0);
        collect(s);
        if (s.ready.items.len > 0) return;
        // This makes `next_deadline_ns` exact.
        expire(s);
        if (s.clock.isReal() and s.next_deadline_ns != null) {
            if (hasSignalHandler()) s.goOutside(.signal);
            waitInRealTime(s, bell);
        } else if (outsider(s)) |cause| {
            if (cause != .thread or s.facts.outside.count() == 0) s.goOutside(cause);
            waitInRealTime(s, bell);
        } else if (!awaitBacklog(s)) {
            // The last outsider may have left something on its way out.
            if (s.clock.isReal()) look(s, 0);
            if (s.ready.items.len > 0 or s.arrivals.load(.monotonic) != null) continue;
            skipAhead(s, s.next_deadline_ns orelse s.end(.deadlock));
        }
    }
}

fn skipAhead(s: *Scheduler, first_ns: u64) void {
    var tasks = s.waiters();
    while (tasks.next()) |task| if (task.wait.?.deadline_ns) |ns| {
        if (ns <= first_ns +| slack_ns) s.clock.now_ns = @max(s.clock.now_ns, ns);
    };
    s.facts.has_skipped_time = true;
}

/// Wakes the tasks whose deadlines have passed, earliest first.
fn expire(s: *Scheduler) void {
    s.next_deadline_ns = null;
    const first = s.ready.items.len;
    var tasks = s.waiters();
    while (tasks.next()) |task| {
        const ns = task.wait.?.deadline_ns orelse continue;
        if (ns > s.clock.now_ns) {
            s.next_deadline_ns = @min(ns, s.next_deadline_ns orelse ns);
            continue;
        }
        task.expired_at_ns = ns;
        s.wake(task, .deadline);
    }
    std.sort.insertion(*Task, s.ready.items[first..], {}, expiredEarlier);
}

fn expiredEarlier(_: void, a: *Task, b: *Task) bool {
    return a.expired_at_ns < b.expired_at_ns;
}

fn waitInRealTime(s: *Scheduler, bell: u32) void {
    // Long enough to cost nothing, and short enough to notice that the last outsider has gone.
    var wait_ns: u64 =
        @min((s.next_deadline_ns orelse std.math.maxInt(u64)) -| s.clock.now_ns, 20 * std.time.ns_per_ms);
    var has_descriptors = false;
    var tasks = s.waiters();
    while (tasks.next()) |task| {
        has_descriptors = has_descriptors or task.wait.?.cause == .descriptors;
        if (task.wait.?.cause == .file_lock or hasUnseenWakes(s)) wait_ns = @min(wait_ns, 4 * glance_ns);
    }
    if (has_descriptors) {
        look(s, @min(wait_ns, glance_ns));
    } else {
        _ = linux.futex_4arg(&s.bell, .{ .cmd = .WAIT, .private = true }, bell, &timespec(wait_ns));
        s.must_poll = true;
    }
    s.wakeAll(.file_lock, 0);
}

/// Returns whether a backlog was on its way, and has readied a task.
fn awaitBacklog(s: *Scheduler) bool {
    if (!s.may_have_backlog) return false;
    const sockets = s.sockets.forget();
    var backlog = sockets.backlog();
    for (0..backlog_ns / glance_ns) |_| {
        if (backlog != .due) break;
        _ = linux.nanosleep(&timespec(glance_ns), null);
        backlog = sockets.backlog();
    }
    s.may_have_backlog = backlog == .held;
    // It may also have arrived since the last look.
    look(s, 0);
    return s.ready.items.len > 0;
}

/// Wakes the tasks whose descriptors are ready within `wait_ns`, and those whose helpers have finished.
fn look(s: *Scheduler, wait_ns: u64) void {
    s.must_poll = false;
    s.polled.clearRetainingCapacity();
    var tasks = s.waiters();
    while (tasks.next()) |task| switch (task.wait.?.cause) {
        .descriptors => s.polled.appendSlice(std.heap.page_allocator, task.held) catch s.wake(task, .event),
        .helper => if (@as(*std.atomic.Value(bool), @ptrFromInt(task.wait.?.key)).load(.acquire)) s.wake(task, .event),
        // Only a hint, since the task looks again.
        .futex => if (hasUnseenWakes(s)) {
            const word: *const u32 = @ptrFromInt(task.wait.?.key);
            if (@atomicLoad(u32, word, .monotonic) != task.wait.?.expected) s.wake(task, .event);
        },
        else => {},
    };
    if (s.polled.items.len == 0) return;
    var limit = timespec(if (s.ready.items.len > 0) 0 else wait_ns);
    if (linux.ppoll(s.polled.items.ptr, @intCast(s.polled.items.len), &limit, null) == 0) return;
    var rest = s.polled.items;
    tasks = s.waiters();
    while (tasks.next()) |task| if (task.wait.?.cause == .descriptors) {
        defer rest = rest[task.held.len..];
        for (rest[0..task.held.len]) |each| if (each.revents != 0) break s.wake(task, .event);
    };
}

/// What, besides time, may still end a wait.
fn outsider(s: *Scheduler) ?Journal.Outside {
    if (s.away_count > 0) return .call;
    const sockets = s.sockets.forget();
    if (hasChildren()) return .child_process;
    if (hasSignalHandler()) return .signal;
    var tasks = s.waiters();
    while (tasks.next()) |task| {
        const wait = task.wait.?;
        // Another program may hold the lock.
        if (wait.cause == .helper or wait.cause == .file_lock and s.next_deadline_ns == null) return .peer;
        if (wait.cause != .descriptors) continue;
        for (task.held) |each| if (!sockets.isClosedCircuit(each.fd, s.facts.outside.contains(.peer))) return .peer;
    }
    return if (hasForeignThreads(s)) .thread else null;
}

fn hasChildren() bool {
    var info: linux.siginfo_t = undefined;
    return linux.errno(linux.waitid(.ALL, 0, &info, linux.W.EXITED | linux.W.NOHANG | linux.W.NOWAIT, null)) != .CHILD;
}

fn hasSignalHandler() bool {
    for ([_]linux.SIG{ .ALRM, .HUP, .INT, .TERM, .USR1, .USR2 }) |signal| {
        var action: linux.Sigaction = undefined;
        if (linux.sigaction(signal, null, &action) != 0) continue;
        if (action.handler.handler != linux.SIG.DFL and action.handler.handler != linux.SIG.IGN) return true;
    }
    return false;
}

/// A foreign thread or a signal handler may wake a futex through the kernel, where no task waits.
fn hasUnseenWakes(s: *const Scheduler) bool {
    return s.facts.outside.contains(.thread) or s.facts.outside.contains(.signal);
}

fn hasForeignThreads(s: *Scheduler) bool {
    const own = s.thread_count + s.workers.count + @intFromBool(s.watchdog.isStarted());
    // A thread whose task has ended is listed until the kernel has finished with it.
    for (0..if (s.clock.isReal()) 1 else 200) |_| {
        var status: linux.Statx = undefined;
        if (linux.statx(linux.AT.FDCWD, "/proc/self/task", 0, .{ .NLINK = true }, &status) != 0) return false;
        if (status.nlink -| 2 <= own) return false;
        _ = linux.nanosleep(&timespec(50 * std.time.ns_per_us), null);
    }
    return true;
}
