//! Where the build systems of Zig 0.16 and 0.17 differ.

const Build = @import("std").Build;

/// Gives `run` the arguments that follow `--` on the command line of `zig build`.
pub fn passArguments(b: *Build, run: *Build.Step.Run) void {
    if (@hasField(Build, "args")) run.addArgs(b.args orelse &.{}) else run.addPassthruArgs();
}

/// Adds the option `name`, whose value is the path of Zig's library folder.
pub fn addLibDir(b: *Build, options: *Build.Step.Options, name: []const u8) void {
    if (@hasDecl(Build.LazyPath, "zig_lib")) return options.addOptionPathUntracked(name, .zig_lib);
    options.addOption([]const u8, name, b.pathResolve(&.{ b.graph.cache.cwd, b.graph.zig_lib_directory.path orelse "." }));
}
