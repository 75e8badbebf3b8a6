//! The stack frame that held the word of a wait which a cancel or a timeout has ended. If its function returns and
//! leaves a pointer behind, a late answer goes to memory that now belongs to other calls, and seldom crashes.

const Evidence = @import("Evidence.zig");
const Task = @import("../Task.zig");
const Watch = @import("Watch.zig");
const AbandonedFrame = @This();

waited: Evidence.Spot,
/// The frame's address, and the return address in it.
frame: usize,
return_address: usize,
/// The bytes of `Link.suspect_range` that have been used anew since the function returned.
reused: [len_max]bool = @splat(false),

const len_max = 1024;

/// Null if `word` is not on the task's stack.
pub fn init(watch: *Watch, task: *const Task, word: usize) ?AbandonedFrame {
    if (word < task.frame) return null;
    var frames = task.frames(task.frame);
    var below = task.frame;
    while (true) {
        const frame = frames.frame;
        const return_address = frames.next() orelse return null;
        defer below = frame;
        if (frame < word) continue;
        const start = @max(below, word -| len_max / 2);
        watch.s.link.suspect_range = .{ start, @min(frame, start + len_max) };
        return .{ .waited = watch.spotOf(task), .frame = frame, .return_address = return_address };
    }
}

/// The task is about to touch the memory. Only an atomic operation is sure to be meant for what the frame held.
pub fn check(it: *AbandonedFrame, watch: *Watch, task: *const Task, address: usize, len: usize, is_atomic: bool) void {
    const start, const end = watch.s.link.suspect_range;
    if (address >= end or address + len <= start or it.isLive(watch)) return;
    const first = @max(address, start) - start;
    if (task.frame < address and address < task.first_frame)
        return @memset(it.reused[first .. @min(address + len, end) - start], true);
    if (!is_atomic or it.reused[first]) return;
    const misuse: Evidence.Misuse =
        .{ .resource = .memory, .made = it.waited, .released = it.waited, .again = watch.spotOf(task) };
    watch.report(.{ .used_after_return = misuse });
}

fn isLive(it: *const AbandonedFrame, watch: *const Watch) bool {
    var tasks = watch.s.everyTask();
    while (tasks.next()) |task| if (task.id() == it.waited.task) {
        if (!task.is_inside) return true;
        var frames = task.frames(task.frame);
        while (frames.frame < it.frame) _ = frames.next() orelse return false;
        return frames.frame == it.frame and frames.next() == it.return_address;
    };
    return false;
}
