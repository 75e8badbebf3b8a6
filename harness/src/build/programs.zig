//! Joins an adapter to one of the harness's programs. Every route to an executable comes
//! through here: the `iobench` command, `addConformance`, and this package's own steps.
//!
//! `b` is the build that wants the program, and `package` is iobench's own.

const std = @import("std");
const Build = std.Build;
const Module = Build.Module;
const zig_version = @import("zig_version.zig");

pub const Description = @import("Description.zig");
pub const Library = @import("Library.zig");
pub const UserProgram = @import("UserProgram.zig");
pub const layouts = @import("layouts.zig");

pub const Program = enum { worker, conformance, fuzz, client, entry };

pub const UserScenario = struct {
    file: Build.LazyPath,
    /// What it may import besides `iobench`.
    imports: []const Module.Import = &.{},
};

pub const Options = struct {
    program: Program,
    adapter: Build.LazyPath,
    /// What the adapter may import besides `iobench`.
    imports: []const Module.Import = &.{},
    /// Scenario files to compile into a worker beside the built-in ones.
    user_scenarios: []const UserScenario = &.{},
    /// The names of the scenarios that a worker can run. Empty for all, which compile far longer.
    only: []const []const u8 = &.{},
    /// Whether a worker counts its allocations, page faults and context switches.
    profiled: bool = false,
    target: Build.ResolvedTarget,
    optimize: std.builtin.OptimizeMode,
    strip: ?bool = null,
    /// Makes a runner on Linux take the path of other systems: libc, and POSIX alone.
    is_posix_only: bool = false,
};

pub fn addHarnessModule(package: *Build, forward: *Module) void {
    const harness = package.addModule("iobench", .{
        .root_source_file = package.path("harness/src/iobench.zig"),
        .target = forward.resolved_target,
        .optimize = forward.optimize,
    });
    harness.addImport("forward", forward);
    // The two import each other: scenarios are written against `iobench`, which offers them.
    harness.addImport("scenarios", createClient(package, package, package.path("scenarios/bench/scenarios.zig")));
}

/// The runtime libraries, which the `iobench` command offers to every adapter.
pub fn runtimeImports(package: *Build) [4]Module.Import {
    return .{
        .{ .name = "evented", .module = package.modules.get("evented").? },
        .{ .name = "coro", .module = package.modules.get("coro").? },
        .{ .name = "direct", .module = package.modules.get("direct").? },
        .{ .name = "chaos", .module = package.modules.get("chaos").? },
    };
}

pub fn addExecutable(b: *Build, package: *Build, options: Options) *Build.Step.Compile {
    return b.addExecutable(.{
        .name = b.fmt("iobench-{t}", .{options.program}),
        .root_module = createRoot(b, package, options),
    });
}

fn createRoot(b: *Build, package: *Build, options: Options) *Module {
    const root = createClient(b, package, package.path(switch (options.program) {
        .worker => "harness/src/worker/main.zig",
        .conformance => "harness/src/conformance/main.zig",
        .fuzz => "harness/src/fuzz.zig",
        .client => "harness/src/client.zig",
        .entry => "harness/src/entry.zig",
    }));
    root.resolved_target = options.target;
    root.optimize = options.optimize;
    root.strip = options.strip;

    const adapter = createClient(b, package, options.adapter);
    for (options.imports) |import| adapter.addImport(import.name, import.module);
    root.addImport("adapter", adapter);

    switch (options.program) {
        .worker => {
            root.addImport("scenarios", package.modules.get("iobench").?.import_table.get("scenarios").?);
            root.addImport("user_scenarios", createScenarioList(b, package, options.user_scenarios));
            const build_options = b.addOptions();
            build_options.addOption([]const []const u8, "only", options.only);
            build_options.addOption(bool, "profiled", options.profiled);
            root.addOptions("build_options", build_options);
        },
        .entry => {
            const build_options = b.addOptions();
            build_options.addOption(bool, "profiled", options.profiled);
            root.addOptions("build_options", build_options);
        },
        .fuzz => {},
        .client => root.single_threaded = true,
        .conformance => {
            root.addImport("cases", createClient(b, package, package.path("scenarios/conformance/cases.zig")));
            const known = package.path("runtimes/expectations/threaded.txt");
            root.addAnonymousImport("threaded_expectations", .{ .root_source_file = known });
            const build_options = b.addOptions();
            zig_version.addLibDir(b, build_options, "zig_lib_dir");
            build_options.addOption(bool, "is_posix_only", options.is_posix_only);
            root.addOptions("build_options", build_options);
            if (options.is_posix_only) root.link_libc = true;
        },
    }
    return root;
}

/// Makes `runner`, the root of a conformance runner, take a library's tests for its cases.
pub fn takeTestsForCases(b: *Build, package: *Build, runner: *Module) void {
    runner.addImport("cases", createClient(b, package, package.path("harness/src/library/cases.zig")));
    runner.addImport("chaos", package.modules.get("chaos").?);
}

/// A module that imports `iobench`, and takes its target and mode from the program's root.
fn createClient(b: *Build, package: *Build, source: Build.LazyPath) *Module {
    return b.createModule(.{
        .root_source_file = source,
        .imports = &.{.{ .name = "iobench", .module = package.modules.get("iobench").? }},
    });
}

/// The files are imported by number, so that no file name becomes source text.
fn createScenarioList(b: *Build, package: *Build, scenarios: []const UserScenario) *Module {
    const list = b.createModule(.{});
    var entries: []const u8 = "";
    for (scenarios, 0..) |scenario, index| {
        const name = b.fmt("scenario{d}", .{index});
        const module = createClient(b, package, scenario.file);
        for (scenario.imports) |import| module.addImport(import.name, import.module);
        list.addImport(name, module);
        entries = b.fmt("{s}@import(\"{s}\"),", .{ entries, name });
    }
    const source = b.fmt("pub const all = .{{{s}}};\n", .{entries});
    list.root_source_file = b.addWriteFiles().add("user_scenarios.zig", source);
    return list;
}
