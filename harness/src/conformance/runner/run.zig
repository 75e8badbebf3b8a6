//! The runner, from its command line to its exit status.

const std = @import("std");
const Io = std.Io;
const Program = @import("iobench").conformance.Program;
const Rule = @import("iobench").conformance.Rule;
const Suite = @import("iobench").conformance.Suite;
const suite = &@import("cases").suite;
const os = @import("iobench").conformance.os;
const Build = @import("Build.zig");
const Complaint = @import("Complaint.zig");
const Expectations = @import("Expectations.zig");
const Fault = @import("faults/Fault.zig");
const Findings = @import("injection/Findings.zig");
const Launcher = @import("Launcher.zig");
const Observation = Expectations.Observation;
const Options = @import("Options.zig");
const Pool = @import("Pool.zig");
const Report = @import("Report.zig");
const Result = @import("Result.zig");
const confirm = @import("faults/confirm.zig");
const coverage = @import("coverage.zig");
const exit_status = @import("exit_status.zig");
const host = @import("host.zig");
const isolation = @import("isolation.zig");
const keeper = @import("keeper.zig");
const names = @import("names.zig");
const owners = @import("faults/owners.zig");
const partial = @import("partial.zig");
const rules = @import("rules.zig");
const subject = @import("subject.zig");

fn makeCatalog(arena: std.mem.Allocator) !Expectations.Catalog {
    const cases = try arena.alloc([]const u8, suite.cases.len);
    for (cases, suite.cases) |*name, case| name.* = case.name;
    const rule_names = try arena.alloc([]const u8, suite.rules.len);
    for (rule_names, suite.rules) |*name, rule| name.* = rule.name;
    return .{ .cases = cases, .rules = rule_names, .ruleOf = ruleOf, .library = suite.library };
}

/// A finding comes after the cases, and all of a library's have the same rule.
fn ruleOf(case: usize) Rule {
    return rules.of(&suite.cases[@min(case, suite.cases.len - 1)]);
}

pub fn main(process: subject.Process, args: []const [:0]const u8) !u8 {
    Program.exitIfDescendant();
    return exit_status.of(run, "the conformance cases", process, args);
}

fn run(process: subject.Process, args: []const [:0]const u8, out: *Io.Writer, complaint: *Complaint) !u8 {
    var options: Options = try .parse(args[1..], complaint);
    try options.leaves_out.appendSlice(process.arena, partial.declared);
    try partial.check(options.leaves_out.items, complaint);
    if (subject.searches) if (options.schedule) |text| {
        _ = @import("chaos").Schedule.parse(process.arena, text) catch
            return complaint.raise("--schedule is not one that iobench printed. Copy the whole command again.", .{});
    };
    if (options.help) {
        try out.writeAll(Options.usage);
        return 0;
    }
    if (options.in_process) |name| {
        try process.restartByAbsolutePath(args);
        return runInProcess(process, options, name, complaint);
    }
    try Build.findEmulator(process.plain, process.arena);
    const catalog = try makeCatalog(process.arena);
    const report: Report = .{
        .is_for_library = suite.library != null,
        .out = out,
        .io = process.plain,
        .arena = process.arena,
        .options = &options,
        .command = options.command orelse try Report.ownCommand(process.arena, args[0], options),
    };
    const io = process.plain;
    const to_update: ?Expectations =
        if (options.write_expect) |path| try .load(io, path, .may_be_missing, catalog, complaint) else null;
    var expectations: Expectations = to_update orelse .{ .catalog = catalog };
    if (options.expect) |path| expectations = try .load(io, path, .must_exist, catalog, complaint);
    const chosen = try select(options, expectations, complaint);
    if (options.list) {
        try report.listing(chosen);
        return 0;
    }
    var findings: Findings = .{ .expectations = expectations };
    if (options.dry_run) {
        _ = try runCases(process, report, chosen, &findings, complaint);
        return 0;
    }

    const started: Io.Timestamp = .now(process.plain, .awake);
    const faults = try runCases(process, report, chosen, &findings, complaint);
    const results = try std.mem.concat(process.arena, Result, &.{ chosen, findings.results.values() });
    const observations = try observe(process.arena, results);
    if (to_update) |loaded| {
        const old: Expectations = .{ .catalog = findings.expectations.catalog, .lines = loaded.lines };
        try update(process, options.write_expect.?, old, results, observations, complaint);
    }
    markOutdatedLines(findings.expectations, results, observations);
    try report.end(results, faults, started.untilNow(process.plain, .awake));
    if (to_update != null) return 0;
    for (results) |result| if (!result.isExpected()) return 1;
    return @intFromBool(options.coverage and options.case.items.len == 0 and !coverage.isComplete(results));
}

