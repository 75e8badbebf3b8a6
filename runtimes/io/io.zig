//! `std.Io`, written once for any scheduler of stackful coroutines.
//!
//! `interface(scheduler)` gives the `std.Io`. The scheduler's type supplies, at compile time:
//!
//! | declaration | does |
//! |---|---|
//! | `services: Services` | holds the state that this module needs |
//! | `Fiber` | is the scheduler's record of a spawned task |
//! | `prepare(s, *Fiber) !*Task` | reserves a stack, so that the task is sure to run |
//! | `blocks(s) ?*BlockCache` | gives the calling thread's, made by `blockCache`; null on a foreign thread |
//! | `current(s, *Resident) *Task` | names the calling task, on a thread where the scheduler is that resident |
//! | `ready(s, *Task)` | queues a new or woken task, from any thread |
//! | `park(s, *Task, Events)` | leaves the calling task, through `Task.park` |
//! | `yield(s, *Task)` | lets the other tasks and the loop run |
//! | `isSaturated(s) bool` | tells whether other tasks wait to run and no thread is free for them |
//! | `loop(s)` | gives the calling thread's loop |
//!
//! A new task runs `task.closure.?.run()`. Once off its stack, the scheduler calls `retire`.
//! A task with `pins` must go on where it left off: that is how an operation is always canceled
//! on the loop that owns it, with no message between loops.

pub const Task = @import("Task.zig");
pub const Services = @import("Services.zig");
pub const Resident = @import("Resident.zig");
pub const Inbox = @import("Inbox.zig");
pub const ThreadStacks = @import("thread_stacks.zig").ThreadStacks;
pub const BlockCache = @import("BlockCache.zig");
pub const blockCache = @import("Closure.zig").blockCache;
pub const Deadline = @import("Deadline.zig");
pub const Caller = @import("caller.zig").Caller;
pub const signal = @import("caller.zig").signal;
pub const requestCancel = @import("caller.zig").requestCancel;
pub const interface = @import("vtable.zig").interface;
pub const retire = @import("spawn.zig").retire;

test {
    _ = Task;
    _ = Deadline;
    _ = Inbox;
    _ = @import("errors.zig");
    _ = @import("FutexTable.zig");
    _ = @import("vectors.zig");
}
