//! A runtime's diagnostics: the dump of its tasks, and the report of a task that keeps a thread.
//!
//! It has a thread of its own, so it also works when all of the runtime's threads are stuck.

const std = @import("std");
const Io = std.Io;
const ThreadLock = @import("fiber").ThreadLock;
const clock = @import("loop").clock;
const Resident = @import("../Resident.zig");
const Services = @import("../Services.zig");
const signals = @import("../signals.zig");
const bell = @import("bell.zig");
const dump = @import("dump.zig");
const Ledger = @import("Ledger.zig");
const sampling = @import("sampling.zig");
const Inspector = @This();

ledger: Ledger,
options: Options,
/// Held while a sample is taken, since a resident has room for one.
posts_lock: ThreadLock = .{},
/// Its capacity is fixed, so that adding a thread cannot fail.
posts: std.ArrayList(Post),
thread: ?std.Thread = null,
/// Published by the bell.
stopping: std.atomic.Value(bool) = .init(false),

pub const Options = struct {
    /// Reports each task that keeps a thread for this long.
    stall_limit: ?Io.Duration = null,
    /// Dumps the tasks whenever the process gets this signal.
    dump_signal: ?std.posix.SIG = null,
    /// Where those two go.
    output: Io.File = .stderr(),
};

pub const InitError = error{ OutOfMemory, SystemResources, InvalidDumpSignal };
pub const DumpError = dump.Error || error{DiagnosticsOff};

/// One of the runtime's threads.
const Post = struct {
    resident: *Resident,
    turn_count: u32 = 0,
    /// The first and the latest look that found this turn.
    since_ns: u64 = 0,
    until_ns: u64 = 0,
    /// Set once the turn has been reported.
    reported: ?struct { number: ?u64 } = null,
};

const looks_per_limit = 4;
const stall_limit_min_ns = std.time.ns_per_ms;

pub fn create(services: *Services, options: Options, threads_max: usize) InitError!*Inspector {
    const gpa = services.gpa;
    const inspector = try gpa.create(Inspector);
    errdefer gpa.destroy(inspector);
    const posts: std.ArrayList(Post) = try .initCapacity(gpa, threads_max);
    inspector.* = .{ .ledger = .{ .services = services }, .options = options, .posts = posts };
    errdefer inspector.posts.deinit(gpa);
    if (options.dump_signal) |signal| try bell.listen(signal);
    errdefer if (options.dump_signal) |signal| bell.unlisten(signal);
    try inspector.startThread();
    return inspector;
}

/// Also for the child of a fork, which has lost the thread.
pub fn startThread(inspector: *Inspector) error{SystemResources}!void {
    if (inspector.options.dump_signal == null and inspector.options.stall_limit == null) return;
    const shield: signals.Shield = .raise();
    defer shield.lower();
    inspector.thread = std.Thread.spawn(.{}, run, .{ inspector, inspector.dumpRequests() }) catch
        return error.SystemResources;
}

/// While the residents are still on their threads.
pub fn stop(inspector: *Inspector) void {
    inspector.stopping.store(true, .monotonic);
    bell.ring();
    if (inspector.thread) |thread| thread.join();
    if (inspector.options.dump_signal) |signal| bell.unlisten(signal);
}

/// Once no resident can move in any more.
pub fn destroy(inspector: *Inspector) void {
    std.debug.assert(inspector.stopping.raw);
    const gpa = inspector.ledger.services.gpa;
    inspector.posts.deinit(gpa);
    gpa.destroy(inspector);
}

pub fn watch(inspector: *Inspector, resident: *Resident) void {
    inspector.posts_lock.acquire();
    defer inspector.posts_lock.release();
    for (inspector.posts.items) |post| if (post.resident == resident) return; // It had a thread before.
    inspector.posts.appendAssumeCapacity(.{ .resident = resident, .since_ns = clock.nowNs() });
}

