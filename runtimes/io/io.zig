//! `std.Io`, written once for any scheduler of stackful coroutines.
//!
//! `Services.publicIo` gives the `std.Io`. The scheduler's type supplies, at compile time:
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
//! | `willSleep(s, *Task)` | hears that the next park is a sleep |
//! | `yield(s, *Task)` | lets the other tasks and the loop run |
//! | `isSaturated(s) bool` | tells whether other tasks wait to run and no thread is free for them |
//! | `isAlone(s) bool` | tells whether no other task waits for the calling thread or in its station |
//! | `backlog(s) usize` | tells about how many tasks wait for the calling thread |
//! | `stackOf(s, *Task) []u8` | gives the stack of a spawned task |
//! | `station(s)` | gives the calling thread's timers and loop; see `coro/station.zig` for its functions |
//!
//! A new task runs `task.closure.?.run()`. Once off its stack, the scheduler calls `retire`.
//! A task with `pins` must go on on the thread where it left off.

pub const Task = @import("Task.zig");
pub const Services = @import("Services.zig");
pub const Resident = @import("Resident.zig");
pub const Inspector = @import("diagnostics/Inspector.zig");
pub const Flight = @import("Flight.zig");
pub const Inbox = @import("Inbox.zig");
pub const ThreadStacks = @import("thread_stacks.zig").ThreadStacks;
pub const BlockCache = @import("BlockCache.zig");
pub const blockCache = @import("Closure.zig").blockCache;
pub const Deadline = @import("Deadline.zig");
pub const Caller = @import("caller.zig").Caller;
pub const signal = @import("caller.zig").signal;
pub const requestCancel = @import("caller.zig").requestCancel;
pub const retire = @import("spawn.zig").retire;

test {
    _ = Task;
    _ = Deadline;
    _ = Inbox;
    _ = @import("diagnostics/Trace.zig");
    _ = @import("errors.zig");
    _ = @import("FutexTable.zig");
    _ = @import("vectors.zig");
}
