//! A lock for the runtimes' own short critical sections. It blocks the thread, not the task,
//! so it must never be held across a switch.
//!
//! Waiters poll, so that a release is a plain store: half the cost of a lock that wakes them.

const std = @import("std");
const linux = std.os.linux;
const ThreadLock = @This();

held: std.atomic.Value(bool) = .init(false),

/// Longer than most sections under this lock, unless the holder was descheduled.
const spins_max = 100;
/// After these a waiter sleeps, which lets even a holder of lower priority run.
const yields_max = 10;

pub fn acquire(lock: *ThreadLock) void {
    if (lock.held.swap(true, .acquire)) lock.acquireContended();
}

pub fn tryAcquire(lock: *ThreadLock) bool {
    return !lock.held.swap(true, .acquire);
}

pub fn release(lock: *ThreadLock) void {
    if (std.debug.runtime_safety) std.debug.assert(lock.isHeld());
    lock.held.store(false, .release);
}

/// For assertions. It does not tell by whom.
pub fn isHeld(lock: *const ThreadLock) bool {
    return lock.held.load(.monotonic);
}

noinline fn acquireContended(lock: *ThreadLock) void {
    var tries: u32 = 0;
    while (lock.held.load(.monotonic) or lock.held.swap(true, .acquire)) : (tries +|= 1) {
        if (tries < spins_max) {
            std.atomic.spinLoopHint();
        } else if (tries < spins_max + yields_max) {
            _ = linux.sched_yield();
        } else _ = linux.nanosleep(&.{ .sec = 0, .nsec = 50 * std.time.ns_per_us }, null);
    }
}

test "excludes other threads" {
    const Counter = struct {
        lock: ThreadLock = .{},
        total: usize = 0,

        fn count(counter: *@This()) void {
            for (0..20_000) |_| {
                counter.lock.acquire();
                defer counter.lock.release();
                counter.total += 1;
            }
        }
    };
    var counter: Counter = .{};
    var threads: [4]std.Thread = undefined;
    for (&threads) |*thread| thread.* = try .spawn(.{}, Counter.count, .{&counter});
    for (threads) |thread| thread.join();
    try std.testing.expectEqual(80_000, counter.total);
}
