//! The `build.zig` of every project that the `iobench` command generates in its cache. It is
//! copied unchanged. What to build arrives as data, in `libraries.zon` and `-D` options.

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
    var libraries: std.ArrayList(*Build) = .empty;
    inline for (@import("libraries.zon")) |each| try libraries.append(b.allocator, try packages.configure(b, each));

    const program = b.option(programs.Program, "program", "What to build").?;
    var executable = programs.addExecutable(b, harness, .{
        .program = program,
        .adapter = b.option(Build.LazyPath, "adapter", "The adapter's file").?,
        .user_scenarios = try userScenarios(b, libraries.items),
        .only = b.option([]const []const u8, "only", "A scenario that the worker can run") orelse &.{},
        .profiled = b.option(bool, "profiled", "Have the worker count what it does") orelse false,
        .imports = try packages.adapterImports(b, &programs.runtimeImports(harness)),
        .target = packages.target(b),
        .optimize = optimize,
        .strip = b.option(bool, "strip", "Leave out debug information") orelse false,
    });
    const root = executable.root_module;

    // Zig's cache names an output by its inputs, so a later build never replaces a program that
    // another run is using, as an install step would. The NUL parts the facts from each other, and
    // from whatever a package's build script printed.
    const printer = b.addSystemCommand(&.{ "printf", "\\0%s" });
    printer.setCwd(b.path(""));
    printer.stdio = .inherit;
    b.default_step.dependOn(&printer.step);
    const description: programs.Description = .{ .printer = printer };

    const file = b.option(Build.LazyPath, "file", "The user's file, with tests or with `main`");
    const step = b.option([]const u8, "step", "The step of the user's package that has them");
    const zig_lib = b.option(Build.LazyPath, "zig-lib", "For either: the private copy of Zig's library folder");
    if (program == .entry) {
        const user: programs.UserProgram = if (file) |path| .ofFile(b, path) else .ofPackage(libraries.items[0], step);
        try importLibrary(b, user.executable.root_module, if (file != null) libraries.items else &.{});
        user.startFrom(root, zig_lib.?.path(b, "std/std.zig"));
        user.describeRun(description);
        executable = user.executable;
        executable.root_module.strip = root.strip;
    } else if (zig_lib) |folder| {
        programs.takeTestsForCases(b, harness, root);
        try packages.imposeMode(b, root, optimize);
        var library: programs.Library = .{
            .b = b,
            .harness = harness,
            .runner = root,
            .zig_lib = folder,
            .is_instrumented = b.option(bool, "instrumented", "For a runtime that searches schedules") orelse false,
            .description = description,
        };
        const path = file orelse return library.addStep(libraries.items[0], step.?);
        const tested = b.createModule(.{ .root_source_file = path, .target = packages.target(b), .optimize = optimize });
        try importLibrary(b, tested, libraries.items);
        return library.adopt(b.addTest(.{ .root_module = tested }));
    }
    try packages.imposeMode(b, executable.root_module, optimize);
    if (b.option([]const []const u8, "layout", "A seed for the order of functions")) |seeds| {
        for (try programs.layouts.link(b, executable, seeds)) |each| description.sayExecutable(each);
    } else description.sayExecutable(executable.getEmittedBin());
}

/// A user's file has at most one library, which is the package that it lies in.
fn importLibrary(b: *Build, file: *Build.Module, libraries: []const *Build) !void {
    for (libraries) |library| {
        for (try packages.importsWithin(b, library)) |import| file.addImport(import.name, import.module);
    }
}

fn userScenarios(b: *Build, libraries: []const *Build) ![]const programs.UserScenario {
    const files = b.option([]const Build.LazyPath, "scenario", "A scenario's file") orelse return &.{};
    const places = b.option([]const []const u8, "library", "For each scenario, its package's index, or none").?;
    const scenarios = try b.allocator.alloc(programs.UserScenario, files.len);
    for (scenarios, files, places) |*scenario, file, place| {
        scenario.* = .{ .file = file };
        const index = std.fmt.parseInt(usize, place, 10) catch continue;
        scenario.imports = try packages.importsWithin(b, libraries[index]);
    }
    return scenarios;
}
