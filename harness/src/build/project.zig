//! The `build.zig` of every project that the `iobench` command generates in its cache. It is
//! copied unchanged. What a user wrote arrives as data, in `packages.zon`, `library.zon`,
//! `options.zon` and `-D` options, so none of it can become code.

const std = @import("std");
const Build = std.Build;
const iobench = @import("iobench");
const programs = iobench.programs;
const fatal = std.process.fatal;

const Imports = std.ArrayList(Build.Module.Import);

/// Declared by `standardTargetOptions` and `standardOptimizeOption`, and not a manifest's to set.
const standard_options = [_][]const u8{ "target", "cpu", "ofmt", "dynamic-linker", "optimize", "release" };

pub fn build(b: *Build) !void {
    // The mode arrives as `--release`, which reaches every package. An `optimize` argument
    // would be an error for a package that does not declare it.
    const optimize = b.standardOptimizeOption(.{});
    const harness = b.dependencyFromBuildZig(iobench, .{}).builder;

    // A later import replaces an earlier one, so a package may have a `coro` of its own.
    var imports: Imports = .empty;
    try imports.appendSlice(b.allocator, &programs.runtimeImports(harness));
    try imports.append(b.allocator, .{
        .name = "options",
        .module = b.createModule(.{ .root_source_file = b.path("options.zon") }),
    });
    inline for (@import("packages.zon")) |package| try importPackage(b, package, &imports);

    const executable = programs.addExecutable(b, harness, .{
        .program = b.option(programs.Program, "program", "What to build").?,
        .adapter = b.option(Build.LazyPath, "adapter", "The adapter's file").?,
        .user_scenarios = b.option([]const Build.LazyPath, "scenario", "A scenario's file") orelse &.{},
        .only = b.option([]const []const u8, "only", "A scenario that the worker can run") orelse &.{},
        .profiled = b.option(bool, "profiled", "Have the worker count what it does") orelse false,
        .imports = imports.items,
        .target = b.graph.host,
        .optimize = optimize,
        .strip = b.option(bool, "strip", "Leave out debug information").?,
    });
    const zig_lib = b.option(Build.LazyPath, "zig-lib", "For a library's tests: the private copy of Zig's library folder");
    if (zig_lib != null) programs.takeTestsForCases(b, harness, executable.root_module);
    try imposeMode(b, executable.root_module, optimize);

    // Zig's cache names an output by its inputs, so a later build never replaces a program that
    // another run is using, as an install step would. The NUL parts the path from whatever a
    // package's build script printed.
    const print_path = b.addSystemCommand(&.{ "printf", "\\0%s" });
    if (zig_lib) |folder| {
        var library: programs.Library = .{ .b = b, .harness = harness, .runner = executable.root_module, .zig_lib = folder, .description = print_path };
        try addTests(b, &library, optimize);
    } else if (b.option([]const []const u8, "layout", "A seed for the order of functions")) |seeds| {
        for (try programs.layouts.link(b, executable.root_module, seeds)) |each| print_path.addFileArg(each);
    } else print_path.addFileArg(executable.getEmittedBin());
    print_path.setCwd(b.path(""));
    print_path.stdio = .inherit;
    b.default_step.dependOn(&print_path.step);
}

fn addTests(b: *Build, library: *programs.Library, optimize: std.builtin.OptimizeMode) !void {
    if (b.option(Build.LazyPath, "test-file", "A file with tests")) |file| library.addFile(file, optimize);
    const step = b.option([]const u8, "test-step", "The step of the library's build that runs tests");
    inline for (@import("library.zon")) |package| try library.addStep(try configure(b, package), step.?);
}

fn configure(b: *Build, comptime package: anytype) !*Build {
    const builder = b.dependency(package.dependency, arguments(package.options)).builder;
    if (builder.invalid_user_input) {
        fatal("package '{s}' refused a build option; it has: {s}", .{ package.name, try optionNames(builder) });
    }
    return builder;
}

fn importPackage(b: *Build, comptime package: anytype, imports: *Imports) !void {
    const builder = try configure(b, package);
    const exported = builder.modules.keys();
    if (exported.len == 0) {
        fatal("package '{s}' exports no module; its build.zig must call b.addModule", .{package.name});
    }
    if (package.modules.len == 0) {
        for (exported, builder.modules.values()) |name, module| {
            // A package may be another commit of iobench, whose harness must not replace this one.
            if (std.mem.eql(u8, name, "iobench")) continue;
            try imports.append(b.allocator, .{ .name = name, .module = module });
        }
    }
    inline for (package.modules) |wanted| {
        const module = builder.modules.get(wanted.module) orelse {
            fatal("package '{s}' has no module '{s}'; it has: {s}", .{ package.name, wanted.module, list(b, exported) });
        };
        try imports.append(b.allocator, .{ .name = wanted.import, .module = module });
    }
}

/// Turns options into what `-D` would give: each a list of strings, or one string.
fn arguments(comptime options: anytype) Arguments(options) {
    var result: Arguments(options) = undefined;
    inline for (options) |option| {
        @field(result, option.name) = if (@hasField(@TypeOf(option), "values")) &option.values else option.value;
    }
    return result;
}

fn Arguments(comptime options: anytype) type {
    var names: [options.len][]const u8 = undefined;
    var types: [options.len]type = undefined;
    inline for (options, 0..) |option, index| {
        names[index] = option.name;
        types[index] = if (@hasField(@TypeOf(option), "values")) []const []const u8 else []const u8;
    }
    return @Struct(.auto, null, &names, &types, &@splat(.{}));
}

/// Runtimes are compared in one mode, even where a package prefers another.
fn imposeMode(b: *Build, root: *Build.Module, optimize: std.builtin.OptimizeMode) !void {
    var found: std.AutoArrayHashMapUnmanaged(*Build.Module, void) = .empty;
    try found.put(b.allocator, root, {});
    var visited: usize = 0;
    while (visited < found.count()) : (visited += 1) {
        const module = found.keys()[visited];
        module.optimize = optimize;
        for (module.import_table.values()) |imported| try found.put(b.allocator, imported, {});
    }
}

fn list(b: *Build, names: []const []const u8) []const u8 {
    return if (names.len == 0) "none" else std.mem.join(b.allocator, ", ", names) catch @panic("OOM");
}

fn optionNames(package: *Build) ![]const u8 {
    var names: std.ArrayList([]const u8) = .empty;
    var options = package.available_options_map.iterator();
    next: while (options.next()) |option| {
        for (standard_options) |name| if (std.mem.eql(u8, name, option.key_ptr.*)) continue :next;
        try names.append(package.allocator, option.key_ptr.*);
    }
    return list(package, names.items);
}
