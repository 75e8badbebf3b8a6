//! Looks after one attempt: gives the case a process and a folder, holds it to its time limit,
//! and removes both afterwards, even if the runner has been killed meanwhile.

const std = @import("std");
const Io = std.Io;
const allocPrint = std.fmt.allocPrint;
const os = @import("iobench").conformance.os;
const Attempt = @import("Attempt.zig");
const folders = @import("folders.zig");
const isolation = @import("isolation.zig");
const standstill = @import("standstill.zig");
const stacks = @import("stacks.zig");
const makePrintable = @import("text.zig").makePrintable;
const subject = @import("subject.zig");
const Record = subject.Record;

/// The first argument that makes the executable a keeper. The second is an `Attempt.Request`.
pub const flag = "--as-keeper";

const refused_trace = "(out of memory), stopping trace early";
const output_kept = 16 * 1024;
const hanging_hook_ms = 1000;
/// Instrumented code is slow, so while it gets on, its time counts for less.
const instrumented_slowdown = 4;
/// A signal can still end a standstill, so it must last for a while.
const still_ticks = 10;
const output_limit = 64 * 1024 * 1024;

/// Prints an `Attempt` on stdout.
pub fn main(process: subject.Process, request_json: []const u8) !u8 {
    const request = try std.json.parseFromSliceLeaky(Attempt.Request, process.arena, request_json, .{});
    if (!try isolation.becomeKeeper()) return 1;
    const attempted = if (subject.searches and request.search != null)
        @import("search/search.zig").run(process, request)
    else
        attempt(process, request, subject.runCase);
    const result = attempted catch |err| {
        const text =
            try allocPrint(process.arena, "cannot start a case in {s}: {t}.", .{ folders.root(process), err });
        try Io.File.stderr().writeStreamingAll(process.plain, text);
        return 2;
    };
    const json = try std.json.Stringify.valueAlloc(process.arena, result, .{});
    try Io.File.stdout().writeStreamingAll(process.plain, json);
    return 0;
}

/// Calls `run` in this process, for a debugger or strace, and in a new folder.
pub fn inProcess(process: subject.Process, request: Attempt.Request, comptime run: @TypeOf(subject.runCase)) !u8 {
    const folder = try folders.make(process);
    try std.process.setCurrentPath(process.plain, folder);
    const note = try allocPrint(process.arena, "The case's files stay in {s}\n", .{folder});
    try Io.File.stderr().writeStreamingAll(process.plain, note);
    run(process, request, null);
}

/// The folder that a case starts in, the file that takes its output, and its record.
pub const Room = struct {
    path: []const u8,
    folder: Io.Dir,
    output: Io.File,
    record: *Record,
    /// A count of the steps that an instrumented test has made in virtual time.
    progress: ?*const volatile u64 = null,

    pub fn open(process: subject.Process) !Room {
        const io = process.plain;
        const path = try folders.make(process);
        errdefer folders.remove(io, .cwd(), path);
        const folder = try Io.Dir.cwd().openDir(io, path, .{});
        errdefer folder.close(io);
        const output = try folders.namelessFile(process, path);
        errdefer output.close(io);
        return .{ .path = path, .folder = folder, .output = output, .record = try isolation.share(Record) };
    }

    pub fn close(room: Room, io: Io) void {
        isolation.unshare(room.record);
        room.output.close(io);
        room.folder.close(io);
        folders.remove(io, .cwd(), room.path);
    }
};

/// Calls `run` in a new process and a new folder. On Windows that process always calls `subject.runCase`.
pub fn attempt(process: subject.Process, request: Attempt.Request, comptime run: @TypeOf(subject.runCase)) !Attempt {
    const room: Room = try .open(process);
    defer room.close(process.plain);
    return attemptIn(room, process, request, run);
}

pub fn attemptIn(
    room: Room,
    process: subject.Process,
    request: Attempt.Request,
    comptime run: @TypeOf(subject.runCase),
) !Attempt {
    const io, const folder, const output, const record = .{ process.plain, room.folder, room.output, room.record };
    record.* = .{};
    if (try output.length(io) > 0) {
        try output.setLength(io, 0);
        try io.vtable.fileSeekTo(io.userdata, output, 0);
    }

    const started: Io.Timestamp = .now(io, .awake);
    const pid = if (os.is_windows) spawned: {
        record.request.set(try std.json.Stringify.valueAlloc(process.arena, request, .{}));
        break :spawned try isolation.spawn(io, process.arena, subject.flag, folder, output);
    } else try isolation.fork(folder, output, request.is_library_test) orelse run(process, request, record);
    const watched = watch(io, pid, room, request);
    const duration = started.untilNow(io, .awake);
    var result = judged: {
        defer isolation.killDescendants(io, pid);
        // Before the threads are asked for their stacks, which disturbs them.
        const judged = try judge(process.arena, record, try watched, request);
        if (!os.is_windows and judged.outcome == .timeout and record.outcome == null) askForStacks(io, pid, record);
        break :judged judged;
    };
    result.stacks = try collect(process.arena, &record.stacks, record.stacks_begun.raw);
    result.tasks = try collect(process.arena, &record.tasks, record.task_count);
    result.duration_ns = @intCast(duration.nanoseconds);
    const bytes = try process.arena.alloc(u8, output_kept);
    result.output = try makePrintable(process.arena, bytes[0..try output.readPositionalAll(io, bytes, 0)]);
    // What std says when `subject.debug` refuses it.
    if (!request.verbose) result.output =
        try std.mem.replaceOwned(u8, process.arena, result.output, refused_trace, "(--verbose gives the trace)");
    return result;
}

