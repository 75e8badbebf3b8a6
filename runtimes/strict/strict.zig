//! What the strict runtimes need beyond `std.Io.Threaded`. They expose code that relies on more
//! than `std.Io` promises.

pub const Chaos = @import("Chaos.zig");

test {
    _ = @import("Dice.zig");
    _ = @import("tests.zig");
}
