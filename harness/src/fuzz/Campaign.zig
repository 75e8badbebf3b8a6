//! The search: each job takes the next seed, runs its program, and looks into what that shows.

const std = @import("std");
const Io = std.Io;
const Allocator = std.mem.Allocator;
const Build = @import("../conformance/runner/Build.zig");
const Expectations = @import("../conformance/runner/Expectations.zig");
const Launcher = @import("../conformance/runner/Launcher.zig");
const host = @import("../conformance/runner/host.zig");
const stacks = @import("../conformance/runner/stacks.zig");
const Finding = @import("Finding.zig");
const Judge = @import("Judge.zig");
const Reach = @import("Reach.zig");
const Report = @import("Report.zig");
const generate = @import("generate.zig").generate;
const interruption = @import("interruption.zig");
const program = @import("program/program.zig");
const Campaign = @This();

io: Io,
arena: Allocator,
report: *Report,
launcher: *Launcher,
expectations: Expectations,
seed: u64,
budget_ms: ?u64,
most_programs: ?u64,
fails_fast: bool,
on_kernel: bool,
started: Io.Timestamp,

/// Held while a symptom is looked into, so that two jobs do not shrink the same fault. It guards
/// the fields down to `mutex`, and is taken before that.
investigation: Io.Mutex = .init,
findings: std.ArrayList(Finding) = .empty,
/// How often a symptom's name, before shrinking, has led to a finding that was there already.
repeats: std.StringHashMapUnmanaged(u32) = .empty,

/// Guards the fields below, and the report.
mutex: Io.Mutex = .init,
taken: u64 = 0,
reach: Reach = .{},
new_findings: usize = 0,
/// The kinds of call in programs that are known to hang, and the time spent on waiting for those again.
hangs: std.ArrayList(std.EnumSet(program.Kind)) = .empty,
wasted_ms: u64 = 0,
failure: ?anyerror = null,

pub fn run(campaign: *Campaign, judges: []Judge) !void {
    var jobs: Io.Group = .init;
    for (judges[1..]) |*judge| jobs.concurrent(campaign.io, work, .{ campaign, judge }) catch break;
    campaign.work(&judges[0]);
    try jobs.await(campaign.io);
    if (campaign.failure) |err| return err;
}

pub fn elapsedMs(campaign: *const Campaign) u64 {
    return @intCast(campaign.started.untilNow(campaign.io, .awake).toMilliseconds());
}

fn work(campaign: *Campaign, judge: *Judge) void {
    var arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    defer arena.deinit();
    while (campaign.takeSeed()) |seed| {
        _ = arena.reset(.{ .retain_with_limit = 4 << 20 });
        campaign.trySeed(judge, arena.allocator(), seed) catch |err| {
            campaign.mutex.lockUncancelable(campaign.io);
            defer campaign.mutex.unlock(campaign.io);
            campaign.failure = campaign.failure orelse err;
        };
    }
}

/// The first program has the campaign's own seed, so any program can be made the first.
fn takeSeed(campaign: *Campaign) ?u64 {
    campaign.mutex.lockUncancelable(campaign.io);
    defer campaign.mutex.unlock(campaign.io);
    if (campaign.isOver() or campaign.taken == campaign.most_programs) return null;
    defer campaign.taken += 1;
    // 53 bits survive any reader of JSON.
    return if (campaign.taken == 0) campaign.seed else std.hash.Wyhash.hash(campaign.seed, std.mem.asBytes(&campaign.taken)) >> 11;
}

fn isOver(campaign: *Campaign) bool {
    if (interruption.isRequested() or campaign.failure != null or (campaign.fails_fast and campaign.new_findings > 0)) return true;
    return campaign.elapsedMs() >= campaign.budget_ms orelse return false;
}

fn trySeed(campaign: *Campaign, judge: *Judge, arena: Allocator, seed: u64) !void {
    const whole = try generate(arena, seed, campaign.on_kernel);
    if (campaign.wouldWasteTime(whole)) return;
    const trial = try judge.examine(arena, whole);
    {
        campaign.mutex.lockUncancelable(campaign.io);
        defer campaign.mutex.unlock(campaign.io);
        try campaign.reach.add(campaign.arena, trial);
        if (trial.tested.attempt.duration_ns > whole.conditions.patience_ms * @as(u64, std.time.ns_per_ms)) campaign.wasted_ms += whole.conditions.patience_ms;
        try campaign.report.progress(campaign.reach, campaign.elapsedMs(), campaign.new_findings);
    }
    const symptom = trial.symptom orelse return;
    try campaign.lookInto(judge, arena, if (symptom.reference_did.len > 0) try judge.lookClosely(arena, trial) else trial, seed);
}

