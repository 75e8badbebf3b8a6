//! What a run with faults leaves for a judge, who can tell a library's code from its test's. Like `Journal`, it is
//! for memory that a parent process shares.

const Schedule = @import("../Schedule.zig");
const Task = @import("../Task.zig");
const Evidence = @This();

/// Each `Path` is an index.
stacks: List(Stack, 8192),
/// Where a fault could have been injected, in the order in which the run came there.
chances: List(Chance, 4096),
/// The first fault.
injected: ?Injected,
incidents: List(Incident, 32),
/// For each path that made a resource, who first released one.
releases: List(Release, 4096),
/// Those that were held when the test returned or the run ended. Those that are alike are listed once.
left: List(Left, 256),
/// The tasks at that time.
tasks: List(Unfinished, 512),
/// The tasks that ended after the fault.
ended: List(Ended, 256),
/// Where the tasks were spawned that somebody has called `cancel` for.
canceled: List(Path, 256),
/// Whether the program made a connection before the fault, and has tried to make another since.
has_reconnected: bool,
stage: enum { before_test, in_test, passed, failed },

pub fn reset(evidence: *Evidence) void {
    inline for (.{ "stacks", "chances", "incidents", "releases", "left", "tasks", "ended", "canceled" }) |name|
        @field(evidence, name).len = 0;
    _ = evidence.stacks.add(.{ .hash = 0, .addresses = @splat(0) });
    evidence.injected = null;
    evidence.has_reconnected = false;
    evidence.stage = .before_test;
}

pub const Stack = struct {
    /// The same in every run of one process's forks.
    hash: u64,
    /// Return addresses, innermost first, up to the first zero.
    addresses: [64]usize,
};

/// Zero is the empty stack, which also stands for those that found no room.
pub const Path = u16;

/// A task, where it was, and where it had been spawned.
pub const Spot = struct { task: u32, path: Path, origin: Path };

/// Relates an event to an earlier one of the same task. `address` is a return address in the later event's `path`.
/// It lies in the innermost function that was running, in one call, at both times.
pub const Meeting = struct { path: Path, address: usize };

pub const Chance = struct {
    at: Spot,
    kind: Schedule.Kind,
    /// Stands for `kind` and the stack.
    place: u64,
    /// The fault's value can be from 1 to this.
    most: u32,
    visits: u32,
    /// Whether the task's function can return `error.Canceled`.
    can_report_cancel: bool,
};

pub const Injected = struct { at: Spot, kind: Schedule.Kind, failure: ?anyerror };

/// The worst to leave behind comes first.
pub const Resource = enum { task, child, descriptor, file_lock, mutex, shared_lock, permit, memory };

pub const Release = struct { resource: Resource, made: Path, by: Spot, meeting: ?Meeting };

pub const Left = struct {
    resource: Resource,
    made: Spot,
    /// With the fault.
    meeting: ?Meeting,
    /// Whether it was made after the fault.
    is_later: bool = false,
};

pub const Incident = union(enum) {
    /// A task has waited, after it had been told of a cancel.
    waited: struct {
        canceled: Spot,
        meeting: Meeting,
        cause: Task.Wait.Cause,
        was_blocking: bool,
        can_report_cancel: bool,
    },
    released_twice: Misuse,
    used_after_free: Misuse,
    /// `released` is the wait that the frame's function has given up.
    used_after_return: Misuse,
    /// A file has been closed with its lock.
    lock_outlived: struct { made: Spot, meeting: Meeting },
    replaced: Replacement,
};

pub const Misuse = struct { resource: Resource, made: Spot, released: Spot, again: Spot };

/// A rename that a power cut could turn into a loss.
pub const Replacement = struct {
    flaw: enum { not_synced, written_later, target_deleted },
    renamed: Spot,
    /// The write or the deletion.
    other: Spot,
    /// Of the rename with the file's creation.
    meeting: ?Meeting,
    has_temporary_name: bool,
};

pub const Unfinished = struct {
    at: Spot,
    /// Null if it could run.
    cause: ?Task.Wait.Cause,
    wait_left_ns: ?u64,
    /// The number of the task or the address of the group that it waits for, and the address of its own group.
    awaited: usize,
    group: usize,
    /// The mutex that it waits for.
    mutex: ?Left,
};

pub const Ended = struct { task: u32, origin: Path, has_failed: bool };

fn List(comptime T: type, comptime capacity: u32) type {
    return struct {
        len: u32,
        items: [capacity]T,

        /// Null if the list is full.
        pub fn add(list: *@This(), item: T) ?u32 {
            if (list.len == capacity) return null;
            list.items[list.len] = item;
            list.len += 1;
            return list.len - 1;
        }

        pub fn slice(list: *@This()) []T {
            return list.items[0..list.len];
        }
    };
}
