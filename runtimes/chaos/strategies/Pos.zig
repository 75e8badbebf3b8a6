//! Partial order sampling (Yuan et al., CAV 2018): each task's next step has a random priority, which is
//! drawn again when a step that conflicts with it has run.

const std = @import("std");
const Choice = @import("../Strategy.zig").Choice;
const Task = @import("../Task.zig");
const priorities = @import("priorities.zig");
const Pos = @This();

pub fn pick(_: *Pos, random: std.Random, choice: Choice) *Task {
    if (choice.running) |task| task.priority = priorities.fresh(random);
    const next = priorities.highest(choice);
    for (choice.ready) |task| if (task.address == next.address) {
        task.priority = priorities.fresh(random);
    };
    if (choice.running) |task| if (task.address == next.address) {
        task.priority = priorities.fresh(random);
    };
    return next;
}
