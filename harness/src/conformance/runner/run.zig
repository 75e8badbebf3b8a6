//! The runner, from its command line to its exit status.

const builtin = @import("builtin");
const std = @import("std");
const Io = std.Io;
const suite = @import("cases").suite;
const Complaint = @import("Complaint.zig");
const Expectations = @import("Expectations.zig");
const Launcher = @import("Launcher.zig");
const Options = @import("Options.zig");
const Pool = @import("Pool.zig");
const Report = @import("Report.zig");
const Result = @import("Result.zig");
const coverage = @import("coverage.zig");
const host = @import("host.zig");
const keeper = @import("keeper.zig");
const names = @import("names.zig");
const subject = @import("subject.zig");

const zig = builtin.zig_version_string;

const case_names: [suite.cases.len][]const u8 = all: {
    @setEvalBranchQuota(100_000);
    var all: [suite.cases.len][]const u8 = undefined;
    for (&all, suite.cases) |*name, case| name.* = case.name;
    break :all all;
};

pub fn main(process: subject.Process, args: []const [:0]const u8) !u8 {
    var complaint: Complaint = .{ .arena = process.arena };
    var buffer: [4096]u8 = undefined;
    var stdout = Io.File.stdout().writerStreaming(process.plain, &buffer);
    return runAndFlush(process, args, &stdout.interface, &complaint) catch |err| {
        const text = if (err == error.BadInput)
            complaint.text
        else if (stdout.err) |cause|
            try std.fmt.allocPrint(process.arena, "cannot write to standard output: {s}.", .{host.explain(cause)})
        else
            try std.fmt.allocPrint(process.arena, "this machine cannot run the conformance cases: {s}.", .{host.explain(err)});
        const line = try std.fmt.allocPrint(process.arena, "error: {s}\n", .{std.mem.trimEnd(u8, text, "\n")});
        Io.File.stderr().writeStreamingAll(process.plain, line) catch {}; // The status still tells.
        return 2;
    };
}

fn runAndFlush(process: subject.Process, args: []const [:0]const u8, out: *Io.Writer, complaint: *Complaint) !u8 {
    const status = try run(process, args, out, complaint);
    try out.flush();
    return status;
}

fn run(process: subject.Process, args: []const [:0]const u8, out: *Io.Writer, complaint: *Complaint) !u8 {
    const options: Options = try .parse(args[1..], complaint);
    if (options.help) {
        try out.writeAll(Options.usage);
        return 0;
    }
    if (options.in_process) |name| return runInProcess(process, options, name, complaint);
    const report: Report = .{ .out = out, .arena = process.arena, .options = &options, .command = options.command orelse try Report.ownCommand(process.arena, args[0], options) };
    const to_update = if (options.write_expect) |path| try load(process, path, .may_be_missing, complaint) else null;
    const expectations: Expectations = if (options.expect) |path| try load(process, path, .must_exist, complaint) else to_update orelse .{};
    const results = try select(options.case.items, expectations, complaint);
    if (options.list) {
        try report.listing(results);
        return 0;
    }
    if (options.dry_run) {
        try runCases(process, report, results, complaint);
        return 0;
    }

    const started: Io.Timestamp = .now(process.plain, .awake);
    try runCases(process, report, results, complaint);
    if (to_update) |old| try update(process, options.write_expect.?, old, results, complaint);
    try report.end(results, started.untilNow(process.plain, .awake));
    if (to_update != null) return 0;
    for (results) |result| if (!result.isExpected()) return 1;
    return @intFromBool(options.coverage and options.case.items.len == 0 and !coverage.isComplete(results));
}

fn runCases(process: subject.Process, report: Report, results: []Result, complaint: *Complaint) !void {
    var threaded: Io.Threaded = .init(std.heap.smp_allocator, .{ .environ = process.environ });
    defer threaded.deinit();
    var environ = try process.environ.createMap(process.arena);
    // These would change what cases see, depending on who started the runner.
    for ([_][]const u8{ "ZIG_PROGRESS", "NO_COLOR", "CLICOLOR_FORCE" }) |name| _ = environ.swapRemove(name);
    var launcher: Launcher = .{
        .io = threaded.io(),
        .arena = process.arena,
        .complaint = complaint,
        .executable = try std.process.executablePathAlloc(process.plain, process.arena),
        .environ = &environ,
    };
    try launcher.checkHost(.features);
    var pool: Pool = .{
        .io = threaded.io(),
        .arena = process.arena,
        .options = report.options,
        .report = report,
        .complaint = complaint,
        .launcher = &launcher,
    };
    (try std.Thread.spawn(.{}, exitWithReader, .{})).detach();
    try pool.run(results);
}

/// A runner must not outlive a killed `iobench conform`. The keepers then clear up.
fn exitWithReader() void {
    while (!keeper.system.readerHasGone(-1)) {}
    std.process.exit(2);
}

