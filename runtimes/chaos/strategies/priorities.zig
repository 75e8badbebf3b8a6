//! For the strategies under which the task of the highest priority runs.

const std = @import("std");
const Choice = @import("../Strategy.zig").Choice;
const Task = @import("../Task.zig");

/// Every fresh priority is at least this, which leaves room below.
pub const floor = 1 << 63;

pub fn fresh(random: std.Random) u64 {
    return random.int(u64) | floor;
}

pub fn highest(choice: Choice) *Task {
    var best = choice.running orelse choice.ready[0];
    for (choice.ready) |task| if (task.priority > best.priority) {
        best = task;
    };
    return best;
}
