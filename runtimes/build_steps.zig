//! The runtimes' part of `build.zig`: their modules, and the steps that test them.

const std = @import("std");
const Build = std.Build;

pub const Modules = struct {
    forward: *Build.Module,
    fiber: *Build.Module,
    loop: *Build.Module,
    io: *Build.Module,
    evented: *Build.Module,
    coro: *Build.Module,
    direct: *Build.Module,
    chaos: *Build.Module,
};

/// Creates the layers, and exports `evented`, `coro`, `direct` and `chaos` from the package.
pub fn addModules(b: *Build, target: Build.ResolvedTarget, optimize: std.builtin.OptimizeMode) Modules {
    var modules: Modules = undefined;
    inline for (comptime std.meta.fieldNames(Modules)) |name| {
        const options: Build.Module.CreateOptions = .{
            .root_source_file = b.path("runtimes/" ++ name ++ "/" ++ name ++ ".zig"),
            .target = target,
            .optimize = optimize,
        };
        const exported = std.meta.stringToEnum(enum { evented, coro, direct, chaos }, name) != null;
        @field(modules, name) = if (exported) b.addModule(name, options) else b.createModule(options);
    }
    for ([_]*Build.Module{ modules.io, modules.evented, modules.coro }) |module| {
        module.addImport("fiber", modules.fiber);
        module.addImport("loop", modules.loop);
        if (module != modules.io) module.addImport("io", modules.io);
    }
    modules.chaos.addImport("io", modules.io);
    modules.chaos.addImport("loop", modules.loop);
    for ([_]*Build.Module{ modules.io, modules.chaos }) |module| module.addImport("forward", modules.forward);
    return modules;
}

pub fn addTests(b: *Build, modules: Modules, test_step: *Build.Step) void {
    const own_step = b.step("test-runtimes", "Run the Zig tests of the runtimes alone");
    inline for (comptime std.meta.fieldNames(Modules)) |name| {
        const tests = b.addTest(.{ .name = name, .root_module = @field(modules, name) });
        const run = b.addRunArtifact(tests);
        for ([_]*Build.Step{ test_step, own_step }) |step| step.dependOn(&run.step);
    }
}

/// `zig build trials` installs the programs that the tests in `runtimes/tests` run.
pub fn addTrials(b: *Build, modules: Modules) void {
    const step = b.step("trials", "Install the runtimes' stress and hardship programs");
    const slow_disk_root = b.path("scenarios/conformance/fixtures/slow_disk/SlowDisk.zig");
    const slow_disk = b.createModule(.{ .root_source_file = slow_disk_root });
    for ([_][2][]const u8{
        .{ "stress", "stress/main.zig" },
        .{ "hardship", "hardship.zig" },
        .{ "situations", "situations/main.zig" },
        .{ "situations_libc", "situations/main.zig" },
        .{ "direct_tasks", "direct_tasks.zig" },
    }) |trial| {
        const program = b.addExecutable(.{ .name = trial[0], .root_module = b.createModule(.{
            .root_source_file = b.path(b.fmt("runtimes/tests/{s}", .{trial[1]})),
            .target = modules.evented.resolved_target,
            .optimize = modules.evented.optimize,
            .link_libc = std.mem.endsWith(u8, trial[0], "_libc"),
            .imports = &.{
                .{ .name = "evented", .module = modules.evented },
                .{ .name = "coro", .module = modules.coro },
                .{ .name = "direct", .module = modules.direct },
                .{ .name = "SlowDisk", .module = slow_disk },
            },
        }) });
        program.root_module.addAnonymousImport("filters", .{
            .root_source_file = b.path("scenarios/conformance/fixtures/filters.zig"),
        });
        step.dependOn(&b.addInstallArtifact(program, .{}).step);
    }
}
