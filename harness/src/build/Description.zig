//! Tells the `iobench` command what a build has made, as facts of the form `KEY=VALUE`.

const std = @import("std");
const Run = std.Build.Step.Run;
const Description = @This();

/// Prints its arguments.
printer: *Run,

pub fn say(description: Description, key: []const u8, value: []const u8) void {
    description.printer.addArg(description.printer.step.owner.fmt("{s}={s}", .{ key, value }));
}

pub fn sayExecutable(description: Description, path: std.Build.LazyPath) void {
    description.printer.addPrefixedFileArg("executable=", path);
}

/// The folder and the environment in which a package's own step would run its program.
pub fn sayPlace(description: Description, run: *Run) void {
    if (run.cwd) |folder| description.printer.addPrefixedDirectoryArg("folder=", folder);
    const own = run.environ_map orelse return;
    const b = run.step.owner;
    const inherited = &b.graph.environ_map;
    for (own.keys(), own.values()) |name, value| {
        if (inherited.get(name)) |same| if (std.mem.eql(u8, same, value)) continue;
        description.say("set", b.fmt("{s}={s}", .{ name, value }));
    }
    for (inherited.keys()) |name| if (own.get(name) == null) description.say("unset", name);
}
