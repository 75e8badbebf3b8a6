//! Links one program many times, with its functions in other places each time.
//!
//! Where code happens to lie changes its speed by several percent, and any edit moves it. The gate
//! gives each round another layout, so that this is noise which it can average, and not a bias.
//! The program is compiled once, so a layout costs only a link.

const std = @import("std");
const Build = std.Build;

/// One executable for each seed, in place of `original`.
pub fn link(b: *Build, original: *Build.Step.Compile, seeds: []const []const u8) ![]const Build.LazyPath {
    const root = original.root_module;
    const object = b.addObject(.{ .name = "program", .root_module = root, .use_llvm = true });
    for (original.step.dependencies.items) |step| object.step.dependOn(step);
    object.link_function_sections = true;
    object.link_data_sections = true;

    const paths = try b.allocator.alloc(Build.LazyPath, seeds.len);
    for (seeds, paths) |seed, *path| {
        const module = b.createModule(.{ .target = root.resolved_target, .optimize = root.optimize, .strip = root.strip });
        module.addObject(object);
        for (root.getGraph().modules) |each| {
            try module.lib_paths.appendSlice(b.allocator, each.lib_paths.items);
            try module.rpaths.appendSlice(b.allocator, each.rpaths.items);
        }
        const executable = b.addExecutable(.{ .name = original.name, .root_module = module, .use_llvm = true });
        inline for (.{ "linkage", "pie", "rdynamic", "stack_size" }) |setting| {
            @field(executable, setting) = @field(original, setting);
        }
        executable.setLinkerScript(b.addWriteFiles().add("layout.ld", try script(b, seed)));
        path.* = executable.getEmittedBin();
    }
    return paths;
}

/// Zig does not pass `--shuffle-sections` on to the linker, and a build script cannot know the
/// sections' names. So this deals them into piles by one character of the name, and lays the
/// piles out in random order, with random gaps.
fn script(b: *Build, seed: []const u8) ![]const u8 {
    var generator: std.Random.DefaultPrng = .init(std.hash.Wyhash.hash(0, seed));
    const random = generator.random();
    var characters = "abcdefghijklmnopqrstuvwxyz0123456789".*;
    random.shuffle(u8, &characters);
    const after = "???"[0..random.uintAtMost(usize, 3)];

    var text: std.Io.Writer.Allocating = .init(b.allocator);
    try text.writer.writeAll("OVERWRITE_SECTIONS { .text : {\n");
    for (characters) |character| {
        const gap = 16 * random.uintLessThan(u32, 16);
        try text.writer.print("  . += {d}; *(.text.*{c}{s})\n", .{ gap, character, after });
    }
    try text.writer.writeAll("  *(.text .text.*)\n} }\n");
    return text.written();
}
