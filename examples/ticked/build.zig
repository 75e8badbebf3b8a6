const std = @import("std");
const iobench = @import("iobench");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});

    const config = b.addOptions();
    config.addOption(u32, "tick_us", b.option(u32, "tick-us", "Sleeps are rounded up to this") orelse 100);
    const ticked = b.addModule("ticked", .{
        .root_source_file = b.path("src/ticked.zig"),
        .target = target,
        .optimize = optimize,
    });
    ticked.addOptions("config", config);

    const options: iobench.ConformanceOptions = .{
        .adapter = b.path("iobench/ticked.zig"),
        .imports = &.{.{ .name = "ticked", .module = ticked }},
        .expectations = b.path("iobench/expectations.txt"),
        .target = target,
        .optimize = optimize,
    };
    _ = iobench.addConformance(b, options);
    _ = iobench.addFuzz(b, options);
}
