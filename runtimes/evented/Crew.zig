//! The runtime's workers: starting their threads, resting those without a core, and ending them.
//!
//! Whoever has a core to pass on first *claims* a resting worker, or hires a new one, and then
//! *serves* it the core. A claimed worker waits for that, however long it takes.
//! `models/handoff.pml` checks this.

const std = @import("std");
const assert = std.debug.assert;
const linux = std.os.linux;
const ThreadLock = @import("fiber").ThreadLock;
const clock = @import("loop").clock;
const shared = @import("io");
const Core = @import("Core.zig");
const Scheduler = @import("Scheduler.zig");
const Worker = @import("Worker.zig");
const Crew = @This();

scheduler: *Scheduler,
threads_max: usize,
/// How long a worker that expects a core back spins before it sleeps.
spin_ns: u64,
lock: ThreadLock = .{},
/// The newest of all that were ever hired. None is freed before `deinit`.
newest: ?*Worker = null,
/// The one that came last is last, so the others can grow old and end.
spares: std.DoublyLinkedList = .{},
/// Those whose thread has been joined.
vacancies: std.DoublyLinkedList = .{},
/// The one that ended last. The next to end joins it.
unjoined: ?*Worker = null,
/// Changes under the lock. Release and acquire let `stop` see all that the threads did.
thread_count: std.atomic.Value(usize) = .init(0),
/// Under the lock. No thread starts before the first task: see `Scheduler.start`.
is_open: bool = false,
/// Under the lock. When the system first and last refused a thread, unless it has granted one since.
refusal: ?struct { first_ns: u64, last_ns: u64 } = null,

const spare_limit_ns = std.time.ns_per_s;
/// After a refusal, no thread is asked for during this time.
const refusal_pause_ns = 10 * std.time.ns_per_ms;
/// Refusals that last this long are not expected to end.
const refusal_patience_ns = 250 * std.time.ns_per_ms;

/// The crew's part of a worker.
pub const Member = struct {
    /// Changes under the lock.
    state: State = .working,
    /// A futex word. Serving releases and waiting acquires, which hands `gift` over.
    bell: std.atomic.Value(enum(u32) { silent, listening, rung }) = .init(.silent),
    gift: ?*Core = null,
    node: std.DoublyLinkedList.Node = .{},
    older: ?*Worker = null,
    /// Under the lock. Null while it has no thread.
    gate: ?*shared.Gate = null,
};

const State = enum {
    /// It has a core, or runs a task that has lost one.
    working,
    /// It rests, and may be claimed for any core.
    spare,
    /// It rests, and may be claimed only for a task that is pinned to it.
    reserved,
    claimed,
    ended,
};

pub fn deinit(crew: *Crew) void {
    assert(crew.thread_count.raw == 0 and crew.spares.first == null); // `stop` has returned.
    if (crew.unjoined) |worker| worker.thread.?.join();
    while (crew.newest) |worker| {
        assert(worker.thread == null or worker.member.state == .ended);
        crew.newest = worker.member.older;
        worker.deinit();
        crew.scheduler.services.gpa.destroy(worker);
    }
}

/// Once the cores have been woken. Returns when all threads have ended.
pub fn stop(crew: *Crew) void {
    assert(crew.scheduler.isStopping());
    while (crew.claimSpare()) |worker| serve(worker, null);
    while (crew.thread_count.load(.acquire) != 0) _ = linux.nanosleep(&clock.timespec(20 * std.time.ns_per_us), null);
}

pub fn open(crew: *Crew) void {
    crew.lock.acquire();
    defer crew.lock.release();
    assert(crew.thread_count.raw == 0);
    crew.is_open = true;
}

/// After `hire` has failed: whether it is worth waiting for another try.
pub fn isBrieflyRefused(crew: *Crew) bool {
    crew.lock.acquire();
    defer crew.lock.release();
    return clock.nowNs() - (crew.refusal orelse return false).first_ns < refusal_patience_ns;
}