/// From any task or thread.
pub fn dumpTasks(inspector: *Inspector, writer: *Io.Writer) dump.Error!void {
    var arena: std.heap.ArenaAllocator = .init(inspector.ledger.services.gpa);
    defer arena.deinit();
    const posts = inspector.currentPosts();
    const samples = try arena.allocator().alloc(sampling.Sample, posts.len);
    for (samples, posts) |*sample, *post| sample.* = inspector.takeSample(post.resident);
    var text: Io.Writer.Allocating = .init(arena.allocator());
    dump.write(arena.allocator(), &inspector.ledger, samples, &text.writer) catch return error.OutOfMemory;
    try writer.writeAll(text.written());
}

fn currentPosts(inspector: *Inspector) []Post {
    inspector.posts_lock.acquire();
    defer inspector.posts_lock.release();
    return inspector.posts.items;
}

fn takeSample(inspector: *Inspector, resident: *Resident) sampling.Sample {
    if (resident.inbox.isAsleep()) return .{};
    inspector.posts_lock.acquire();
    defer inspector.posts_lock.release();
    return sampling.take(resident);
}

fn dumpRequests(inspector: *const Inspector) u32 {
    return bell.arrivals(inspector.options.dump_signal orelse return 0);
}

fn run(inspector: *Inspector, requests_before: u32) void {
    const limit = inspector.options.stall_limit;
    const limit_ns = if (limit) |given| @max(std.math.lossyCast(u64, given.nanoseconds), stall_limit_min_ns) else null;
    var buffer: [4096]u8 = undefined;
    var served = requests_before;
    while (true) {
        const rings = bell.rings();
        if (inspector.stopping.load(.monotonic)) return;
        // A report that cannot be written is dropped, and the next one is tried afresh.
        var output = inspector.options.output.writerStreaming(inspector.ledger.services.threaded.io(), &buffer);
        const requests = inspector.dumpRequests();
        if (requests != served) inspector.dumpTasks(&output.interface) catch {};
        served = requests;
        if (limit_ns) |ns| for (inspector.currentPosts()) |*post| inspector.look(post, ns, &output.interface) catch {};
        output.interface.flush() catch {};
        bell.wait(rings, if (limit_ns) |ns| ns / looks_per_limit else null);
    }
}

fn look(inspector: *Inspector, post: *Post, limit_ns: u64, writer: *Io.Writer) Io.Writer.Error!void {
    const resident = post.resident;
    const now_ns = clock.nowNs();
    const turn_count = resident.turn_count.load(.monotonic);
    if (turn_count != post.turn_count or resident.inbox.isAsleep()) {
        const before = post.*;
        post.turn_count = turn_count;
        post.since_ns = now_ns;
        post.reported = null;
        return writeStall(writer, &before, (before.reported orelse return).number, "stall over: ", "kept");
    }
    post.until_ns = now_ns;
    if (post.reported != null or now_ns - post.since_ns < limit_ns) return;
    var sample = inspector.takeSample(resident);
    const task = sample.task orelse return;
    inspector.ledger.lock.acquire();
    const entry = if (inspector.ledger.entryOf(task)) |found| found.* else null;
    if (sample.stack.isEmpty()) sample.stack = inspector.ledger.stackOfCall(task);
    inspector.ledger.lock.release();
    if (resident.turn_count.load(.monotonic) != turn_count) return; // The sample may be of the next task.
    post.reported = .{ .number = if (entry) |found| found.number else null };
    try writeStall(writer, post, post.reported.?.number, "stall: ", "has kept");
    try sample.stack.write(writer, "stack");
    if (entry) |found| try found.origin.write(writer, "started at");
}

fn writeStall(writer: *Io.Writer, post: *const Post, number: ?u64, heading: []const u8, verb: []const u8) !void {
    try writer.writeAll(heading);
    try dump.writeName(writer, number);
    const kept_ms = (post.until_ns - post.since_ns) / std.time.ns_per_ms;
    try writer.print(" {s} thread {d} for at least {d} ms\n", .{ verb, post.resident.thread, kept_ms });
}
