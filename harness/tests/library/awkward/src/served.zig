const std = @import("std");
const testing = std.testing;

extern fn answer() c_int;

var is_set_up = false;

test "tests:beforeAll" {
    is_set_up = true;
    try testing.io.checkCancel();
}

test "has what its build gives it" {
    try testing.expect(is_set_up);
    try testing.expectEqual(@import("options").answer, answer());
    try testing.expectEqualStrings("a=b", testing.environ.getPosix("GREETING").?);
    std.log.err("its own runner may not mind this", .{});
}

test "overwrites its fixture" {
    var buffer: [16]u8 = undefined;
    try testing.expectEqualStrings("fixture\n", try std.Io.Dir.cwd().readFile(testing.io, "fixture.txt", &buffer));
    try std.Io.Dir.cwd().writeFile(testing.io, .{ .sub_path = "fixture.txt", .data = "changed" });
}