/// Only a hint.
pub fn hasRoom(crew: *const Crew) bool {
    return crew.thread_count.load(.monotonic) < crew.threads_max / 2;
}

/// A claimed worker, or null if there is no thread to be had.
pub fn hire(crew: *Crew) ?*Worker {
    return crew.claimSpare() orelse crew.startThread();
}

fn claimSpare(crew: *Crew) ?*Worker {
    crew.lock.acquire();
    defer crew.lock.release();
    const worker = workerOf(crew.spares.pop() orelse return null);
    assert(worker.member.state == .spare);
    worker.member.state = .claimed;
    return worker;
}

/// Claims the worker that `task` is pinned to. If that one is at work, it gets the task instead.
pub fn claimFor(crew: *Crew, worker: *Worker, task: *shared.Task) bool {
    crew.lock.acquire();
    assert(worker.member.state != .ended);
    const is_resting = worker.member.state == .reserved;
    if (is_resting) worker.member.state = .claimed;
    const must_wake = !is_resting and worker.inbox.push(task);
    crew.lock.release();
    if (must_wake) worker.wakeFromCore();
    return is_resting;
}

/// With null the worker only looks around.
pub fn serve(worker: *Worker, core: ?*Core) void {
    assert(worker.member.state == .claimed);
    if (core) |given| assert(given.holderNow() == worker);
    worker.member.gift = core;
    const before = worker.member.bell.swap(.rung, .release);
    assert(before != .rung); // A claim is served once.
    if (before == .listening) _ = linux.futex_3arg(&worker.member.bell, .{ .cmd = .WAKE, .private = true }, 1);
}

/// For a worker without a core, which must then `wait`. Returns false if it has reason to stay up.
pub fn rest(crew: *Crew, worker: *Worker) bool {
    crew.lock.acquire();
    defer crew.lock.release();
    assert(worker.member.state == .working and worker.core == null);
    assert(worker.running == null and worker.lease.phase.raw == .scheduler);
    if (!worker.inbox.isEmpty() or crew.scheduler.isStopping()) return false;
    worker.member.state = if (worker.isReserved()) .reserved else .spare;
    if (worker.member.state == .spare) crew.spares.append(&worker.member.node);
    return true;
}

/// Sets the worker's core if it gets one. Returns false if its thread is to end, as a spare's does
/// after a second. A reserved worker gets up after `limit_ns`.
pub fn wait(crew: *Crew, worker: *Worker, limit_ns: ?u64, expects_core: bool) bool {
    assert(worker.core == null);
    const member = &worker.member;
    const start_ns = clock.nowNs();
    while (expects_core and member.bell.load(.monotonic) != .rung) {
        const spun_ns = clock.nowNs() - start_ns;
        if (spun_ns >= crew.spin_ns) break;
        // The thread that has the core may be waiting for this very CPU.
        if (spun_ns >= crew.spin_ns / 16) _ = linux.sched_yield() else std.atomic.spinLoopHint();
    }
    var end_ns = if (worker.isReserved()) if (limit_ns) |ns| start_ns + ns else null else start_ns + spare_limit_ns;
    while (member.bell.cmpxchgStrong(.silent, .listening, .acquire, .acquire) != .rung) {
        const left = if (end_ns) |ns| &clock.timespec(ns -| clock.nowNs()) else null;
        const listening = @intFromEnum(@TypeOf(member.bell.raw).listening);
        const returned = linux.futex_4arg(&member.bell, .{ .cmd = .WAIT, .private = true }, listening, left);
        if (linux.errno(returned) != .TIMEDOUT) continue;
        if (!worker.isReserved() and shared.threadHasChildren()) {
            end_ns = clock.nowNs() + spare_limit_ns;
            continue;
        }
        if (crew.withdraw(worker)) |was| return was == .reserved;
        end_ns = null;
    }
    member.bell.store(.silent, .monotonic);
    worker.core = member.gift;
    crew.lock.acquire();
    defer crew.lock.release();
    assert(member.state == .claimed);
    member.state = .working;
    return true;
}

