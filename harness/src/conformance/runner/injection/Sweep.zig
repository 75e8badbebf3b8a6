//! A keeper's search of one test's faults. docs/injecting-faults.md is the manual.

const std = @import("std");
const chaos = @import("chaos");
const Account = @import("../search/Account.zig");
const Attempt = @import("../Attempt.zig");
const Causes = @import("Causes.zig");
const Code = @import("Code.zig");
const Duties = @import("Duties.zig");
const Examination = @import("Examination.zig");
const Findings = @import("Findings.zig");
const Runs = @import("../search/Runs.zig");
const Search = @import("../search/search.zig").Search;
const Verdict = @import("Verdict.zig");
const Departure = chaos.Schedule.Departure;
const findings = @import("../search/findings.zig");
const isolation = @import("../isolation.zig");
const questions = @import("../search/questions.zig");
const Sweep = @This();

search: *Search,
arena: std.mem.Allocator,
evidence: *chaos.Evidence,
code: Code,
duties: Duties,
plan: chaos.Plan,
/// By their names.
sites: std.StringArrayHashMapUnmanaged(*chaos.Plan.Site) = .empty,
/// The places that get no fault.
refused: std.AutoHashMapUnmanaged(u64, void) = .empty,
/// The sites at which earlier tests have had a fault.
tried_before: std.StringHashMapUnmanaged(void) = .empty,
causes: Causes,
found: std.ArrayList(Attempt) = .empty,
/// A run with more steps, or that takes longer, looks like a hang.
step_limit: u64,
time_limit_ms: u64,
/// The time that does not count towards the budget.
examining_ms: u64 = 0,

/// The last run was the calm one, and has passed. Returns the findings that no earlier test has shown.
pub fn run(search: *Search, calm: Attempt) ![]const Attempt {
    const runs, const arena = .{ search.runs, search.runs.process.arena };
    const evidence = runs.evidence.?;
    const leaves_files = runs.always_restores;
    var sweep: Sweep = .{
        .search = search,
        .arena = arena,
        .evidence = evidence,
        .code = .{ .arena = arena, .io = runs.process.plain },
        .duties = try .init(arena, evidence, try isolation.share(chaos.Evidence)),
        .plan = .{ .arena = arena, .search = &search.plan },
        .causes = .{ .arena = arena },
        .step_limit = 10 * runs.journal.facts.steps + 20_000,
        .time_limit_ms = 300 + 4 * search.calm_ms,
    };
    // After a fault, a task may be left that the runtime would wait for.
    runs.request.check = null;
    if (runs.request.search.?.schedule) |text| return sweep.replay(try .parse(arena, text));

    const progress = try questions.ask(Findings.Progress, arena, runs.process.plain, .progress);
    for (progress.causes) |cause| try sweep.causes.settle(cause, null);
    for (progress.sites) |name| try sweep.tried_before.put(arena, name, {});
    try sweep.learn(search.calm, calm);
    sweep.duties.knows_calm_leaks = true;
    // The runner may have been reading debug information for another job.
    sweep.examining_ms += sweep.spentMs() -| search.calm_ms;
    try sweep.explore();
    try sweep.countSites();
    if (runs.has_changed_files) try runs.restoreFiles();
    // The next test may need the files that this one leaves.
    if (leaves_files) _ = try runs.run(search.calm, .{});
    return sweep.found.items;
}

fn explore(sweep: *Sweep) !void {
    const search = sweep.search;
    const budget_ms = search.runs.request.search.?.budget_ms.?;
    Runs.affinity = .narrow();
    defer Runs.affinity.widen();
    // However slow a test is, it has one fault.
    while (search.account.tried == 1 or sweep.spentMs() + search.calm_ms / 2 < budget_ms) {
        var trial = sweep.plan.next() orelse return;
        trial.step_limit = sweep.step_limit;
        const result = try search.runs.run(trial, .{ .time_limit_ms = sweep.time_limit_ms });
        search.account.tried += 1;
        try sweep.plan.learn(trial, search.runs.journal, sweep.evidence);
        if (trial.aim == null and !Runs.hasFailed(result)) search.learn();
        try sweep.learn(trial, result);
        if (search.account.tried % 256 == 0) search.checkPorts();
        if (search.account.cut_short != null) return;
    }
}

fn spentMs(sweep: *const Sweep) u64 {
    return sweep.search.elapsedMs() -| sweep.examining_ms -| sweep.code.waited_ms;
}

/// From the last run.
fn learn(sweep: *Sweep, trial: chaos.Trial, result: Attempt) !void {
    const evidence, const runs = .{ sweep.evidence, sweep.search.runs };
    if (evidence.injected == null and !Runs.hasFailed(result)) try sweep.addPlaces(sweep.verdictOn(result));
    const place = try sweep.verdictOn(result).placeOfFault();
    var unseen: std.ArrayList([]const u8) = .empty;
    for (try sweep.judge(result)) |finding| {
        if (try sweep.causes.toExamine(finding.cause, place)) |cause| try unseen.append(sweep.arena, cause);
    }
    if (unseen.items.len == 0) return;
    const schedule = try runs.taken(trial);
    const spent_ms = sweep.spentMs();
    for (unseen.items) |cause| if (try sweep.examine(cause, schedule, trial.aim)) try sweep.causes.settle(cause, place);
    sweep.examining_ms += sweep.spentMs() -| spent_ms;
}

/// The result is valid until the next run.
pub fn judge(sweep: *Sweep, result: Attempt) ![]const Verdict.Finding {
    var verdict = sweep.verdictOn(result);
    return verdict.reach();
}

