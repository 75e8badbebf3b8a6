//! Tasks that never call `io`, as when they compute or call a blocking library. std promises no
//! preemption, but a runtime with a thread to spare is expected to run its other tasks there.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Pipe = @import("Pipe.zig");
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;

pub const cases = [_]Case{
    customary("fairness/new-task-runs-while-its-starter-computes", "Io.concurrent", newTaskRuns),
    customary("fairness/starter-runs-while-its-new-task-computes", "Io.concurrent", starterRuns),
    customary("fairness/woken-task-runs-while-its-waker-computes", "Io.Event.set", wokenTaskRuns),
    customary("fairness/sleep-ends-while-a-task-computes", "Io.sleep", sleepEnds),
    customary("fairness/read-ends-while-a-task-computes", "Io.File.readStreaming", readEnds),
    contract("cancel/waits-for-a-task-that-never-calls-io", "Io.Future.cancel", cancelWaits),
    contract("group/cancel-waits-for-members-that-never-call-io", "Io.Group.cancel", groupCancelWaits),
};

/// A runtime has to place these tasks several times, because it may place them in turn.
const placements = 4;

/// Holds the thread without using the processor, which to a runtime is the same as computing.
const holdThread = conformance.os.pause;

fn computeUntil(t: *Context, what: []const u8, done: *const Counter) void {
    conformance.offer.require(.parallelism);
    conformance.offer.require(.real_time);
    const watch = t.stopwatch();
    while (true) : (holdThread(1)) {
        const is_late = watch.elapsed().toSeconds() >= 3;
        if (done.reached(1)) return;
        if (is_late) t.fail("for 3s, one task that never calls io kept {s} from running", .{what});
    }
}

fn newTaskRuns(t: *Context) !void {
    for (0..placements) |_| {
        var done: Counter = .{};
        var task = try t.io.concurrent(Counter.add, .{&done});
        computeUntil(t, "the task that it had started", &done);
        task.await(t.io);
    }
}

fn starterRuns(t: *Context) !void {
    for (0..placements) |_| {
        var done: Counter = .{};
        var task = try t.io.concurrent(computeUntil, .{ t, "the task that had started it", &done });
        t.settle();
        done.add();
        task.await(t.io);
    }
}

fn wokenTaskRuns(t: *Context) !void {
    for (0..placements) |_| {
        var done: Counter = .{};
        var event: Io.Event = .unset;
        var task = try t.startBlocked(struct {
            fn task(io: Io, awaited: *Io.Event, counter: *Counter) void {
                awaited.waitUncancelable(io);
                counter.add();
            }
        }.task, .{ t.io, &event, &done });
        event.set(t.io);
        computeUntil(t, "the task that it had woken", &done);
        task.await(t.io);
    }
}

fn sleepEnds(t: *Context) !void {
    for (0..placements) |_| {
        var done: Counter = .{};
        var task = try t.startBlocked(struct {
            fn task(io: Io, counter: *Counter) !void {
                try io.sleep(.fromMilliseconds(25), .awake);
                counter.add();
            }
        }.task, .{ t.io, &done });
        computeUntil(t, "a task whose sleep was over", &done);
        try task.await(t.io);
    }
}

fn readEnds(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    for (0..placements) |_| {
        var done: Counter = .{};
        var task = try t.startBlocked(struct {
            fn task(source: Pipe, counter: *Counter) !void {
                var byte: [1]u8 = undefined;
                while (try source.read(&byte) == 0) {}
                counter.add();
            }
        }.task, .{ pipe, &done });
        try pipe.put("x");
        computeUntil(t, "a task whose data had arrived", &done);
        try task.await(t.io);
    }
}

fn computeAndCount(done: *Counter) void {
    for (0..20) |_| holdThread(1);
    done.add();
}

fn cancelWaits(t: *Context) !void {
    var done: Counter = .{};
    var task = try t.io.concurrent(computeAndCount, .{&done});
    task.cancel(t.io);
    t.expectEqual("tasks that had ended when cancel returned", 1, done.get());
}

fn groupCancelWaits(t: *Context) !void {
    var done: Counter = .{};
    var group: Io.Group = .init;
    for (0..3) |_| try group.concurrent(t.io, computeAndCount, .{&done});
    group.cancel(t.io);
    t.expectEqual("members that had ended when cancel returned", 3, done.get());
}
