//! A side's keeper. It reads programs from stdin, runs each in the conformance runner's isolation,
//! and writes what happened to stdout.

const std = @import("std");
const Io = std.Io;
const iobench = @import("iobench");
const Context = iobench.conformance.Context;
const Attempt = @import("../conformance/runner/Attempt.zig");
const isolation = @import("../conformance/runner/isolation.zig");
const keeper = @import("../conformance/runner/keeper.zig");
const partial = @import("../conformance/runner/partial.zig");
const subject = @import("../conformance/runner/subject.zig");
const program = @import("program/program.zig");
const watchdog = @import("program/watchdog.zig");
const wire = @import("wire.zig");

/// The first argument that makes the executable a side. The second is a `Runtime`.
pub const flag = "--as-side";

/// Every fuzzer has Threaded in it, as the default reference.
pub const Runtime = enum { adapter, threaded };

pub const Request = struct {
    attempt: Attempt.Request,
    /// Null leaves the work to `attempt`.
    program: ?program.Program,
};

pub const Run = struct {
    attempt: Attempt,
    transcript: []const u8 = "",
    progress: []const program.Progress = &.{},
};

/// A program's log, in memory that outlives its process.
const Shared = struct {
    writer: Io.Writer,
    transcript: [512 * 1024]u8,
    progress: [program.most_steps]program.Progress,
};

// The forked process finds its work here.
var shared: *Shared = undefined;
var chosen: Runtime = undefined;
var current: ?program.Program = null;
var context: *Context = undefined;

pub fn main(process: subject.Process, runtime: Runtime) !u8 {
    if (!try isolation.becomeKeeper()) return 1;
    chosen = runtime;
    shared = try isolation.share(Shared);
    var buffers: [2][16 * 1024]u8 = undefined;
    var in = Io.File.stdin().readerStreaming(process.plain, &buffers[0]);
    var out = Io.File.stdout().writerStreaming(process.plain, &buffers[1]);
    var arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    while (true) {
        _ = arena.reset(.retain_capacity);
        const request = wire.read(Request, &in.interface, arena.allocator()) catch return 0;
        var scoped = process;
        scoped.arena = arena.allocator();
        const done = attempt(scoped, request) catch return 2;
        wire.write(Run, &out.interface, done) catch return 0;
        out.interface.flush() catch return 0;
    }
}

fn attempt(process: subject.Process, request: Request) !Run {
    current = request.program;
    const progress = shared.progress[0..if (current) |whole| whole.steps.len else 0];
    @memset(progress, .{});
    shared.writer = .fixed(&shared.transcript);
    const done = try keeper.attempt(process, request.attempt, runInChild);
    const transcript = shared.transcript[0..@min(shared.writer.end, shared.transcript.len)];
    return .{ .attempt = done, .transcript = transcript, .progress = progress };
}

fn runInChild(process: subject.Process, request: Attempt.Request, record: ?*subject.Record) noreturn {
    var body: subject.Body = if (current != null)
        .{ .prepare = prepare, .run = run }
    else if (request.work == .handles)
        .{ .run = partial.probeHandles }
    else
        .{};
    if (chosen == .threaded) body.start = startThreaded;
    subject.runBody(process, request, record, body);
}

fn startThreaded(job: iobench.Job) anyerror!void {
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    try job.run(threaded.io());
}

fn prepare(t: *Context) anyerror!void {
    context = t;
    try watchdog.start(current.?.conditions, fail, &t.heap.allowance);
}

fn fail(message: []const u8) noreturn {
    context.fail("{s}", .{message});
}

fn run(t: *Context) anyerror!void {
    const progress = shared.progress[0..current.?.steps.len];
    program.run(t.io, current.?, .{ .transcript = &shared.writer, .progress = progress }) catch |err|
        watchdog.broken("error", "a call returned error.{t}", .{err});
}