fn verdictOn(sweep: *Sweep, result: Attempt) Verdict {
    return .{
        .arena = sweep.search.runs.scratch.allocator(),
        .code = &sweep.code,
        .duties = &sweep.duties,
        .evidence = sweep.evidence,
        .attempt = result,
    };
}

fn addPlaces(sweep: *Sweep, verdict: Verdict) !void {
    const evidence, const arena = .{ sweep.evidence, sweep.arena };
    var departures: ?[]const Departure = null;
    for (evidence.chances.slice()) |chance| {
        if (sweep.plan.has(chance) or sweep.refused.contains(chance.place)) continue;
        const trace = try sweep.code.ofSpot(evidence, chance.at);
        const is_cancel = chance.kind == .cancel or chance.kind == .teardown;
        const is_unexpected = chance.kind == .cancel and !verdict.expectsCancel(chance.at, chance.can_report_cancel);
        if (is_unexpected or !trace.hasLibrary() and !endsTestEarly(chance, trace)) {
            try sweep.refused.put(arena, chance.place, {});
            continue;
        }
        const name = try siteName(arena, chance.kind, trace);
        const site = try sweep.sites.getOrPut(arena, name);
        if (!site.found_existing) {
            site.value_ptr.* = try arena.create(chaos.Plan.Site);
            // Where both lead to a finding, an error is easier to follow than a cancel.
            const rank: u8 = if (sweep.tried_before.contains(name)) 4 else if (trace.isInLibrary()) 0 else 2;
            site.value_ptr.*.* = .{ .rank = rank + @intFromBool(is_cancel) };
        }
        departures = departures orelse try arena.dupe(Departure, sweep.search.runs.journal.taken());
        try sweep.plan.add(chance, site.value_ptr.*, departures.?);
    }
}

fn siteName(arena: std.mem.Allocator, kind: chaos.Schedule.Kind, trace: Code.Trace) ![]const u8 {
    const fault = Verdict.nameOf(if (kind == .teardown) .cancel else kind);
    return std.fmt.allocPrint(arena, "{s} at {f}", .{ fault, trace.own().? });
}

/// A fault in the test's own code tests the library only by making the test clean up sooner.
fn endsTestEarly(chance: chaos.Evidence.Chance, trace: Code.Trace) bool {
    if (chance.kind != .cancel or chance.at.task != 0 or trace.own() == null) return false;
    for (trace.lines) |line| {
        if (line.marks.is_deferred or line.owner == .other and std.mem.eql(u8, line.file, "testing.zig")) return false;
    }
    return true;
}

fn countSites(sweep: *Sweep) !void {
    var lists: [2]std.ArrayList([]const u8) = @splat(.empty);
    for (sweep.sites.keys(), sweep.sites.values()) |name, site|
        try lists[@intFromBool(site.is_hit)].append(sweep.arena, name);
    sweep.search.account.untried_sites, sweep.search.account.tried_sites = .{ lists[0].items, lists[1].items };
}

/// Returns false if the finding has not come back, and may deserve another look.
fn examine(sweep: *Sweep, cause: []const u8, schedule: chaos.Schedule, aim: ?chaos.Trial.Aim) !bool {
    var examination: Examination = .{ .sweep = sweep, .cause = cause, .schedule = schedule };
    try examination.shrink(aim);
    if (try examination.endsBadlyWithoutFault()) {
        sweep.search.account.other_failures += 1;
        return false;
    }
    const misses = try examination.confirm() orelse return false;
    const taken = try sweep.search.runs.taken(sweep.search.replayOf(examination.schedule));
    try sweep.keep(examination.last, examination.finding, taken, misses == 0);
    return true;
}

fn replay(sweep: *Sweep, schedule: chaos.Schedule) ![]const Attempt {
    const runs = sweep.search.runs;
    sweep.duties.knows_calm_leaks = schedule.departures.len > 0;
    try runs.restoreFiles();
    const result = try runs.run(sweep.search.replayOf(schedule), .{});
    for (try sweep.judge(result)) |finding| try sweep.keep(result, finding, schedule, true);
    return sweep.found.items;
}

/// `shown` is the last run.
fn keep(sweep: *Sweep, shown: Attempt, finding: Verdict.Finding, schedule: chaos.Schedule, has_repeated: bool) !void {
    const search, const arena = .{ sweep.search, sweep.arena };
    const of_test = search.account;
    defer search.account = of_test;
    search.account = .{ .needs_real_time = of_test.needs_real_time };
    var told = try findings.tell(search, shown, schedule, has_repeated);
    told.cause, told.message = .{ try arena.dupe(u8, finding.cause), try arena.dupe(u8, finding.message) };
    if (finding.outcome != told.outcome or finding.exhibits.len > 0) told.stacks = &.{};
    // The rest of the output is about the error that the test has returned.
    if (finding.outcome == .fail) told.output = "";
    told.outcome = finding.outcome;
    var all: std.ArrayList([]const usize) = .empty;
    try all.appendSlice(arena, told.search_stacks);
    const exhibits = try arena.alloc(Account.Exhibit, finding.exhibits.len);
    for (exhibits, finding.exhibits) |*exhibit, given| {
        exhibit.* = .{ .title = given[0], .stack = all.items.len };
        try all.append(arena, given[1].stack);
    }
    search.account.exhibits = exhibits;
    search.account.outside = try Search.namesOf(arena, search.runs.journal.facts.outside);
    told.search, told.search_stacks = .{ search.account, all.items };
    try sweep.found.append(arena, told);
}
