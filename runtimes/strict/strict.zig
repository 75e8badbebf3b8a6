//! What the strict runtimes need beyond `std.Io.Threaded`. They expose code that relies on more
//! than `std.Io` promises. docs/testing-a-library.md#the-strict-runtimes lists what each does.

pub const Chaos = @import("Chaos.zig");

test {
    _ = @import("Dice.zig");
    _ = @import("tests.zig");
}
