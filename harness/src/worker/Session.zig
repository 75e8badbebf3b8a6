//! One scenario on one runtime: the harness's side of the `Job` that the adapter is given.

const std = @import("std");
const builtin = @import("builtin");
const iobench = @import("iobench");
const Channel = @import("Channel.zig");
const Counts = @import("Counts.zig");
const Presence = @import("Presence.zig");
const Request = @import("Request.zig");
const Trial = iobench.Trial;
const Reading = Trial.Reading;
const Session = @This();

channel: *Channel,
request: *const Request,
/// The scenario's `Params`.
params: *const anyopaque,
/// From just before the adapter was called.
started: Reading,
counted: if (profiled) Counts else struct {},
is_described: bool = false,
state: union(enum) { waiting, running, returned_at_ns: u64 } = .waiting,

const profiled = @import("build_options").profiled;
const gpa = if (profiled) Counts.counting(std.heap.smp_allocator) else std.heap.smp_allocator;

pub fn init(channel: *Channel, request: *const Request, params: *const anyopaque) Session {
    return .{
        .channel = channel,
        .request = request,
        .params = params,
        .counted = if (profiled) .take() else .{},
        .started = .take(),
    };
}

/// `S` is the scenario's file, and `Code` is what holds its functions.
pub fn job(
    session: *Session,
    comptime Code: type,
    comptime S: type,
    environ: std.process.Environ,
) iobench.Job {
    const work = struct {
        fn run(context: *anyopaque, io: std.Io) anyerror!void {
            const self: *Session = @ptrCast(@alignCast(context));
            const params: *const S.Params = @ptrCast(@alignCast(self.params));
            var trial = self.begin(io);
            const result = switch (S.about.kind) {
                .steady => (if (S.about.own_api == null) serveInTask else serveSlices)(self, Code, &trial, params.*),
                .cold => self.runOnce(Code, &trial, params.*),
            };
            result catch |err| {
                trial.fail(err, "the scenario failed", .{});
                // Another task failed first, and is telling the harness.
                while (true) _ = std.posix.system.nanosleep(&.{ .sec = 1, .nsec = 0 }, null);
            };
            self.state = .{ .returned_at_ns = Reading.now() };
        }
    };
    return .{
        .gpa = gpa,
        .environ = environ,
        .threads = session.request.threads,
        .is_timed = true,
        .work = .{ .context = session, .run = work.run, .describe = describe },
    };
}

/// Takes what the adapter returned.
pub fn finish(session: *Session, result: anyerror!void) void {
    result catch |err| session.channel.fail(outcomeOf(err), "the runtime failed to {s}: {s}", .{
        if (session.state == .waiting) "start" else "shut down",
        @errorName(err),
    });
    switch (session.state) {
        .waiting => session.channel.fail(.crash, "the adapter never called job.run", .{}),
        .running => session.channel.fail(.crash, "the adapter returned before job.run did", .{}),
        .returned_at_ns => |ns| session.channel.send(.{
            .event = "end",
            .shutdown_ns = Reading.now() - ns,
        }),
    }
}

fn describe(context: *anyopaque, description: iobench.Job.Description) void {
    const session: *Session = @ptrCast(@alignCast(context));
    session.is_described = true;
    session.channel.send(.{
        .event = "runtime",
        .backend = description.backend,
        .threads = description.threads,
        .stack_bytes = description.stack_bytes,
        .settings = description.settings,
        .libc = builtin.link_libc,
    });
}

fn begin(session: *Session, io: std.Io) Trial {
    if (session.state != .waiting) {
        session.channel.fail(.crash, "the adapter called job.run twice", .{});
    }
    session.state = .running;
    if (!session.is_described) describe(session, .{});
    return .{
        .gpa = gpa,
        .io = io,
        .file = session.request.file,
        .folder = session.request.folder,
        .host = session.request.host(),
        .thorough = session.request.thorough,
        .usher = .{ .context = session, .invite = inviteClient },
        .on_failure = .{ .context = session, .call = reportFailure },
    };
}

