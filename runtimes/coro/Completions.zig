//! Waits for several coroutines, and gives each as it ends.
//!
//! ```zig
//! var frames = [_]*coro.Frame{ a.frame, b.frame };
//! var completions: coro.Completions = .init(&frames);
//! while (try completions.next()) |frame| use(if (frame == a.frame) a.await() else b.await());
//! ```

const std = @import("std");
const Executor = @import("Executor.zig");
const Frame = @import("Frame.zig");
const Completions = @This();

/// Not yet given. Each `next` takes time in proportion to their number.
remaining: []*Frame,

/// Reorders `frames`.
pub fn init(frames: []*Frame) Completions {
    return .{ .remaining = frames };
}

/// A frame that is done and still to be awaited, or null after the last. A cancel of the caller
/// leaves the rest running.
pub fn next(completions: *Completions) std.Io.Cancelable!?*Frame {
    if (completions.remaining.len == 0) return null;
    if (completions.takeDone()) |frame| return frame;
    for (completions.remaining) |frame| std.debug.assert(frame.awaiter == null);
    var executor: ?*Executor = null;
    for (completions.remaining) |frame| executor = executor orelse frame.executor;
    const waiter: *Frame = .waiter(executor);
    for (completions.remaining) |frame| frame.awaiter = waiter;
    const signaled = waiter.awaitSignal(true);
    for (completions.remaining) |frame| frame.awaiter = null;
    return if (signaled) completions.takeDone().? else waiter.task.acknowledgeCancel();
}

fn takeDone(completions: *Completions) ?*Frame {
    const remaining = completions.remaining;
    for (remaining) |*slot| if (slot.*.status == .done) {
        std.mem.swap(*Frame, slot, &remaining[0]);
        completions.remaining = remaining[1..];
        return remaining[0];
    };
    return null;
}
