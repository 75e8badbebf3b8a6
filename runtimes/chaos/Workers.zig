//! The threads that run the `Io`'s tasks. As in `Threaded`, a thread runs one task after another, and ends with
//! the runtime.

const std = @import("std");
const Task = @import("Task.zig");
const Workers = @This();

/// The one that finished last comes first.
idle: ?*Worker = null,
count: u32 = 0,

/// Not the runtime's allocator, which may count what it has given out.
const gpa = std.heap.smp_allocator;

pub const Worker = struct {
    thread: std.Thread = undefined,
    /// That of each of its tasks, so that one wake both hands a task over and starts it.
    turn: Task.Turn = .{},
    stack_size: usize,
    /// Null tells it to end. `run` is called with the turn, and must give it up.
    job: ?struct { task: *Task, run: *const fn (*Task, *Worker) void } = null,
    next: ?*Worker = null,

    fn work(worker: *Worker) void {
        while (true) {
            worker.turn.await();
            const job = worker.job orelse return;
            job.run(job.task, worker);
        }
    }
};

pub fn assign(workers: *Workers, task: *Task, run: *const fn (*Task, *Worker) void, stack_size: usize) !void {
    var link = &workers.idle;
    const worker = while (link.*) |worker| : (link = &worker.next) {
        if (worker.stack_size != stack_size) continue;
        link.* = worker.next;
        break worker;
    } else try workers.create(stack_size);
    worker.job = .{ .task = task, .run = run };
    task.shared_turn = &worker.turn;
}

fn create(workers: *Workers, stack_size: usize) !*Worker {
    const worker = try gpa.create(Worker);
    errdefer gpa.destroy(worker);
    worker.* = .{ .stack_size = stack_size };
    worker.thread = try std.Thread.spawn(.{ .stack_size = stack_size }, Worker.work, .{worker});
    workers.count += 1;
    return worker;
}

pub fn release(workers: *Workers, worker: *Worker) void {
    worker.job = null;
    worker.next = workers.idle;
    workers.idle = worker;
}

pub fn endIdle(workers: *Workers) void {
    while (workers.idle) |worker| {
        workers.idle = worker.next;
        worker.turn.give();
        worker.thread.join();
        gpa.destroy(worker);
        workers.count -= 1;
    }
}
