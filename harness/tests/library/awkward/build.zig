//! A package that uses what real builds use: options, C, two test programs, a runner of its own.

const std = @import("std");

pub fn build(b: *std.Build) void {
    const step = b.step("unit", "Run the tests");
    const options = b.addOptions();
    options.addOption(u8, "answer", b.option(u8, "answer", "What the C function returns") orelse 0);

    const module = b.createModule(.{ .root_source_file = b.path("src/served.zig"), .target = b.graph.host });
    module.addOptions("options", options);
    module.addCSourceFile(.{ .file = b.addWriteFiles().add("answer.c", "int answer(void) { return 42; }") });
    const run = b.addRunArtifact(b.addTest(.{ .root_module = module, .test_runner = .{ .path = b.path("build.zig"), .mode = .simple } }));
    run.setEnvironmentVariable("GREETING", "a=b");
    run.setCwd(b.path("data"));
    step.dependOn(&run.step);

    const second = b.createModule(.{ .root_source_file = b.addWriteFiles().add("second.zig", "test \"runs\" {}"), .target = b.graph.host });
    step.dependOn(&b.addRunArtifact(b.addTest(.{ .name = "second", .root_module = second })).step);
    step.dependOn(&b.addSystemCommand(&.{"false"}).step);
}
