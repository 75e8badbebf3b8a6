//! What a program showed: the first difference from the reference, a broken rule, a crash or a hang.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Attempt = @import("../conformance/runner/Attempt.zig");
const CaseSymptom = @import("../conformance/runner/faults/Symptom.zig");
const makePrintable = @import("../conformance/runner/text.zig").makePrintable;
const World = @import("program/World.zig");
const program = @import("program/program.zig");
const Run = @import("serve.zig").Run;
const Symptom = @This();

/// Such as `wrong-result`, `error-is-dir` or `hang`.
what: []const u8,
outcome: Attempt.Outcome = .fail,
/// The index of the step that showed it, if one did.
step: ?usize,
runtime_did: []const u8,
/// Empty if it does not take a comparison to see the fault.
reference_did: []const u8 = "",

/// `reference` is null for a concurrent program.
pub fn of(arena: Allocator, whole: program.Program, tested: Run, reference: ?Run) Allocator.Error!?Symptom {
    if (reference) |expected| if (try difference(arena, tested.transcript, expected.transcript, tested.attempt.outcome == .pass, expected.attempt.outcome == .pass)) |found| return found;
    const attempt = tested.attempt;
    if (attempt.outcome == .pass or attempt.outcome == .skipped) return null;
    const rule, const explanation = std.mem.cut(u8, attempt.message, ": ") orelse .{ "", attempt.message };
    const is_rule = attempt.outcome == .fail and rule.len > 0 and std.mem.findScalar(u8, rule, ' ') == null;
    var what = if (is_rule) rule else if (attempt.outcome == .timeout) "hang" else @tagName(attempt.outcome);
    if (std.mem.eql(u8, what, "error"))
        what = try errorName(arena, (try CaseSymptom.of(arena, attempt)).errorName());
    return .{
        .what = what,
        .outcome = if (std.mem.eql(u8, what, "hang")) .timeout else attempt.outcome,
        .step = unfinishedStep(whole, tested.progress),
        .runtime_did = if (is_rule) explanation else attempt.message,
    };
}

/// A step that only waits for other tasks is seldom the cause.
fn unfinishedStep(whole: program.Program, progress: []const program.Progress) ?usize {
    var found: ?usize = null;
    for (whole.steps, progress, 0..) |step, counts, index| {
        const only_waits = step.call == .join or step.call == .joinGroup or step.call == .joinSelect;
        if (counts.begun.raw != counts.ended.raw and (found == null or !only_waits)) found = index;
    }
    return found;
}

/// A transcript has a line `STEP RESULT` for each call, and `STEP then FACT` for each change of state.
const Line = struct {
    step: usize = std.math.maxInt(usize),
    text: []const u8 = "",

    fn first(transcript: []const u8) Line {
        const number, const text = std.mem.cutScalar(u8, std.mem.sliceTo(transcript, '\n'), ' ') orelse return .{};
        return .{ .step = std.fmt.parseInt(usize, number, 10) catch return .{}, .text = text };
    }

    fn isResult(line: Line) bool {
        return line.text.len > 0 and !std.mem.startsWith(u8, line.text, "then ");
    }

    fn failure(line: Line) ?[]const u8 {
        return std.mem.sliceTo(std.mem.cutPrefix(u8, line.text, "error.") orelse return null, ',');
    }

    fn mentions(line: Line, words: []const []const u8) bool {
        for (words) |word| if (line.isResult() and std.mem.find(u8, line.text, word) != null) return true;
        return false;
    }
};

/// The contract lets a runtime refuse in these ways. What follows can then no longer be compared.
const refusals = [_][]const u8{ "error.ConcurrencyUnavailable", "error.OperationUnsupported" };
/// A reference that says one of these is at fault itself.
const faults = [_][]const u8{"error.Unexpected"} ++ miscounted_cancels;
const miscounted_cancels = [_][]const u8{ "error.CancelWasLost", "error.CancelArrivedTwice" };

/// A transcript that is not whole ends at a crash or a hang, which is no difference in itself.
fn difference(arena: Allocator, tested: []const u8, reference: []const u8, tested_is_whole: bool, reference_is_whole: bool) !?Symptom {
    const differs_at = std.mem.findDiff(u8, tested, reference) orelse return null;
    if ((differs_at == tested.len and !tested_is_whole) or (differs_at == reference.len and !reference_is_whole)) return null;
    const start = if (std.mem.findScalarLast(u8, tested[0..differs_at], '\n')) |end| end + 1 else 0;
    const ours: Line, const theirs: Line = .{ .first(tested[start..]), .first(reference[start..]) };
    const step = @min(ours.step, theirs.step);
    if (step == 0 or step > program.most_steps) return null;
    if (ours.step != theirs.step or !ours.isResult() or !theirs.isResult()) return .{
        .what = "wrong-state",
        .step = step - 1,
        .runtime_did = try changesOnlyIn(arena, tested[start..], reference[start..], step),
        .reference_did = try changesOnlyIn(arena, reference[start..], tested[start..], step),
    };
    if (ours.mentions(&refusals) or theirs.mentions(&(refusals ++ faults))) return null;
    // A runtime may heed a request that the reference leaves pending, but it may not lose it.
    if (theirs.mentions(&.{World.still_pending}) and !ours.mentions(&miscounted_cancels)) return null;
    const is_same_ending = std.mem.eql(u8, ours.failure() orelse "", theirs.failure() orelse "");
    return .{
        .what = if (is_same_ending) "wrong-result" else if (ours.failure()) |name| try errorName(arena, name) else "no-error",
        .step = step - 1,
        .runtime_did = try makePrintable(arena, ours.text),
        .reference_did = try makePrintable(arena, theirs.text),
    };
}

