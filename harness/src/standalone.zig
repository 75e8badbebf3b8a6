//! The root of every standalone program. It runs one case, or one finding of the fuzzer, as iobench
//! does: in a process and a folder of its own, with a time limit and a check for leaks.

const std = @import("std");
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const Attempt = @import("conformance/runner/Attempt.zig");
const isolation = @import("conformance/runner/isolation.zig");
const keeper = @import("conformance/runner/keeper.zig");
const subject = @import("conformance/runner/subject.zig");

/// The file that iobench wrote. It has `terms`, and a `suite` with a `case` or else a fuzzer's `program`.
const given = @import("cases");
const is_case = @hasDecl(given, "suite");

pub const std_options = subject.std_options;
pub const std_options_debug_io = subject.std_options_debug_io;
pub const panic = subject.panic;
pub const debug = subject.debug;

pub fn main(init: std.process.Init.Minimal) !u8 {
    const process: subject.Process = .init(init);
    const args = try init.args.toSlice(process.arena);
    if (is_case) if (try subject.playPart(process, args)) |status| return status;
    conformance.Program.exitIfDescendant();
    try process.restartByAbsolutePath(args);

    const empty: Attempt.Request = .{
        .work = .nothing,
        .seed = given.terms.seed,
        .threads = given.terms.threads,
        .time_limit_ms = given.terms.time_limit_s * std.time.ms_per_s,
        .check = .all,
        .left_out = &given.terms.left_out,
    };
    var request = empty;
    request.verbose = true;
    if (is_case) request.work = .{ .case = given.suite.indexOf(given.case).? };
    const run = if (is_case) subject.runCase else runFinding;
    if (args.len == 2 and std.mem.eql(u8, args[1], "--in-process")) return keeper.inProcess(process, request, run);
    if (args.len > 1) std.process.fatal("the only option is --in-process", .{});

    if (!try isolation.becomeKeeper()) return 1;
    const fair = (try keeper.attempt(process, empty, runNothing)).fairCheck();
    request.check = if (is_case) Attempt.checkAfter(given.suite.cases[request.work.case].shutdown, fair) else fair;
    // A race may not show at once, so this goes on while the case passes.
    const most_tries = if (is_case) given.terms.tries else 1;
    for (1..most_tries + 1) |tries| {
        const done = try keeper.attempt(process, request, run);
        if (done.outcome == .pass) continue;
        std.debug.print("{s}{t}: {s}\n", .{ done.output, done.outcome, done.message });
        if (tries > 1) std.debug.print("The fault showed only at try {d}.\n", .{tries});
        return @intFromBool(done.outcome != .skipped);
    }
    std.debug.print("pass: the fault did not show\n", .{});
    return 0;
}

fn runNothing(process: subject.Process, request: Attempt.Request, record: ?*subject.Record) noreturn {
    subject.runBody(process, request, record, .{});
}

fn runFinding(process: subject.Process, request: Attempt.Request, record: ?*subject.Record) noreturn {
    subject.runBody(process, request, record, .{ .prepare = finding.prepare, .run = finding.run });
}

const finding = struct {
    var context: *Context = undefined;

    fn prepare(t: *Context) anyerror!void {
        context = t;
        try given.alone.watchdog.start(given.program.conditions, fail, &t.heap.allowance);
    }

    fn run(t: *Context) anyerror!void {
        try given.alone.run(t.io, given.program);
        given.alone.compare(given.expected);
    }

    fn fail(message: []const u8) noreturn {
        context.fail("{s}", .{message});
    }
};
