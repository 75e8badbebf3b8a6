//! `std.Io`, written once for any scheduler of stackful coroutines.
//!
//! `Services.publicIo` gives the `std.Io`. The scheduler's type supplies, at compile time:
//!
//! | declaration | does |
//! |---|---|
//! | `services: Services` | holds the state that this module needs |
//! | `Fiber` | is the scheduler's record of a spawned task |
//! | `prepare(s, *Fiber) !*Task` | reserves a stack, so that the task is sure to run, and sets `has_tasks` |
//! | `blocks(s) ?*BlockCache` | gives the calling thread's, made by `blockCache`; null on a foreign thread |
//! | `current(s, *Resident) *Task` | names the calling task, on a thread where the scheduler is that resident |
//! | `ready(s, *Task)` | queues a new or woken task, from any thread |
//! | `park(s, *Task, Events)` | leaves the calling task, through `Task.park` |
//! | `yield(s, *Task)` | lets the other tasks and the loop run |
//! | `batches_sockets` | says that an operation on a socket may be cheaper in the loop than at once |
//! | `isSaturated(s) bool` | if so, tells whether other tasks wait to run |
//! | `isAlone(s, *Task) bool` | tells whether a long call on this thread would hold up no other task |
//! | `relieves(s) bool` | tells whether other tasks go on if this thread blocks |
//! | `stepAside(s, *Task) bool` | moves the other tasks to another thread now, if it can |
//! | `noteCancel(s)` | hears of a cancel for a task that may be in a `Gate` |
//! | `backlog(s) usize` | tells about how many tasks wait for the calling thread |
//! | `stackOf(s, *Task) []u8` | gives the stack of a spawned task |
//! | `startTimer(s, *Task, *Timer)` | starts a timer, and returns what has its `stopTimer` |
//! | `submit(s, *Task, []Leg)` | starts operations, and returns what has their `recall` |
//! | `transfersFiles(s) bool`, `submitToDisk(s, []Leg)` | the same for transfers at an offset |
//! | `scheduleUpkeep(s, *Task)` | sees to it that an `Upkeep` runs |
//! | `reopen(s) !void` | replaces its descriptors, in the child of a fork before the first task |
//!
//! A new task runs `task.closure.?.run()`. Once off its stack, the scheduler calls `retire`.
//! A task with `pins` must go on on the thread where it left off.

pub const Task = @import("Task.zig");
pub const Services = @import("Services.zig");
pub const Resident = @import("Resident.zig");
pub const Inspector = @import("diagnostics/Inspector.zig");
pub const Flight = @import("Flight.zig");
pub const Inbox = @import("Inbox.zig");
pub const Gate = @import("Gate.zig");
pub const Upkeep = @import("upkeep.zig").Upkeep;
pub const threadHasChildren = @import("launch.zig").threadHasChildren;
pub const signals = @import("signals.zig");
pub const sampling = @import("diagnostics/sampling.zig");
pub const BlockCache = @import("BlockCache.zig");
pub const blockCache = @import("Closure.zig").blockCache;
pub const Caller = @import("caller.zig").Caller;
pub const Errno = @import("caller.zig").Errno;
pub const retire = @import("spawn.zig").retire;

/// System calls with std's types and errors, for an `Io` that does its waiting in some other way.
pub const system = struct {
    pub const errors = @import("errors.zig");
    pub const isCancelable = @import("blocking.zig").isCancelable;
    pub const messages = @import("messages.zig");
    pub const newer_operations = @import("zig_version.zig").operations;
    pub const sockets = @import("sockets.zig");
    pub const Status = @import("routes.zig").Status;
    pub const flagsOf = @import("routes.zig").flagsOf;
    pub const lengthOf = @import("vectors.zig").lengthOf;
    pub const handleOf = @import("operations.zig").handleOf;
    pub const interestOf = @import("operations.zig").interestOf;
    pub const complete = @import("operations.zig").complete;
};

test {
    _ = Task;
    _ = @import("Deadline.zig");
    _ = Inbox;
    _ = @import("diagnostics/Trace.zig");
    _ = @import("dns/dns.zig");
    _ = @import("errors.zig");
    _ = @import("FutexTable.zig");
    _ = @import("Mounts.zig");
    _ = @import("vectors.zig");
}
