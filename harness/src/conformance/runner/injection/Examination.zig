//! Shrinks the schedule of a run that has shown a cause, and makes sure that it shows it again.

const std = @import("std");
const chaos = @import("chaos");
const Attempt = @import("../Attempt.zig");
const Sweep = @import("Sweep.zig");
const Verdict = @import("Verdict.zig");
const replays_max = @import("../search/findings.zig").replays_max;
const Departure = chaos.Schedule.Departure;
const Examination = @This();

sweep: *Sweep,
cause: []const u8,
schedule: chaos.Schedule,
/// While it is set, it stands for the schedule's faults.
aim: ?chaos.Trial.Aim = null,
end_ms: u64 = 0,
/// Whether a run that looks like a hang gets the time to end after all.
is_patient: bool = false,
/// These two are valid until the next run.
last: Attempt = undefined,
finding: Verdict.Finding = undefined,

const shrinking_ms = 3000;
/// A hang in real time counts once it has lasted so long.
const hang_ms = 3000;

/// Returns the departures that the run took, if it showed the cause.
pub fn fails(it: *Examination, departures: []const Departure) !?[]const Departure {
    const sweep, const runs = .{ it.sweep, it.sweep.search.runs };
    var trial = sweep.search.replayOf(it.schedule);
    trial.schedule.departures = departures;
    trial.aim = it.aim;
    trial.step_limit = if (it.is_patient) null else sweep.step_limit;
    if (runs.has_changed_files and !runs.always_restores) try runs.restoreFiles();
    const is_real = runs.journal.facts.outside.count() > 0 or runs.is_real_time;
    const limit_ms = sweep.time_limit_ms + if (it.is_patient) @as(u64, hang_ms) else 0;
    it.last = try runs.run(trial, .{ .time_limit_ms = if (it.is_patient and !is_real) null else limit_ms });
    for (try sweep.judge(it.last)) |finding| if (std.mem.eql(u8, finding.cause, it.cause)) {
        it.finding = finding;
        return if (it.aim == null) runs.journal.taken() else try it.withoutFaults(runs.journal.taken());
    };
    return null;
}

pub fn isOver(it: *const Examination) bool {
    return it.sweep.search.elapsedMs() >= it.end_ms;
}

fn withoutFaults(it: *const Examination, departures: []const Departure) ![]Departure {
    var others: std.ArrayList(Departure) = .empty;
    for (departures) |each| if (!each.kind.isFault()) try others.append(it.sweep.arena, each);
    return others.items;
}

/// `aim` is that of the run. A departure counts calls, and one short read fewer moves every later fault. So the
/// aim, which names a place in the code, first takes the faults' place.
pub fn shrink(it: *Examination, aim: ?chaos.Trial.Aim) !void {
    const arena = it.sweep.arena;
    it.end_ms = it.sweep.search.elapsedMs() + shrinking_ms;
    const scratch = try arena.alloc(Departure, it.schedule.departures.len);
    const others = try it.withoutFaults(it.schedule.departures);
    if (aim != null and others.len > 0) {
        it.aim = aim;
        if (try it.fails(try chaos.shrink(others, scratch, it)) != null)
            it.schedule.departures = try arena.dupe(Departure, it.sweep.search.runs.journal.taken());
        it.aim = null;
    }
    const departures = try arena.dupe(Departure, it.schedule.departures);
    if (departures.len < 2) return;
    it.schedule.departures = try chaos.shrink(departures, try arena.alloc(Departure, departures.len), it);
}

/// Whether the schedule alone makes the test crash or hang, which is for chaos to report.
pub fn endsBadlyWithoutFault(it: *Examination) !bool {
    _ = try it.fails(try it.withoutFaults(it.schedule.departures));
    return it.last.outcome == .crash or it.last.outcome == .timeout;
}

/// Returns how many replays missed the cause before one showed it, or null if none did.
pub fn confirm(it: *Examination) !?usize {
    it.is_patient = true;
    for (0..replays_max) |misses| {
        if (try it.fails(it.schedule.departures) != null) return misses;
        if (it.sweep.search.runs.journal.facts.outside.count() == 0) break;
    }
    return null;
}
