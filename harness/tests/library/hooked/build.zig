//! A package with a test runner of its own, whose hooks misbehave on request.

const std = @import("std");

pub fn build(b: *std.Build) void {
    const module = b.createModule(.{ .root_source_file = b.path("hooked.zig"), .target = b.graph.host });
    const runner: std.Build.Step.Compile.TestRunner = .{ .path = b.path("build.zig"), .mode = .simple };
    const run = b.addRunArtifact(b.addTest(.{ .root_module = module, .test_runner = runner }));
    b.step("test", "Run the tests").dependOn(&run.step);
}
