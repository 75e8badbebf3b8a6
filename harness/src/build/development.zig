//! The steps for working on iobench itself: `test`, `check`, `worker`, `runner` and `fuzz`.

const std = @import("std");
const Build = std.Build;
const OptimizeMode = std.builtin.OptimizeMode;
const programs = @import("programs.zig");
const zig_version = @import("zig_version.zig");

/// The built-in adapters that must compile. Whether `std-evented` does is up to Zig.
const checked_adapters = [_][]const u8{ "threaded", "evented", "evented-epoll", "coro", "direct", "chaos" };

pub fn addSteps(b: *Build, target: Build.ResolvedTarget, optimize: OptimizeMode, test_step: *Build.Step) void {
    const posix_only = b.option(bool, "posix-only", "Build the runner as for a system other than Linux") orelse false;
    const built_in: BuiltIn = .{ .b = b, .target = target, .optimize = optimize, .is_posix_only = posix_only };
    addHarnessTests(built_in, test_step);
    addCheck(built_in, test_step);

    const runtime = b.option([]const u8, "runtime", "The built-in runtime of `worker`, `runner` and `fuzz`") orelse
        "threaded";
    b.step("worker", "Install the benchmark worker of one built-in runtime")
        .dependOn(&b.addInstallArtifact(built_in.executable(.worker, runtime), .{}).step);
    b.step("runner", "Install the conformance runner of one built-in runtime")
        .dependOn(&b.addInstallArtifact(built_in.executable(.conformance, runtime), .{}).step);
    const fuzz = b.addRunArtifact(built_in.executable(.fuzz, runtime));
    fuzz.stdio = .inherit;
    zig_version.passArguments(b, fuzz);
    b.step("fuzz", "Run generated programs on one built-in runtime").dependOn(&fuzz.step);
}

/// Zig runs only the tests of a compilation's root module, so each module gets its own.
fn addHarnessTests(built_in: BuiltIn, test_step: *Build.Step) void {
    const b = built_in.b;
    const worker = built_in.executable(.worker, "threaded").root_module;
    const runner = built_in.executable(.conformance, "threaded").root_module;
    for ([_]Build.Module.Import{
        .{ .name = "iobench", .module = b.modules.get("iobench").? },
        .{ .name = "worker", .module = worker },
        .{ .name = "runner", .module = runner },
        .{ .name = "client", .module = built_in.executable(.client, "threaded").root_module },
        .{ .name = "fuzzer", .module = built_in.executable(.fuzz, "threaded").root_module },
    }) |tested| {
        const tests = b.addTest(.{ .name = tested.name, .root_module = tested.module });
        test_step.dependOn(&b.addRunArtifact(tests).step);
    }
}

/// Nothing asks for these compilations' binaries, so Zig analyses them and generates no code.
fn addCheck(built_in: BuiltIn, test_step: *Build.Step) void {
    const b = built_in.b;
    const check = b.step("check", "Analyse every program and test, without generating code");
    // The cases see only `std.Io`, so one runner covers them, and the workers cover the runtimes.
    check.dependOn(&built_in.executable(.conformance, "threaded").step);
    const target = built_in.target.result;
    // Only the runner is portable.
    if (target.os.tag != .linux or (target.cpu.arch != .x86_64 and target.cpu.arch != .aarch64)) return;
    for (checked_adapters) |name| check.dependOn(&built_in.executable(.worker, name).step);
    check.dependOn(&built_in.executable(.client, "threaded").step);
    for (test_step.dependencies.items) |step| {
        const run = step.cast(Build.Step.Run) orelse continue;
        const tests = run.producer orelse continue;
        if (tests.kind != .@"test") continue;
        check.dependOn(&b.addTest(.{ .name = tests.name, .root_module = tests.root_module }).step);
    }
}

const BuiltIn = struct {
    b: *Build,
    target: Build.ResolvedTarget,
    optimize: OptimizeMode,
    is_posix_only: bool,

    fn executable(built_in: BuiltIn, program: programs.Program, name: []const u8) *Build.Step.Compile {
        const b = built_in.b;
        return programs.addExecutable(b, b, .{
            .program = program,
            .adapter = b.path(b.fmt("runtimes/adapters/{s}.zig", .{name})),
            .imports = &programs.runtimeImports(b),
            .target = built_in.target,
            .optimize = built_in.optimize,
            .is_posix_only = built_in.is_posix_only,
        });
    }
};
