//! Finds the test programs that a library's own build step would run, and turns each into a
//! conformance runner whose cases are its tests. It runs none of them, and describes them instead.

const std = @import("std");
const Build = std.Build;
const Step = Build.Step;
const instrumented = @import("instrumented.zig");
const Description = @import("Description.zig");
const Library = @This();

b: *Build,
/// iobench's own package.
harness: *Build,
/// The root module of the conformance runner.
runner: *Build.Module,
/// The copy of Zig's library folder in which `std.testing.io` is ours.
zig_lib: Build.LazyPath,
/// Whether the runtime searches schedules, and so needs instrumented programs.
is_instrumented: bool,
/// The fact `program` begins those of one program.
description: Description,
/// Whether each step seen so far runs tests, itself or through its dependencies.
runs_tests: std.AutoHashMapUnmanaged(*Step, bool) = .empty,

pub fn addStep(library: *Library, package: *Build, name: []const u8) !void {
    const top = package.top_level_steps.get(name) orelse {
        for (package.top_level_steps.keys()) |other| library.description.say("other_step", other);
        return;
    };
    _ = try library.visit(&top.step);
    var steps = library.runs_tests.iterator();
    while (steps.next()) |entry| if (entry.value_ptr.*) library.keepDependencies(entry.key_ptr.*);
}

fn visit(library: *Library, step: *Step) !bool {
    if (library.runs_tests.get(step)) |known| return known;
    try library.runs_tests.put(library.b.allocator, step, false);
    var runs_tests = false;
    for (step.dependencies.items) |dependency| runs_tests = try library.visit(dependency) or runs_tests;
    if (testsRunBy(step)) |tests| {
        runs_tests = true;
        if (obstacle(tests)) |cause| {
            const what = library.b.fmt("the test program '{s}', which {s}", .{ tests.name, cause });
            library.description.say("uncovered", what);
        } else {
            library.adopt(tests);
            library.description.sayPlace(step.cast(Step.Run).?);
        }
    }
    try library.runs_tests.put(library.b.allocator, step, runs_tests);
    return runs_tests;
}

/// Also where the command is a wrapper, such as a coverage tool.
fn testsRunBy(step: *Step) ?*Step.Compile {
    const run = step.cast(Step.Run) orelse return null;
    if (run.producer) |program| if (program.kind == .@"test") return program;
    for (step.dependencies.items) |dependency| {
        if (dependency.cast(Step.Compile)) |program| if (program.kind == .@"test") return program;
    }
    return null;
}

fn obstacle(tests: *Step.Compile) ?[]const u8 {
    const target = tests.rootModuleTarget();
    const host = tests.step.owner.graph.host.result;
    if (target.cpu.arch != host.cpu.arch or target.os.tag != host.os.tag) return "is built for another system";
    return if (tests.root_module.single_threaded == true) "is built without threads" else null;
}

/// Of a step that leads to tests: what the tests may need is still built, and the rest is not.
fn keepDependencies(library: *Library, step: *Step) void {
    const tests = testsRunBy(step);
    if (tests != null and obstacle(tests.?) != null) return;
    for (step.dependencies.items) |dependency| {
        if (library.runs_tests.get(dependency) orelse true) continue;
        // `adopt` has asked for the program, or for an instrumented one in its place.
        if (tests != null and dependency == &tests.?.step) continue;
        if (library.install(dependency) or tests != null) {
            library.description.printer.step.dependOn(dependency);
        } else if (dependency.cast(Step.Run) != null) {
            const what = library.b.fmt("the step '{s}', which is not a Zig test program", .{dependency.name});
            library.description.say("uncovered", what);
        }
    }
}

/// A test may start a program from `zig-out`. Returns whether `step` does nothing but install some.
fn install(library: *Library, step: *Step) bool {
    if (step.cast(Step.InstallArtifact)) |installed| {
        if (installed.artifact.kind == .@"test") return true;
        library.description.printer.step.dependOn(&library.b.addInstallArtifact(installed.artifact, .{}).step);
        return true;
    }
    if (step != step.owner.getInstallStep()) return false;
    for (step.dependencies.items) |dependency| _ = library.install(dependency);
    return true;
}

pub fn adopt(library: *Library, tests: *Step.Compile) void {
    const ours = library.harness.path("harness/src/library/test_runner.zig");
    const is_adopted = tests.test_runner != null and std.meta.eql(tests.test_runner.?.path, ours);
    library.description.say("program", tests.name);
    if (tests.filters.len > 0) library.description.say("filtered", "");
    if (tests.test_runner != null and !is_adopted) library.description.say("own_runner", "");

    tests.test_runner = .{ .path = ours, .mode = .simple };
    tests.zig_lib_dir = library.zig_lib;
    // A test runner can import what the tested module can.
    tests.root_module.addImport("iobench.runner", library.runner);
    tests.root_module.addImport("iobench.cases", library.runner.import_table.get("cases").?);
    const program =
        if (library.is_instrumented) instrumented.link(library.b, library.harness, tests, library.runner) else tests;
    library.description.sayExecutable(program.getEmittedBin());
}
