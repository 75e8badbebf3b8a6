//! `zig build NAME` runs the program NAME.zig on the runtime in adapter/. `zig build` alone installs
//! all programs in zig-out/bin. For a debugger or strace, give one the argument `--in-process`.

const std = @import("std");
const Build = std.Build;
const packages = @import("packages.zig");
const programs = @import("programs.zon");

pub fn build(b: *Build) !void {
    const target = packages.target(b);
    const optimize = b.standardOptimizeOption(.{});
    const forward = module(b, "forward/forward.zig", &.{});
    const iobench: Build.Module.Import = .{
        .name = "iobench",
        .module = module(b, "harness/iobench.zig", &.{.{ .name = "forward", .module = forward }}),
    };
    const adapter = module(b, programs.adapter, try packages.adapterImports(b, &.{iobench}));
    inline for (programs.names) |name| {
        const root = module(b, "harness/standalone.zig", &.{
            iobench,
            .{ .name = "adapter", .module = adapter },
            .{ .name = "cases", .module = module(b, name ++ ".zig", &.{iobench}) },
        });
        root.resolved_target = target;
        try packages.imposeMode(b, root, optimize);
        const program = b.addExecutable(.{ .name = name, .root_module = root });
        b.installArtifact(program);
        b.step(name, "Run this program").dependOn(&b.addRunArtifact(program).step);
    }
}

fn module(b: *Build, path: []const u8, imports: []const Build.Module.Import) *Build.Module {
    return b.createModule(.{ .root_source_file = b.path(path), .imports = imports });
}
