//! The stacks of the tasks that are inside a call to the `Io`. A runtime may have parked such a task,
//! and then no thread's stack shows it.
//!
//! Each call leaves the address of its frame in a table. After a timeout, a signal handler follows
//! the frame pointers from there. Calls race with that and with each other, so a stack may be missing
//! or wrong, and every access is monotonic.

const std = @import("std");
const stacks = @import("stacks.zig");

pub const capacity = 64;
const most_probes = 8;

var frames: [capacity]std.atomic.Value(usize) = @splat(.init(0));

/// Returns what `leave` takes.
pub fn enter(frame_address: usize) ?usize {
    const first = std.hash.int(frame_address) % capacity;
    for (first..first + most_probes) |probe| {
        if (frames[probe % capacity].cmpxchgStrong(0, frame_address, .monotonic, .monotonic) == null) return probe % capacity;
    }
    return null;
}

pub fn leave(slot: ?usize) void {
    frames[slot orelse return].store(0, .monotonic);
}

/// Returns how many it found.
pub fn capture(found: *[capacity]stacks.Captured) usize {
    if (!stacks.has_frame_pointers) return 0;
    var count: usize = 0;
    for (&frames) |*slot| {
        const frame = slot.load(.monotonic);
        if (frame == 0) continue;
        stacks.followFramePointers(&found[count].addresses, frame);
        count += 1;
    }
    return count;
}
