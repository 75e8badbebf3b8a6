//! What the programs have done so far.

const std = @import("std");
const hash = std.hash.Wyhash.hash;
const Trial = @import("Judge.zig").Trial;
const Kind = @import("program/program.zig").Kind;
const Reach = @This();

programs: u64 = 0,
calls: u64 = 0,
/// Kinds of call that were made, and not skipped for lack of something to work on.
kinds: std.EnumSet(Kind) = .{},
entries: std.StringArrayHashMapUnmanaged(void) = .empty,
/// Hashes of a vtable entry and one of its errors.
failures: std.AutoArrayHashMapUnmanaged(u64, void) = .empty,
/// Programs on which the reference crashed or hung, and symptoms that could not be confirmed.
undecided: u64 = 0,

pub fn add(reach: *Reach, arena: std.mem.Allocator, trial: Trial) !void {
    reach.programs += 1;
    const has_no_reference = if (trial.reference) |run| run.attempt.outcome != .pass else false;
    const is_stalled = trial.tested.attempt.outcome == .timeout;
    reach.undecided += @intFromBool((has_no_reference or is_stalled) and trial.symptom == null);
    for (trial.program.steps, trial.tested.progress) |step, progress| {
        const made = progress.begun.raw -| progress.skipped.raw;
        reach.calls += made;
        if (made > 0) reach.kinds.insert(step.call);
    }
    const trace = trial.tested.attempt.trace;
    for (trace.reached) |name| if (!reach.entries.contains(name))
        try reach.entries.put(arena, try arena.dupe(u8, name), {});
    for (trace.errors) |each| try reach.failures.put(arena, hash(hash(0, each.entry), each.name), {});
}

pub fn format(reach: Reach, w: *std.Io.Writer) std.Io.Writer.Error!void {
    var reached: usize = 0;
    for (reach.entries.keys()) |name| reached += @intFromBool(std.mem.findScalar(u8, name, '(') == null);
    try w.print("{d} programs, {d} calls; ", .{ reach.programs, reach.calls });
    try w.print("reached {d} of {d} kinds of call, {d} of {d} vtable entries and {d} of their errors", .{
        reach.kinds.count(),
        std.enums.values(Kind).len,
        reached,
        std.meta.fieldNames(std.Io.VTable).len,
        reach.failures.count(),
    });
}
