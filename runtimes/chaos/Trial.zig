//! What one run is to do, and where it reports.

const std = @import("std");
const Evidence = @import("faults/Evidence.zig");
const Journal = @import("Journal.zig");
const Schedule = @import("Schedule.zig");
const Strategy = @import("Strategy.zig");

/// Its departures are replayed if there is no strategy.
schedule: Schedule = .{},
strategy: ?Strategy.Options = null,
/// Races are seen only in an instrumented program. With `learn` they go into the journal, and the run goes on.
races: enum { ignore, learn, report } = .ignore,
/// Instructions that are known to race. The strategy may switch tasks before each.
racy: []const usize = &.{},
/// In virtual time.
time_limit_ns: ?u64 = null,
/// After so many steps the run counts as endless, whatever the time.
step_limit: ?u64 = null,
/// With this the run can have faults, and checks what the program holds. The program must be instrumented, and
/// call `intercept.faults`. The caller resets it.
evidence: ?*Evidence = null,
aim: ?Aim = null,
/// Whether all tasks are to share the core that the run starts on, which makes a switch far cheaper.
keeps_to_one_core: bool = false,
/// The run resets it. With null, the runtime has one of its own.
journal: ?*Journal = null,
/// Must end the process. The journal has the evidence.
end: *const fn (Verdict) noreturn = panic,

pub const Aim = @import("faults/Watch.zig").Aim;

pub const Verdict = enum {
    /// Every task waits, and nothing can end a wait.
    deadlock,
    /// The tasks still poll or spin at the time limit.
    endless,
    race,
};

fn panic(verdict: Verdict) noreturn {
    std.debug.panic("chaos: {t}", .{verdict});
}
