//! A fault, with the smallest program that was found to show it.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Writer = std.Io.Writer;
const Attempt = @import("../conformance/runner/Attempt.zig");
const Expectations = @import("../conformance/runner/Expectations.zig");
const Symptom = @import("Symptom.zig");
const literal = @import("literal.zig");
const program = @import("program/program.zig");
const Run = @import("serve.zig").Run;
const wire = @import("wire.zig");
const Finding = @This();

name: []const u8,
evidence: Evidence,
/// The function and the source line of a crash.
place: ?[]const u8 = null,
/// The line of the expectations that lists it.
known: ?Expectations.Entry = null,
/// The standalone program.
file: ?[]const u8 = null,
/// Later findings that probably have the same cause, with the outcome of each.
also: std.StringArrayHashMapUnmanaged(Attempt.Outcome) = .empty,

pub const Evidence = struct {
    /// Of the program from which this one was shrunk.
    seed: u64,
    program: program.Program,
    symptom: Symptom,
    tested: Run,
    reference: Run,
    rate: Rate,
    /// The vtable entries under suspicion, if any can be singled out.
    entries: []const []const u8,
};

pub const Rate = struct {
    shown: usize = 0,
    runs: usize = 0,

    pub fn format(rate: Rate, w: *Writer) Writer.Error!void {
        if (rate.runs == 0) return w.writeAll("once, before the run was interrupted");
        try w.print("in {d} of {d} runs", .{ rate.shown, rate.runs });
    }
};

/// Copies `evidence` into `arena`.
pub fn init(arena: Allocator, evidence: Evidence) Allocator.Error!Finding {
    return .{ .name = try evidence.symptom.caseName(arena, evidence.program), .evidence = try wire.clone(Evidence, arena, evidence) };
}

pub fn hasName(finding: Finding, name: []const u8) bool {
    return std.mem.eql(u8, finding.name, name) or finding.also.contains(name);
}

/// A guess. A finding that is not known is never put with one that is.
pub fn sharesCauseWith(finding: Finding, other: Finding) bool {
    if ((finding.known == null) != (other.known == null)) return false;
    if (finding.place != null and other.place != null) return std.mem.eql(u8, finding.place.?, other.place.?);
    const one, const two = .{ finding.evidence, other.evidence };
    if (one.symptom.concern() != two.symptom.concern()) return false;
    const is_alike = std.mem.eql(u8, one.symptom.what, two.symptom.what);
    if (one.program.conditions.is_concurrent != two.program.conditions.is_concurrent) return false;
    if (one.program.conditions.is_concurrent) return is_alike;
    const steps = .{ blamedStep(one) orelse return is_alike, blamedStep(two) orelse return is_alike };
    const is_same_call = std.meta.activeTag(steps[0].call) == steps[1].call;
    // A shrunk step has a cancel pending only if the fault needs it.
    if (steps[0].how == .canceled or steps[1].how == .canceled) return steps[0].how == steps[1].how and (is_alike or is_same_call);
    // A runtime checks all its paths in one place.
    if (refusesPath(one) or refusesPath(two)) return refusesPath(one) and refusesPath(two);
    if (is_same_call) return !needOtherArguments(steps[0].call, steps[1].call);
    if (is_alike and std.mem.eql(u8, one.symptom.runtime_did, two.symptom.runtime_did) and one.symptom.outcome != .timeout) return true;
    return isSubset(one.entries, two.entries) or isSubset(two.entries, one.entries);
}

fn refusesPath(evidence: Evidence) bool {
    return std.mem.startsWith(u8, evidence.symptom.reference_did, "error.BadPathName");
}

fn blamedStep(evidence: Evidence) ?program.Step {
    return evidence.program.steps[evidence.symptom.step orelse return null];
}

/// Whether each of two shrunk calls of one kind keeps some argument, but they keep none in common.
fn needOtherArguments(one: program.Call, two: program.Call) bool {
    var kept: Kept = .{};
    switch (one) {
        inline else => |arguments, kind| kept.add(@TypeOf(arguments), arguments, @field(two, @tagName(kind)), .{}),
    }
    return kept.by_one and kept.by_two and !kept.by_both;
}

const Kept = struct {
    by_one: bool = false,
    by_two: bool = false,
    by_both: bool = false,

    fn add(kept: *Kept, comptime T: type, one: T, two: T, plain: T) void {
        if (@typeInfo(T) == .@"struct") {
            inline for (comptime std.meta.fieldNames(T)) |name| kept.add(@FieldType(T, name), @field(one, name), @field(two, name), @field(plain, name));
            return;
        }
        const in_one, const in_two = .{ !literal.equal(T, one, plain), !literal.equal(T, two, plain) };
        kept.* = .{ .by_one = kept.by_one or in_one, .by_two = kept.by_two or in_two, .by_both = kept.by_both or (in_one and in_two) };
    }
};

test needOtherArguments {
    const bad_path: program.Call = .{ .openFile = .{ .path = "a\x00b" } };
    const path_only: program.Call = .{ .openFile = .{ .options = .{ .path_only = true } } };
    try std.testing.expect(needOtherArguments(bad_path, path_only));
    try std.testing.expect(!needOtherArguments(bad_path, .{ .openFile = .{ .path = "d\x00b", .options = .{ .mode = .read_write } } }));
    try std.testing.expect(!needOtherArguments(bad_path, .{ .openFile = .{} }));
}

fn isSubset(some: []const []const u8, all: []const []const u8) bool {
    for (some) |each| if (!contains(all, each)) return false;
    return some.len > 0;
}

pub fn contains(list: []const []const u8, wanted: []const u8) bool {
    for (list) |each| if (std.mem.eql(u8, each, wanted)) return true;
    return false;
}

/// The program for people, a step a line.
pub fn listing(finding: Finding, arena: Allocator) ![]const []const u8 {
    const whole = finding.evidence.program;
    var lines: std.ArrayList([]const u8) = .empty;
    for (whole.steps, 1..) |step, number| {
        const script = if (whole.conditions.is_concurrent) try std.fmt.allocPrint(arena, "script {d}: ", .{step.script}) else "";
        try lines.append(arena, try std.fmt.allocPrint(arena, "{d}. {s}{f}", .{ number, script, literal.Brief{ .step = step } }));
    }
    var conditions = whole.conditions;
    conditions.is_concurrent = false;
    if (!std.meta.eql(conditions, .{})) try lines.append(arena, try std.fmt.allocPrint(arena, "under the conditions {f}", .{literal.of(conditions)}));
    return lines.items;
}

pub fn runtimeDid(finding: Finding, arena: Allocator) ![]const u8 {
    const did = finding.evidence.symptom.runtime_did;
    return if (finding.place) |place| std.fmt.allocPrint(arena, "{s}, in {s}", .{ did, place }) else did;
}

pub fn referenceDid(finding: Finding) []const u8 {
    const evidence = finding.evidence;
    if (evidence.symptom.reference_did.len > 0) return evidence.symptom.reference_did;
    return if (evidence.reference.attempt.outcome == .pass) "ran the program to its end" else evidence.reference.attempt.message;
}
