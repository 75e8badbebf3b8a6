const std = @import("std");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});

    const options = b.addOptions();
    options.addOption(usize, "buffer_bytes", b.option(usize, "buffer", "How many bytes to read at once") orelse 4096);
    const words = b.addModule("words", .{ .root_source_file = b.path("src/words.zig") });
    words.addOptions("options", options);

    for ([_][3][]const u8{
        .{ "run", "words", "src/main.zig" },
        .{ "serve", "words-server", "src/server.zig" },
    }) |program| {
        const step, const name, const file = program;
        const executable = b.addExecutable(.{ .name = name, .root_module = b.createModule(.{
            .root_source_file = b.path(file),
            .target = target,
            .optimize = optimize,
            .imports = &.{.{ .name = "words", .module = words }},
        }) });
        b.installArtifact(executable);
        b.step(step, b.fmt("Run {s}", .{name})).dependOn(&b.addRunArtifact(executable).step);
    }
}