/// Hangs that are known may take a fifth of the time.
fn wouldWasteTime(campaign: *Campaign, whole: program.Program) bool {
    campaign.mutex.lockUncancelable(campaign.io);
    defer campaign.mutex.unlock(campaign.io);
    if (campaign.wasted_ms < campaign.elapsedMs() / 5) return false;
    for (campaign.hangs.items) |kinds| if (kinds.subsetOf(kindsIn(whole))) return true;
    return false;
}

fn kindsIn(whole: program.Program) std.EnumSet(program.Kind) {
    var kinds: std.EnumSet(program.Kind) = .{};
    for (whole.steps) |step| kinds.insert(step.call);
    return kinds;
}

fn lookInto(campaign: *Campaign, judge: *Judge, arena: Allocator, trial: Judge.Trial, seed: u64) !void {
    campaign.investigation.lockUncancelable(campaign.io);
    defer campaign.investigation.unlock(campaign.io);
    const symptom = trial.symptom.?;
    const first_name = try symptom.caseName(arena, trial.program);
    if (campaign.named(first_name) != null and symptom.kind(trial.program) != null) return;
    if (campaign.findings.items.len > 0 and !campaign.isWorthShrinking()) return;
    // Without a call to blame, the name is known only after shrinking. That is done ever less often.
    const repeats = try campaign.repeats.getOrPutValue(campaign.arena, try campaign.arena.dupe(u8, symptom.what), 0);
    if (symptom.kind(trial.program) == null) {
        repeats.value_ptr.* += 1;
        if (!std.math.isPowerOfTwo(repeats.value_ptr.*) or @ctz(repeats.value_ptr.*) % 2 == 1) return;
    }

    const is_short = for (host.signs) |sign| {
        if (trial.tested.attempt.mentions(sign)) break true;
    } else false;
    try campaign.launcher.checkHost(if (is_short) .capacity else .quick);
    const found = try judge.investigate(arena, trial, seed);
    campaign.mutex.lockUncancelable(campaign.io);
    defer campaign.mutex.unlock(campaign.io);
    if (found) |finding| try campaign.add(try .init(campaign.arena, finding.evidence)) else campaign.reach.undecided += 1;
}

/// A job may have waited for another's investigation until the search was over.
fn isWorthShrinking(campaign: *Campaign) bool {
    campaign.mutex.lockUncancelable(campaign.io);
    defer campaign.mutex.unlock(campaign.io);
    return campaign.new_findings == 0 or !campaign.isOver();
}

fn named(campaign: *Campaign, name: []const u8) ?*Finding {
    for (campaign.findings.items) |*finding| if (finding.hasName(name)) return finding;
    return null;
}

fn add(campaign: *Campaign, found: Finding) !void {
    var finding = found;
    if (campaign.named(finding.name) != null) return;
    const outcome, const attempt = .{ finding.evidence.symptom.outcome, finding.evidence.tested.attempt };
    if (outcome == .timeout) try campaign.hangs.append(campaign.arena, kindsIn(finding.evidence.program));
    if (outcome == .crash and attempt.stacks.len > 0)
        finding.place = try stacks.crashPlace(campaign.arena, campaign.io, attempt.stacks[0]);
    var expectations = campaign.expectations;
    expectations.catalog.cases = &.{finding.name};
    if (expectations.find(0, Build.this)) |entry| {
        if (entry.racy or Expectations.permits(entry, .initOne(outcome))) finding.known = entry;
    }
    for (campaign.findings.items) |*earlier| if (earlier.sharesCauseWith(finding)) {
        try earlier.also.put(campaign.arena, finding.name, outcome);
        return campaign.report.also(earlier.*, try campaign.report.save(finding));
    };
    try campaign.findings.append(campaign.arena, try campaign.report.save(finding));
    campaign.new_findings += @intFromBool(finding.known == null);
    try campaign.report.finding(campaign.findings.items[campaign.findings.items.len - 1]);
}
