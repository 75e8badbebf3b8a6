//! Exports the modules `iobench`, `evented`, `coro`, `direct` and `chaos`, and `addConformance`
//! and `addFuzz` for the `build.zig` of a package that depends on this one.

const std = @import("std");
const runtimes = @import("runtimes/build_steps.zig");
const conformance = @import("harness/src/build/conformance.zig");
const development = @import("harness/src/build/development.zig");

/// For the project that the `iobench` command generates. Not a stable interface.
pub const programs = @import("harness/src/build/programs.zig");

pub const ConformanceOptions = conformance.Options;

/// Adds the step `zig build conformance`, which runs every case on the adapter's runtime and
/// fails on an outcome that the expectations do not list. Arguments after `--` go to the runner.
/// `zig build install-conformance-runner` installs the runner without running it.
///
/// ```zig
/// _ = @import("iobench").addConformance(b, .{
///     .adapter = b.path("iobench/adapter.zig"),
///     .imports = &.{.{ .name = "mine", .module = mine }},
///     .expectations = b.path("iobench/expectations.txt"),
///     .target = target,
///     .optimize = optimize,
/// });
/// ```
pub fn addConformance(b: *std.Build, options: ConformanceOptions) *std.Build.Step.Run {
    return conformance.addStep(b, @This(), .conformance, "Run iobench's std.Io conformance cases", options);
}

/// Adds the step `zig build fuzz`, which runs generated programs on the adapter's runtime and fails
/// on a finding that the expectations do not list. Arguments after `--` go to the fuzzer.
pub fn addFuzz(b: *std.Build, options: ConformanceOptions) *std.Build.Step.Run {
    return conformance.addStep(b, @This(), .fuzz, "Look for faults with iobench's generated programs", options);
}

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});

    const modules = runtimes.addModules(b, target, optimize);
    programs.addHarnessModule(b, modules.forward);

    const test_step = b.step("test", "Run the Zig tests");
    runtimes.addTests(b, modules, test_step);
    runtimes.addTrials(b, modules);
    development.addSteps(b, target, optimize, test_step);
}