fn select(patterns: []const []const u8, expectations: Expectations, complaint: *Complaint) ![]Result {
    for (patterns) |pattern| {
        for (case_names) |name| {
            if (names.matches(pattern, name)) break;
        } else return noSuchCase(pattern, complaint);
    }
    var results: std.ArrayList(Result) = .empty;
    for (suite.cases, 0..) |*case, index| {
        if (suite.indexOf(case.name) != index) return complaint.raise("the suite has two cases called '{s}'.", .{case.name});
        const wanted = for (patterns) |pattern| {
            if (names.matches(pattern, case.name)) break true;
        } else patterns.len == 0;
        if (wanted) try results.append(complaint.arena, .{ .index = index, .case = case, .expectation = expectations.find(index, .this) });
    }
    // Known hangs go first, so that the other cases run while they use up their time.
    std.mem.sort(Result, results.items, {}, struct {
        fn hangsSooner(_: void, a: Result, b: Result) bool {
            return a.mayHang() and !b.mayHang();
        }
    }.hangsSooner);
    return results.items;
}

fn noSuchCase(pattern: []const u8, complaint: *Complaint) Complaint.Error {
    var candidates = case_names;
    if (std.mem.findScalar(u8, pattern, '/') == null) for (&candidates) |*name| {
        name.* = std.mem.sliceTo(name.*, '/');
    };
    const suggestion: names.Suggestion = .{ .typed = pattern, .candidates = &candidates };
    return complaint.raise("no case matches '{s}'.{f} Use --list to see all cases.", .{ pattern, suggestion });
}

fn load(process: subject.Process, path: []const u8, presence: enum { must_exist, may_be_missing }, complaint: *Complaint) !Expectations {
    // Updating replaces the file, which must not happen to a device such as /dev/null.
    if (presence == .may_be_missing) if (Io.Dir.cwd().statFile(process.plain, path, .{})) |stat| {
        if (stat.kind != .file) return complaint.raise("{s}: --write-expect needs a regular file.", .{path});
    } else |_| {};
    const bytes = Io.Dir.cwd().readFileAlloc(process.plain, path, process.arena, .limited(Expectations.size_limit)) catch |err| return switch (err) {
        error.FileNotFound => if (presence == .may_be_missing) .{} else complaint.raise("{s}: no such file. To create it, use --write-expect.", .{path}),
        error.StreamTooLong => complaint.raise("{s}: an expectations file holds at most {Bi}.", .{ path, Expectations.size_limit }),
        error.IsDir => complaint.raise("{s}: this is a folder, not an expectations file.", .{path}),
        else => complaint.raise("{s}: cannot read it: {s}.", .{ path, host.explain(err) }),
    };
    return .parse(path, bytes, &case_names, complaint);
}

fn update(process: subject.Process, path: []const u8, old: Expectations, results: []const Result, complaint: *Complaint) !void {
    const observations = try process.arena.alloc(Expectations.Observation, results.len);
    for (observations, results) |*observation, result| {
        observation.* = .{ .case = result.index, .seen = result.seen(), .message = result.telling.message };
    }
    var text: Io.Writer.Allocating = .init(process.arena);
    try old.write(&text.writer, &case_names, .this, observations);
    replaceFile(process, path, text.written()) catch |err| return complaint.raise("{s}: cannot write it: {s}. It is unchanged.", .{ path, host.explain(err) });
}

fn replaceFile(process: subject.Process, path: []const u8, bytes: []const u8) !void {
    const io = process.plain;
    // Through a symbolic link, not over it.
    const target = Io.Dir.cwd().realPathFileAlloc(io, path, process.arena) catch path;
    var atomic = try Io.Dir.cwd().createFileAtomic(io, target, .{ .replace = true, .make_path = true });
    defer atomic.deinit(io);
    try atomic.file.writeStreamingAll(io, bytes);
    try atomic.file.sync(io); // Some file systems report a full disk only now.
    try atomic.replace(io);
}

fn runInProcess(process: subject.Process, options: Options, name: []const u8, complaint: *Complaint) !u8 {
    const index = suite.indexOf(name) orelse return noSuchCase(name, complaint);
    if (suite.cases[index].run == null) return complaint.raise("'{s}' is not part of Zig {s}.", .{ name, zig });
    const folder = try keeper.makeFolder(process);
    try std.process.setCurrentPath(process.plain, folder);
    try Io.File.stderr().writeStreamingAll(process.plain, try std.fmt.allocPrint(process.arena, "The case's files stay in {s}\n", .{folder}));
    const request: @import("Attempt.zig").Request = .{
        .case = index,
        .seed = options.seed,
        .threads = options.threads,
        .time_limit_ms = 0,
        .check = if (suite.cases[index].shutdown == .unchecked) .{} else .all,
        .trace = true,
    };
    subject.runCase(process, request, null);
}
