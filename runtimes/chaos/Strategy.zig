//! Makes the choices of a run that explores, from a seed and from the profile of an earlier run.
//!
//! Each run takes only some kinds of liberty, each at a rate of its own, because one liberty can hide the
//! effect of another (Groce et al., "Swarm Testing", ISSTA 2012).

const std = @import("std");
const Kind = @import("Schedule.zig").Kind;
const Profile = @import("Journal.zig").Profile;
const Task = @import("Task.zig");
const Moments = @import("strategies/Moments.zig");
const priorities = @import("strategies/priorities.zig");
const Strategy = @This();

generator: std.Random.DefaultPrng,
order: Order,
/// The moments in which `order` decides. A long run is calm outside them, so that it stays within its departures.
window: [2]u32 = .{ 0, std.math.maxInt(u32) },
/// Each liberty is taken at one in so many chances, or with 0 never.
odds: std.EnumArray(Kind, u32) = .initFill(0),
is_eager: bool,
late_moments: Moments = .{},
lateness_left_us: u32 = lateness_max_us,

/// All the delays of one run together. A busy machine stops a thread for this long.
pub const lateness_max_us = 15_000;

/// In moments.
const long_run = 2048;

/// Each decides which task runs, in `pick`.
pub const Order = union(enum) {
    delays: @import("strategies/Delays.zig"),
    random: @import("strategies/Walk.zig"),
    pct: @import("strategies/Pct.zig"),
    pct_by_place: @import("strategies/Pct.zig"),
    pos: @import("strategies/Pos.zig"),

    pub const Name = std.meta.Tag(Order);
};

pub const Options = struct {
    seed: u64,
    order: Order.Name = .random,
    profile: *const Profile = &.{ .moments = 1000, .uses_time = true },
    /// With `eager`, each liberty is taken at its first chance, and the first task starts late.
    liberties: enum { none, some, eager } = .eager,
};

/// A moment at which it must be decided who runs.
pub const Choice = struct {
    /// Null if the task that ran last cannot go on.
    running: ?*Task,
    /// Whether it spins, or has used up its time slice.
    gives_way: bool,
    /// The others, of which there is at least one.
    ready: []const *Task,
    /// Who would run in the calm schedule.
    calm: *Task,
    moment: Moments.Moment,
};

pub fn init(options: Options) Strategy {
    var generator: std.Random.DefaultPrng = .init(options.seed);
    const random = generator.random();
    const profile = options.profile;
    var strategy: Strategy = .{
        .generator = undefined,
        .is_eager = options.liberties == .eager,
        .order = switch (options.order) {
            .delays => .{ .delays = .{} },
            .random => .{ .random = .init(random, profile) },
            .pct => .{ .pct = .init(random, profile, .by_step) },
            .pct_by_place => .{ .pct_by_place = .init(random, profile, .by_place) },
            .pos => .{ .pos = .{} },
        },
    };
    if (options.liberties != .none) for (std.enums.values(Kind)) |kind| {
        if (kind.isLiberty()) strategy.odds.set(kind, chooseOdds(random, kind, profile, strategy.is_eager));
    };
    if (options.order == .delays or profile.uses_time and random.boolean())
        strategy.late_moments = .init(random, profile, .by_place, random.intRangeAtMost(u8, 1, 3));
    if (profile.moments > long_run and options.order != .pct_by_place and (options.order == .pos or random.boolean())) {
        const len = @as(u32, long_run) >> random.uintLessThan(u5, 5);
        const end = random.uintAtMost(u32, profile.moments +| len);
        strategy.window = .{ end -| len, end };
    }
    strategy.generator = generator;
    return strategy;
}

fn chooseOdds(random: std.Random, kind: Kind, profile: *const Profile, is_eager: bool) u32 {
    const chances = profile.chances.get(kind);
    // The caller of these two tries again, so taking every chance would get nowhere.
    const least: u32 = if (kind == .stray or kind == .empty) 3 else 1;
    const rates = [_]u32{ 1, 2, 8, chances };
    if (!is_eager and random.boolean()) return 0;
    // A run has room for only so many departures, and they should reach its end.
    return @max(least, chances / 256, if (is_eager) 2 else rates[random.uintLessThan(usize, rates.len)]);
}

pub fn admit(strategy: *Strategy, task: *Task) void {
    task.priority = priorities.fresh(strategy.generator.random());
}

pub fn pick(strategy: *Strategy, choice: Choice) *Task {
    if (choice.moment.number < strategy.window[0] or choice.moment.number > strategy.window[1]) return choice.calm;
    return switch (strategy.order) {
        inline else => |*order| order.pick(strategy.generator.random(), choice),
    };
}

/// In microseconds. `next_timer_us` is how long it is until some wait times out.
pub fn lateness(strategy: *Strategy, task: *const Task, moment: Moments.Moment, next_timer_us: ?u64) ?u32 {
    const random = strategy.generator.random();
    const left = strategy.lateness_left_us;
    const is_first_start = strategy.is_eager and task.id() == 1 and task.steps == 1;
    if (left == 0 or !(is_first_start or strategy.late_moments.has(moment))) return null;
    const timer = next_timer_us orelse random.uintAtMost(u32, left / 2);
    const us: u32 = if (is_first_start) left / 2 else switch (random.uintLessThan(u8, 4)) {
        0 => if (strategy.late_moments.len == 1) left else left / 2,
        // To wake up together with that wait, or just after it.
        1, 2 => |after| @intCast(@min(left, timer + (after - 1) * @as(u32, 100))),
        else => left >> random.uintLessThan(u5, 8),
    };
    strategy.lateness_left_us -= us;
    return if (us == 0) null else us;
}

/// From 1 to `most`, with small and large values both likely. `earlier` counts this run's chances of the kind.
pub fn liberty(strategy: *Strategy, kind: Kind, earlier: u32, most: u32) ?u32 {
    const random = strategy.generator.random();
    const odds = strategy.odds.get(kind);
    if (odds == 0) return null;
    if (!(strategy.is_eager and earlier == 0) and random.uintLessThan(u32, odds) != 0) return null;
    const small: u32 = if (kind == .stray) 1 else 4;
    return random.intRangeAtMost(u32, 1, if (random.boolean()) most else @min(most, small));
}
