//! Decides whether `async` makes a task, or calls its function at once.
//!
//! A task for every call of a recursion would keep a stack for each node of its tree. But a call
//! made at once does not run beside its caller, which many programs expect of a timeout or of a
//! connection's handler. So it is made at once only deep in a tree of `async` calls that wait for
//! nothing else, and only while enough tasks are queued to keep the threads busy, or far down a chain.

const Resident = @import("Resident.zig");

/// A narrow tree is deep before it has many tasks, and a wide one has many before it is deep.
const deep = 6;
const deep_backlog_min = 16;
const wide = 3;
const wide_backlog_min = 1024;
/// A chain never has many tasks queued.
const chain = 200;
/// A loop of `concurrent` gives way only here, since a batch is cheaper to start in one go.
const concurrent_backlog_max = 16 * 1024;

/// The `async_depth` of the new task, or null if there is to be none.
pub inline fn depthOfNext(caller: anytype) ?u8 {
    // A foreign thread cannot know that the runtime's threads are free to run a task.
    if (caller.task.isForeign()) return if (Resident.first() == null) null else 1;
    const depth = caller.task.async_depth;
    const backlog = caller.scheduler.backlog();
    const crowded = backlog >= wide_backlog_min;
    const at_once = (depth >= chain or depth >= deep and backlog >= deep_backlog_min or depth >= wide and crowded) and hasRoom(caller);
    // A long loop of calls thus lets its tasks run and end, instead of piling them up.
    if (at_once or crowded) caller.spend();
    return if (at_once) null else depth +| 1;
}

/// For each call of `concurrent`.
pub inline fn giveWayIfCrowded(caller: anytype) void {
    if (!caller.task.isForeign() and caller.scheduler.backlog() >= concurrent_backlog_max) caller.spend();
}

/// The function gets at least half of a task's stack.
inline fn hasRoom(caller: anytype) bool {
    const stack = caller.scheduler.stackOf(caller.task);
    return @frameAddress() -% @intFromPtr(stack.ptr) -% stack.len / 2 < stack.len / 2;
}
