//! The task dump and the stall report.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const SlowDisk = @import("SlowDisk");
const Runtime = @import("Runtime.zig");

/// Where symbols are stripped or functions inlined, a stack need not name them.
const names_functions = std.debug.runtime_safety;

fn expectIn(text: []const u8, comptime format: []const u8, arguments: anytype) !void {
    var buffer: [128]u8 = undefined;
    const wanted = try std.fmt.bufPrint(&buffer, format, arguments);
    if (std.mem.find(u8, text, wanted) != null) return;
    std.debug.print("no \"{s}\" in:\n{s}\n", .{ wanted, text });
    return error.NotReported;
}

fn waitForEvent(io: Io, event: *Io.Event) Io.Cancelable!void {
    try event.wait(io);
}

fn awaitReader(io: Io, pipe: Io.File) !void {
    var byte: [1]u8 = undefined;
    var reader = try io.concurrent(Io.File.readStreaming, .{ pipe, io, &.{&byte} });
    _ = try reader.await(io);
}

pub fn aDumpTellsWhatEachTaskWaitsFor(kind: Runtime.Kind) !void {
    const rt: Runtime = try .initWith(kind, .{});
    defer rt.deinit();
    const io = rt.io;
    const pipe = try Runtime.pipe();
    var awaiter = try io.concurrent(awaitReader, .{ io, pipe[0] });
    try Runtime.settle(io);
    var event: Io.Event = .unset;
    var waiters: Io.Group = .init;
    for (0..20) |_| try waiters.concurrent(io, waitForEvent, .{ io, &event });
    try Runtime.settle(io);

    var dump: Io.Writer.Allocating = .init(Runtime.gpa);
    try rt.dumpTasks(&dump.writer);
    try expectIn(dump.written(), "task dump: 23 in all", .{});
    try expectIn(dump.written(), "task 1: waiting, in await on task 2 for", .{});
    try expectIn(dump.written(), "task 2: waiting, in file_read_streaming on descriptor {d} for", .{pipe[0].handle});
    try expectIn(dump.written(), "task 3: waiting, in futexWait on 0x{x} for", .{@intFromPtr(&event)});
    try expectIn(dump.written(), "and 12 more with the same stack", .{});
    try expectIn(dump.written(), "a caller that io did not start: running on thread {d}", .{linux.gettid()});
    if (names_functions) try expectIn(dump.written(), " in waitForEvent ", .{});

    try testing.expectError(error.Canceled, awaiter.cancel(io));
    event.set(io);
    try waiters.await(io);
    dump.clearRetainingCapacity();
    try rt.dumpTasks(&dump.writer);
    try expectIn(dump.written(), "task dump: 1 in all", .{});
}

pub fn diagnosticsRefuseWhatTheyCannotDo(kind: Runtime.Kind) !void {
    for ([_]linux.SIG{ .KILL, .URG }) |signal| {
        try testing.expectError(error.InvalidDumpSignal, Runtime.initWith(kind, .{ .dump_signal = signal }));
    }
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var discarding: Io.Writer.Discarding = .init(&.{});
    try testing.expectError(error.DiagnosticsOff, rt.dumpTasks(&discarding.writer));
}

/// What the runtime reports, read with no call to its `io`.
const Reports = struct {
    pipe: [2]Io.File,
    text: std.ArrayList(u8) = .empty,

    /// Keeps the thread in a system call.
    noinline fn readUntil(reports: *Reports, wanted: []const u8) !void {
        while (std.mem.find(u8, reports.text.items, wanted) == null) {
            var buffer: [4096]u8 = undefined;
            try reports.text.appendSlice(Runtime.gpa, buffer[0..try std.posix.read(reports.pipe[0].handle, &buffer)]);
        }
    }

    fn askForDump(reports: *Reports) !void {
        _ = linux.kill(linux.getpid(), .USR1);
        try reports.readUntil("started at");
    }
};

pub fn aSignalDumpsATaskThatKeepsItsThread(kind: Runtime.Kind) !void {
    var reports: Reports = .{ .pipe = try Runtime.pipe() };
    const rt: Runtime = try .initWith(kind, .{ .dump_signal = .USR1, .output = reports.pipe[1] });
    try Runtime.inTask(rt.io, Reports.askForDump, .{&reports});
    try expectIn(reports.text.items, "task 1: running on thread", .{});
    if (names_functions) try expectIn(reports.text.items, "askForDump", .{});
    rt.deinit();
    var action: linux.Sigaction = undefined;
    _ = linux.sigaction(.USR1, null, &action);
    try testing.expect(action.handler.handler == linux.SIG.DFL);
}

pub fn aStallIsReportedWithItsStack(kind: Runtime.Kind) !void {
    var reports: Reports = .{ .pipe = try Runtime.pipe() };
    const rt: Runtime = try .initWith(kind, .{ .stall_limit = .fromMilliseconds(20), .output = reports.pipe[1] });
    defer rt.deinit();
    var sleeper = try rt.io.concurrent(Io.sleep, .{ rt.io, .max, .awake });
    defer sleeper.cancel(rt.io) catch {};
    try Runtime.inTask(rt.io, Reports.readUntil, .{ &reports, "stall: task 2 has kept thread" });
    try reports.readUntil("stall over: task 2 kept thread");
    if (names_functions) try expectIn(reports.text.items, " in readUntil ", .{});
}

/// A thread that has just been started may not have told the diagnostics of itself yet.
pub fn theRuntimeMayEndAtOnce(kind: Runtime.Kind) !void {
    for (0..if (kind == .evented_2) 1000 else 10) |_| {
        const rt: Runtime = try .initWith(kind, .{});
        defer rt.deinit();
        var tasks: Io.Group = .init;
        for (0..3) |_| try tasks.concurrent(rt.io, Io.checkCancel, .{rt.io});
        try tasks.await(rt.io);
    }
}

/// A signal would drop the flush, and `close` could not report that.
pub fn aDumpSparesTheFlushInClose(kind: Runtime.Kind) !void {
    const Saver = struct {
        noinline fn saveSlowly(io: Io, path: []const u8) anyerror!void {
            try Io.Dir.cwd().writeFile(io, .{ .sub_path = path, .data = "saved" });
        }
    };
    if (kind != .default) return; // Stack traces are slow.
    const disk: SlowDisk = try .mount();
    defer disk.unmount();
    const rt: Runtime = try .initWith(kind, .{});
    defer rt.deinit();
    var buffer: SlowDisk.PathBuffer = undefined;
    var saver = try rt.io.concurrent(Saver.saveSlowly, .{ rt.io, SlowDisk.path(&buffer, .flush, .held, 0) });
    try Runtime.awaitHeld(rt.io, disk, 1);
    var text: Io.Writer.Allocating = .init(Runtime.gpa);
    defer text.deinit();
    try rt.dumpTasks(&text.writer);
    disk.release();
    try saver.await(rt.io);
    try testing.expectEqual(0, disk.interruptCount(.{}));
    try testing.expect(std.mem.find(u8, text.written(), ", in fileClose") != null);
    try testing.expect(std.mem.find(u8, text.written(), "stack:") != null);
}