fn inviteClient(context: *anyopaque, ports: Trial.Ports) void {
    const session: *Session = @ptrCast(@alignCast(context));
    session.channel.send(.{ .event = "listening", .port = ports.port, .control_port = ports.control_port });
}

fn runOnce(session: *Session, comptime Code: type, trial: *Trial, params: anytype) anyerror!void {
    const ops: u64 = try Code.run(trial, params);
    const ended = trial.stopped orelse Reading.take();
    try trial.check();
    session.reportResult(trial, ops, ended.wall_ns - (trial.started_ns orelse session.started.wall_ns), null, ended);
    // The harness now reads this process's memory and threads, before the runtime frees them.
    while (session.channel.nextSlice()) |_| {}
}

/// In a task, as a program's work is and as the yardsticks' is. The task that started a runtime
/// can be much slower to wake than the others, which would say little about the runtime.
fn serveInTask(session: *Session, comptime Code: type, trial: *Trial, params: anytype) anyerror!void {
    const task = struct {
        fn run(self: *Session, own_trial: *Trial, own_params: @TypeOf(params)) anyerror!void {
            return self.serveSlices(Code, own_trial, own_params);
        }
    };
    var serving = trial.io.concurrent(task.run, .{ session, trial, params }) catch return task.run(session, trial, params);
    return serving.await(trial.io);
}

fn serveSlices(
    session: *Session,
    comptime Code: type,
    trial: *Trial,
    params: anytype,
) anyerror!void {
    var scenario: Code = undefined;
    try scenario.init(trial, params);
    try trial.check();
    session.channel.send(.{ .event = "ready" });
    while (session.channel.nextSlice()) |wanted| {
        const presence: Presence = .take();
        const start_ns = Reading.now();
        const ops: u64 = try scenario.run(wanted);
        const ended: Reading = .take();
        const wall_ns = ended.wall_ns - start_ns;
        const preempted_ns = presence.preemptedSince(wall_ns);
        try trial.check();
        session.reportResult(trial, ops, wall_ns, preempted_ns, ended);
    }
    // Not deferred: after a failure the process exits, and a faulty runtime might hang here.
    scenario.deinit();
    try trial.check();
}

fn reportResult(
    session: *Session,
    trial: *const Trial,
    ops: u64,
    wall_ns: u64,
    preempted_ns: ?u64,
    ended: Reading,
) void {
    session.channel.send(.{
        .event = "result",
        .ops = ops,
        .wall_ns = wall_ns,
        .preempted_ns = preempted_ns,
        .user_cpu_ns = ended.user_cpu_ns - session.started.user_cpu_ns,
        .system_cpu_ns = ended.system_cpu_ns - session.started.system_cpu_ns,
        .counts = if (profiled) Counts.take().since(session.counted) else session.counted,
        .metrics = trial.metrics(),
        .details = trial.details,
        .histograms = @as([]const Trial.Durations, if (trial.durations) |*one| one[0..1] else &.{}),
    });
}

/// At once: other tasks may wait for ever for the one that failed, and the harness can only see which
/// limit was reached before the scenario cleans up.
fn reportFailure(context: *anyopaque, trial: *Trial) void {
    const session: *Session = @ptrCast(@alignCast(context));
    const err = trial.failure;
    if (err == error.Wrong) session.channel.fail(.wrong, "{s}", .{trial.complaint()});
    session.channel.fail(outcomeOf(err), "{s}: {s}", .{ trial.complaint(), @errorName(err) });
}

fn outcomeOf(err: anyerror) Channel.Outcome {
    return switch (err) {
        error.ConcurrencyUnavailable,
        error.OutOfMemory,
        error.SystemResources,
        error.ThreadQuotaExceeded,
        error.ProcessFdQuotaExceeded,
        error.SystemFdQuotaExceeded,
        error.NoSpaceLeft,
        error.DiskQuota,
        => .limit,
        // The last two are how a kernel or a container refuses io_uring.
        error.Unsupported,
        error.OperationUnsupported,
        error.OptionUnsupported,
        error.AddressFamilyUnsupported,
        error.SystemOutdated,
        error.PermissionDenied,
        => .unsupported,
        else => .crash,
    };
}