/// Returns the state that the worker has left. Null if it has been claimed, or is the last spare,
/// which stays because the system may refuse the next thread.
fn withdraw(crew: *Crew, worker: *Worker) ?State {
    crew.lock.acquire();
    defer crew.lock.release();
    const was = worker.member.state;
    assert(was != .working and was != .ended);
    if (was == .claimed or was == .spare and crew.spares.first == crew.spares.last) return null;
    if (was == .spare) crew.spares.remove(&worker.member.node);
    worker.member.state = .working;
    return was;
}

fn startThread(crew: *Crew) ?*Worker {
    crew.lock.acquire();
    const is_paused = if (crew.refusal) |refusal| clock.nowNs() - refusal.last_ns < refusal_pause_ns else false;
    const is_full = crew.thread_count.raw >= crew.threads_max;
    const may_start = crew.is_open and !is_paused and !is_full and !crew.scheduler.isStopping();
    if (may_start) _ = crew.thread_count.fetchAdd(1, .monotonic);
    const vacancy = if (may_start) crew.vacancies.pop() else null;
    if (vacancy) |node| assert(workerOf(node).member.state == .ended);
    crew.lock.release();
    if (!may_start) return null;

    const worker = if (vacancy) |node| workerOf(node) else crew.create();
    const has_started = if (worker) |made| started: {
        made.member.state = .claimed;
        break :started if (made.start()) true else |_| false;
    } else false;
    crew.lock.acquire();
    defer crew.lock.release();
    if (has_started) {
        crew.refusal = null;
        return worker;
    }
    if (worker) |made| {
        made.member.state = .ended;
        crew.vacancies.append(&made.member.node);
    }
    const now_ns = clock.nowNs();
    const first_ns = if (crew.refusal) |refusal| refusal.first_ns else now_ns;
    crew.refusal = .{ .first_ns = first_ns, .last_ns = now_ns };
    _ = crew.thread_count.fetchSub(1, .release);
    return null;
}

fn create(crew: *Crew) ?*Worker {
    const worker = crew.scheduler.services.gpa.create(Worker) catch return null;
    worker.init(crew.scheduler);
    crew.enroll(worker);
    return worker;
}

/// Also for the worker of the thread that called `init`.
pub fn enroll(crew: *Crew, worker: *Worker) void {
    crew.lock.acquire();
    defer crew.lock.release();
    worker.member.older = crew.newest;
    crew.newest = worker;
}

pub fn publishGate(crew: *Crew, worker: *Worker) void {
    const gate = shared.Gate.publish();
    assert(gate.thread == worker.resident.thread); // The worker's own thread calls this.
    crew.lock.acquire();
    defer crew.lock.release();
    worker.member.gate = gate;
}

/// The last act of a worker's thread.
pub fn retire(crew: *Crew, worker: *Worker) void {
    crew.lock.acquire();
    assert(worker.member.state == .working and crew.unjoined != worker);
    worker.member.state = .ended;
    worker.member.gate = null;
    const previous = crew.unjoined;
    crew.unjoined = worker;
    crew.lock.release();
    if (previous) |ended| ended.thread.?.join();
    crew.lock.acquire();
    defer crew.lock.release();
    if (previous) |ended| crew.vacancies.append(&ended.member.node);
    _ = crew.thread_count.fetchSub(1, .release);
}

/// For the monitor: signals each thread that is in a canceled call. Returns whether there was one.
pub fn interruptCanceled(crew: *Crew) bool {
    var any = false;
    crew.lock.acquire();
    var next = crew.newest;
    crew.lock.release();
    while (next) |worker| : (next = worker.member.older) {
        crew.lock.acquire();
        defer crew.lock.release();
        if (worker.member.gate) |gate| any = gate.interrupt() or any;
    }
    return any;
}

fn workerOf(node: *std.DoublyLinkedList.Node) *Worker {
    const member: *Member = @fieldParentPtr("node", node);
    return @alignCast(@fieldParentPtr("member", member));
}
