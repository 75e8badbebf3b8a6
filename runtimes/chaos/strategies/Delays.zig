//! Delay bounding (Emmi et al., POPL 2011): the calm order, apart from a few tasks that `Strategy` holds up. Its
//! schedules are short however long the test is.

const std = @import("std");
const Choice = @import("../Strategy.zig").Choice;
const Task = @import("../Task.zig");
const Delays = @This();

pub fn pick(_: *Delays, _: std.Random, choice: Choice) *Task {
    return choice.calm;
}
