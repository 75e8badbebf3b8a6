//! The state of the one runtime that a process can have, since the sanitizer's hooks are the process's too.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const interface = @import("sanitizer/interface.zig");
const Journal = @import("Journal.zig");
const Schedule = @import("Schedule.zig");
const Scheduler = @import("Scheduler.zig");
const Task = @import("Task.zig");
const Trial = @import("Trial.zig");
const Watch = @import("faults/Watch.zig");
const system_calls = @import("system_calls.zig");
const tasks = @import("io/tasks.zig");
const vtable = @import("io/vtable.zig");
const Runtime = @This();

gpa: std.mem.Allocator,
scheduler: Scheduler,
first_task: Task,
/// Makes the calls that need no scheduling.
threaded: Io.Threaded,
/// For `Io.random`.
generator: ?std.Random.DefaultPrng,
/// Every `std.Thread` that has not been both ended and joined or detached.
threads: std.DoublyLinkedList = .{},
has_read_file_times: bool = false,
/// Whether a task has read a clock without the `Io`.
has_read_system_clock: bool = false,
own_journal: ?*Journal,
watch: Watch = undefined,

pub const Options = struct {
    /// Searched for `PATH`, and inherited by child processes.
    environ: std.process.Environ = .empty,
    trial: Trial = .{},
};

pub var instance: Runtime = undefined;
/// On a page that the child of a `fork` finds zeroed: its threads are gone, so it runs without control.
/// It is volatile, because any atomic operation would be a step, even in code that is not instrumented.
var is_active: ?*volatile bool = null;

var link: interface.Link =
    .{
        .before_atomic = beforeAtomic,
        .before_access = beforeAccess,
        .before_suspect_access = beforeSuspectAccess,
        .on_race = onRace,
        .before_thread = beforeThread,
        .system_call = systemCall,
    };

comptime {
    @export(&link, .{ .name = interface.link_name });
}

pub fn active() ?*Runtime {
    return if ((is_active orelse return null).*) &instance else null;
}

/// The calling thread becomes the first task. It must call `stop` from the same function. `gpa` must be
/// thread-safe.
pub inline fn start(gpa: std.mem.Allocator, options: Options) !Io {
    return startBelow(@frameAddress(), gpa, options);
}

fn startBelow(first_frame: usize, gpa: std.mem.Allocator, options: Options) error{ OutOfMemory, AlreadyStarted }!Io {
    if (active() != null) return error.AlreadyStarted;
    if (is_active == null) {
        const page = try std.heap.page_allocator.create(bool);
        _ = linux.madvise(@ptrCast(page), std.heap.pageSize(), linux.MADV.WIPEONFORK);
        page.* = false;
        is_active = page;
    }
    const trial = options.trial;
    const own_journal = if (trial.journal == null) try gpa.create(Journal) else null;
    errdefer if (own_journal) |journal| gpa.destroy(journal);
    const journal = trial.journal orelse own_journal.?;
    const script = try gpa.dupe(Schedule.Departure, trial.schedule.departures);
    errdefer gpa.free(script);
    std.mem.sort(Schedule.Departure, script, {}, Schedule.Departure.isBefore);
    journal.facts = .{};
    instance = .{
        .gpa = gpa,
        .scheduler = .{
            .trial = trial,
            .facts = &journal.facts,
            .choices = .{
                .journal = journal,
                .strategy = if (trial.strategy) |how| .init(how) else null,
                .awaits_fault = if (trial.aim) |aim| aim.is_first else trial.strategy == null,
                .script = script,
            },
            .clock = .init(trial.schedule.epoch, trial.schedule.is_real_time),
            .link = &link,
            .hooks = link.hooks,
            .running = &instance.first_task,
        },
        .first_task = .{ .watched = .{ .id = 0 }, .role = .first, .first_frame = first_frame },
        .threaded = .init(gpa, .{ .environ = options.environ, .disable_memory_mapping = true }),
        .generator = if (trial.schedule.random) |seed| .init(seed) else null,
        .own_journal = own_journal,
    };
    errdefer instance.threaded.deinit();
    if (trial.evidence) |evidence| {
        instance.watch = .{ .s = &instance.scheduler, .evidence = evidence, .aim = trial.aim };
        instance.scheduler.watch = &instance.watch;
    }
    for (trial.racy) |instruction| link.stopOf(instruction).* = true;
    try instance.scheduler.start(&instance.first_task);
    is_active.?.* = true;
    instance.scheduler.leave(&instance.first_task);
    return .{ .userdata = &instance, .vtable = &vtable.strict };
}