/// Returns the faults that the cases show.
fn runCases(
    process: subject.Process,
    report: Report,
    results: []Result,
    findings: *Findings,
    complaint: *Complaint,
) ![]const Fault {
    var threaded: Io.Threaded = .init(std.heap.smp_allocator, .{ .environ = process.environ });
    defer threaded.deinit();
    var environ = try process.environ.createMap(process.arena);
    // These would change what cases see, depending on who started the runner.
    for ([_][]const u8{ "ZIG_PROGRESS", "CLICOLOR_FORCE" }) |name| _ = environ.swapRemove(name);
    if (suite.library == null) _ = environ.swapRemove("NO_COLOR");
    var launcher: Launcher = .{
        .io = threaded.io(),
        .arena = process.arena,
        .complaint = complaint,
        .executable = try std.process.executablePathAlloc(process.plain, process.arena),
        .emulator = os.emulatorPath(process.plain, process.arena),
        .environ = &environ,
    };
    try launcher.checkHost(if (suite.library == null) .features else .quick);
    var tests = results;
    while (tests.len > 0 and tests[tests.len - 1].case.is_hook) tests.len -= 1;
    var pool: Pool = .{
        .hooks = .{ .results = results[tests.len..] },
        .findings = findings,
        .lines = .{ .arena = process.arena, .io = process.plain, .library = suite.library },
        .io = threaded.io(),
        .arena = process.arena,
        .options = report.options,
        .report = report,
        .complaint = complaint,
        .launcher = &launcher,
        .left_out = try report.options.leaves_out.clone(process.arena),
    };
    (try std.Thread.spawn(.{}, exitWithReader, .{})).detach();
    try pool.run(tests);

    std.mem.sort(Result, results, {}, Result.byName);
    for (results) |*result| if (result.failed()) try result.examine(process.arena, process.plain);
    if (suite.library == null) try owners.find(&pool, results, findings.expectations.catalog);
    const faults = try Fault.find(process.arena, results, suite.rules);
    if (suite.library == null and !report.options.fail_fast) try confirm.all(&pool, faults);
    return faults;
}

/// A runner must not outlive a killed `iobench conform`. The keepers then clear up.
fn exitWithReader() void {
    if (isolation.readerHasGone(-1)) std.process.exit(2);
}

/// A library's hooks come last.
fn select(options: Options, expectations: Expectations, complaint: *Complaint) ![]Result {
    const patterns = options.case.items;
    // In a library, a pattern may be meant for another of its test programs.
    if (suite.library == null) for (patterns) |pattern| {
        for (suite.cases) |*case| {
            if (selects(pattern, case)) break;
        } else return noSuchCase(pattern, complaint);
    };
    var results: std.ArrayList(Result) = .empty;
    var hooks: std.ArrayList(Result) = .empty;
    var seen: std.StringHashMapUnmanaged(void) = .empty;
    for (suite.cases, 0..) |*case, index| {
        if (try seen.fetchPut(complaint.arena, case.name, {}) != null)
            return complaint.raise("the suite has two cases called '{s}'.", .{case.name});
        const wanted = for (patterns) |pattern| {
            if (selects(pattern, case)) break true;
        } else patterns.len == 0;
        if (!case.is_hook and !(wanted and passesFilters(options.filter.items, case.name))) continue;
        const expectation = expectations.find(index, Build.this);
        const result: Result = .{ .index = index, .case = case, .rule = rules.of(case), .expectation = expectation };
        try (if (case.is_hook) &hooks else &results).append(complaint.arena, result);
    }
    if (suite.library != null) return std.mem.concat(complaint.arena, Result, &.{ results.items, hooks.items });
    // Known hangs go first, so that the other cases run while they use up their time.
    std.mem.sort(Result, results.items, {}, struct {
        fn hangsSooner(_: void, a: Result, b: Result) bool {
            return a.mayHang() and !b.mayHang();
        }
    }.hangsSooner);
    return results.items;
}

