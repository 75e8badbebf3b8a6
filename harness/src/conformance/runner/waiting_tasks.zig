//! The stacks of the tasks that are inside a call to the `Io`. A runtime may have parked such a task,
//! and then no thread's stack shows it.
//!
//! Each call leaves the address of its frame in a table. After a timeout, a signal handler follows
//! the frame pointers from there. Calls race with that and with each other, so a stack may be missing
//! or wrong, every access is monotonic, and memory is read in a way that cannot fault.

const builtin = @import("builtin");
const std = @import("std");
const posix = @import("iobench").conformance.posix;
const Captured = @import("stacks.zig").Captured;

pub const capacity = 64;
const most_probes = 8;
/// On these, a frame begins with the caller's frame address and the return address.
const can_walk = posix.is_linux and (builtin.cpu.arch == .x86_64 or builtin.cpu.arch == .aarch64);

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
pub fn capture(found: *[capacity]Captured) usize {
    if (!can_walk) return 0;
    var count: usize = 0;
    for (&frames) |*slot| {
        var frame = slot.load(.monotonic);
        if (frame == 0) continue;
        for (&found[count].addresses) |*address| {
            const caller, address.* = read(frame) orelse break;
            if (caller <= frame) break;
            frame = caller;
        }
        count += 1;
    }
    return count;
}

fn read(address: usize) ?[2]usize {
    var words: [2]usize = undefined;
    const size = @sizeOf(@TypeOf(words));
    const linux = posix.linux;
    const copied = linux.process_vm_readv(linux.getpid(), &.{.{ .base = @ptrCast(&words), .len = size }}, &.{.{ .base = @ptrFromInt(address), .len = size }}, 0);
    return if (copied == size) words else null;
}
