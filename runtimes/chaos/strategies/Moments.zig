//! A few moments of a run, drawn before it starts.

const std = @import("std");
const Profile = @import("../Journal.zig").Profile;
const Moments = @This();

drawn: [4]Drawn = undefined,
len: u8 = 0,

pub const Moment = struct {
    /// How many moments came before it.
    number: u32,
    /// An index into `Profile.places`, and how often the run has been there before.
    place: u16,
    visit: u16,
};

pub const Manner = enum {
    /// Every moment is equally likely.
    by_step,
    /// Every place in the code is equally likely, so a loop does not crowd out the line that runs once.
    by_place,
};

const Drawn = union(enum) {
    number: u32,
    /// A null visit means every one.
    at: struct { place: u16, visit: ?u16 },
};

pub fn init(random: std.Random, profile: *const Profile, manner: Manner, count: u8) Moments {
    var visited: [Profile.places_len]u16 = undefined;
    var visited_count: usize = 0;
    if (manner == .by_place) for (&profile.places, 0..) |visits, place| if (visits > 0) {
        visited[visited_count] = @intCast(place);
        visited_count += 1;
    };
    var moments: Moments = .{ .len = count };
    for (moments.drawn[0..count]) |*drawn| {
        if (visited_count == 0) {
            drawn.* = .{ .number = random.uintAtMost(u32, profile.moments) };
            continue;
        }
        const place = visited[random.uintLessThan(usize, visited_count)];
        const visits = profile.places[place];
        drawn.* = .{ .at = .{ .place = place, .visit = switch (random.uintLessThan(u8, 8)) {
            0 => 0,
            1 => visits - 1,
            2, 3 => null,
            else => random.uintLessThan(u16, visits),
        } } };
    }
    return moments;
}

pub fn has(moments: *const Moments, moment: Moment) bool {
    for (moments.drawn[0..moments.len]) |drawn| switch (drawn) {
        .number => |number| if (number == moment.number) return true,
        .at => |at| if (at.place == moment.place and (at.visit orelse moment.visit) == moment.visit) return true,
    };
    return false;
}
