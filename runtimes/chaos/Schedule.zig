//! A run as data: where it departs from the calm schedule. It can be printed, read back and replayed.
//!
//! In the calm schedule a task runs until it waits, spins or has used up a time slice, the task that has
//! been ready longest goes next, nobody is late, and every transfer is whole.
//!
//! The text is a list such as `calm,1.12:run=0,0.3:read=4`. That means: at its 12th step, task 1 gives way to
//! task 0, and the third read of task 0 that could be short gets 4 bytes.

const std = @import("std");
const Schedule = @This();

departures: []const Departure = &.{},
/// The seed of `Io.random`. With null, that is the system's.
random: ?u64 = null,
/// What the real clock shows at the start, in nanoseconds. With null, that is the system's time.
epoch: ?u64 = null,
/// After so many steps of all tasks, each takes so long that an endless loop soon reaches the time limit.
hurry: ?u64 = null,
/// Whether time is the system's from the start.
is_real_time: bool = false,

/// After so many, a run stays calm. Their text must fit into one argument of a command.
pub const departures_max = 4096;

pub const Kind = enum(u8) {
    /// The task with this number runs next.
    run,
    /// The task does nothing for so many microseconds.
    late,
    /// `async` calls the function at once.
    eager,
    /// A read gives at most so many bytes.
    read,
    /// A streaming read gives no bytes, though it has not reached the end.
    empty,
    /// A write takes at most so many bytes.
    write,
    /// A futex wait ends after one microsecond less than this, with no wake.
    stray,
    /// A futex wake passes over so many of the oldest waiters.
    wake,
    /// A call handles one directory entry, message or operation, though there are more.
    single,
    /// A call fails with the error that has this number among those that it can be given.
    fail,
    /// The peer closes a connection before a read.
    hangup,
    /// The task is canceled at a cancelation point.
    cancel,
    /// The first task is canceled, and this one stays at a cancelation point to see whether that reaches it.
    teardown,
    /// A timeout expires before any other task has run.
    expire,
    /// All tasks stand still for a long time, just before one reads the clock.
    stall,

    pub fn isStep(kind: Kind) bool {
        return kind == .run or kind == .late;
    }

    pub fn isLiberty(kind: Kind) bool {
        return !kind.isStep() and !kind.isFault();
    }

    /// Only a trial with `evidence` has these.
    pub fn isFault(kind: Kind) bool {
        return @intFromEnum(kind) >= @intFromEnum(Kind.fail);
    }
};

/// Each task has counts of its own, so that removing one departure moves few of the others.
pub const Departure = extern struct {
    task: u32,
    /// For a liberty or a fault, of the task's chances to take it. Otherwise, of its steps.
    count: u32,
    /// The plain accesses since that step.
    accesses: u32 = 0,
    value: u32,
    kind: Kind,

    pub fn isBefore(_: void, a: Departure, b: Departure) bool {
        return std.mem.order(u32, &.{ a.task, a.count, a.accesses }, &.{ b.task, b.count, b.accesses }) == .lt;
    }

    fn parse(place: []const u8, kind: []const u8, value: []const u8) !Departure {
        const task, const rest = std.mem.cutScalar(u8, place, '.') orelse return error.InvalidSchedule;
        const count, const accesses = std.mem.cutScalar(u8, rest, '+') orelse .{ rest, "0" };
        return .{
            .task = try number(u32, task),
            .count = try number(u32, count),
            .accesses = try number(u32, accesses),
            .value = try number(u32, value),
            .kind = std.meta.stringToEnum(Kind, kind) orelse return error.InvalidSchedule,
        };
    }
};

pub fn format(schedule: Schedule, w: *std.Io.Writer) std.Io.Writer.Error!void {
    try w.writeAll(if (schedule.is_real_time) "real-time" else "calm");
    if (schedule.random) |seed| try w.print(",random={d}", .{seed});
    if (schedule.epoch) |epoch| try w.print(",epoch={d}", .{epoch});
    if (schedule.hurry) |steps| try w.print(",hurry={d}", .{steps});
    for (schedule.departures) |each| {
        try w.print(",{d}.{d}", .{ each.task, each.count });
        if (each.accesses > 0) try w.print("+{d}", .{each.accesses});
        try w.print(":{t}={d}", .{ each.kind, each.value });
    }
}

pub fn parse(arena: std.mem.Allocator, text: []const u8) error{ InvalidSchedule, OutOfMemory }!Schedule {
    var items = std.mem.splitScalar(u8, text, ',');
    const start = std.meta.stringToEnum(enum { calm, @"real-time" }, items.first()) orelse return error.InvalidSchedule;
    var schedule: Schedule = .{ .is_real_time = start == .@"real-time" };
    var departures: std.ArrayList(Departure) = .empty;
    while (items.next()) |item| {
        const name, const value = std.mem.cutScalar(u8, item, '=') orelse return error.InvalidSchedule;
        if (std.mem.cutScalar(u8, name, ':')) |parts| {
            if (departures.items.len == departures_max) return error.InvalidSchedule;
            try departures.append(arena, try .parse(parts[0], parts[1], value));
        } else switch (std.meta.stringToEnum(enum { random, epoch, hurry }, name) orelse return error.InvalidSchedule) {
            inline else => |field| @field(schedule, @tagName(field)) = try number(u64, value),
        }
    }
    schedule.departures = departures.items;
    return schedule;
}

fn number(comptime T: type, text: []const u8) !T {
    return std.fmt.parseUnsigned(T, text, 10) catch error.InvalidSchedule;
}

test "any schedule reads back as it was printed, and damaged text is refused or is a schedule" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var generator: std.Random.DefaultPrng = .init(1);
    const random = generator.random();
    for (0..200) |_| {
        var departures: [5]Departure = undefined;
        for (&departures) |*each| each.* = .{
            .task = random.int(u8),
            .count = random.int(u32),
            .accesses = random.int(u1),
            .value = random.int(u32),
            .kind = random.enumValue(Kind),
        };
        const schedule: Schedule = .{
            .departures = departures[0..random.uintAtMost(usize, departures.len)],
            .random = if (random.boolean()) random.int(u64) else null,
            .epoch = if (random.boolean()) random.int(u64) else null,
            .hurry = if (random.boolean()) random.int(u64) else null,
            .is_real_time = random.boolean(),
        };
        const text = try std.fmt.allocPrint(arena.allocator(), "{f}", .{schedule});
        try std.testing.expectEqualDeep(schedule, try parse(arena.allocator(), text));
        text[random.uintLessThan(usize, text.len)] = random.int(u8);
        _ = parse(arena.allocator(), text) catch |err| try std.testing.expectEqual(error.InvalidSchedule, err);
    }
    for ([_][]const u8{ "", "calm,", "calm,1:run=0", "calm,1.2:walk=0", "calm,1.2:run=-1", "1.2:run=0" }) |text|
        try std.testing.expectError(error.InvalidSchedule, parse(arena.allocator(), text));
}
