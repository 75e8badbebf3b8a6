//! A seeded stress test: `stress RUNTIME THREADS SECONDS SEED`.
//!
//! Each round starts a runtime and runs a random mix of episodes on it, all at once. An episode
//! cancels its own calls at random moments, and then checks that nothing was lost or doubled.
//! The round then checks that no memory and no descriptor is left. The seed repeats the choices;
//! the timing is the machine's.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const coro = @import("coro");
const evented = @import("evented");
const SlowDisk = @import("SlowDisk");
const Episode = @import("Episode.zig");
const slow_files = @import("slow_files.zig");
const tasks = @import("tasks.zig");
const transfers = @import("transfers.zig");

const episodes = [_]*const fn (*Episode) anyerror!void{
    tasks.tree,             tasks.mutex,      tasks.queue,         tasks.timedFutex,
    tasks.sleepers,         transfers.stream, transfers.pipe,      transfers.connections,
    transfers.datagrams,    transfers.file,   transfers.namedPipe, transfers.fileLock,
    tasks.recursion,        tasks.keeper,     tasks.child,         slow_files.canceled,
    slow_files.undisturbed,
};

const Runtime = enum { evented, @"evented-epoll", coro };

const lanes_max = 24;
const episodes_per_lane = 8;
const stall_limit_s = 120;

/// Mounted before the first thread starts.
var disk: ?SlowDisk = null;
var round_seed: std.atomic.Value(u64) = .init(0);

pub fn main(init: std.process.Init.Minimal) !void {
    const arguments = init.args.vector;
    if (arguments.len != 5) std.process.fatal("usage: stress evented|evented-epoll|coro THREADS SECONDS SEED", .{});
    const runtime = std.meta.stringToEnum(Runtime, std.mem.span(arguments[1])) orelse return error.UnknownRuntime;
    const threads = try std.fmt.parseInt(u16, std.mem.span(arguments[2]), 10);
    const seconds = try std.fmt.parseInt(u32, std.mem.span(arguments[3]), 10);
    const first_seed = try std.fmt.parseInt(u64, std.mem.span(arguments[4]), 10);
    disk = SlowDisk.mount() catch |err| if (err == error.SkipZigTest) null else return err;
    defer if (disk) |mounted| mounted.unmount();
    (try std.Thread.spawn(.{}, watchForStall, .{})).detach();

    const plain = Io.Threaded.global_single_threaded.io();
    const start: Io.Timestamp = .now(plain, .awake);
    var tally: Episode.Tally = .{};
    var seed = first_seed;
    while (seed == first_seed or start.untilNow(plain, .awake).toSeconds() < seconds) : (seed += 1) {
        round_seed.store(seed, .monotonic);
        errdefer std.debug.print("failed in the round with seed {d}\n", .{seed});
        try round(runtime, threads, seed, &tally);
    }
    std.debug.print("{d} rounds, {d} episodes, {d} calls canceled, {d} finished in spite of a cancel\n", .{
        seed - first_seed, tally.episodes.raw, tally.canceled.raw, tally.finished.raw,
    });
    if (disk) |mounted| std.debug.print("{d} requests interrupted on the slow disk\n", .{mounted.interruptCount(.{})});
}

fn round(runtime: Runtime, threads: u16, seed: u64, tally: *Episode.Tally) !void {
    const descriptors = descriptorCount();
    var heap: std.heap.DebugAllocator(.{ .safety = true, .thread_safe = true, .stack_trace_frames = 0 }) = .init;
    // A small pool makes calls queue for it.
    const blocking_threads: u16 = if (seed % 2 == 0) 2 else 16;
    const file_calls: @FieldType(evented.Runtime.Options, "file_calls") = if (seed % 3 == 0) .pool else .in_place;
    const diagnostics: ?evented.Runtime.Diagnostics = if (seed % 5 == 0) .{} else null;
    if (runtime == .coro) {
        const rt = try coro.Runtime.init(heap.allocator(), .{
            .blocking_threads = blocking_threads,
            .file_calls = file_calls,
            .diagnostics = diagnostics,
        });
        defer rt.deinit();
        try mix(rt, seed, tally);
    } else {
        const rt = try evented.Runtime.init(heap.allocator(), .{
            .threads = threads,
            .backend = if (runtime == .evented) .auto else .epoll,
            .blocking_threads = blocking_threads,
            .file_calls = file_calls,
            .diagnostics = diagnostics,
        });
        defer rt.deinit();
        try mix(rt, seed, tally);
    }
    if (heap.deinit() == .leak) return error.MemoryLeaked;
    if (descriptorCount() != descriptors) return error.DescriptorLeaked;
}

/// The first lane is the caller's, since a runtime treats that task differently.
fn mix(rt: anytype, seed: u64, tally: *Episode.Tally) !void {
    const io = rt.io();
    var prng: std.Random.DefaultPrng = .init(seed);
    var lanes: Io.Group = .init;
    defer lanes.cancel(io);
    for (0..prng.random().uintLessThan(u8, lanes_max)) |_| try lanes.concurrent(io, lane, .{ io, prng.next(), tally });
    lane(io, prng.next(), tally);
    // Symbols are slow to find, so only some of the rounds that can dump do.
    var discarding: Io.Writer.Discarding = .init(&.{});
    if (seed % 50 == 0) try rt.dumpTasks(&discarding.writer);
    try lanes.await(io);
}

fn lane(io: Io, seed: u64, tally: *Episode.Tally) void {
    var episode: Episode = .{ .io = io, .prng = .init(seed), .tally = tally, .disk = disk };
    for (0..episodes_per_lane) |_| {
        const index = episode.below(episodes.len);
        episodes[index](&episode) catch |err| {
            const seed_of_round = round_seed.load(.monotonic);
            std.debug.panic("episode {d} of the round with seed {d}: {t}", .{ index, seed_of_round, err });
        };
        _ = tally.episodes.fetchAdd(1, .monotonic);
    }
}

fn descriptorCount() usize {
    var count: usize = 0;
    for (0..1024) |fd| count += @intFromBool(linux.errno(linux.fcntl(@intCast(fd), linux.F.GETFD, 0)) == .SUCCESS);
    return count;
}

/// A lost wake shows as a round that never ends.
fn watchForStall() void {
    var seen: ?u64 = null;
    while (true) {
        _ = linux.nanosleep(&.{ .sec = stall_limit_s, .nsec = 0 }, null);
        const seed = round_seed.load(.monotonic);
        if (seed == seen) std.debug.panic("the round with seed {d} has stalled", .{seed});
        seen = seed;
    }
}
