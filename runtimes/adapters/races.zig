//! The scheduler of chaos, with which `iobench test` looks for data races.

const chaos = @import("chaos.zig");

pub const is_seeded = chaos.is_seeded;
pub const searches = chaos.searches;
/// A race fails the test, and the search takes no liberties besides its choice of who runs.
pub const finds_races = true;
pub const leaves_out = chaos.leaves_out;
pub const run = chaos.run;
