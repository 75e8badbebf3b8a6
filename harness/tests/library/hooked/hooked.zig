const std = @import("std");
const io = std.testing.io;

fn hangIf(name: []const u8) !void {
    if (std.mem.eql(u8, std.testing.environ.getPosix("HANGS").?, name)) try io.sleep(.fromSeconds(3600), .awake);
}

test "tests:afterAll" {
    try hangIf("afterAll");
}

test "tests:beforeAll" {
    try hangIf("beforeAll");
}

test "one" {
    try io.checkCancel();
}

test "two" {}
