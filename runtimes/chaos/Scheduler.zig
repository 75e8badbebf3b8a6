//! Lets one task run at a time, and decides at each step who runs next.
//!
//! Every task is a real thread, so thread-locals and C libraries work. One thread has the *turn*, and owns
//! all of this state. A *step* is an atomic operation, either end of a call to the `Io`, or a long stretch
//! without one. At a step the task `enter`s the scheduler, may pass the turn on, and `leave`s once it has
//! the turn again. Whoever gives up the turn while no task is ready does the waiting, in `idle.zig`.
//!
//! A task may also block where the scheduler cannot see it, as in a system call of its own. While a task
//! is not inside, `ticket` holds a number of its own. The watchdog takes the turn from it by clearing that
//! number, and the task is then *away*: it finds out at its next step, and queues in `arrivals`.

const std = @import("std");
const assert = std.debug.assert;
const linux = std.os.linux;
const interface = @import("sanitizer/interface.zig");
const Affinity = @import("Affinity.zig");
const Choices = @import("Choices.zig");
const Clock = @import("Clock.zig");
const Journal = @import("Journal.zig");
const Sockets = @import("Sockets.zig");
const Task = @import("Task.zig");
const Trial = @import("Trial.zig");
const Watch = @import("faults/Watch.zig");
const Watchdog = @import("Watchdog.zig");
const Workers = @import("Workers.zig");
const idle = @import("idle.zig");
const Scheduler = @This();

trial: Trial,
facts: *Journal.Facts,
choices: Choices,
clock: Clock,
link: *interface.Link,
hooks: ?*const interface.Hooks,
watchdog: Watchdog = .{},
/// Set in a run that can have faults.
watch: ?*Watch = null,

running: *Task,
/// Oldest first. It has room for every task.
ready: std.ArrayList(*Task) = .empty,
waiting: std.DoublyLinkedList = .{},
/// No wait ends earlier.
next_deadline_ns: ?u64 = null,
/// All that have not ended.
tasks: std.DoublyLinkedList = .{},
task_count: u32 = 0,
next_id: u32 = 0,
away_count: u32 = 0,
workers: Workers = .{},
/// The threads of tasks, apart from workers. That of a task that has ended counts while it has the turn.
thread_count: u32 = 0,
affinity: Affinity = .{},
/// Whether a call may have made a descriptor ready since the waiting tasks' were polled.
must_poll: bool = false,
polled: std.ArrayList(linux.pollfd) = .empty,
sockets: Sockets = .{},
/// Whether a socket may hold bytes that the kernel has yet to send.
may_have_backlog: bool = false,

/// Zero while the turn cannot be taken. Release and acquire hand the state to the watchdog.
ticket: std.atomic.Value(u64) = .init(0),
last_ticket: u64 = 0,
/// For the watchdog, which trusts it only as far as the ticket stays the same.
running_thread: std.atomic.Value(linux.pid_t) = .init(0),
/// Threads that want the turn. Release and acquire publish each one's task.
arrivals: std.atomic.Value(?*Task) = .init(null),
/// Changes after each arrival, and when a helper thread has finished a call.
bell: std.atomic.Value(u32) = .init(0),

/// Each has a thread, so this keeps a test from using up the machine's process ids.
pub const tasks_max = 16_384;

/// After about so many steps, or so many in a row that change nothing, a task lets the others run.
const slice_steps = 1000;
const spin_steps = 16;
const steps_per_poll = 64;
/// So many plain accesses count as a step.
const accesses_per_step = 1 << 16;
/// What these take in virtual time.
const wait_ns = 2000;
const spawn_ns = 10_000;
const hurried_ns = 50_000;
/// A test that is past its time limit in virtual time may only have slept long. After so many steps, it polls.
const endless_steps = 300_000;

/// The ticket while nobody has the turn.
pub const lying = std.math.maxInt(u64);

pub threadlocal var current: ?*Task = null;
threadlocal var thread_id: linux.pid_t = 0;
/// Whether this thread works for the scheduler, and so must never wait for the turn.
pub threadlocal var is_helper = false;

