const std = @import("std");

pub fn build(b: *std.Build) void {
    const hasty = b.addModule("hasty", .{
        .root_source_file = b.path("src/hasty.zig"),
        .target = b.standardTargetOptions(.{}),
        .optimize = b.standardOptimizeOption(.{}),
    });
    const tests = b.addTest(.{ .root_module = hasty });
    b.step("test", "Run the tests").dependOn(&b.addRunArtifact(tests).step);
}
