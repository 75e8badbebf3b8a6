//! `zig build conformance` and `zig build fuzz`, for a package that depends on iobench. They need
//! no Python: both programs supervise their own processes.

const std = @import("std");
const Build = std.Build;
const Run = Build.Step.Run;
const programs = @import("programs.zig");
const zig_version = @import("zig_version.zig");

pub const Options = struct {
    adapter: Build.LazyPath,
    /// What the adapter imports besides `iobench`.
    imports: []const Build.Module.Import = &.{},
    /// The runtime's known failures. Without it, every case must pass.
    expectations: ?Build.LazyPath = null,
    target: Build.ResolvedTarget,
    optimize: std.builtin.OptimizeMode,
    /// For a package that adds several, such as one for each backend. By default `conformance` or `fuzz`.
    step_name: ?[]const u8 = null,
};

/// `Script` is iobench's `build.zig`.
pub fn addStep(b: *Build, Script: type, program: programs.Program, summary: []const u8, options: Options) *Run {
    const package = b.dependencyFromBuildZig(Script, .{ .target = options.target, .optimize = options.optimize });
    const executable = programs.addExecutable(b, package.builder, .{
        .program = program,
        .adapter = options.adapter,
        .imports = options.imports,
        .target = options.target,
        .optimize = options.optimize,
    });
    const name = options.step_name orelse @tagName(program);
    if (program == .conformance) {
        const suffix = options.target.result.exeFileExt();
        const install = b.addInstallArtifact(executable, .{ .dest_sub_path = b.fmt("iobench-{s}{s}", .{ name, suffix }) });
        b.step(b.fmt("install-{s}-runner", .{name}), "Install the conformance runner, for another machine")
            .dependOn(&install.step);
    }
    const run = b.addRunArtifact(executable);
    // The verdict depends on the kernel too, so it is never taken from the cache.
    run.stdio = .inherit;
    if (options.expectations) |file| {
        run.addArg("--expect");
        run.addFileArg(file);
    }
    zig_version.passArguments(b, run);
    b.step(name, summary).dependOn(&run.step);
    return run;
}
