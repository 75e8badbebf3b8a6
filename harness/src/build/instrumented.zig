//! Builds a test program so that `chaos` sees its atomic operations and its other accesses to memory.
//!
//! It is compiled as for ThreadSanitizer, into an object. Zig would link that with the sanitizer's own library,
//! so a second step links it with our hooks.

const std = @import("std");
const Build = std.Build;
const Compile = Build.Step.Compile;
const Module = Build.Module;

/// `harness` is iobench's own package. Of the modules that `runner` leads to, none is instrumented.
pub fn link(b: *Build, harness: *Build, tests: *Compile, runner: *Module) *Compile {
    var copies: Copies = .{ .b = b };
    _ = copies.of(runner, false);
    const object = b.addTest(.{
        .name = tests.name,
        .root_module = copies.of(tests.root_module, true),
        .filters = tests.filters,
        .test_runner = tests.test_runner,
        .zig_lib_dir = tests.zig_lib_dir,
        // Zig's own backend ignores the flag.
        .use_llvm = true,
        .emit_object = true,
    });
    object.root_module.link_libc = true;
    for (tests.step.dependencies.items) |step| object.step.dependOn(step);

    const target = tests.root_module.resolved_target;
    const hooks = b.addObject(.{ .name = "hooks", .root_module = b.createModule(.{
        .root_source_file = harness.path("runtimes/chaos/sanitizer/hooks.zig"),
        .target = target,
        .optimize = .ReleaseFast,
        .omit_frame_pointer = false,
        .strip = true,
        .link_libc = true,
    }) });
    const program = b.createModule(.{ .target = target, .optimize = tests.root_module.optimize, .link_libc = true });
    program.addObject(object);
    program.addObject(hooks);
    for (copies.made.values()) |module| {
        program.lib_paths.appendSlice(b.allocator, module.lib_paths.items) catch @panic("OOM");
        program.rpaths.appendSlice(b.allocator, module.rpaths.items) catch @panic("OOM");
    }
    return b.addExecutable(.{ .name = tests.name, .root_module = program, .use_llvm = true });
}

/// A package's own programs may use the same modules, and must stay as they are.
const Copies = struct {
    b: *Build,
    made: std.AutoArrayHashMapUnmanaged(*Module, *Module) = .empty,

    fn of(copies: *Copies, original: *Module, is_instrumented: bool) *Module {
        const gpa = copies.b.allocator;
        if (copies.made.get(original)) |copy| return copy;
        const copy = gpa.create(Module) catch @panic("OOM");
        copies.made.put(gpa, original, copy) catch @panic("OOM");
        copy.* = original.*;
        copy.cached_graph = .{ .modules = &.{}, .names = &.{} };
        copy.sanitize_thread = is_instrumented;
        copy.omit_frame_pointer = false;
        copy.import_table = original.import_table.clone(gpa) catch @panic("OOM");
        for (copy.import_table.values()) |*imported| imported.* = copies.of(imported.*, is_instrumented);
        copy.link_objects = original.link_objects.clone(gpa) catch @panic("OOM");
        // C code locks through libc, which the hooks cannot see, so it runs without a switch.
        for (copy.link_objects.items) |*object| switch (object.*) {
            inline .c_source_file, .c_source_files => |*source| {
                const changed = gpa.create(@TypeOf(source.*.*)) catch @panic("OOM");
                changed.* = source.*.*;
                const flags = [_][]const []const u8{ changed.flags, &.{"-fno-sanitize=thread"} };
                changed.flags = std.mem.concat(gpa, []const u8, &flags) catch @panic("OOM");
                source.* = changed;
            },
            else => {},
        };
        return copy;
    }
};
