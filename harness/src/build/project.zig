//! The `build.zig` of every project that the `iobench` command generates in its cache. It is
//! copied unchanged. What to build arrives as data, in `library.zon` and `-D` options.

const std = @import("std");
const Build = std.Build;
const iobench = @import("iobench");
const programs = iobench.programs;
const packages = @import("packages.zig");

pub fn build(b: *Build) !void {
    // The mode arrives as `--release`, which reaches every package. An `optimize` argument
    // would be an error for a package that does not declare it.
    const optimize = b.standardOptimizeOption(.{});
    const harness = b.dependencyFromBuildZig(iobench, .{}).builder;

    const executable = programs.addExecutable(b, harness, .{
        .program = b.option(programs.Program, "program", "What to build").?,
        .adapter = b.option(Build.LazyPath, "adapter", "The adapter's file").?,
        .user_scenarios = b.option([]const Build.LazyPath, "scenario", "A scenario's file") orelse &.{},
        .only = b.option([]const []const u8, "only", "A scenario that the worker can run") orelse &.{},
        .profiled = b.option(bool, "profiled", "Have the worker count what it does") orelse false,
        .imports = try packages.adapterImports(b, &programs.runtimeImports(harness)),
        .target = b.graph.host,
        .optimize = optimize,
        .strip = b.option(bool, "strip", "Leave out debug information") orelse false,
    });
    const root = executable.root_module;
    const zig_lib = b.option(Build.LazyPath, "zig-lib", "For a library's tests: the copy of Zig's library folder");
    if (zig_lib != null) programs.takeTestsForCases(b, harness, root);
    try packages.imposeMode(b, root, optimize);

    // Zig's cache names an output by its inputs, so a later build never replaces a program that
    // another run is using, as an install step would. The NUL parts the path from whatever a
    // package's build script printed.
    const print_path = b.addSystemCommand(&.{ "printf", "\\0%s" });
    if (zig_lib) |folder| {
        var library: programs.Library = .{
            .b = b,
            .harness = harness,
            .runner = root,
            .zig_lib = folder,
            .is_instrumented = b.option(bool, "instrumented", "For a runtime that searches schedules") orelse false,
            .description = print_path,
        };
        try addTests(b, &library, optimize);
    } else if (b.option([]const []const u8, "layout", "A seed for the order of functions")) |seeds| {
        for (try programs.layouts.link(b, root, seeds)) |each| print_path.addFileArg(each);
    } else print_path.addFileArg(executable.getEmittedBin());
    print_path.setCwd(b.path(""));
    print_path.stdio = .inherit;
    b.default_step.dependOn(&print_path.step);
}

fn addTests(b: *Build, library: *programs.Library, optimize: std.builtin.OptimizeMode) !void {
    if (b.option(Build.LazyPath, "test-file", "A file with tests")) |file| library.addFile(file, optimize);
    const step = b.option([]const u8, "test-step", "The step of the library's build that runs tests");
    inline for (@import("library.zon")) |package| try library.addStep(try packages.configure(b, package), step.?);
}
