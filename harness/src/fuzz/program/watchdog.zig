//! A thread that sends signals if the program wants them, and tells a hang from a slow machine:
//! time counts against the runtime only while all its threads sleep, or while they use a CPU.

const std = @import("std");
const linux = std.os.linux;
const kernel = @import("kernel.zig");
const program = @import("program.zig");

/// Ends the process with a message that begins with the name of a broken rule and a colon.
pub var report: *const fn (message: []const u8) noreturn = undefined;
/// How many more allocations of the runtime succeed.
pub var allowance: *std.atomic.Value(usize) = undefined;

// Only its change matters, so it needs no ordering.
var beats: std.atomic.Value(usize) = .init(0);

pub fn beat() void {
    _ = beats.fetchAdd(1, .monotonic);
}

pub fn broken(comptime rule: []const u8, comptime format: []const u8, arguments: anytype) noreturn {
    var buffer: [512]u8 = undefined;
    report(std.fmt.bufPrint(&buffer, rule ++ ": " ++ format, arguments) catch &buffer);
}

/// Sets up the process. Call it before the runtime starts, while there is one thread.
pub fn start(conditions: program.Conditions, fail: @TypeOf(report), allocations: @TypeOf(allowance)) !void {
    report = fail;
    allowance = allocations;
    if (conditions.unprivileged) kernel.keepCapabilities(0);
    // Without SA_RESTART, so that system calls fail with EINTR.
    _ = linux.sigaction(.USR2, &.{ .handler = .{ .handler = ignore }, .mask = linux.sigemptyset(), .flags = 0 }, null);
    const before = beats.load(.monotonic);
    (try spawn(watch, .{conditions})).detach();
    while (beats.load(.acquire) == before) kernel.pause(20);
}

fn ignore(_: linux.SIG) callconv(.c) void {}

/// Starts a thread that gets no signals.
pub fn spawn(comptime function: anytype, arguments: anytype) !std.Thread {
    var before: linux.sigset_t = undefined;
    _ = linux.sigprocmask(linux.SIG.SETMASK, &linux.sigfillset(), &before);
    defer _ = linux.sigprocmask(linux.SIG.SETMASK, &before, null);
    return std.Thread.spawn(.{ .stack_size = 1 << 20 }, function, arguments);
}

fn watch(conditions: program.Conditions) void {
    // With descriptors of its own, this thread takes no number from the program.
    _ = linux.unshare(linux.CLONE.FILES);
    _ = beats.fetchAdd(1, .release);
    const tick_ms = 20;
    while (true) {
        keepWithinBudget();
        const seen = beats.load(.monotonic);
        const cpu_before = othersCpu();
        var idle_ms: u32 = 0;
        // Signals could end a wait that a lost wake-up began, so they stop when progress does.
        if (conditions.signals) for (0..20) |_| {
            kernel.pause(300);
            _ = visitThreads(.signal);
        };
        while (beats.load(.monotonic) == seen) {
            if (idle_ms >= conditions.patience_ms)
                broken("hang", "no step ended for {d} ms, and no thread had work", .{idle_ms});
            if (othersCpu() - cpu_before > @as(i96, conditions.patience_ms) * std.time.ns_per_ms)
                broken("hang", "no step ended in {d} ms of CPU time", .{conditions.patience_ms});
            kernel.pause(tick_ms * std.time.us_per_ms);
            keepWithinBudget();
            if (!visitThreads(.ask)) idle_ms += tick_ms;
        }
        if (!conditions.signals) kernel.pause(tick_ms * std.time.us_per_ms);
    }
}

/// A program has at most 600 tasks at once, and moves a few megabytes.
fn keepWithinBudget() void {
    var buffer: [512]u8 = undefined;
    const stat = kernel.readFile(linux.AT.FDCWD, "/proc/self/stat", &buffer);
    var fields = std.mem.tokenizeScalar(u8, stat[std.mem.findScalarLast(u8, stat, ')') orelse return ..], ' ');
    // Numbered as in proc_pid_stat(5).
    for (2..25) |number| {
        const value = std.fmt.parseInt(usize, fields.next() orelse return, 10) catch continue;
        if (number == 20 and value > 1000) broken("too-many-threads", "the process has more than 1,000 threads", .{});
        if (number == 24 and value * std.heap.pageSize() > 1 << 30)
            broken("too-much-memory", "the process uses more than 1 GiB", .{});
    }
}

fn othersCpu() i96 {
    return kernel.now(.cpu_process) - kernel.now(.cpu_thread);
}

/// Returns whether another thread runs, or waits for a CPU or a disk.
fn visitThreads(action: enum { signal, ask }) bool {
    var threads: kernel.Names =
        .{ .fd = kernel.open(linux.AT.FDCWD, "/proc/self/task", .{ .DIRECTORY = true }) orelse return true };
    defer kernel.close(threads.fd);
    while (threads.next()) |name| {
        const id = std.fmt.parseInt(linux.pid_t, name, 10) catch continue;
        if (id == linux.gettid()) continue;
        if (action == .signal) {
            _ = linux.tgkill(linux.getpid(), id, .USR2);
            continue;
        }
        var buffer: [128]u8 = undefined;
        const path = std.fmt.bufPrint(buffer[0..32], "{d}/stat", .{id}) catch continue;
        const stat = kernel.readFile(threads.fd, path, buffer[32..]);
        if (std.mem.find(u8, stat, ") R ") != null or std.mem.find(u8, stat, ") D ") != null) return true;
    }
    return false;
}
