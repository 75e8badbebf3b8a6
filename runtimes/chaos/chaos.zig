//! A `std.Io` that runs one task at a time, in virtual time, and makes every choice that the contract leaves
//! open from a seed. So a rare schedule can be searched for, and then replayed.
//!
//! ```zig
//! const io = try chaos.start(gpa, .{ .trial = .{ .strategy = .{ .seed = 1 } } });
//! defer chaos.stop();
//! try work(io);
//! ```
//!
//! On its own it switches tasks at calls to the `Io`. Two additions let it see more. In a program that is
//! compiled with `-fsanitize-thread` and linked with `sanitizer/hooks.zig`, it also switches at atomic
//! operations, and finds data races. With a copy of std that calls `intercept`, it also controls
//! `std.Thread` and every `Threaded`. With both, it can inject faults. docs/searching-schedules.md and
//! docs/injecting-faults.md describe the whole.

const Runtime = @import("Runtime.zig");

pub const start = Runtime.start;
pub const stop = Runtime.stop;
pub const halt = Runtime.halt;
pub const noteUnfinished = Runtime.noteUnfinished;
pub const intercept = @import("intercept.zig");
pub const Affinity = @import("Affinity.zig");
pub const Evidence = @import("faults/Evidence.zig");
pub const Journal = @import("Journal.zig");
pub const Plan = @import("faults/Plan.zig");
pub const Schedule = @import("Schedule.zig");
pub const Search = @import("Search.zig");
pub const Trial = @import("Trial.zig");
pub const Wait = @import("Task.zig").Wait;
pub const shrink = @import("shrink.zig").shrink;

test {
    _ = Plan;
    _ = Schedule;
    _ = @import("faults/Replacements.zig");
    _ = @import("sanitizer/Detector.zig");
    _ = @import("shrink.zig");
    _ = @import("tests.zig");
}
