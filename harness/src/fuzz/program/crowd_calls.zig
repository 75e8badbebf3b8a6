//! Concurrent calls that do one thing so often that a table or a counter could run out.

const std = @import("std");
const Io = std.Io;
const Source = @import("Source.zig");
const Task = @import("Task.zig");
const kernel = @import("kernel.zig");
const watchdog = @import("watchdog.zig");
const broken = watchdog.broken;
const zig_version = @import("zig_version.zig");

/// These calls are slow, so a process makes only one of them. It guards no data.
var has_run: std.atomic.Value(bool) = .init(false);

/// Starts `size` tasks that wait for one thing, makes the same call where it need not wait, and
/// then cancels them all.
pub fn crowd(task: *Task, a: struct { size: u16 = 2, on: Crowd.On = .sleep }) !void {
    if (has_run.swap(true, .monotonic) or (a.on != .sleep and a.on != .futex and !task.scene.conditions.on_kernel)) return error.Skipped;
    const io = task.io;
    const before = task.protect(.blocked);
    defer _ = task.protect(before);
    var all: Crowd = .{ .on = a.on };
    if (a.on == .stream) all.ends = try Source.connection(io, true, &all);
    defer if (a.on == .stream) for (all.ends) |fd| Source.socket(fd).close(io);
    const holder = if (a.on == .lock) try Io.Dir.cwd().createFile(io, "crowded", .{ .lock = .exclusive }) else null;
    defer if (holder) |file| file.close(io);

    var members: Io.Group = .init;
    defer members.cancel(io);
    for (0..a.size) |_| {
        try members.concurrent(io, Crowd.join, .{ &all, task });
        watchdog.beat();
    }
    try io.sleep(.fromMilliseconds(2), .awake);
    if (a.on == .lock) (try Crowd.lock(io, "free")).close(io);
}

const Crowd = struct {
    on: On,
    ends: [2]kernel.Fd = undefined,
    word: u32 = 0,

    const On = enum { sleep, futex, stream, lock };

    fn join(all: *Crowd, parent: *Task) void {
        defer watchdog.beat();
        all.wait(parent.io) catch |err| return if (err != error.Canceled) parent.scene.tolerate(err);
        broken("woke-early", "a wait for a {t} ended, and nothing had ended it", .{all.on});
    }

    fn wait(all: *Crowd, io: Io) anyerror!void {
        var byte: [1]u8 = undefined;
        var vector: [1][]u8 = .{&byte};
        switch (all.on) {
            .sleep => try io.sleep(.fromSeconds(3600), .awake),
            .futex => while (true) try io.futexWait(u32, &all.word, 0),
            .stream => _ = try zig_version.read(io, all.ends[0], &vector),
            .lock => (try lock(io, "crowded")).close(io),
        }
    }

    fn lock(io: Io, name: []const u8) !Io.File {
        const file = try Io.Dir.cwd().createFile(io, name, .{});
        errdefer file.close(io);
        try file.lock(io, .exclusive);
        return file;
    }
};

/// Makes a call that ends at once, `rounds` times. A spawn is slow, so it stops sooner.
pub fn repeat(task: *Task, a: struct { rounds: u32 = 2, call: enum { futex_wait, futex_wake, spawn } = .futex_wait }) !void {
    if (has_run.swap(true, .monotonic)) return error.Skipped;
    const io = task.io;
    const before = task.protect(.blocked);
    defer _ = task.protect(before);
    const word: u32 = 1;
    const rounds = if (a.call == .spawn) @min(a.rounds, 17_000) else a.rounds;
    for (0..rounds) |round| {
        switch (a.call) {
            .futex_wait => try io.futexWait(u32, &word, 0),
            .futex_wake => io.futexWake(u32, &word, 1),
            .spawn => {
                var future = try io.concurrent(echo, .{round});
                if (future.await(io) != round) broken("wrong-result", "a future's result is not the one that its task returned", .{});
            },
        }
        watchdog.beat();
    }
}

fn echo(value: usize) usize {
    return value;
}
