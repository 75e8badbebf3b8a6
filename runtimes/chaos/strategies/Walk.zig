//! A random walk: now and then, any task that is ready runs.

const std = @import("std");
const Choice = @import("../Strategy.zig").Choice;
const Profile = @import("../Journal.zig").Profile;
const Task = @import("../Task.zig");
const Walk = @This();

/// It draws a task at one in so many moments.
odds: u32,

pub fn init(random: std.Random, profile: *const Profile) Walk {
    // A run has room for only so many departures, and they should reach its end.
    return .{ .odds = @max(@as(u32, 1) << random.uintLessThan(u5, 5), profile.moments / 1024) };
}

pub fn pick(walk: *Walk, random: std.Random, choice: Choice) *Task {
    const running = choice.running orelse return choice.ready[random.uintLessThan(usize, choice.ready.len)];
    if (!choice.gives_way and random.uintLessThan(u32, walk.odds) != 0) return running;
    const index = random.uintAtMost(usize, choice.ready.len);
    return if (index == choice.ready.len) running else choice.ready[index];
}
