//! The program's signals and its signal mask remain its own.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Bystanders = @import("Bystanders.zig");
const Runtime = @import("Runtime.zig");

const cwd: Io.Dir = .cwd();

fn setOf(signal: linux.SIG) linux.sigset_t {
    var set = linux.sigemptyset();
    linux.sigaddset(&set, signal);
    return set;
}

fn block(signal: linux.SIG) void {
    _ = linux.sigprocmask(linux.SIG.BLOCK, &setOf(signal), null);
}

/// Workers, a thread of the blocking pool, and a spare where the runtime has them.
fn startThreads(io: Io) !void {
    const Slow = struct {
        fn run(own: Io) !void {
            const file = try cwd.createFile(own, "synced", .{});
            defer file.close(own);
            try file.sync(own);
            _ = linux.poll(undefined, 0, 15);
        }
    };
    var bystanders: Bystanders = undefined;
    try bystanders.start(io);
    defer bystanders.cancel();
    try Runtime.inTask(io, Slow.run, .{io});
}

/// The signal kills the process if any thread leaves it unblocked.
fn expectShutdownRequest(io: Io) !void {
    const requests = Runtime.fileOf(@intCast(linux.signalfd(-1, &setOf(.TERM), 0)));
    defer requests.close(io);
    _ = linux.kill(linux.getpid(), .TERM);
    try Runtime.inTask(io, Runtime.nap, .{ io, 2 });
    var request: linux.signalfd_siginfo = undefined;
    const len = try requests.readStreaming(io, &.{std.mem.asBytes(&request)});
    try testing.expectEqual(@sizeOf(linux.signalfd_siginfo), len);
    try testing.expectEqual(@intFromEnum(linux.SIG.TERM), request.signo);
}

pub fn aSignalBlockedBeforeTheFirstTaskWaits(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    block(.TERM);
    try startThreads(rt.io);
    try expectShutdownRequest(rt.io);
    try Runtime.inTask(rt.io, expectShutdownRequest, .{rt.io});
}

pub fn aSignalBlockedAfterTheFirstTaskWaits(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try startThreads(rt.io);
    block(.TERM);
    try expectShutdownRequest(rt.io);
}

pub fn aChildHasTheProgramsMask(kind: Runtime.Kind) !void {
    const Parent = struct {
        fn run(io: Io) !void {
            const argv: []const []const u8 = &.{ "grep", "SigBlk", "/proc/self/status" };
            var child = try std.process.spawn(io, .{ .argv = argv, .stdout = .pipe });
            defer child.kill(io);
            var buffer: [64]u8 = undefined;
            var reader = child.stdout.?.readerStreaming(io, &buffer);
            const line = try reader.interface.takeDelimiterExclusive('\n');
            try testing.expectEqualStrings("SigBlk:\t0000000000000800", line);
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    _ = linux.sigprocmask(linux.SIG.SETMASK, &setOf(.USR2), null);
    var bystanders: Bystanders = undefined;
    try bystanders.start(rt.io);
    defer bystanders.cancel();
    try Runtime.inTask(rt.io, Parent.run, .{rt.io});
    try Parent.run(rt.io);
}

pub fn aLockIsCanceledWhereSigioIsBlocked(kind: Runtime.Kind) !void {
    block(.IO);
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    _ = try cwd.createFile(rt.io, "locked", .{ .lock = .exclusive });
    var waiter = try rt.io.concurrent(Io.File.lock, .{ try cwd.openFile(rt.io, "locked", .{}), rt.io, .exclusive });
    try Runtime.settle(rt.io);
    try testing.expectError(error.Canceled, waiter.cancel(rt.io));
}

/// Threaded's `deinit` puts back the default action of SIGPIPE, which ends the process.
pub fn aPipeBreaksRightAfterAnOlderThreadedEnds(kind: Runtime.Kind) !void {
    for ([_]bool{ false, true }) |has_run_tasks| for ([_]bool{ false, true }) |writes_in_task| {
        var older: Io.Threaded = .init(Runtime.gpa, .{});
        const rt: Runtime = try .init(kind);
        defer rt.deinit();
        const ends = try Runtime.pipe();
        try ends[1].writeStreamingAll(rt.io, "x");
        ends[0].close(rt.io);
        if (has_run_tasks) try Runtime.inTask(rt.io, Runtime.nap, .{ rt.io, 1 });
        older.deinit();
        const written = if (writes_in_task)
            Runtime.inTask(rt.io, Io.File.writeStreamingAll, .{ ends[1], rt.io, "x" })
        else
            ends[1].writeStreamingAll(rt.io, "x");
        try testing.expectError(error.BrokenPipe, written);
    };
}
