//! The scheduler's record of a task.

const fiber = @import("fiber");
const Task = @import("io").Task;
const Worker = @import("Worker.zig");
const Fiber = @This();

task: Task = .{},
context: fiber.Context = undefined,
/// Null for the task that called `init`, which is on its thread's stack.
stack: ?fiber.StackPool.Stack,
/// Where it runs or last ran. Null until it starts.
worker: ?*Worker = null,

pub fn of(task: *Task) *Fiber {
    return @fieldParentPtr("task", task);
}
