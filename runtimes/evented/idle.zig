//! What a worker does when it has no task: search the others, then sleep in its loop.

const std = @import("std");
const clock = @import("loop").clock;
const Task = @import("io").Task;
const RunQueue = @import("RunQueue.zig");
const Worker = @import("Worker.zig");

/// A worker's only queued task is stolen after it has waited this long. Mostly its worker is
/// about to run it, as when two tasks hand a message back and forth, and a move would cost more.
const patience_ns = 5 * std.time.ns_per_us;

/// A searcher that sees only such tasks naps this long and stays a searcher, which spares the busy
/// worker a system call for each wake.
const nap_ns = 100 * std.time.ns_per_us;

/// Returns null once the runtime stops.
pub fn findTask(worker: *Worker) ?*Task {
    const scheduler = worker.scheduler;
    const idlers = &scheduler.idlers;
    // Submitting a batch is work, during which nobody should count on this worker or ring it.
    if (worker.has_peers and worker.station.hasBatch()) {
        worker.poll();
        if (worker.nextTask()) |task| return task;
    }
    var searching = false;
    defer {
        if (searching) idlers.stopSearch();
        // Also if this worker no longer searches: work may have come, uncalled for, while it did.
        if (scheduler.hasLooseWork()) scheduler.callSleeper();
    }
    while (!scheduler.stopping.load(.acquire)) {
        const limit_ns = worker.shareThread();
        worker.reviewDuty();
        if (!worker.on_duty) {
            // It may have been called for a task, and then calls another in its place.
            if (searching) idlers.stopSearch();
            searching = false;
            if (worker.nextTask()) |task| return task;
            if (scheduler.hasLooseWork()) scheduler.callSleeper();
            worker.sleep(limit_ns);
            if (worker.nextTask()) |task| return task;
            continue;
        }
        if (worker.has_peers) {
            if (!searching) idlers.startSearch();
            searching = true;
            // Its own loop comes first, so that stealing cannot put off what it has submitted.
            if (scheduler.hasLooseWork()) worker.poll();
            if (worker.nextTask()) |task| return task;
            if (!worker.on_duty) continue;
            const found = search(worker);
            if (found == .busy_workers) worker.sleep(nap_ns);
            if (worker.nextTask()) |task| return task;
            if (found != .nothing) continue;
        }
        idlers.sit(&worker.seat);
        if (searching) idlers.stopSearch();
        if (!scheduler.hasLooseWork()) worker.sleep(limit_ns);
        searching = idlers.rise(&worker.seat);
        if (worker.nextTask()) |task| return task;
    }
    return null;
}

fn search(thief: *Worker) enum { nothing, stolen, busy_workers } {
    const workers = thief.scheduler.workers();
    var saw_task = false;
    for (1..workers.len) |offset| {
        const other = workers[(thief.index + offset) % workers.len];
        // Prompt tasks last, since their memory is in the other CPU's cache.
        for ([_]*RunQueue{ &other.queue, &other.prompt }, [_]*RunQueue{ &thief.queue, &thief.prompt }) |victim, own| {
            const len = victim.len();
            if (len == 0) continue;
            saw_task = true;
            if (len == 1 and movesOn(&victim.head)) continue;
            if (victim.stealHalf(own)) return .stolen;
        }
    }
    return if (saw_task) .busy_workers else .nothing;
}

fn movesOn(head: *const std.atomic.Value(u32)) bool {
    const before = head.load(.monotonic);
    const until_ns = clock.nowNs() + patience_ns;
    while (clock.nowNs() < until_ns) {
        std.atomic.spinLoopHint();
        if (head.load(.monotonic) != before) return true;
    }
    return false;
}
