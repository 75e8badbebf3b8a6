//! The threads that make blocking calls while the calling task is parked.
//!
//! Each is the only thread of an `Io.Threaded`. So a cancel can interrupt that implementation's
//! code, and a thread can end when it has been idle, which those of one `Threaded` never do.

const std = @import("std");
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

const idle_limit_ns = std.time.ns_per_s;
/// Keeps one call of `trim` to about a millisecond.
const ends_per_trim = 4;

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

/// Every job must have finished.
pub fn deinit(pool: *Pool) void {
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
    _ = pool.busy_count.fetchSub(1, .monotonic);
    if (thread == .keep) pool.putIdle(job) else pool.end(job);
}

/// Ends the threads that have been idle for a second.
pub fn trim(pool: *Pool) TrimProgress {
    for (0..ends_per_trim) |_| {
        pool.lock.acquire();
        const oldest: ?*Job = if (pool.idle.first) |node| @alignCast(@fieldParentPtr("node", node)) else null;
        const is_due = oldest != null and clock.nowNs() -| oldest.?.idle_since_ns >= idle_limit_ns;
        if (is_due) pool.idle.remove(&oldest.?.node);
        pool.lock.release();
        if (!is_due) return if (oldest == null) .done else .spared_some;
        if (oldest.?.hasChildren()) pool.putIdle(oldest.?) else pool.end(oldest.?);
    }
    return .interrupted;
}

fn takeIdle(pool: *Pool) ?*Job {
    pool.lock.acquire();
    defer pool.lock.release();
    return @alignCast(@fieldParentPtr("node", pool.idle.pop() orelse return null));
}

fn putIdle(pool: *Pool, job: *Job) void {
    job.idle_since_ns = clock.nowNs();
    pool.lock.acquire();
    defer pool.lock.release();
    pool.idle.append(&job.node);
}

fn end(pool: *Pool, job: *Job) void {
    job.threaded.deinit();
    pool.gpa.destroy(job);
}
