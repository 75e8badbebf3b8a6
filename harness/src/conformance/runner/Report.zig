//! What the runner prints: text for people, or a line of JSON for each event.

const builtin = @import("builtin");
const std = @import("std");
const Writer = std.Io.Writer;
const Attempt = @import("Attempt.zig");
const Build = @import("Build.zig");
const Fault = @import("faults/Fault.zig");
const Options = @import("Options.zig");
const Result = @import("Result.zig");
const ShellWord = @import("text.zig").ShellWord;
const Summary = @import("Summary.zig");
const stacks = @import("stacks.zig");
const coverage = @import("coverage.zig");
const Report = @This();

const Texts = []const []const u8;

out: *Writer,
io: std.Io,
arena: std.mem.Allocator,
options: *const Options,
/// How the command that reruns a case begins.
command: []const u8,
/// The cases are a library's tests, whose results `iobench test` words itself.
is_for_library: bool,

fn json(report: Report, value: anytype) !void {
    try std.json.Stringify.value(value, .{}, report.out);
    try report.out.writeByte('\n');
}

fn print(report: Report, comptime format: []const u8, arguments: anytype) ![]const u8 {
    return std.fmt.allocPrint(report.arena, format, arguments);
}

pub fn ownCommand(arena: std.mem.Allocator, program: []const u8, options: Options) ![]const u8 {
    return std.fmt.allocPrint(arena, "{f} --threads {d}", .{ ShellWord{ .text = program }, options.threads });
}

pub fn listing(report: Report, results: []Result) !void {
    var text: Writer.Allocating = .init(report.arena);
    std.mem.sort(Result, results, {}, Result.byName);
    for (results) |result| {
        const case = result.case;
        if (report.options.json) try report.json(.{
            .kind = "listed",
            .case = case.name,
            .version = case.version,
            .cites = result.cites(),
            .basis = case.basis,
            .rule = result.rule.name,
        });
        if (!report.options.verbose)
            try text.writer.print("{s: <64} {t: <9} std.{s}\n", .{ case.name, case.basis, result.cites() });
    }
    if (report.options.verbose) {
        std.mem.sort(Result, results, {}, Result.byRule);
        for (results, 0..) |result, index| {
            const rule = result.rule;
            if (index == 0 or Result.byRule({}, results[index - 1], result))
                try text.writer.print("rule:{s} ({t}): {s}\n", .{ rule.name, rule.basis, rule.statement });
            try text.writer.print("    {s}\n", .{result.case.name});
        }
    }
    try report.endWith(text.written());
}

/// `empty_run` is the attempt with no work.
pub fn start(report: Report, cases: usize, empty_run: Attempt, notes: Texts, left_out: Texts) !void {
    if (report.options.json) {
        try report.json(.{
            .kind = "start",
            .zig = builtin.zig_version_string,
            .mode = Build.this.mode,
            .target = if (Build.this.isHome()) null else Build.triple,
            .emulator = if (Build.this.emulator) |emulator| try report.print("{f}", .{emulator}) else null,
            .name = report.options.name,
            .seed = report.options.seed,
            .backend = empty_run.backend,
            .threads = empty_run.threads,
            .cases = cases,
            .notes = notes,
            .left_out = left_out,
        });
    } else {
        try report.out.print("{d} cases on Zig {s}", .{ cases, builtin.zig_version_string });
        if (!Build.this.isHome()) try report.out.print(", for {s}", .{Build.triple});
        if (Build.this.emulator) |emulator| try report.out.print(" under {f}", .{emulator});
        if (empty_run.backend) |backend| try report.out.print(", backend {s}", .{backend});
        if (empty_run.threads) |threads| try report.out.print(", threads {d}", .{threads});
        try report.out.writeByte('\n');
        for (notes) |note| try report.out.print("Note: {s}\n", .{note});
    }
    try report.out.flush();
}

/// For a program that reads the JSON; people get the runner's error message.
pub fn noStart(report: Report, run: Attempt) !void {
    if (!report.options.json) return;
    try report.json(.{ .kind = "no_start", .outcome = run.outcome, .message = run.message, .output = run.output });
    try report.out.flush();
}