fn changesOnlyIn(arena: Allocator, one: []const u8, other: []const u8, step: usize) ![]const u8 {
    var changes: std.ArrayList([]const u8) = .empty;
    var rows = std.mem.splitScalar(u8, one, '\n');
    while (rows.next()) |row| {
        const line: Line = .first(row);
        if (line.step != step or changes.items.len == 4) break;
        if (std.mem.find(u8, other, try std.mem.concat(arena, u8, &.{ row, "\n" })) == null) try changes.append(arena, line.text);
    }
    return if (changes.items.len == 0) "no such change" else makePrintable(arena, try std.mem.join(arena, "; ", changes.items));
}

fn errorName(arena: Allocator, name: []const u8) ![]const u8 {
    return dashed(arena, try std.mem.concat(arena, u8, &.{ "error", name }));
}

/// `readLink` becomes `read-link`.
fn dashed(arena: Allocator, name: []const u8) ![]const u8 {
    var text: std.ArrayList(u8) = .empty;
    for (name) |c| try text.appendSlice(arena, if (std.ascii.isUpper(c)) &.{ '-', std.ascii.toLower(c) } else &.{c});
    return text.items;
}

/// The call that showed it. Which task of a concurrent program notices a fault is a matter of chance.
pub fn kind(symptom: Symptom, whole: program.Program) ?program.Kind {
    return if (whole.conditions.is_concurrent) null else whole.steps[symptom.step orelse return null].call;
}

pub const Concern = enum { time, resources, results };

/// A fault in keeping time or in releasing something is seldom the fault behind a wrong result,
/// even in the same call.
pub fn concern(symptom: Symptom) Concern {
    for ([_]struct { Concern, []const []const u8 }{
        .{ .time, &.{ "-early", "wrong-time" } },
        .{ .resources, &.{ "leak", "too-many-", "too-much-", "error-still-" } },
    }) |row| for (row[1]) |part| if (std.mem.find(u8, symptom.what, part) != null) return row[0];
    return .results;
}

/// Such as `fuzz/read-link/wrong-result`. With no step to blame, it takes the last one.
pub fn caseName(symptom: Symptom, arena: Allocator, whole: program.Program) ![]const u8 {
    const call = if (whole.steps.len == 0) "nothing" else @tagName(whole.steps[symptom.step orelse whole.steps.len - 1].call);
    return std.fmt.allocPrint(arena, "fuzz/{s}/{s}", .{ try dashed(arena, call), symptom.what });
}

test "an early timeout and a leak are kept apart from wrong results" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    for ([_]struct { []const u8, Concern }{
        .{ "TimeoutTooEarly", .time },
        .{ "SleepEndedEarly", .time },
        .{ "StillOpen", .resources },
        .{ "WrongCompletion", .results },
        .{ "Timeout", .results },
    }) |row| {
        const symptom: Symptom = .{ .what = try errorName(arena.allocator(), row[0]), .step = 0, .runtime_did = "" };
        try std.testing.expectEqual(row[1], symptom.concern());
    }
}

test "the first difference is named, unless the contract or the reference's own fault explains it" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    const start = "1 ok\n1 then a: 1 link\n";
    inline for (.{
        .{ "2 ok, 3\n", "2 ok, 4\n", "wrong-result" },
        .{ "2 error.IsDir\n", "2 ok\n", "error-is-dir" },
        .{ "2 ok\n", "2 error.IsDir\n", "no-error" },
        .{ "2 ok\n3 ok\n", "2 ok\n2 then b: gone\n3 ok\n", "wrong-state" },
        .{ "2 ok\n2 then b: gone\n", "2 ok\n", "wrong-state" },
        .{ "2 ok\n", "2 ok\n", "" },
        .{ "2 error.ConcurrencyUnavailable\n3 ok\n", "2 ok\n3 ok, 1\n", "" },
        .{ "2 error.Canceled\n", "2 ok, " ++ World.still_pending ++ "\n", "" },
        .{ "2 error.CancelWasLost\n", "2 ok, " ++ World.still_pending ++ "\n", "error-cancel-was-lost" },
        .{ "2 error.NameTooLong\n", "2 error.Unexpected\n", "" },
    }) |row| {
        const found = try difference(arena.allocator(), start ++ row[0], start ++ row[1], true, true);
        try std.testing.expectEqualStrings(row[2], if (found) |symptom| symptom.what else "");
        if (found) |symptom| try std.testing.expectEqual(1, symptom.step);
    }
    try std.testing.expectEqual(null, try difference(arena.allocator(), start ++ "2 ok\n", start, true, false));
}
