//! The scheduler of chaos, with which `iobench test --faults` makes one thing go wrong in each run.

const chaos = @import("chaos.zig");

pub const is_seeded = chaos.is_seeded;
pub const searches = chaos.searches;
/// What the faults show of the library is a case of its own, beside the test's.
pub const injects_faults = true;
pub const leaves_out = chaos.leaves_out;
pub const run = chaos.run;
