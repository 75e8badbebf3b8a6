//! The smallest library. If this does not build with some Zig, `iobench test` blames iobench for a
//! failed build, and not the user's code.

const std = @import("std");

test "uses std.testing.io" {
    try std.testing.io.checkCancel();
}
