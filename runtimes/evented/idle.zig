//! What a core does when it has no task: search the others, then sleep in its loop.

const std = @import("std");
const clock = @import("loop").clock;
const Task = @import("io").Task;
const Core = @import("Core.zig");
const RunQueue = @import("RunQueue.zig");
const Worker = @import("Worker.zig");

/// A task is stolen only after it has waited this long. Mostly its own core is about to run it, as
/// when two tasks hand a message back and forth, and a move would cost more than the wait.
const patience_us = 50;
const lonely_streak_max = 8;

/// One round of searching and sleeping. The core may still be searching afterwards.
pub fn findTask(worker: *Worker, core: *Core, limit_ns: ?u64) ?*Task {
    const scheduler = core.scheduler;
    const idlers = &scheduler.idlers;
    const has_peers = scheduler.cores.len > 1;
    // What is its own comes first, so that stealing cannot put that off.
    if (has_peers and core.station.hasOperations()) worker.poll(core) else core.admitShared();
    if (core.next()) |task| return task;
    if (has_peers and idlers.startSearch(&core.seat)) switch (search(core)) {
        .stale => return core.next(),
        // One searcher naps and stays one, which spares busy cores a system call for each wake.
        .busy => if (idlers.hasOneSearcher()) {
            worker.sleep(core, @min(patience_us * std.time.ns_per_us, limit_ns orelse std.math.maxInt(u64)));
            return core.next();
        },
        .idle => {},
    };
    std.debug.assert(core.chosen == null and core.queuedCount() == 0); // Nobody would wake it for those.
    const was_last = idlers.sit(&core.seat, .first_to_call);
    if (scheduler.queue.isEmpty() and !(was_last and scheduler.hasQueuedTasks())) worker.sleep(core, limit_ns);
    idlers.rise(&core.seat);
    if (!gathers(core)) return core.next();
    scheduler.cores[0].send(core.next() orelse return null);
    return null;
}

/// Whether a core that has just woken should send its task to the first. Two tasks that talk over a
/// socket would otherwise stay on two cores for good, and wake a thread for each message.
fn gathers(core: *Core) bool {
    const first = &core.scheduler.cores[0];
    const is_lonely = core != first and core.seat.state == .working and core.queuedCount() == 1 and
        first.station.is_asleep.load(.monotonic);
    core.lonely_streak = if (is_lonely) (core.lonely_streak + 1) % lonely_streak_max else 0;
    return is_lonely and core.lonely_streak == 0;
}

/// `stale` means that the thief has stolen tasks.
fn search(thief: *Core) RunQueue.Look {
    const cores = thief.scheduler.usedCores();
    const own_index = thief - cores.ptr;
    std.debug.assert(own_index < cores.len and thief.seat.state == .searching);
    const now_us: u32 = @truncate(clock.nowNs() / std.time.ns_per_us);
    var found: RunQueue.Look = .idle;
    for (1..cores.len) |offset| {
        const other = &cores[(own_index + offset) % cores.len];
        // Prompt tasks last, since their memory is in the other CPU's cache.
        for ([_]*RunQueue{ &other.queue, &other.prompt }, [_]*RunQueue{ &thief.queue, &thief.prompt }) |victim, own| {
            const look = victim.look(now_us, patience_us);
            if (look == .stale and victim.stealHalf(own)) return .stale;
            if (look != .idle) found = .busy;
        }
    }
    return found;
}