/// Waits until `iobench test` has prepared the job's files. Returns the names and values of the
/// variables that lead to them.
pub fn turn(report: Report, job: usize, case: []const u8) ![]const [2][]const u8 {
    try report.json(.{ .kind = "turn", .job = job, .case = case });
    try report.out.flush();
    var buffer: [4096]u8 = undefined;
    var in = std.Io.File.stdin().readerStreaming(report.io, &buffer);
    var line: Writer.Allocating = .init(report.arena);
    _ = try in.interface.streamDelimiter(&line.writer, '\n');
    return std.json.parseFromSliceLeaky([]const [2][]const u8, report.arena, line.written(), .{});
}

pub fn finished(report: Report, result: Result) !void {
    if (!report.options.json) return;
    var expected: std.ArrayList(Attempt.Outcome) = .empty;
    var permitted = result.expected();
    if (result.seen().count() > 1 and result.isExpected()) permitted.insert(result.outcome());
    var outcomes = permitted.iterator();
    while (outcomes.next()) |outcome| try expected.append(report.arena, outcome);
    var counts: std.json.ArrayHashMap(u32) = .{};
    var seen = result.seen().iterator();
    while (seen.next()) |outcome| try counts.map.put(report.arena, @tagName(outcome), result.counts.get(outcome));
    try report.json(.{
        .kind = "case",
        .case = result.case.name,
        .version = result.case.version,
        .cites = result.cites(),
        .rule = result.rule.name,
        .statement = result.rule.statement,
        .not_offered = result.telling.not_offered,
        .basis = result.case.basis,
        .outcome = result.outcome(),
        .expected = expected.items,
        .as_expected = result.isExpected(),
        .reason = if (result.expectation) |entry| entry.reason else null,
        .message = if (report.is_for_library) result.telling.message else try report.print("{f}", .{result}),
        .output = if (result.outcome() == .pass) "" else result.telling.output,
        .seed = result.telling_seed,
        .rerun = if (result.failed()) try report.print("{f}", .{result.rerun(report.command)}) else null,
        .duration_ns = result.telling.duration_ns,
        .reached = if (report.options.coverage) result.telling.trace.reached else &.{},
        .calls = if (result.failed()) result.telling.trace.latest else &.{},
        .unfinished = if (result.failed()) result.telling.trace.unfinished else &.{},
        .counts = counts,
        .cause = result.telling.cause,
        .is_hook = result.case.is_hook,
        .marks = result.telling.marks,
        .stacks = try report.sourceLines(result.telling.stacks),
        .tasks = try report.sourceLines(result.telling.tasks),
        .schedules = result.schedules,
        .search = result.telling.search,
        .search_stacks = try report.sourceLines(result.telling.search_stacks),
    });
    try report.out.flush();
}

fn sourceLines(report: Report, all: []const stacks.Stack) ![]const []const stacks.Frame {
    const found = try report.arena.alloc([]const stacks.Frame, if (report.is_for_library) all.len else 0);
    for (found, all[0..found.len]) |*frames, stack|
        frames.* = try stacks.frames(report.arena, report.io, stack, stack.len);
    return found;
}

/// `results` are in the order of their names.
pub fn end(report: Report, results: []const Result, faults: []const Fault, took: std.Io.Duration) !void {
    var text: Writer.Allocating = .init(report.arena);
    if (report.options.coverage) try coverage.write(&text.writer, results, report.options.verbose);
    const summary: Summary = .{
        .w = &text.writer,
        .arena = report.arena,
        .io = report.io,
        .options = report.options,
        .command = report.command,
        .results = results,
        .faults = faults,
    };
    if (!report.is_for_library) try summary.write(took);
    if (report.options.json) {
        for (faults) |each| try report.fault(each);
        for (results) |result|
            if (result.shows_outdated_line) try report.json(.{ .kind = "outdated", .case = result.case.name });
    }
    try report.endWith(text.written());
}

fn fault(report: Report, found: Fault) !void {
    const Member = struct { case: []const u8, owner: Result.Owner, blocked_by: ?[]const u8 };
    const cases = try report.arena.alloc(Member, found.cases.len);
    for (cases, found.cases) |*member, result|
        member.* = .{ .case = result.case.name, .owner = result.owner, .blocked_by = result.blocked_by };
    try report.json(.{
        .kind = "fault",
        .text = found.text,
        .cases = cases,
        .severity = found.severity,
        .rule = if (found.rule) |rule| rule.name else null,
        .is_customary = found.isCustomary(),
        .repeats = found.repeats,
        .seed = found.cases[0].telling_seed,
        .file = found.cases[0].case.file,
    });
}

fn endWith(report: Report, text: []const u8) !void {
    try if (report.options.json) report.json(.{ .kind = "end", .text = text }) else report.out.writeAll(text);
}
