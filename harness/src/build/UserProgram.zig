//! The executable that `--program` names: one file, or what a step of a package's build runs or installs.

const std = @import("std");
const Build = std.Build;
const Step = Build.Step;
const Description = @import("Description.zig");
const fatal = std.process.fatal;
const UserProgram = @This();

executable: *Step.Compile,
/// The package's step that would run it.
run: ?*Step.Run = null,

pub fn ofFile(b: *Build, file: Build.LazyPath) UserProgram {
    const root = b.createModule(.{ .root_source_file = file, .target = b.graph.host });
    return .{ .executable = b.addExecutable(.{ .name = "program", .root_module = root }) };
}

/// `name` is that of a step or of an executable. The default is the step `run`, or else `install`.
pub fn ofPackage(package: *Build, name: ?[]const u8) UserProgram {
    const steps = &package.top_level_steps;
    const wanted = name orelse if (steps.contains("run")) "run" else "install";
    if (steps.get(wanted)) |top| {
        const found = under(package, &top.step);
        if (found.len == 1) return found[0].checked();
        const problem = if (found.len == 0) "builds no program" else "builds several programs";
        fatal("the step '{s}' {s}. {s}", .{ wanted, problem, choices(package) });
    }
    for (steps.values()) |top| for (under(package, &top.step)) |each| {
        if (std.mem.eql(u8, each.executable.name, wanted)) return checked(.{ .executable = each.executable });
    };
    fatal("there is no step or program '{s}'. {s}", .{ wanted, choices(package) });
}

/// Has `entry` start the program. `private_std` is the root file of the copy of std that calls it.
pub fn startFrom(program: UserProgram, entry: *Build.Module, private_std: Build.LazyPath) void {
    const own_std = entry.owner.createModule(.{ .root_source_file = private_std });
    own_std.addImport("iobench.entry", entry);
    // A module of this name takes the place of std in the whole program, whose root file so stays its own.
    program.executable.root_module.addImport("std", own_std);
}

/// The arguments, the input, the folder and the environment that the package's step gives the program.
pub fn describeRun(program: UserProgram, description: Description) void {
    const run = program.run orelse return;
    description.sayPlace(run);
    switch (run.stdin) {
        .none => {},
        .lazy_path => |path| description.printer.addPrefixedFileArg("input=", path),
        .bytes => |text| {
            const file = run.step.owner.addWriteFiles().add("input", text);
            description.printer.addPrefixedFileArg("input=", file);
        },
    }
    for (run.argv.items) |argument| switch (argument) {
        .bytes => |text| description.say("argument", text),
        inline .lazy_path, .decorated_directory => |path| {
            description.say("argument", path.prefix);
            description.printer.addPrefixedDirectoryArg("then_path=", path.lazy_path);
            if (@hasField(@TypeOf(path), "suffix")) description.say("then", path.suffix);
        },
        .artifact => |other| if (other.artifact != program.executable) program.refuseArgument(),
        // The other kinds, which Zig 0.17 has added, stand for the command line and for emulators.
        else => if (argument == .file_content or std.mem.startsWith(u8, @tagName(argument), "output_")) {
            program.refuseArgument();
        },
    };
}

fn refuseArgument(program: UserProgram) noreturn {
    fatal("the step gives '{0s}' an argument that only the build system can make. " ++
        "Give --step {0s}, and the arguments after --", .{program.executable.name});
}

fn checked(program: UserProgram) UserProgram {
    const name = program.executable.name;
    const root = program.executable.root_module;
    const target = program.executable.rootModuleTarget();
    const host = program.executable.step.owner.graph.host.result;
    if (root.root_source_file == null) fatal("'{s}' has no Zig root file, so it has no `main` to give an Io to", .{name});
    if (root.single_threaded == true) fatal("'{s}' is built without threads, and the runtimes need them", .{name});
    if (target.cpu.arch != host.cpu.arch or target.os.tag != host.os.tag) {
        fatal("'{s}' is built for another system", .{name});
    }
    return program;
}

/// The programs that a step runs or, if it runs none, those that it builds.
fn under(package: *Build, step: *Step) []const UserProgram {
    var run: std.ArrayList(UserProgram) = .empty;
    var built: std.ArrayList(UserProgram) = .empty;
    collect(package, step, &run, &built);
    return if (run.items.len > 0) run.items else built.items;
}

/// It does not look behind a program or an installed file, where the build's own tools are.
fn collect(package: *Build, step: *Step, run: *std.ArrayList(UserProgram), built: *std.ArrayList(UserProgram)) void {
    const running = step.cast(Step.Run);
    const installed = if (step.cast(Step.InstallArtifact)) |install| install.artifact else step.cast(Step.Compile);
    if (if (running) |each| each.producer else installed) |executable| {
        const list = if (running != null) run else built;
        for (list.items) |known| if (known.executable == executable) return;
        if (executable.kind != .exe) return;
        return list.append(package.allocator, .{ .executable = executable, .run = running }) catch @panic("OOM");
    }
    const is_top = for (package.top_level_steps.values()) |top| {
        if (&top.step == step) break true;
    } else false;
    if (is_top or running != null) for (step.dependencies.items) |each| collect(package, each, run, built);
}

fn choices(package: *Build) []const u8 {
    var names: std.StringArrayHashMapUnmanaged(void) = .empty;
    for (package.top_level_steps.keys(), package.top_level_steps.values()) |name, top| {
        const found = under(package, &top.step);
        for (found) |each| {
            names.put(package.allocator, if (found.len == 1) name else each.executable.name, {}) catch @panic("OOM");
        }
    }
    if (names.count() == 0) return "The package builds no program: give --program a Zig file, or write a scenario";
    const listed = std.mem.join(package.allocator, ", ", names.keys()) catch @panic("OOM");
    return package.fmt("Choose one with --step: {s}", .{listed});
}