/// Makes the calling thread's `first` the running task.
pub fn start(s: *Scheduler, first: *Task) error{OutOfMemory}!void {
    // Mapped directly, since an allocator in a debug build would write to every page.
    const room = std.heap.PageAllocator.map(2 * tasks_max * @sizeOf(*Task), .of(*Task)) orelse return error.OutOfMemory;
    s.ready = .initBuffer(@as([*]*Task, @ptrCast(@alignCast(room)))[0 .. 2 * tasks_max]);
    if (s.trial.keeps_to_one_core) s.affinity = .narrow();
    s.enlist(first);
    first.has_started = true;
    beginSlice(first);
    // The thread may be the copy that a `fork` has made.
    thread_id = 0;
    s.takeTurn(first);
}

pub fn stop(s: *Scheduler) void {
    s.watchdog.stop();
    std.heap.PageAllocator.unmap(@alignCast(std.mem.sliceAsBytes(s.ready.allocatedSlice())));
    s.polled.deinit(std.heap.page_allocator);
    s.sockets.deinit();
    s.workers.endIdle();
    s.affinity.widen();
    current = null;
}

fn enlist(s: *Scheduler, task: *Task) void {
    task.watched.id = s.next_id;
    s.next_id += 1;
    s.facts.profile.tasks = s.next_id;
    s.tasks.append(&task.listed);
    s.task_count += 1;
    s.thread_count += @intFromBool(task.role != .io);
    s.choices.admit(task);
}

/// For a task whose thread exists, and calls `begin`. `group` is the address of its group, or 0.
pub fn add(s: *Scheduler, parent: *Task, task: *Task, group: usize) void {
    task.origin = parent.stack();
    s.enlist(task);
    if (s.watch) |watch| watch.noteSpawn(parent, task, group);
    s.ready.appendAssumeCapacity(task);
    s.watchdog.start(s);
    s.spend(parent, spawn_ns);
    // Until there is a second task, nothing can race.
    if (s.trial.races != .ignore and s.hooks != null and !s.link.detects) {
        s.link.detects = true;
        s.acquire(parent, 0);
    }
    s.release(parent, task.key());
}

/// On the task's thread, which has just been given the turn. Its frames will lie below `first_frame`.
pub fn begin(s: *Scheduler, task: *Task, first_frame: usize, stack_size: usize) void {
    s.takeTurn(task);
    task.first_frame = first_frame;
    // The stack, and the thread-locals above it, may have been those of an earlier task.
    if (s.hooks) |hooks| hooks.forget(first_frame -| stack_size, stack_size + (1 << 20));
    s.acquire(task, task.key());
    s.step(task, 0);
    task.has_started = true;
    s.leave(task);
}

/// Takes the running task out, and returns who gets the turn. The caller may free the task in between.
pub fn finish(s: *Scheduler, task: *Task) *Task {
    s.release(task, task.key());
    s.delist(task);
    defer current = null;
    defer s.thread_count -= @intFromBool(task.role != .io);
    return s.successor(task);
}

/// A visitor has to get back to its own work, so it leaves the waiting to whoever finds the turn lying.
pub fn endVisit(s: *Scheduler, task: *Task) void {
    s.delist(task);
    s.thread_count -= 1;
    idle.collect(s);
    current = null;
    if (s.ready.items.len > 0) s.pass(s.ready.orderedRemove(0)) else s.ticket.store(lying, .release);
}

pub fn pickUpTurn(s: *Scheduler) void {
    if (s.ticket.cmpxchgStrong(lying, 0, .acquire, .monotonic) != null) return;
    idle.awaitReady(s);
    s.pass(s.ready.orderedRemove(0));
}

fn delist(s: *Scheduler, task: *Task) void {
    task.has_ended = true;
    s.tasks.remove(&task.listed);
    s.task_count -= 1;
    s.wakeAll(.task, @intFromPtr(task));
    s.wakeAll(.shutdown, 0);
    countStep(task);
}