/// As `zig test` does, this lets a test without a name pass.
fn passesFilters(filters: []const []const u8, name: []const u8) bool {
    const own_name = name[if (suite.library) |library| library.prefix.len else 0..];
    for (filters) |filter| if (std.mem.find(u8, own_name, filter) != null) return true;
    return filters.len == 0 or std.mem.endsWith(u8, std.mem.trimEnd(u8, name, "0123456789"), ".test_");
}

fn selects(pattern: []const u8, case: *const Suite.Entry) bool {
    if (names.cutFinding(pattern)) |parts| return names.matches(parts[0], case.name);
    const rule = std.mem.cutPrefix(u8, pattern, "rule:") orelse return names.matches(pattern, case.name);
    return std.ascii.eqlIgnoreCase(rule, rules.of(case).name);
}

fn noSuchCase(pattern: []const u8, complaint: *Complaint) Complaint.Error {
    const catalog = try makeCatalog(complaint.arena);
    if (std.mem.cutPrefix(u8, pattern, "rule:")) |rule| {
        const hint: names.Suggestion = .{ .typed = rule, .candidates = catalog.rules };
        return complaint.raise("there is no rule '{s}'.{f} Use --list --verbose to see all rules.", .{ rule, hint });
    }
    const candidates = try complaint.arena.dupe([]const u8, catalog.cases);
    if (std.mem.findScalar(u8, pattern, '/') == null) for (candidates) |*name| {
        name.* = std.mem.sliceTo(name.*, '/');
    };
    const suggestion: names.Suggestion = .{ .typed = pattern, .candidates = candidates };
    return complaint.raise("no case matches '{s}'.{f} Use --list to see all cases.", .{ pattern, suggestion });
}

fn observe(arena: std.mem.Allocator, results: []const Result) ![]const Observation {
    const observations = try arena.alloc(Observation, results.len);
    for (observations, results) |*observation, result| {
        observation.* = .{ .case = result.index, .seen = result.seen(), .message = result.telling.message };
    }
    return observations;
}

fn markOutdatedLines(expectations: Expectations, results: []Result, observations: []const Observation) void {
    for (expectations.lines) |line| {
        const entry = line.entry orelse continue;
        if (!expectations.isOutdated(entry, Build.this, observations)) continue;
        for (results) |*result| {
            if (result.outcome() != .pass or (result.expectation orelse continue).line != entry.line) continue;
            result.shows_outdated_line = true;
            break;
        }
    }
}

fn update(
    process: subject.Process,
    path: []const u8,
    old: Expectations,
    results: []const Result,
    observations: []const Observation,
    complaint: *Complaint,
) !void {
    var racy_rules: std.StringArrayHashMapUnmanaged(void) = .empty;
    if (suite.library == null) for (results) |result| {
        if (result.failed() and result.seen().contains(.pass) and !result.isExpected())
            try racy_rules.put(process.arena, result.rule.name, {});
    };
    var text: Io.Writer.Allocating = .init(process.arena);
    try old.write(&text.writer, Build.this, observations, racy_rules.keys());
    replaceFile(process, path, text.written()) catch |err|
        return complaint.raise("{s}: cannot write it: {s}. It is unchanged.", .{ path, host.explain(err) });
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
    if (suite.cases[index].absence) |reason| return complaint.raise("cannot run '{s}': {s}.", .{ name, reason });
    return keeper.inProcess(process, .{
        .work = .{ .case = index },
        .left_out = options.leaves_out.items,
        .seed = options.seed,
        .threads = options.threads,
        .time_limit_ms = 0,
        .check = if (suite.cases[index].shutdown == .unchecked) .{} else .all,
        .verbose = true,
    }, subject.runCase);
}