/// Waits for the `Io`'s tasks. A `std.Thread` that has not ended by then never runs again.
pub fn stop() void {
    const runtime = active() orelse return;
    const s = &runtime.scheduler;
    s.enter(&runtime.first_task, @frameAddress());
    tasks.awaitAll(s, &runtime.first_task, null);
    is_active.?.* = false;
    link.detects = false;
    for (s.trial.racy) |instruction| link.stopOf(instruction).* = false;
    s.stop();
    if (s.watch) |watch| watch.arena.deinit();
    runtime.threaded.deinit();
    runtime.gpa.free(s.choices.script);
    if (runtime.own_journal) |journal| runtime.gpa.destroy(journal);
}

/// For a thread that is about to end the process. From now on it runs without control, and no other task runs.
pub fn halt() void {
    const s = &(active() orelse return).scheduler;
    if (s.hooks) |hooks| hooks.watch(null);
    Scheduler.current = null;
    Scheduler.is_helper = true;
    // Nothing is handed over.
    s.ticket.store(0, .monotonic);
    if (s.watch) |watch| watch.conclude();
}

/// Lists the tasks in the journal. For a signal handler, in a run that is about to be killed.
pub fn noteUnfinished() void {
    halt();
    (active() orelse return).scheduler.noteUnfinished();
}

/// The calling thread's task, if that is under control and running the program's own code.
pub inline fn caller() ?*Task {
    const task = Scheduler.current orelse return null;
    return if (task.is_inside or active() == null) null else task;
}

fn beforeAtomic(_: *interface.Watched, address: usize, frame: usize) callconv(.c) void {
    const task = enterFromHook(frame) orelse return;
    instance.scheduler.step(task, address);
    instance.scheduler.leave(task);
}

fn beforeAccess(_: *interface.Watched, address: usize, frame: usize) callconv(.c) void {
    const task = enterFromHook(frame) orelse return;
    instance.scheduler.stepAtAccess(task, address);
    instance.scheduler.leave(task);
}

fn beforeSuspectAccess(address: usize, len: usize, is_atomic: bool, frame: usize) callconv(.c) void {
    const task = enterFromHook(frame) orelse return;
    const watch = &instance.watch;
    if (len > 0) watch.freed.check(watch, task, address);
    if (watch.abandoned) |*abandoned| abandoned.check(watch, task, address, len, is_atomic);
    instance.scheduler.leave(task);
}

fn enterFromHook(frame: usize) ?*Task {
    // First of all, because std's functions are instrumented too.
    link.hooks.?.watch(null);
    const task = caller() orelse return null;
    instance.scheduler.enter(task, frame);
    return task;
}

fn beforeThread() callconv(.c) void {
    const task = enterFromHook(@frameAddress()) orelse return;
    instance.scheduler.goOutside(.thread);
    instance.scheduler.leave(task);
}

fn systemCall(number: usize, arguments: *const system_calls.Arguments) callconv(.c) usize {
    return system_calls.make(@enumFromInt(number), arguments.*);
}

fn onRace(race: *const interface.Race) callconv(.c) void {
    link.hooks.?.watch(null);
    const task = caller() orelse return;
    const s = &instance.scheduler;
    s.enter(task, @frameAddress());
    s.choices.journal.noteRace(race);
    if (s.trial.races == .report) s.end(.race);
    s.leave(task);
}