/// `frame` is that of the caller, from which the task's stack can be followed.
pub fn enter(s: *Scheduler, task: *Task, frame: usize) void {
    assert(!task.is_inside);
    task.is_inside = true;
    if (s.hooks) |hooks| hooks.watch(null);
    task.frame = frame;
    s.reclaim(task);
}

pub fn leave(s: *Scheduler, task: *Task) void {
    task.watched.stop_at = s.choices.nextStop(task) orelse accesses_per_step;
    task.is_overdue = false;
    s.expose(task);
    task.watched.is_muted = task.pauses > 0;
    if (task.allocations == 0) if (s.hooks) |hooks| hooks.watch(&task.watched);
    task.is_inside = false;
}

/// Lets the watchdog take the turn. The task must not touch the scheduler until it has called `reclaim`.
pub fn expose(s: *Scheduler, task: *Task) void {
    s.last_ticket += 1;
    task.ticket = s.last_ticket;
    s.ticket.store(task.ticket, .release);
}

pub fn reclaim(s: *Scheduler, task: *Task) void {
    if (s.ticket.cmpxchgStrong(task.ticket, 0, .acquire, .monotonic) != null) s.arrive(task);
}

/// Returns once the task has the turn. It was away, or is a visitor.
pub fn arrive(s: *Scheduler, task: *Task) void {
    current = task;
    s.watchdog.start(s);
    task.next_arrival = s.arrivals.load(.monotonic);
    while (s.arrivals.cmpxchgWeak(task.next_arrival, task, .release, .monotonic)) |other| task.next_arrival = other;
    s.ring();
    s.pickUpTurn();
    s.awaitTurn(task);
    // Whatever it waited for may have ordered it after the others.
    if (s.hooks) |hooks| hooks.acquire_all(&task.watched);
}

/// From any thread.
pub fn ring(s: *Scheduler) void {
    _ = s.bell.fetchAdd(1, .release);
    _ = linux.futex_3arg(&s.bell, .{ .cmd = .WAKE, .private = true }, 1);
}

pub fn admitArrivals(s: *Scheduler) void {
    const first = s.ready.items.len;
    var next = s.arrivals.swap(null, .acquire);
    while (next) |task| : (next = task.next_arrival) {
        if (task.role == .visitor and !task.has_started) {
            s.goOutside(.thread);
            s.enlist(task);
            task.has_started = true;
        } else s.away_count -= 1;
        s.ready.insertAssumeCapacity(first, task);
    }
}

/// For the watchdog, once it has cleared the ticket.
pub fn sendAway(s: *Scheduler) void {
    @atomicStore(u32, &s.running.watched.stop_at, 0, .monotonic);
    s.away_count += 1;
    s.goOutside(.call);
    // What the task did since its last step may have made a descriptor ready.
    s.must_poll = true;
    idle.awaitReady(s);
    s.pass(s.ready.orderedRemove(0));
}

pub fn goOutside(s: *Scheduler, cause: Journal.Outside) void {
    s.facts.outside.insert(cause);
    s.facts.profile.uses_time = true;
    s.clock.becomeReal();
    s.affinity.widen();
}

/// The running task is about to touch `address`, or with 0 something other than memory.
pub fn step(s: *Scheduler, task: *Task, address: usize) void {
    if (task.pauses > 0) return;
    task.idle_steps = if (task.watched.was_idle) task.idle_steps +| 1 else 0;
    task.watched.was_idle = false;
    s.spend(task, task.watched.accesses + s.stepCost(task));
    countStep(task);
    task.slice_left -|= 1;
    const spins = task.idle_steps % spin_steps == spin_steps - 1;
    const gives_way = spins or task.slice_left == 0;
    if (task.slice_left == 0) beginSlice(task);
    idle.collect(s);
    s.offer(task, address, gives_way);
}

