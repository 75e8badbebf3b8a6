//! Saves a finding as a short Zig program, beside a copy of the interpreter. The two need only std.

const std = @import("std");
const Io = std.Io;
const allocPrint = std.fmt.allocPrint;
const Build = @import("../conformance/runner/Build.zig");
const Finding = @import("Finding.zig");
const Side = @import("Side.zig");
const World = @import("program/World.zig");
const literal = @import("literal.zig");

const interpreter_files = [_][]const u8{
    "alone",    "Children", "crowd_calls",  "datagram_calls", "Digest",     "file_calls",     "kernel",
    "metadata", "Observer", "path_calls",   "paths",          "program",    "Scene",          "sharing_calls",
    "sockets",  "Source",   "stream_calls", "Task",           "task_calls", "transfer_calls", "wait_calls",
    "waiting",  "watchdog", "World",        "zig_version",
};

const head =
    \\//! {[setting]s}
    \\//!
    \\//! `zig run` this file to try it on std.Io.Threaded. Where `iobench fuzz` has put a build.zig beside it,
    \\//! `zig build {[name]s}{[release]s}` tries it on the runtime that was fuzzed.
    \\//! Status 0 means that the fault did not show. For what a step does, search {[interpreter]s}/ for `fn NAME(`.
    \\
    \\const std = @import("std");
    \\pub const alone = @import("{[interpreter]s}/alone.zig");
    \\
    \\pub fn main(init: std.process.Init.Minimal) !void {{
    \\    try alone.prepare(program.conditions);
    \\    // Another runtime can start here, with {[threads]d} threads and `alone.allocator`.
    \\    var threaded: std.Io.Threaded = .init(alone.allocator, .{{ .environ = init.environ }});
    \\    try alone.run(threaded.io(), program);
    \\    threaded.deinit();
    \\    alone.finish(expected);
    \\}}
    \\
    \\pub const terms = .{{ .seed = 0, .threads = {[threads]d}, .time_limit_s = {[limit]d}, .left_out = .{{}} }};
    \\
    \\pub const program: alone.Program = .{{
    \\    .conditions = {[conditions]f},
    \\    .steps = &.{{
    \\
;

/// Returns the program's path. It has a number if an earlier program, which may have been edited, has its name.
pub fn save(io: Io, arena: std.mem.Allocator, folder: []const u8, found: Finding, about: []const u8) ![]const u8 {
    const dir = try Io.Dir.cwd().createDirPathOpen(io, folder, .{});
    defer dir.close(io);
    const interpreter = try copyInterpreter(io, arena, dir);
    const stem = try std.mem.replaceOwned(u8, arena, found.name["fuzz/".len..], "/", "-");
    for (1..10_000) |number| {
        const suffix = if (number == 1) "" else try allocPrint(arena, "-{d}", .{number});
        const name = try allocPrint(arena, "{s}-{d}{s}", .{ stem, found.evidence.seed, suffix });
        var text: Io.Writer.Allocating = .init(arena);
        try writeProgram(&text.writer, found, about, name, interpreter);
        const file = try allocPrint(arena, "{s}.zig", .{name});
        if (try writeNew(io, dir, file, text.written())) return Io.Dir.path.join(arena, &.{ folder, file });
    }
    return error.PathAlreadyExists;
}

/// Returns the copy's folder. It is named by its content, so each finding keeps the interpreter that found it.
fn copyInterpreter(io: Io, arena: std.mem.Allocator, dir: Io.Dir) ![]const u8 {
    var hash: std.hash.Crc32 = .init();
    inline for (interpreter_files) |stem| hash.update(@embedFile("program/" ++ stem ++ ".zig"));
    const name = try allocPrint(arena, "interpreter-{x:0>8}", .{hash.final()});
    const copy = try dir.createDirPathOpen(io, name, .{});
    defer copy.close(io);
    inline for (interpreter_files) |stem|
        _ = try writeNew(io, copy, stem ++ ".zig", @embedFile("program/" ++ stem ++ ".zig"));
    return name;
}

/// Returns false if the file exists. It leaves no part of a file that it could not write.
fn writeNew(io: Io, dir: Io.Dir, name: []const u8, bytes: []const u8) !bool {
    const file = dir.createFile(io, name, .{ .exclusive = true }) catch |err|
        return if (err == error.PathAlreadyExists) false else err;
    defer file.close(io);
    errdefer dir.deleteFile(io, name) catch {};
    try file.writeStreamingAll(io, bytes);
    return true;
}

fn writeProgram(w: *Io.Writer, found: Finding, about: []const u8, name: []const u8, interpreter: []const u8) !void {
    const evidence = found.evidence;
    const conditions = evidence.program.conditions;
    // harness/iobench/conform/standalone.py knows a program by this line.
    try w.writeAll("//! Written by iobench.\n//!\n");
    try writeLines(w, "//! ", about);
    try w.print(head, .{
        .setting = if (conditions.is_concurrent)
            "The first task takes the steps of script 0."
        else
            "It starts with " ++ World.furniture ++ ".",
        .name = name,
        .release = if (Build.compiled.mode == .debug) "" else " --release=" ++ @tagName(Build.compiled.mode),
        .interpreter = interpreter,
        .threads = conditions.threads,
        .limit = Side.time_limit_ms / std.time.ms_per_s,
        .conditions = literal.of(conditions),
    });
    for (evidence.program.steps) |step| try w.print("        {f},\n", .{literal.of(step)});
    try w.writeAll("    },\n};\n\n");
    if (evidence.symptom.reference_did.len == 0) return w.writeAll("pub const expected: ?[]const u8 = null;\n");
    try w.writeAll("// What the runtime did:\n");
    try writeLines(w, "// ", evidence.tested.transcript);
    try w.writeAll("\n/// What the reference did.\npub const expected: ?[]const u8 =\n");
    try writeLines(w, "    \\\\", evidence.reference.transcript);
    try w.writeAll("    \\\\\n;\n");
}

fn writeLines(w: *Io.Writer, prefix: []const u8, text: []const u8) !void {
    var lines = std.mem.tokenizeScalar(u8, text, '\n');
    while (lines.next()) |line| {
        try w.writeAll(prefix);
        for (line) |c| try w.writeByte(if (std.ascii.isControl(c)) '?' else c);
        try w.writeByte('\n');
    }
}
