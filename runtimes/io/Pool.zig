//! The threads that make blocking calls while the calling task is parked.
//!
//! Each is the only thread of an `Io.Threaded`. So a cancel can interrupt that implementation's
//! code, and a thread can end when it has been idle, which those of one `Threaded` never do.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const ThreadLock = @import("fiber").ThreadLock;
const TrimProgress = @import("fiber").StackPool.TrimProgress;
const clock = @import("loop").clock;
const Gate = @import("Gate.zig");
const threadHasChildren = @import("launch.zig").threadHasChildren;
const signals = @import("signals.zig");
const Pool = @This();

gpa: std.mem.Allocator,
lock: ThreadLock = .{},
/// The one that was used last is last.
idle: std.DoublyLinkedList = .{},
/// Only a hint, so monotonic.
busy_count: std.atomic.Value(u32) = .init(0),
/// The job that ends the others. It belongs to whoever holds `trim_lock`.
reaper: ?*Job = null,
trim_lock: ThreadLock = .{},
/// Cleared as the reaper's last act. Only a hint of when awaiting it is quick, so monotonic.
is_reaping: std.atomic.Value(bool) = .init(false),

const idle_limit_ns = std.time.ns_per_s;

/// A thread, and the function that it runs for whoever called `start`.
pub const Job = struct {
    threaded: Io.Threaded = .init_single_threaded,
    future: Io.Future(void) = undefined,
    /// Stored with release once the thread has started.
    gate: std.atomic.Value(?*Gate) = .init(null),
    node: std.DoublyLinkedList.Node = .{},
    idle_since_ns: u64 = undefined,

    /// Interrupts `Threaded`'s code, and blocks until the function has returned.
    pub fn cancel(job: *Job) void {
        signals.renew();
        job.future.cancel(job.threaded.io());
    }

    /// Interrupts a call through `Gate` whose task has been canceled.
    pub fn interrupt(job: *Job) void {
        if (job.gate.load(.acquire)) |gate| _ = gate.interrupt();
    }

    /// For an idle thread, which alone can tell.
    fn hasChildren(job: *Job) bool {
        const Question = struct {
            fn ask(answer: *bool) void {
                answer.* = threadHasChildren();
            }
        };
        var answer: bool = undefined;
        if (!job.begin(Question.ask, .{&answer})) return true;
        job.future.await(job.threaded.io());
        return answer;
    }

    fn begin(job: *Job, comptime function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) bool {
        const Body = struct {
            fn run(self: *Job, given: @TypeOf(arguments)) void {
                if (self.gate.load(.monotonic) == null) {
                    signals.markOwnThread();
                    self.gate.store(Gate.publish(), .release);
                }
                @call(.auto, function, given);
            }
        };
        job.future = job.threaded.io().concurrent(Body.run, .{ job, arguments }) catch return false;
        return true;
    }
};

pub fn deinit(pool: *Pool) void {
    assert(pool.busy_count.raw == 0); // Every job has finished.
    pool.awaitReaper();
    while (pool.idle.pop()) |node| pool.end(@alignCast(@fieldParentPtr("node", node)));
}

/// Null if no thread can be had.
pub fn start(pool: *Pool, comptime function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) ?*Job {
    const job = pool.reuse(function, arguments) orelse pool.hire(function, arguments) orelse return null;
    _ = pool.busy_count.fetchAdd(1, .monotonic);
    return job;
}

/// A thread refuses work for an instant after its last function has returned.
fn reuse(pool: *Pool, comptime function: anytype, arguments: anytype) ?*Job {
    const job = pool.takeIdle() orelse return null;
    if (job.begin(function, arguments)) return job;
    const other = pool.takeIdle();
    pool.putIdle(job);
    if (other) |second| if (second.begin(function, arguments)) return second else pool.putIdle(second);
    return null;
}

fn hire(pool: *Pool, comptime function: anytype, arguments: anytype) ?*Job {
    const job = pool.gpa.create(Job) catch return null;
    job.* = .{};
    job.threaded.allocator = pool.gpa;
    job.threaded.concurrent_limit = .limited(1);
    const shield: signals.Shield = .raise();
    defer shield.lower();
    if (job.begin(function, arguments)) return job;
    pool.end(job);
    return null;
}

/// Blocks until the function has returned. A thread that is kept needs a later `trim`.
pub fn finish(pool: *Pool, job: *Job, thread: enum { keep, end }) void {
    job.future.await(job.threaded.io());
    assert(pool.busy_count.fetchSub(1, .monotonic) != 0);
    if (thread == .keep) pool.putIdle(job) else pool.end(job);
}

/// Ends the threads that have been idle for a second, but for one. That one does the work, since
/// it means waiting for the others, and the caller is an event loop.
pub fn trim(pool: *Pool) TrimProgress {
    if (!pool.trim_lock.tryAcquire()) return .spared_some;
    defer pool.trim_lock.release();
    if (pool.is_reaping.load(.monotonic)) return .spared_some;
    pool.awaitReaper();
    pool.lock.acquire();
    const has_surplus = pool.idle.first != pool.idle.last;
    pool.lock.release();
    if (!has_surplus) return .done;
    const job = pool.takeStale() orelse return .spared_some;
    pool.is_reaping.store(true, .monotonic);
    if (job.begin(reap, .{pool})) pool.reaper = job else {
        pool.is_reaping.store(false, .monotonic);
        pool.putIdle(job);
    }
    return .spared_some;
}

fn reap(pool: *Pool) void {
    while (pool.takeStale()) |job| if (job.hasChildren()) pool.putIdle(job) else pool.end(job);
    assert(pool.is_reaping.swap(false, .monotonic));
}

fn awaitReaper(pool: *Pool) void {
    const job = pool.reaper orelse return;
    job.future.await(job.threaded.io());
    pool.reaper = null;
    // It stays the oldest, and so is the next reaper too.
    pool.lock.acquire();
    defer pool.lock.release();
    pool.idle.prepend(&job.node);
}

fn takeStale(pool: *Pool) ?*Job {
    pool.lock.acquire();
    defer pool.lock.release();
    const oldest: *Job = @alignCast(@fieldParentPtr("node", pool.idle.first orelse return null));
    if (clock.nowNs() -| oldest.idle_since_ns < idle_limit_ns) return null;
    pool.idle.remove(&oldest.node);
    return oldest;
}

fn takeIdle(pool: *Pool) ?*Job {
    pool.lock.acquire();
    defer pool.lock.release();
    return @alignCast(@fieldParentPtr("node", pool.idle.pop() orelse return null));
}

fn putIdle(pool: *Pool, job: *Job) void {
    assert(job.future.any_future == null); // Its last function has been awaited.
    job.idle_since_ns = clock.nowNs();
    pool.lock.acquire();
    defer pool.lock.release();
    pool.idle.append(&job.node);
}

fn end(pool: *Pool, job: *Job) void {
    job.threaded.deinit();
    pool.gpa.destroy(job);
}