/// The step at the end of a call, which counts as idle if the call does.
pub fn stepAfter(s: *Scheduler, task: *Task, address: usize) void {
    const was_idle = task.watched.was_idle;
    s.step(task, address);
    task.watched.was_idle = was_idle;
}

/// The running task is about to make a plain access at which it has to ask.
pub fn stepAtAccess(s: *Scheduler, task: *Task, address: usize) void {
    if (task.watched.accesses < accesses_per_step) return s.offer(task, address, false);
    // It may be spinning on a plain variable.
    s.yield(task);
}

/// A step at which the task asks to let the others run.
pub fn yield(s: *Scheduler, task: *Task) void {
    task.slice_left = 0;
    s.step(task, 0);
}

/// About what a debug build takes. A task that spins is charged more, so that the time it awaits comes soon. A long
/// loop that checks a flag looks the same, so the charge rises late, and later still if nobody watches the time.
fn stepCost(s: *const Scheduler, task: *const Task) u64 {
    if (!s.facts.profile.uses_time) return if (task.idle_steps < 10_000_000) 50 else hurried_ns;
    return if (task.idle_steps < spin_steps) 50 else if (task.idle_steps < 1_000_000) 500 else hurried_ns;
}

/// Slices of one length would always stop a loop at the same place, which might be where it holds a lock.
fn beginSlice(task: *Task) void {
    task.slice_left = slice_steps / 2 + std.hash.int(task.steps) % slice_steps;
}

fn countStep(task: *Task) void {
    task.steps +%= 1;
    task.watched.accesses = 0;
}

fn spend(s: *Scheduler, task: *Task, ns: u64) void {
    const steps = s.facts.steps + 1;
    s.facts.steps = steps;
    const spent_ns = if (steps > s.trial.schedule.hurry orelse steps) @max(ns, hurried_ns) else ns;
    s.clock.spend(spent_ns);
    task.cpu_ns += spent_ns;
    if (!s.clock.isReal()) s.facts.virtual_steps = steps;
    // A task may have made a descriptor ready with a system call of its own.
    if (steps % steps_per_poll == 0) s.must_poll = true;
    s.facts.elapsed_ns = s.clock.now_ns;
    if (steps > s.trial.step_limit orelse steps) s.end(.endless);
    const limit_ns = s.trial.time_limit_ns orelse return;
    if (steps > endless_steps and s.clock.now_ns > limit_ns and !s.clock.isReal()) s.end(.endless);
}

/// Moves the clock on as if every task had stood still, which does not count towards the time limit.
pub fn stall(s: *Scheduler, ns: u64) void {
    s.clock.jump(ns);
    if (s.trial.time_limit_ns) |*limit_ns| limit_ns.* +|= ns;
}

fn offer(s: *Scheduler, task: *Task, address: usize, gives_way: bool) void {
    task.address = address;
    if (s.task_count == 1 and !s.facts.profile.uses_time or task.watched.locks > 0 and !gives_way) return;
    s.choices.reach(task);
    defer s.choices.proceed(task);
    if (s.choices.lateness(task, s.untilNextDeadlineUs())) |us| {
        _ = s.park(task, .{ .cause = .late, .deadline_ns = s.clock.now_ns + @as(u64, us) * std.time.ns_per_us });
    } else if (s.ready.items.len > 0) {
        const next = s.choices.next(task, if (gives_way) .gives_way else .runs, s.ready.items);
        if (next == task) return;
        s.takeFromReady(next);
        s.ready.appendAssumeCapacity(task);
        s.pass(next);
        s.awaitTurn(task);
    }
}

pub fn untilNextDeadlineUs(s: *const Scheduler) ?u64 {
    return ((s.next_deadline_ns orelse return null) -| s.clock.now_ns) / std.time.ns_per_us;
}

/// Returns when the running task has been woken, and has the turn again.
pub fn block(s: *Scheduler, task: *Task, wait: Task.Wait) Task.Waker {
    if (wait.is_cancelable and task.isCanceled()) return .cancel;
    if (task.is_overdue) return .deadline;
    countStep(task);
    s.spend(task, wait_ns);
    return s.park(task, wait);
}

