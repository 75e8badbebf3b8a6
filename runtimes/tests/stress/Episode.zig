//! One task's source of chance, and the ways in which it disturbs others.

const std = @import("std");
const ArgsTuple = std.meta.ArgsTuple;
const Io = std.Io;
const SlowDisk = @import("SlowDisk");
const Episode = @This();

io: Io,
prng: std.Random.DefaultPrng,
tally: *Tally,
/// Null where this machine cannot mount one.
disk: ?SlowDisk,

/// Shows that a run met both sides of the race between a cancel and a completion.
pub const Tally = struct {
    episodes: std.atomic.Value(u64) = .init(0),
    canceled: std.atomic.Value(u64) = .init(0),
    finished: std.atomic.Value(u64) = .init(0),
};

/// For another task.
pub fn fork(episode: *Episode) Episode {
    return .{ .io = episode.io, .prng = .init(episode.prng.next()), .tally = episode.tally, .disk = episode.disk };
}

pub fn below(episode: *Episode, limit: usize) usize {
    return episode.prng.random().uintLessThan(usize, limit);
}

pub fn shortTimeout(episode: *Episode) Io.Timeout {
    return .{ .duration = .{ .raw = .fromNanoseconds(episode.below(200_000)), .clock = .awake } };
}

/// Lets a moment pass: none, a spin that keeps the thread, a turn of the scheduler, or a sleep.
pub fn dither(episode: *Episode) Io.Cancelable!void {
    switch (episode.below(4)) {
        0 => {},
        1 => for (0..episode.below(400)) |_| std.atomic.spinLoopHint(),
        2 => try episode.io.sleep(.zero, .awake),
        else => try episode.shortTimeout().sleep(episode.io),
    }
}

/// Runs the call as a task and cancels it a moment later. Null if the call took the cancel.
pub fn interrupt(episode: *Episode, function: anytype, arguments: ArgsTuple(@TypeOf(function))) !?Payload(function) {
    var future = try episode.io.concurrent(function, arguments);
    const paused = episode.dither();
    const outcome = future.cancel(episode.io);
    try paused;
    return episode.count(outcome);
}

/// Adds the outcome of a canceled call to the tally. Null if the call took the cancel.
pub fn count(episode: *Episode, outcome: anytype) !?@typeInfo(@TypeOf(outcome)).error_union.payload {
    const result = outcome catch |err| {
        if (err != error.Canceled) return err;
        _ = episode.tally.canceled.fetchAdd(1, .monotonic);
        return null;
    };
    _ = episode.tally.finished.fetchAdd(1, .monotonic);
    return result;
}

/// `interrupt`, and where the call took the cancel, once more in peace.
pub fn persist(episode: *Episode, function: anytype, arguments: ArgsTuple(@TypeOf(function))) !Payload(function) {
    for (0..3) |_| if (try episode.interrupt(function, arguments)) |result| return result;
    return @call(.auto, function, arguments);
}

pub fn Payload(function: anytype) type {
    return @typeInfo(@typeInfo(@TypeOf(function)).@"fn".return_type.?).error_union.payload;
}
