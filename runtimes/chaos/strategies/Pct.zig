//! Probabilistic concurrency testing (Burckhardt et al., ASPLOS 2010): tasks have random priorities, and at a
//! few random moments the running task drops below all the others.

const std = @import("std");
const Choice = @import("../Strategy.zig").Choice;
const Profile = @import("../Journal.zig").Profile;
const Task = @import("../Task.zig");
const Moments = @import("Moments.zig");
const priorities = @import("priorities.zig");
const Pct = @This();

drops: Moments,
lowest: u64 = priorities.floor,

pub fn init(random: std.Random, profile: *const Profile, manner: Moments.Manner) Pct {
    const counts = [_]u8{ 1, 1, 2, 2, 2, 3, 3, 4 };
    return .{ .drops = .init(random, profile, manner, counts[random.uintLessThan(usize, counts.len)]) };
}

pub fn pick(pct: *Pct, random: std.Random, choice: Choice) *Task {
    // A task that seems to spin may only have much to do, so it does not always drop.
    if (choice.running) |task| if (pct.drops.has(choice.moment) or choice.gives_way and random.boolean()) {
        pct.lowest -= 1;
        task.priority = pct.lowest;
    };
    return priorities.highest(choice);
}
