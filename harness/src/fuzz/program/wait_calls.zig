//! Concurrent calls that wait: for a time, or for a unit from a source.

const std = @import("std");
const Io = std.Io;
const Scene = @import("Scene.zig");
const Source = @import("Source.zig");
const Task = @import("Task.zig");
const kernel = @import("kernel.zig");
const waiting = @import("waiting.zig");
const watchdog = @import("watchdog.zig");
const broken = watchdog.broken;
const zig_version = @import("zig_version.zig");

pub fn sleep(task: *Task, a: struct { us: u16 = 100, when: waiting.When = .awake_duration, until_canceled: ?Far = null }) !void {
    if (!task.scene.conditions.on_kernel) return Scene.delay(task.io, a.us);
    const us: i64 = if (a.until_canceled != null and task.canWaitForCancel()) @intFromEnum(a.until_canceled.?) else a.us;
    const started = kernel.now(.awake);
    try task.cancelationPoint(a.when.timeout(us).sleep(task.io));
    if (waiting.isEarly(started, us)) broken("woke-early", "a sleep ended before its time", .{});
}

/// In microseconds. All but the first are zero in a field that is too narrow for them.
const Far = enum(i64) {
    an_hour = waiting.hour_us,
    past_32_bits_of_us = 1 << 32,
    past_32_bits_of_ms = (1 << 32) * std.time.us_per_ms,
    past_32_bits_of_s = (1 << 32) * std.time.us_per_s,
};

/// Waits on a futex that nobody wakes.
pub fn timeOut(task: *Task, a: struct { us: u16 = 0, when: waiting.When = .awake_duration, value: u32 = 0 }) !void {
    if (!task.scene.conditions.on_kernel) return error.Skipped;
    for (0..100) |_| {
        const started = kernel.now(.awake);
        try task.io.futexWaitTimeout(u32, &a.value, a.value, a.when.timeout(a.us));
        if (!waiting.timedOutEarly(started, a.us)) return;
    }
    broken("woke-early", "100 futex waits in a row ended before their timeout", .{});
}

pub fn readClock(task: *Task, a: struct { clock: Io.Clock = .awake }) !void {
    if (!task.scene.conditions.on_kernel) return error.Skipped;
    // A runtime may read a coarser clock, and says so in its resolution.
    const slack = (try a.clock.resolution(task.io)).nanoseconds;
    const thread, const before = .{ std.os.linux.gettid(), kernel.now(a.clock) };
    const time = a.clock.now(task.io).nanoseconds;
    // A task may move to another thread in any call.
    if (a.clock == .cpu_thread and thread != std.os.linux.gettid()) return;
    if (time + slack < before or time > kernel.now(a.clock) + slack) broken("wrong-time", "the clock {t} differs from the kernel's", .{a.clock});
}

/// Who gives the unit that a task waits for. `nobody` needs a task that will be canceled.
const Giver = enum { task, beforehand, outside, nobody };

/// Gives `count` units, `us` apart.
const Relief = struct {
    helper: ?Io.Future(anyerror!void) = null,
    thread: ?std.Thread = null,

    fn start(task: *Task, source: *Source, by: Giver, us: u16, count: usize) Relief {
        if (by == .nobody) return .{};
        if (by == .outside and source.sort.hasHandles()) {
            if (watchdog.spawn(giveOutside, .{ source, us, count })) |thread| return .{ .thread = thread } else |_| {}
        }
        if (by != .beforehand) {
            if (task.io.concurrent(give, .{ task.io, task.scene, source, us, count })) |helper| return .{ .helper = helper } else |err| task.scene.tolerate(err);
        }
        const before = task.protect(.blocked);
        defer _ = task.protect(before);
        give(task.io, task.scene, source, 0, count) catch |err| task.scene.tolerate(err);
        return .{};
    }

    fn give(io: Io, scene: *Scene, source: *Source, us: u16, count: usize) anyerror!void {
        for (0..count) |_| {
            try Scene.delay(io, us);
            source.give(io) catch |err| scene.tolerate(err);
        }
    }

    fn giveOutside(source: *Source, us: u16, count: usize) void {
        for (0..count) |_| source.giveOutside(us);
    }

    fn finish(relief: *Relief, task: *Task) void {
        if (relief.thread) |thread| thread.join();
        if (relief.helper) |*helper| task.awaitHelper(helper);
    }
};

fn sourceOf(task: *Task, sort: Source.Sort, is_second: bool) !*Source {
    const source = &task.scene.sources.getPtr(sort)[@intFromBool(is_second)];
    // A connect that failed would leave its accept waiting.
    return if (!source.is_open or (sort == .listener and task.scene.conditions.spare_descriptors > 0)) error.Skipped else source;
}