fn collect(arena: std.mem.Allocator, all: []const stacks.Captured, count: usize) ![]const stacks.Stack {
    const found = try arena.alloc(stacks.Stack, @min(count, all.len));
    for (found, all[0..found.len]) |*stack, *captured| stack.* = try captured.stack(arena);
    return found;
}

/// A thread that answers stays in the handler, with the signal blocked, so the next signal goes to
/// another thread. This ends when none has answered for half a second.
fn askForStacks(io: Io, pid: isolation.Pid, record: *Record) void {
    record.is_late.store(true, .monotonic);
    for (0..record.stacks.len) |asked| {
        std.posix.kill(pid, subject.stack_signal) catch return;
        for (0..250) |_| {
            if (record.stacks_done.load(.monotonic) > asked) break;
            io.sleep(.fromMilliseconds(2), .awake) catch return;
        } else return;
    }
}

const Watched = union(enum) { ended: isolation.Ending, late, deadlocked, flooding };

fn watch(io: Io, pid: isolation.Pid, room: Room, request: Attempt.Request) !Watched {
    const output, const record = .{ room.output, room.record };
    var progress: u64 = 0;
    var still: struct { state: ?u64 = null, ticks: u32 = 0 } = .{};
    // Counted in ticks, so that time for which the whole machine stood still is not held against the case.
    const tick_ms = 100;
    var waited_ms: u64 = 0;
    var hook: ?u32 = null;
    while (true) {
        // Each hook has its own time, and so has the test. A torn read only restarts the clock.
        const running = @as(*const volatile ?u32, &record.marks.hook).*;
        if (running != hook) waited_ms = 0;
        hook = running;
        const is_hanging = hook != null and std.mem.findScalar(u32, request.hanging_hooks, hook.?) != null;
        if (waited_ms >= if (is_hanging) hanging_hook_ms else request.time_limit_ms) return .late;
        const before: Io.Timestamp = .now(io, .awake);
        if (try isolation.wait(pid, tick_ms)) |ending| return .{ .ended = ending };
        if (try output.length(io) > output_limit) return .flooding;
        if (!os.is_windows and request.is_library_test) {
            const state = standstill.of(io, pid);
            still = .{ .state = state, .ticks = if (state != null and state == still.state) still.ticks + 1 else 0 };
            if (still.ticks == still_ticks) return .deadlocked;
        }
        const passed_ms: u64 = @intCast(@min(tick_ms, before.untilNow(io, .awake).toMilliseconds()));
        const steps = if (room.progress) |count| count.* else 0;
        waited_ms += if (steps == progress) passed_ms else passed_ms / instrumented_slowdown;
        progress = steps;
    }
}

fn judge(arena: std.mem.Allocator, record: *const Record, watched: Watched, request: Attempt.Request) !Attempt {
    var result: Attempt = .{
        .outcome = record.outcome orelse .crash,
        .message = try record.message.printable(arena),
        .phase = record.phase,
        .backend = if (record.backend.len == 0) null else try record.backend.printable(arena),
        .threads = record.threads,
        .left = record.left,
        .trace = try record.trace.evidence(arena),
        .not_offered = if (record.not_offered.len == 0) null else try record.not_offered.printable(arena),
        .set_up_call = try record.set_up_call.printable(arena),
        .races = record.races,
        .marks = record.marks,
    };
    if (record.outcome != null) return result;

    const when = switch (record.phase) {
        .preparing, .running => "",
        .starting => " before the adapter called job.run(io)",
        .stopping, .stopped => " while the runtime was shutting down",
    };
    const limit: Io.Duration = .fromMilliseconds(@intCast(request.time_limit_ms));
    if (watched == .late or watched == .deadlocked) result.outcome = .timeout;
    result.message = try switch (watched) {
        .late => allocPrint(arena, "still running after {f}{s}", .{ limit, when }),
        .deadlocked => allocPrint(arena, "deadlock: every thread is waiting{s}", .{when}),
        .flooding => allocPrint(arena, "stopped after printing more than {Bi}", .{output_limit}),
        .ended => |ending| switch (ending) {
            .killed => |name| allocPrint(arena, "killed by {s}{s}{s}", .{ if (os.is_windows) "" else "SIG", name, when }),
            .exited => |status| if (record.passing_status != null and status == record.passing_status.?) {
                result.outcome = .pass;
                return result;
            } else allocPrint(arena, "the process exited with status {d}{s}", .{ status, when }),
        },
    };
    return result;
}
