//! Turns a runtime's packages and options into its adapter's imports, and a user's package into
//! the imports of a file in it. This file is copied unchanged
//! into each project that iobench generates. What a user wrote arrives as data, in `packages.zon`
//! and `options.zon`, so none of it can become code.

const std = @import("std");
const Build = std.Build;
const fatal = std.process.fatal;

const Imports = std.ArrayList(Build.Module.Import);

/// Declared by `standardTargetOptions` and `standardOptimizeOption`, and not a manifest's to set.
const standard_options = [_][]const u8{ "target", "cpu", "ofmt", "dynamic-linker", "optimize", "release" };

/// A later import replaces an earlier one, so a package may have a module with the name of one in `first`.
pub fn adapterImports(b: *Build, first: []const Build.Module.Import) ![]const Build.Module.Import {
    var imports: Imports = .empty;
    try imports.appendSlice(b.allocator, first);
    const options = b.createModule(.{ .root_source_file = b.path("options.zon") });
    try imports.append(b.allocator, .{ .name = "options", .module = options });
    inline for (@import("packages.zon")) |package| try importPackage(b, package, &imports);
    return imports.items;
}

/// A build may declare an option only once.
var chosen_target: ?Build.ResolvedTarget = null;

pub fn target(b: *Build) Build.ResolvedTarget {
    chosen_target = chosen_target orelse b.standardTargetOptions(.{});
    return chosen_target.?;
}

pub fn configure(b: *Build, comptime package: anytype) !*Build {
    var builder = b.dependency(package.dependency, arguments(package.options, null)).builder;
    // A package that does not declare the option would refuse it.
    if (!target(b).query.isNative() and builder.available_options_map.contains("target"))
        builder = b.dependency(package.dependency, arguments(package.options, target(b))).builder;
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
            const all = list(b, exported);
            fatal("package '{s}' has no module '{s}'; it has: {s}", .{ package.name, wanted.module, all });
        };
        try imports.append(b.allocator, .{ .name = wanted.import, .module = module });
    }
}

/// What a file that lies in `package` may import: the modules that it exports, and then whatever those and its
/// programs import, which includes its dependencies.
pub fn importsWithin(b: *Build, package: *Build) ![]const Build.Module.Import {
    var modules = try package.modules.clone(b.allocator);
    var importers: std.ArrayList(*Build.Module) = .empty;
    try importers.appendSlice(b.allocator, package.modules.values());
    var steps: std.AutoArrayHashMapUnmanaged(*Build.Step, void) = .empty;
    for (package.top_level_steps.values()) |top| try steps.put(b.allocator, &top.step, {});
    var visited: usize = 0;
    while (visited < steps.count()) : (visited += 1) {
        const step = steps.keys()[visited];
        if (step.cast(Build.Step.Compile)) |compile| try importers.append(b.allocator, compile.root_module);
        for (step.dependencies.items) |each| try steps.put(b.allocator, each, {});
    }
    for (importers.items) |importer| for (importer.import_table.keys(), importer.import_table.values()) |name, module| {
        _ = try modules.getOrPutValue(b.allocator, name, module);
    };
    // The package may depend on another commit of iobench, whose harness must not replace this one.
    _ = modules.orderedRemove("iobench");
    const imports = try b.allocator.alloc(Build.Module.Import, modules.count());
    for (imports, modules.keys(), modules.values()) |*each, name, module| each.* = .{ .name = name, .module = module };
    return imports;
}

/// Turns options into what `-D` would give: each a list of strings, or one string.
fn arguments(comptime options: anytype, built_for: ?Build.ResolvedTarget) Arguments(options) {
    var result: Arguments(options) = undefined;
    result.target = built_for;
    inline for (options) |option| {
        @field(result, option.name) = if (@hasField(@TypeOf(option), "values")) &option.values else option.value;
    }
    return result;
}

fn Arguments(comptime options: anytype) type {
    var names: [options.len + 1][]const u8 = @splat("target");
    var types: [options.len + 1]type = @splat(?Build.ResolvedTarget);
    inline for (options, 0..) |option, index| {
        names[index] = option.name;
        types[index] = if (@hasField(@TypeOf(option), "values")) []const []const u8 else []const u8;
    }
    return @Struct(.auto, null, &names, &types, &@splat(.{}));
}

/// Runtimes are compared in one mode, even where a package prefers another. The same goes for a chosen target.
pub fn imposeMode(b: *Build, root: *Build.Module, optimize: std.builtin.OptimizeMode) !void {
    var found: std.AutoArrayHashMapUnmanaged(*Build.Module, void) = .empty;
    try found.put(b.allocator, root, {});
    var visited: usize = 0;
    while (visited < found.count()) : (visited += 1) {
        const module = found.keys()[visited];
        module.optimize = optimize;
        if (!target(b).query.isNative()) module.resolved_target = target(b);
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