const Wait = struct {
    source: Source.Sort = .futex,
    second: bool = false,
    from: Giver = .task,
    us: u16 = 100,
    via: waiting.Via = .operate,
    when: waiting.When = .awake_duration,
    timeout_us: ?u16 = null,
};

/// Takes one unit, and tries again after each timeout.
pub fn wait(task: *Task, a: Wait) !void {
    const source = try sourceOf(task, a.source, a.second);
    const may_drop_cancel = zig_version.condition_drops_cancels and a.source.usesCondition();
    defer if (may_drop_cancel and task.requests() > 0) task.excuse();
    const from = if (a.from == .nobody and (may_drop_cancel or !task.canWaitForCancel())) .task else a.from;
    var relief: Relief = .start(task, source, from, a.us, 1);
    defer relief.finish(task);
    var timeout_us: i64 = a.timeout_us orelse waiting.hour_us;
    for (0..std.math.maxInt(usize)) |tries| {
        const via = if (task.scene.conditions.on_kernel) a.via else .operate;
        if (source.take(task.io, via, a.when, timeout_us) catch |err| if (err == error.Timeout) false else return err) break;
        // Timeouts must not hide a wake-up that was lost.
        if (tries == 5) timeout_us = waiting.hour_us;
    }
    // It was meant for another task.
    if (from == .nobody) _ = Relief.start(task, source, .beforehand, 0, 1);
}

/// Reads `count` units from the two pipes in one batch. After a timeout it may cancel the batch,
/// and submit the reads that are left again.
pub fn waitInBatch(task: *Task, a: struct { source: enum { pipe } = .pipe, count: u8 = 2, from: Giver = .task, us: u16 = 100, timeout_us: ?u16 = null, when: waiting.When = .awake_duration, concurrent: bool = true, restarts: bool = false }) !void {
    const io = task.io;
    const count = std.math.clamp(a.count, 1, 8);
    var reads: Reads = .{ .sources = .{ try sourceOf(task, .pipe, false), try sourceOf(task, .pipe, true) } };
    var reliefs: [2]Relief = undefined;
    for (&reliefs, reads.sources, 0..) |*relief, source, index| relief.* = .start(task, source, if (a.from == .nobody) .task else a.from, a.us, (count + 1 - index) / 2);
    defer for (&reliefs) |*relief| relief.finish(task);
    var storage: [8]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    defer reads.cancel(task, &batch);
    var timeouts: usize = 0;
    while (std.mem.countScalar(Reads.State, &reads.states, .done) < count) {
        for (0..count) |index| reads.submit(&batch, @intCast(index));
        const timeout_us: i64 = if (timeouts < 5) a.timeout_us orelse waiting.hour_us else waiting.hour_us;
        const started = kernel.now(.awake);
        if (if (a.concurrent) batch.awaitConcurrent(io, a.when.timeout(timeout_us)) else batch.awaitAsync(io)) {
            if (reads.collect(task, &batch) == 0) return error.NothingCompleted;
        } else |err| {
            if (err != error.Timeout) return err;
            if (waiting.timedOutEarly(started, timeout_us)) return error.TimeoutTooEarly;
            timeouts += 1;
            if (a.restarts) reads.cancel(task, &batch);
        }
    }
}

const Reads = struct {
    sources: [2]*Source,
    states: [8]State = @splat(.idle),
    units: [8]u8 = undefined,
    vectors: [8][1][]u8 = undefined,

    const State = enum { idle, submitted, done };

    fn submit(reads: *Reads, batch: *Io.Batch, index: u32) void {
        if (reads.states[index] != .idle) return;
        reads.states[index] = .submitted;
        reads.vectors[index] = .{reads.units[index..][0..1]};
        batch.addAt(index, .{ .file_read_streaming = .{ .file = Source.file(reads.sources[index % 2].ends[0]), .data = &reads.vectors[index] } });
    }

    fn collect(reads: *Reads, task: *Task, batch: *Io.Batch) usize {
        var count: usize = 0;
        while (batch.next()) |completion| : (count += 1) {
            const index = completion.index;
            if (reads.states[index] != .submitted) broken("doubled-result", "a batch reported an operation that was not pending", .{});
            const len = completion.result.file_read_streaming catch |err| failed: {
                task.scene.tolerate(err);
                break :failed 0;
            };
            reads.states[index] = if (len == 0) .idle else .done;
            if (len > 0) reads.sources[index % 2].taken(reads.units[index]);
        }
        return count;
    }

    fn cancel(reads: *Reads, task: *Task, batch: *Io.Batch) void {
        batch.cancel(task.io);
        _ = reads.collect(task, batch);
        std.mem.replaceScalar(State, &reads.states, .submitted, .idle);
    }
};
