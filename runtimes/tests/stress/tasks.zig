//! Episodes of tasks, locks and timers.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Episode = @import("Episode.zig");

const Counter = std.atomic.Value(u32);

const Census = struct { spawned: Counter = .init(0), ended: Counter = .init(0) };

/// Every task of a tree that is canceled from the top runs exactly once.
pub fn tree(episode: *Episode) !void {
    var census: Census = .{ .spawned = .init(1) };
    _ = try episode.interrupt(branch, .{ episode.fork(), &census, 4 });
    if (census.spawned.raw != census.ended.raw) return error.TaskLostOrDoubled;
}

fn branch(own: Episode, census: *Census, depth: u8) Io.Cancelable!void {
    var episode = own;
    const io = episode.io;
    defer _ = census.ended.fetchAdd(1, .monotonic);
    if (depth == 0) return episode.dither();
    const width = episode.below(4);
    _ = census.spawned.fetchAdd(@intCast(width + 1), .monotonic);
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..width) |_| group.async(io, branch, .{ episode.fork(), census, depth - 1 });
    var future = io.async(branch, .{ episode.fork(), census, depth - 1 });
    if (episode.below(4) == 0) future.cancel(io) catch {} else try future.await(io);
    if (episode.below(4) != 0) try group.await(io);
}

const Guarded = struct {
    mutex: Io.Mutex = .init,
    count: u32 = 0,
    entries: Counter = .init(0),

    fn enter(guarded: *Guarded, own: Episode) Io.Cancelable!void {
        var episode = own;
        for (0..6) |_| {
            try guarded.mutex.lock(episode.io);
            defer guarded.mutex.unlock(episode.io);
            const before = guarded.count;
            try episode.dither();
            guarded.count = before + 1;
            _ = guarded.entries.fetchAdd(1, .monotonic);
        }
    }

    fn enterFromThread(guarded: *Guarded, own: Episode, done: *Io.Event) void {
        guarded.enter(own) catch unreachable;
        done.set(own.io);
    }
};

/// Canceled waiters strand nobody, and a foreign thread is excluded like a task.
pub fn mutex(episode: *Episode) !void {
    const io = episode.io;
    var guarded: Guarded = .{};
    var thread_done: Io.Event = .unset;
    const thread = try std.Thread.spawn(.{}, Guarded.enterFromThread, .{ &guarded, episode.fork(), &thread_done });
    var steady: Io.Group = .init;
    for (0..3) |_| try steady.concurrent(io, Guarded.enter, .{ &guarded, episode.fork() });
    for (0..8) |_| _ = try episode.interrupt(Guarded.enter, .{ &guarded, episode.fork() });
    try steady.await(io);
    try thread_done.wait(io);
    thread.join();
    if (guarded.count != guarded.entries.raw or guarded.count < 4 * 6) return error.NotExclusive;
    if (!guarded.mutex.tryLock()) return error.LeftLocked;
}

const item_count = 40;

/// Each item arrives once and in order, though both ends are canceled again and again.
pub fn queue(episode: *Episode) !void {
    var slots: [3]u32 = undefined;
    var items: Io.Queue(u32) = .init(slots[0..episode.below(slots.len + 1)]);
    var producer = try episode.io.concurrent(produce, .{ episode.fork(), &items });
    defer producer.cancel(episode.io) catch {};
    for (0..item_count) |expected| {
        if (try episode.persist(Io.Queue(u32).getOne, .{ &items, episode.io }) != expected) return error.ItemLostOrDoubled;
    }
    try producer.await(episode.io);
}

fn produce(own: Episode, items: *Io.Queue(u32)) !void {
    var episode = own;
    for (0..item_count) |item| try episode.persist(Io.Queue(u32).putOne, .{ items, episode.io, @intCast(item) });
}

/// Wakes race timeouts and cancels, beside a waiter that a lost wake would leave for ever.
pub fn timedFutex(episode: *Episode) !void {
    const io = episode.io;
    var word: Counter = .init(0);
    var waiters: Io.Group = .init;
    var hasty: Io.Group = .init;
    try waiters.concurrent(io, awaitCount, .{ episode.fork(), &word, false });
    for (0..3) |_| try waiters.concurrent(io, awaitCount, .{ episode.fork(), &word, true });
    for (0..item_count) |_| {
        try hasty.concurrent(io, awaitCount, .{ episode.fork(), &word, true });
        try episode.dither();
        _ = word.fetchAdd(1, .release);
        io.futexWake(u32, &word.raw, std.math.maxInt(u32));
        if (episode.below(3) == 0) hasty.cancel(io);
    }
    try hasty.await(io);
    try waiters.await(io);
}

fn awaitCount(own: Episode, word: *Counter, timed: bool) Io.Cancelable!void {
    var episode = own;
    while (true) {
        const seen = word.load(.acquire);
        if (seen == item_count) return;
        try episode.io.futexWaitTimeout(u32, &word.raw, seen, if (timed) episode.shortTimeout() else .none);
    }
}

/// No sleep ends early unless it is canceled, and an endless one always takes its cancel.
pub fn sleepers(episode: *Episode) !void {
    for (0..10) |_| {
        _ = try episode.interrupt(sleepFully, .{ episode.io, .fromNanoseconds(episode.below(100_000)) });
        if (try episode.interrupt(Io.sleep, .{ episode.io, .max, .awake }) != null) return error.CancelLost;
    }
}

fn sleepFully(io: Io, duration: Io.Duration) !void {
    const start: Io.Timestamp = .now(io, .awake);
    try io.sleep(duration, .awake);
    if (start.untilNow(io, .awake).nanoseconds < duration.nanoseconds) return error.WokeEarly;
}

/// Deep enough for `async` to make some of its calls at once.
pub fn recursion(episode: *Episode) !void {
    const depth = 7 + episode.below(3);
    if (countLeaves(episode.io, depth) != std.math.pow(usize, 2, depth)) return error.TaskLostOrDoubled;
}

fn countLeaves(io: Io, depth: usize) usize {
    if (depth == 0) return 1;
    var left = io.async(countLeaves, .{ io, depth - 1 });
    var right = io.async(countLeaves, .{ io, depth - 1 });
    return left.await(io) + right.await(io);
}

/// Keeps its thread for about as long as the monitor takes to relieve it, while other episodes wait
/// there. Now and then the signal cannot get through.
pub fn keeper(episode: *Episode) !void {
    var urgent = linux.sigemptyset();
    if (episode.below(4) == 0) linux.sigaddset(&urgent, .URG);
    var before: linux.sigset_t = undefined;
    _ = linux.sigprocmask(linux.SIG.BLOCK, &urgent, &before);
    defer _ = linux.sigprocmask(linux.SIG.SETMASK, &before, null);
    const long = episode.below(100) == 0; // Long enough for a spare to be hired.
    var left: linux.timespec = .{ .sec = 0, .nsec = @intCast(episode.below(if (long) 150_000_000 else 10_000_000)) };
    while (linux.nanosleep(&left, &left) != 0) {}
}

/// A canceled start leaves no child, and a canceled wait leaves the child to be awaited.
pub fn child(episode: *Episode) !void {
    const status: u8 = @intCast(episode.below(10));
    const command = "exit ".* ++ [1]u8{'0' + status};
    var started = try episode.persist(std.process.spawn, .{ episode.io, .{ .argv = &.{ "/bin/sh", "-c", &command } } });
    const term = try episode.persist(std.process.Child.wait, .{ &started, episode.io });
    if (term != .exited or term.exited != status) return error.WrongChild;
}
