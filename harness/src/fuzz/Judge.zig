//! Runs a program on both sides, and turns one that shows a fault into a small, confirmed finding.

const std = @import("std");
const Io = std.Io;
const Allocator = std.mem.Allocator;
const Finding = @import("Finding.zig");
const Side = @import("Side.zig");
const Symptom = @import("Symptom.zig");
const interruption = @import("interruption.zig");
const Program = @import("program/program.zig").Program;
const Run = @import("serve.zig").Run;
const shrink = @import("shrink.zig").shrink;
const Judge = @This();

io: Io,
tested: Side,
reference: Side,

pub const Trial = struct { program: Program, tested: Run, reference: ?Run, symptom: ?Symptom };

/// How long one finding may be shrunk.
const shrinking_s = 15;
/// While a hang is shrunk. The result must still hang with the usual patience.
const short_patience_ms = 80;

pub fn examine(judge: *Judge, arena: Allocator, program: Program) Side.Error!Trial {
    const is_compared = !program.conditions.is_concurrent;
    if (is_compared) try judge.reference.send(.nothing, program);
    const tested = try judge.tested.run(arena, program);
    const reference = if (is_compared) try judge.reference.receive(arena) else null;
    const is_stalled = tested.attempt.outcome == .timeout and !try judge.crawlsAlone(arena, program);
    const symptom = if (is_stalled) null else try Symptom.of(arena, program, tested, reference);
    return .{ .program = program, .tested = tested, .reference = reference, .symptom = symptom };
}

/// A stalled disk or a crowded CPU also uses up a run's time limit, although the watchdog sees no
/// hang. The runtime is to blame only if that happens again while the reference is quick.
fn crawlsAlone(judge: *Judge, arena: Allocator, program: Program) Side.Error!bool {
    const started: Io.Timestamp = .now(judge.io, .awake);
    try judge.tested.send(.nothing, program);
    _ = try judge.reference.run(arena, program);
    const reference_ms = started.untilNow(judge.io, .awake).toMilliseconds();
    const again = try judge.tested.receive(arena);
    return again.attempt.outcome == .timeout and reference_ms < Side.time_limit_ms / 5;
}

/// A change of state is blamed on the step after which it was seen, so this looks after each step.
pub fn lookClosely(judge: *Judge, arena: Allocator, first: Trial) Side.Error!Trial {
    if (first.program.conditions.look_every == 1) return first;
    var program = first.program;
    program.conditions.look_every = 1;
    const closer = try judge.examine(arena, program);
    return if (closer.symptom == null) first else closer;
}

/// Null if the reference does not always do the same, so that the difference proves nothing.
pub fn investigate(judge: *Judge, arena: Allocator, first: Trial, seed: u64) Side.Error!?Finding {
    var search: Search = .{ .judge = judge, .arena = arena, .best = first, .started = .now(judge.io, .awake) };
    var start = first.program;
    if (first.reference != null) if (first.symptom.?.step) |step| {
        start.steps = start.steps[0 .. step + 1];
    };
    search.patience_ms = short_patience_ms;
    var rate = try search.count(start, 3, 100);
    if (start.conditions.is_concurrent and rate.shown < rate.runs) {
        start.conditions.rounds = 16;
        rate = try search.count(start, 3, 30);
    }
    if (rate.shown > 0) {
        const fewest_tries: usize = if (start.conditions.is_concurrent) 2 else 1;
        search.tries = if (rate.shown == rate.runs) fewest_tries else @min(40, 2 * rate.runs / rate.shown + 1);
        var least = try shrink(arena, start, &search);
        least.conditions.rounds = 1;
        if (start.conditions.rounds > 1) _ = try search.count(least, 1, 2);
    }

    search.patience_ms = null;
    search.started = .now(judge.io, .awake);
    const is_slow = first.symptom.?.outcome == .timeout;
    rate = try search.count(search.best.program, if (is_slow) 2 else 10, if (is_slow and search.tries <= 2) 5 else 100);
    if (rate.shown == 0 and !interruption.isRequested()) {
        // It showed once, and that is all the evidence.
        if (first.symptom.?.reference_did.len > 0) return null;
        search.best = first;
        rate = .{ .shown = 1, .runs = rate.runs + 1 };
    }
    const best = search.best;
    if (best.symptom.?.reference_did.len > 0) for (0..@min(40, 4 * rate.runs / @max(1, rate.shown))) |_| {
        const again = try judge.reference.run(arena, best.program);
        if (!std.mem.eql(u8, again.transcript, best.reference.?.transcript)) return null;
    };
    return try .init(arena, .{
        .seed = seed,
        .program = best.program,
        .symptom = best.symptom.?,
        .tested = best.tested,
        .reference = best.reference orelse try judge.reference.run(arena, best.program),
        .rate = rate,
        .entries = try judge.entriesOfLastStep(arena, best),
    });
}

/// The vtable entries that a sequential program reaches only with its last step.
fn entriesOfLastStep(judge: *Judge, arena: Allocator, trial: Trial) ![]const []const u8 {
    var shorter = trial.program;
    if (shorter.conditions.is_concurrent or shorter.steps.len == 0) return &.{};
    shorter.steps.len -= 1;
    const earlier = (try judge.tested.run(arena, shorter)).attempt.trace.reached;
    var entries: std.ArrayList([]const u8) = .empty;
    for (trial.tested.attempt.trace.reached) |entry| {
        if (std.mem.endsWith(u8, entry, "Close") or std.mem.eql(u8, entry, "operate")) continue;
        if (!Finding.contains(earlier, entry)) try entries.append(arena, entry);
    }
    return entries.items;
}

/// Looks for programs with the same symptom as `best`, and keeps the last one there.
const Search = struct {
    judge: *Judge,
    arena: Allocator,
    best: Trial,
    started: Io.Timestamp,
    /// A race needs several runs.
    tries: usize = 1,
    patience_ms: ?u16 = null,

    pub fn isOutOfTime(search: *Search) bool {
        const spent = search.started.untilNow(search.judge.io, .awake);
        return interruption.isRequested() or spent.toSeconds() >= shrinking_s;
    }

    pub fn shows(search: *Search, candidate: Program) Side.Error!bool {
        return (try search.count(candidate, 1, search.tries)).shown > 0;
    }

    /// Runs `program` until it has shown the symptom `enough` times, or `most` times in all.
    fn count(search: *Search, program: Program, enough: usize, most: usize) Side.Error!Finding.Rate {
        const wanted = search.best.symptom.?;
        var timed = program;
        if (wanted.outcome == .timeout)
            timed.conditions.patience_ms = search.patience_ms orelse program.conditions.patience_ms;
        var rate: Finding.Rate = .{};
        while (rate.shown < enough and rate.runs < most and !search.isOutOfTime()) : (rate.runs += 1) {
            var trial = try search.judge.examine(search.arena, timed);
            const symptom = trial.symptom orelse continue;
            if (!std.mem.eql(u8, symptom.what, wanted.what)) continue;
            if (symptom.kind(program) != wanted.kind(search.best.program)) continue;
            trial.program = program;
            search.best = trial;
            rate.shown += 1;
        }
        return rate;
    }
};