fn park(s: *Scheduler, task: *Task, wait: Task.Wait) Task.Waker {
    task.wait = wait;
    s.waiting.append(&task.queued);
    if (wait.deadline_ns) |ns| s.next_deadline_ns = @min(ns, s.next_deadline_ns orelse ns);
    const departures = s.facts.departure_count;
    const next = s.successor(task);
    if (next != task) {
        if (wait.cause == .late and s.facts.departure_count == departures) s.choices.noteSuccessor(next);
        s.pass(next);
        s.awaitTurn(task);
    }
    return task.woken_by;
}

fn successor(s: *Scheduler, last: *Task) *Task {
    idle.awaitReady(s);
    const next = if (s.ready.items.len == 1) s.ready.items[0] else s.choices.next(last, .stopped, s.ready.items);
    s.takeFromReady(next);
    return next;
}

fn takeFromReady(s: *Scheduler, task: *Task) void {
    _ = s.ready.orderedRemove(std.mem.findScalar(*Task, s.ready.items, task).?);
}

/// The caller gives up the turn.
pub fn pass(s: *Scheduler, next: *Task) void {
    s.running = next;
    s.facts.running = next.id();
    beginSlice(next);
    next.turn().give();
}

fn awaitTurn(s: *Scheduler, task: *Task) void {
    task.turn().await();
    s.takeTurn(task);
}

/// On the task's own thread.
fn takeTurn(s: *Scheduler, task: *Task) void {
    current = task;
    if (thread_id == 0) thread_id = linux.gettid();
    s.running_thread.store(thread_id, .monotonic);
    s.affinity.apply();
}

pub fn wake(s: *Scheduler, task: *Task, by: Task.Waker) void {
    assert(task.wait != null);
    task.wait = null;
    task.woken_by = by;
    s.waiting.remove(&task.queued);
    s.ready.appendAssumeCapacity(task);
}

pub fn wakeAll(s: *Scheduler, cause: Task.Wait.Cause, key: usize) void {
    var tasks = s.waiters();
    while (tasks.next()) |task| if (task.wait.?.cause == cause and task.wait.?.key == key) s.wake(task, .event);
}

pub fn requestCancel(s: *Scheduler, task: *Task) void {
    if (task.cancel != .none) return;
    task.cancel = .requested;
    s.release(s.running, task.key());
    s.acquire(task, task.key());
    if (task.wait) |wait| if (wait.is_cancelable and task.isCanceled()) s.wake(task, .cancel);
}

/// The task that was returned last may leave the list.
fn Iterator(comptime field: []const u8) type {
    return struct {
        node: ?*std.DoublyLinkedList.Node,

        pub inline fn next(iterator: *@This()) ?*Task {
            const node = iterator.node orelse return null;
            iterator.node = node.next;
            return @fieldParentPtr(field, node);
        }
    };
}

/// Oldest wait first.
pub fn waiters(s: *const Scheduler) Iterator("queued") {
    return .{ .node = s.waiting.first };
}

pub fn everyTask(s: *const Scheduler) Iterator("listed") {
    return .{ .node = s.tasks.first };
}

/// Tells the race detector that all the task has done happens before what follows a later `acquire` of `key`.
pub fn release(s: *const Scheduler, task: *Task, key: usize) void {
    if (s.hooks) |hooks| hooks.release(&task.watched, key);
}

pub fn acquire(s: *const Scheduler, task: *Task, key: usize) void {
    if (s.hooks) |hooks| hooks.acquire(&task.watched, key);
}

pub fn end(s: *Scheduler, verdict: Trial.Verdict) noreturn {
    if (verdict != .race) s.noteUnfinished();
    s.trial.end(verdict);
}

/// Also for a signal handler, in a run that is about to be killed.
pub fn noteUnfinished(s: *Scheduler) void {
    var tasks = s.everyTask();
    while (tasks.next()) |task| s.choices.journal.noteUnfinished(task);
}
